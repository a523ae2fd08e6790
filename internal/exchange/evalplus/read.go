package evalplus

import (
	"cmp"
	"context"
	"strings"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
)

// maxAnswers bounds the table of items by repeats, which one task with many samples could blow up.
const maxAnswers = 1_000_000

// run is the content of a run's files.
type run struct {
	files
	graded         results
	code, verbatim byTask
}

// Read returns the run in a folder, or the run that a file belongs to.
func Read(ctx context.Context, source *exchange.Source, options exchange.Options) (_ *exchange.Import, err error) {
	var r run
	if r.files, err = find(source); err != nil {
		return nil, err
	}
	if r.graded, err = readResults(r.results); err != nil {
		return nil, err
	}
	if r.code, err = readSamples(r.samples); err != nil {
		return nil, err
	}
	if r.verbatim, err = readSamples(r.raw); err != nil {
		return nil, err
	}
	if replies := r.replies(); len(replies)*replies.rounds() > maxAnswers {
		return nil, badinput.Errorf("give each task the same number of samples", "%s has %d tasks and up to %d samples of each, which is too many", source.Path, len(replies), replies.rounds())
	}
	im := &exchange.Import{}
	im.Source.Files = exchange.Cite(r.results, r.samples, r.raw, r.manifest)
	im.Source.RecordedAt = r.graded.Date
	if !source.IsDir {
		im.Name = stem(source)
	}
	if options.Rescore {
		err = r.rescore(ctx, im, options)
	} else {
		err = r.adopt(im, source)
	}
	if err != nil {
		return nil, err
	}
	if r.raw == nil {
		im.Notef("There is no raw file, so a reply counts as empty when no code was taken from it, and one that was cut off may count as wrong.")
	}
	return im, describe(im, r.manifest)
}

// replies returns the least processed form of the replies that the run has: raw, then sanitised, then from the
// results.
func (r run) replies() byTask {
	for _, t := range []byTask{r.verbatim, r.code} {
		if t != nil {
			return t
		}
	}
	return r.graded.Eval
}

// mismatch refuses files that are not of one run. EvalPlus itself reuses an old result file unchecked.
func (r run) mismatch() error {
	id, other := disagreement(r.graded.Eval, r.code, evaluates), r.samples
	if id == "" {
		id, other = disagreement(r.graded.Eval, r.verbatim, cameFrom), r.raw
	}
	if id == "" {
		return nil
	}
	return badinput.Errorf("the results may be stale; --rescore grades the replies themselves",
		"%s and %s are not of one run: they differ on %s", r.results.Path, other.Name(), id)
}

// adopt takes the grades from the result file, without running any code.
func (r run) adopt(im *exchange.Import, source *exchange.Source) error {
	if r.results == nil {
		return badinput.Errorf("add --rescore to grade them here, in the sandbox", "%s has replies and no result file", source.Path)
	}
	if err := r.mismatch(); err != nil {
		return err
	}
	ids, replies := r.graded.Eval.ids(), r.replies()
	var answers []events.GradedAnswer
	var graded, withPlus int
	for round := range r.graded.Eval.rounds() {
		for _, id := range ids {
			a := events.GradedAnswer{ItemID: id, Status: events.Missing}
			if result := r.graded.Eval.at(id, round); result != nil {
				a = verdict(id, *result, *replies.at(id, round))
				if r.raw != nil {
					a.Text = new(replies.at(id, round).text())
				}
				graded++
				if result.Plus != nil {
					withPlus++
				}
			}
			answers = append(answers, a)
		}
	}
	family, _, _ := strings.Cut(strings.ToLower(ids[0]), "/")
	e := events.ImportedEvaluation{Task: family + "+", Items: len(ids), DataHash: new("md5:" + r.graded.Hash)}
	switch withPlus {
	case graded:
	case 0:
		e.Task = family
		im.Notef("The run has only the base tests.")
	default:
		return badinput.Errorf("add --rescore", "%s has a plus_status for only %d of its %d samples", r.results.Path, withPlus, graded)
	}
	im.SetAnswers(e, answers)
	return nil
}

func verdict(id string, result, reply sample) events.GradedAnswer {
	base := result.Base == "pass"
	passed := base && *cmp.Or(result.Plus, &result.Base) == "pass"
	a := events.GradedAnswer{ItemID: id, Status: events.Wrong, Solution: result.Solution, Marks: map[string]bool{"base": base}}
	if result.Plus != nil {
		a.Marks["plus"] = passed
	}
	switch {
	case passed:
		a.Status = events.Correct
		return a
	case reply.blank():
		a.Status = events.Empty
		return a
	case humaneval.UnclosedFence(reply.text()):
		a.Status = events.Truncated
	}
	a.Detail = "base: " + result.Base
	if base {
		a.Detail = "plus: " + *result.Plus
	}
	return a
}
