package decide

import (
	"cmp"
	"math"
	"slices"

	"gainsay/events"
	"gainsay/projections/grading"
	"gainsay/projections/scorecard"
	"gainsay/projections/sharedstate"
)

// evidence returns the heads of the admitted chains of the attempts.
func evidence(attempts []*sharedstate.Attempt) []events.Ref {
	var refs []events.Ref
	for _, a := range attempts {
		switch {
		case a.Admitted:
			refs = append(refs, a.Ended.Ref)
		case a.Revoked != nil && a.Revoked.Head != nil:
			refs = append(refs, *a.Revoked.Head)
		}
		if len(a.Grades) > 0 {
			refs = append(refs, a.Scored.Ref)
		}
	}
	return refs
}

// launchFailure returns the failure of an admitted attempt's trial on that
// side, if its configuration is to blame.
func launchFailure(a *sharedstate.Attempt, side events.Side) *events.Failure {
	t := a.Side(side)
	if !a.Admitted || t == nil || !t.Ended.Known() {
		return nil
	}
	if f := t.Ended.Data.Failure; f != nil && f.Cause.BlamesLaunch() {
		return f
	}
	return nil
}

// diedAnswering reports whether a failed trial had got as far as its questions.
func diedAnswering(t *sharedstate.Trial) bool {
	return t.Questions != nil && t.Ready.Known() && len(t.Measured) == len(t.Loads)
}

func outOfTime(a *sharedstate.Attempt) bool {
	f := a.Failure()
	return f != nil && f.Cause == events.OutOfTime
}

// sheet gathers the admitted grades of one sitting.
func (d decider) sheet(attempts []*sharedstate.Attempt, sitting int) scorecard.Sheet {
	sheet := scorecard.NewSheet(d.plan.Accuracy.Questions())
	for _, a := range attempts {
		if t := a.Asking(); t == nil || t.Questions.Sitting != sitting {
			continue
		}
		for _, g := range a.Grades {
			if g.Question >= 0 && g.Question < len(sheet) && sheet[g.Question] == events.Missing {
				sheet[g.Question] = g.Status
			}
		}
	}
	return sheet
}

func read(axis grading.Axis, t *sharedstate.Trial) grading.Reading {
	return axis.Read(&t.Launch, t.Measured...)
}

// pair is one valid pair of launches.
type pair struct{ anchor, candidate grading.Reading }

func readPair(axis grading.Axis, a *sharedstate.Attempt) pair {
	return pair{read(axis, a.Side(events.Anchor)), read(axis, a.Side(events.Candidate))}
}

func (p pair) valid() bool { return p.anchor.Invalid == "" && p.candidate.Invalid == "" }

func logRatios(pairs []pair) []float64 {
	ratios := make([]float64, len(pairs))
	for i, p := range pairs {
		ratios[i] = p.candidate.Score - p.anchor.Score
	}
	return ratios
}

func sides(pairs []pair) (anchors, candidates []grading.Reading) {
	for _, p := range pairs {
		anchors, candidates = append(anchors, p.anchor), append(candidates, p.candidate)
	}
	return anchors, candidates
}

func scores(readings []grading.Reading) []float64 {
	out := make([]float64, len(readings))
	for i, r := range readings {
		out[i] = r.Score
	}
	return out
}

// median returns the metrics of the middle launch, the worse of two, or nil.
func median(readings []grading.Reading) *events.Metrics {
	if len(readings) == 0 {
		return nil
	}
	sorted := slices.SortedStableFunc(slices.Values(readings), func(a, b grading.Reading) int { return cmp.Compare(a.Score, b.Score) })
	return sorted[(len(sorted)-1)/2].Metrics
}

// change returns the log ratio of one figure's geometric means, candidates over
// anchors. It reports false when a side never measured the figure.
func change(anchors, candidates []grading.Reading, figure func(grading.Reading) *float64) (float64, bool) {
	mean := func(readings []grading.Reading) (float64, bool) {
		var sum, n float64
		for _, r := range readings {
			if v := figure(r); v != nil && *v > 0 {
				sum, n = sum+math.Log(*v), n+1
			}
		}
		return sum / max(n, 1), n > 0
	}
	a, okA := mean(anchors)
	c, okC := mean(candidates)
	return c - a, okA && okC
}

// breaks returns the limits broken, when at least half of the launches break some.
func breaks(readings []grading.Reading) []string {
	var last []string
	n := 0
	for _, r := range readings {
		if len(r.Broken) > 0 {
			last, n = r.Broken, n+1
		}
	}
	if 2*n < len(readings) {
		return nil
	}
	return last
}

// readValid reads the trials, and leaves out the invalid ones.
func readValid(axis grading.Axis, trials []*sharedstate.Trial) []grading.Reading {
	var readings []grading.Reading
	for _, t := range trials {
		if r := read(axis, t); r.Invalid == "" {
			readings = append(readings, r)
		}
	}
	return readings
}

// pct turns a log ratio into a percentage, and logRatio turns it back.
func pct(logRatio float64) float64 { return 100 * math.Expm1(logRatio) }
func logRatio(pct float64) float64 { return math.Log1p(pct / 100) }

// finite returns nil for what JSON cannot hold.
func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}

func intervalPct(low, high float64) *[2]float64 {
	if finite(pct(low)) == nil || finite(pct(high)) == nil {
		return nil
	}
	return &[2]float64{pct(low), pct(high)}
}
