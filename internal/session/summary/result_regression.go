package summary

import (
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
)

func (v *View) regressionResult(s *Document) Result {
	const namedVerdicts = 5
	plan, tried := v.State.Plan(), s.Weightiest()
	variants := len(tried) + len(s.Pending)
	r := Result{Tone: []Tone{Passed: Good, Inconclusive: Warn, Regressed: Bad}[s.Regression()], Event: v.State.Ended.Ref.ID}
	r.Figure, r.Of = s.DescribeRegression(plan.Grading.MaxLossPct)
	if s.Running && variants == 1 && len(tried) == 1 {
		baseline := "the baseline"
		if tried[0].Variant == "B" { // as in `gainsay compare URL_A URL_B`
			baseline = "A"
		}
		r.Of, r.Basis = serverVerdict(tried[0], baseline, r.Of), serverBasis(s, tried[0])
		return r
	}
	if variants == 1 && len(tried) == 1 && s.Regression() == Regressed {
		r.Of = serverVerdict(tried[0], "the baseline", r.Of)
	}
	r.Basis = fmt.Sprintf("%s against the baseline, on %s.", count(variants, "variant"), MeasureOf(s.Grading.Objective).Name)
	for _, v := range tried[:min(len(tried), namedVerdicts)] {
		r.Basis += fmt.Sprintf(" %s: %s.", v.Variant, ReasonWords(v.Reason))
	}
	return r
}

// serverVerdict says whether one server is worse than another. meaning is what the result means in general.
func serverVerdict(v Verdict, baseline, meaning string) string {
	switch {
	case v.Outcome == events.Failed:
		return v.Variant + " failed"
	case v.Regression() == Regressed:
		return v.Variant + " is worse than " + baseline
	case v.Outcome == events.Skipped && v.Pairs == 0:
		return v.Variant + " was not compared with " + baseline
	case v.Regression() == Inconclusive:
		return v.Variant + " may be worse than " + baseline
	}
	return v.Variant + " is no worse than " + baseline + ", with " + meaning
}

// serverBasis leaves the figures to the table under it, where those decided.
func serverBasis(s *Document, v Verdict) string {
	if v.GainPct == nil || v.GradedOn == nil || !slices.Contains([]events.Reason{events.NoRegression, events.Regressed, events.GuardExceeded}, v.Reason) {
		return v.Detail
	}
	text := fmt.Sprintf("The gain in %s is %s (%s).", ShortName(*v.GradedOn), wording.Gain(v.GainPct), wording.Interval(v.GainIntervalPct))
	var broken []string
	for _, g := range v.Guards {
		if g.Status == events.GuardBroken {
			broken = append(broken, ShortName(g.Metric))
		}
	}
	if broken != nil {
		text += fmt.Sprintf(" It breaks the %s on %s.", wording.Plural(len(broken), "guard"), strings.Join(broken, " and "))
	}
	return text + " " + s.Scope()
}
