package colibricsv

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
)

// divisors gives what each measure divides a choice's log-likelihood by, from the choice's length including its
// leading space.
var divisors = map[string]func(characters int) int{
	"acc":              func(int) int { return 1 },
	"acc_norm":         func(characters int) int { return max(characters-1, 1) },
	"acc_norm_colibri": func(characters int) int { return characters },
}

// part is the rows of one task within a run.
type part struct {
	run  *run
	task string
	rows []row
}

// Read imports one task of one run. It refuses a file with several, unless the options choose one.
func Read(_ context.Context, source *exchange.Source, options exchange.Options) (*exchange.Import, error) {
	measure := cmp.Or(options.Measure, "acc")
	if divisors[measure] == nil {
		return nil, badinput.Errorf("the measures are acc, acc_norm and acc_norm_colibri", "colibri's results have no measure %q", measure)
	}
	text, err := source.Rows()
	if err != nil {
		return nil, err
	}
	runs, err := parse(source.Path, text)
	if err != nil {
		return nil, err
	}
	p, err := choose(source.Path, runs, options.Task)
	if err != nil {
		return nil, err
	}
	im := &exchange.Import{}
	im.Source.RecordedAt, im.Runtime = &p.run.started, new("colibri")
	im.Model = &events.Model{Name: path.Base(p.run.snap), Path: &p.run.snap}
	answers := p.answers(measure)
	if !p.run.complete() {
		answers = p.cutShort(answers)
		im.Notef("The run did not finish (%.300s). Its last question may lack choices, so it counts as missing, and the number of questions is an estimate.",
			cmp.Or(strings.Join(p.run.trailers, " "), "it has no trailer"))
	}
	im.SetAnswers(events.ImportedEvaluation{Task: p.task, Scoring: &measure, Items: len(answers)}, answers)
	return im, nil
}

func choose(path string, runs []*run, task string) (part, error) {
	var chosen []part
	var all []string
	for _, r := range runs {
		for rest := r.rows; len(rest) > 0; {
			n := leading(rest, func(x row) bool { return x.task == rest[0].task })
			p := part{r, rest[0].task, rest[:n]}
			if task == "" || task == p.task {
				chosen = append(chosen, p)
			}
			all = append(all, fmt.Sprintf("%.40s in the run at line %d", p.task, r.line))
			rest = rest[n:]
		}
	}
	held := strings.Join(all[:min(len(all), 6)], ", ")
	switch {
	case len(all) == 0:
		return part{}, badinput.Errorf("its last line may say why", "%s holds no scores", path)
	case len(chosen) == 0:
		return part{}, badinput.Errorf("it has "+held, "%s has no scores for the task %q", path, task)
	case len(chosen) > 1 && chosen[0].run == chosen[len(chosen)-1].run:
		return part{}, badinput.Errorf("choose one with --task", "%s holds several tasks: %s", path, held)
	case len(chosen) > 1 || len(runs) > 1 && task == "":
		return part{}, badinput.Errorf("name a task that only one of them has with --task, or copy one run's lines to a file of their own",
			"%s holds %d runs: %s", path, len(runs), held)
	}
	return chosen[0], nil
}

// leading counts the rows at the start for which alike is true.
func leading(rows []row, alike func(row) bool) int {
	if n := slices.IndexFunc(rows, func(r row) bool { return !alike(r) }); n >= 0 {
		return n
	}
	return len(rows)
}

func (p part) answers(measure string) (answers []events.GradedAnswer) {
	for rest := p.rows; len(rest) > 0; {
		n := leading(rest, func(x row) bool { return x.question == rest[0].question })
		answers = append(withMissing(answers, rest[0].question), p.grade(rest[:n], measure))
		rest = rest[n:]
	}
	return answers
}

func withMissing(answers []events.GradedAnswer, length int) []events.GradedAnswer {
	for len(answers) < length {
		answers = append(answers, events.GradedAnswer{Status: events.Missing})
	}
	return answers
}

// cutShort marks the answers that an unfinished run lacks as missing. The file does not say how many choices its last
// question has, so that one counts as missing too. Nor does it give the number of questions, so the run's limit is
// used, unless too few requests were left to reach it.
func (p part) cutShort(answers []events.GradedAnswer) []events.GradedAnswer {
	r, questions := p.run, len(answers)
	last := p.rows[len(p.rows)-1]
	const leastChoices = 2
	fits := r.requests == 0 || (r.requests-1-last.request)/leastChoices >= r.limit-questions
	if stoppedHere := last.request == r.rows[len(r.rows)-1].request; stoppedHere && fits && r.limit <= maxQuestions {
		questions = max(questions, r.limit)
	}
	return withMissing(answers[:len(answers)-1], questions)
}

func (p part) grade(choices []row, measure string) events.GradedAnswer {
	gold := choices[0].gold
	a := events.GradedAnswer{ItemID: strconv.Itoa(choices[0].question), Status: events.Errored}
	// The file has no question text, so this hash is all that can show whether two runs asked the same question.
	identity := fmt.Appendln(nil, p.task, p.run.seed, gold)
	for _, c := range choices {
		identity = fmt.Appendln(identity, c.characters)
		a.LogProbs = append(a.LogProbs, c.logProb)
		if math.IsNaN(c.logProb) || math.IsInf(c.logProb, 0) {
			a.Detail = fmt.Sprintf("colibri scored choice %d as %v", c.choice, c.logProb)
		}
	}
	a.ItemSHA256 = new(fmt.Sprintf("%x", sha256.Sum256(identity)))
	if gold >= len(choices) || len(choices) < 2 {
		a.Detail = fmt.Sprintf("gold is choice %d, and %d choices were scored", gold, len(choices))
	}
	if a.Detail != "" {
		a.LogProbs = nil
		return a
	}
	a.Status, a.Marks = events.Wrong, map[string]bool{}
	for name, divisor := range divisors {
		// MaxFunc returns the first of equals, which is the harness's rule too.
		best := slices.MaxFunc(choices, func(x, y row) int {
			return cmp.Compare(x.logProb/float64(divisor(x.characters)), y.logProb/float64(divisor(y.characters)))
		})
		a.Marks[name] = best.choice == gold
		if name == measure {
			a.Detail = fmt.Sprintf("choice %d", best.choice)
		}
	}
	if a.Marks[measure] {
		a.Status = events.Correct
	}
	return a
}
