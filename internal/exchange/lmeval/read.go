package lmeval

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
)

// maxItems bounds the count in a results file, since a missing answer is allocated for each item that has no sample.
const maxItems = 1_000_000

// run is one task or group of a run.
type run struct {
	files
	totals results
	task   string
	im     *exchange.Import
}

// Read returns one task or group of the run in a folder, or of the run that a file belongs to.
func Read(_ context.Context, source *exchange.Source, options exchange.Options) (_ *exchange.Import, err error) {
	r := run{im: &exchange.Import{}}
	if r.files, err = find(source); err != nil {
		return nil, err
	}
	if r.results != nil {
		if err := r.results.Decode(&r.totals); err != nil {
			return nil, err
		}
	}
	if err := r.chooseTask(source, options.Task); err != nil {
		return nil, err
	}
	answers, measures, err := r.answers()
	if err != nil {
		return nil, err
	}
	items := r.totals.items(r.task)
	switch {
	case items > maxItems || len(answers) > items && items > 0:
		return nil, badinput.Errorf("the files may be of different runs", "%s has %d samples of %s, and its results count %d", source.Path, len(answers), r.task, items)
	case len(answers) > 0 && (len(answers) >= items || isSamples(source)):
		err = r.itemise(answers, max(items, len(answers)), measures, options.Measure)
	default:
		err = r.total(items, len(answers), options.Measure)
	}
	if err != nil {
		return nil, err
	}
	r.describe()
	return r.im, nil
}

func (r *run) chooseTask(source *exchange.Source, wanted string) error {
	all, topLevel := slices.Sorted(maps.Keys(r.totals.Results)), r.totals.topLevel()
	if r.results == nil {
		all = slices.Sorted(maps.Keys(r.samples))
		topLevel = all
	}
	if len(topLevel) == 0 {
		return badinput.Errorf("use the file as lm-eval wrote it", "%s has no results", source.Path)
	}
	// With one task and one samples file, the file belongs to the task even if it has been renamed.
	if len(all) == 1 && len(r.samples) == 1 {
		r.samples = map[string]*exchange.Source{all[0]: slices.Collect(maps.Values(r.samples))[0]}
	} else if isSamples(source) {
		wanted = cmp.Or(wanted, taskOf(source))
	}
	if wanted != "" && !slices.Contains(all, wanted) {
		return badinput.Errorf("it has "+strings.Join(all, ", "), "%s has no task %q", source.Path, wanted)
	}
	sampled := slices.IndexFunc(topLevel, func(name string) bool {
		return slices.ContainsFunc(r.totals.leaves(name), func(task string) bool { return r.samples[task] != nil })
	})
	r.task = cmp.Or(wanted, topLevel[max(sampled, 0)])
	if wanted == "" && len(topLevel) > 1 {
		r.im.Notef("The run has %d tasks, and the scorecard is that of %s. Import another with --task.", len(topLevel), r.task)
	}
	return nil
}

// answers returns the task's samples, and the measures that give every one of them a pass or a fail.
func (r *run) answers() (all []events.GradedAnswer, measures []string, err error) {
	r.im.Source.Files = exchange.Cite(r.results)
	fractional := map[string]bool{}
	for _, task := range r.totals.leaves(r.task) {
		file := r.samples[task]
		if file == nil {
			continue
		}
		answers, err := readSamples(file, fractional)
		if err != nil {
			return nil, nil, err
		}
		for _, a := range answers {
			if task != r.task {
				a.ItemID = task + "/" + a.ItemID
			}
			all = append(all, a)
		}
		r.im.Source.Files = append(r.im.Source.Files, exchange.Cite(file)...)
	}
	for _, name := range slices.Sorted(maps.Keys(fractional)) {
		lacking := slices.ContainsFunc(all, func(a events.GradedAnswer) bool { _, has := a.Marks[name]; return !has })
		if !fractional[name] && !lacking {
			measures = append(measures, name)
		}
	}
	return all, measures, nil
}

func (r *run) itemise(answers []events.GradedAnswer, items int, measures []string, wanted string) error {
	measure, err := chooseMeasure(r.task, measures, wanted)
	if err != nil {
		return err
	}
	for i := range answers {
		a := &answers[i]
		maps.DeleteFunc(a.Marks, func(name string, _ bool) bool { return !slices.Contains(measures, name) })
		switch {
		case a.Status == events.Errored:
			a.Marks = nil
		case a.Marks[measure]:
			a.Status = events.Correct
		case a.Status == "":
			a.Status = events.Wrong
		}
	}
	if slices.ContainsFunc(answers, func(a events.GradedAnswer) bool { return a.Text != nil && a.Status == events.Wrong }) {
		r.im.Notef("lm-eval keeps no finish reason, so a reply that was cut off counts as wrong.")
	}
	for len(answers) < items {
		answers = append(answers, events.GradedAnswer{Status: events.Missing})
	}
	r.im.SetAnswers(events.ImportedEvaluation{Task: r.task, Scoring: &measure, Items: items}, answers)
	score := r.im.Evaluation.Scorecard.Score
	for _, stated := range r.totals.scores(r.task) {
		if stated.Measure == measure && score != nil && math.Abs(stated.Value-*score) > 1e-6 {
			r.im.Notef("The results state %.4f for %s, and the samples give %.4f.", stated.Value, measure, *score)
		}
	}
	return nil
}

// total makes a scorecard from the results alone.
func (r *run) total(items, samples int, wanted string) error {
	if items == 0 {
		return badinput.Errorf("run a newer lm-eval, or add --log_samples", "%s does not say how many items %s has", r.results.Path, r.task)
	}
	marks := map[string]float64{}
	for _, s := range r.totals.scores(r.task) {
		// A score can be a pass rate only if it corresponds to a whole number of items.
		if passes := s.Value * float64(items); s.Value >= 0 && s.Value <= 1 && math.Abs(passes-math.Round(passes)) < 1e-3 {
			marks[s.Measure] = s.Value
		}
	}
	measure, err := chooseMeasure(r.task, slices.Sorted(maps.Keys(marks)), wanted)
	if err != nil {
		return err
	}
	correct := int(math.Round(marks[measure] * float64(items)))
	r.im.Evaluation = &events.ImportedEvaluation{
		Task: r.task, Scoring: &measure, Items: items, Repeats: 1, Marks: marks,
		Scorecard: events.Scorecard{Items: items, Correct: correct, Wrong: items - correct, Score: new(marks[measure]), Complete: true},
	}
	r.im.Notef("The run has samples for %d of its %d items, so only its totals are used: wrong includes any empty and truncated replies, and it cannot be paired. lm-eval writes samples with --log_samples.", samples, items)
	return nil
}

func (r *run) describe() {
	im, t := r.im, r.totals
	im.Name, im.Runtime = r.task, t.ModelSource
	if t.ModelName != "" {
		im.Model = &events.Model{Name: t.ModelName}
		im.Name = t.ModelName[strings.LastIndex(strings.TrimRight(t.ModelName, "/"), "/")+1:]
	}
	if t.Date != nil {
		im.Source.RecordedAt = new(time.Unix(int64(*t.Date), 0).UTC().Format(time.RFC3339))
	}
	im.Evaluation.MaxTokens = number[int](t.Configs[r.task].Generation.MaxTokens)
	for _, task := range slices.Compact(slices.Sorted(slices.Values(append(t.topLevel(), r.task)))) {
		im.Evaluation.Reported = append(im.Evaluation.Reported, t.scores(task)...)
	}
}
