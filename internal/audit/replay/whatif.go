package replay

import (
	"fmt"
	"maps"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
	"gainsay/internal/verdict/explain"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// Result is a session's document, under the rules of a replay.
type Result struct {
	summary.Document
	Replay Account `json:"replay"`
	// View is the state behind the document.
	View *summary.View `json:"-"`
}

// Account says how a replay differs from the record.
type Account struct {
	At Position `json:"at"`
	// Events is how many the whole session has.
	Events   int      `json:"events"`
	Settings []string `json:"settings"`
	// Variants has an entry for each recorded verdict but the probes', when there are settings.
	Variants []Variant `json:"variants"`
	// Changed names the variants whose outcome or reason is not the recorded one.
	Changed []string `json:"changed"`
	// RunsOut says what the other rules would need that was never measured.
	RunsOut []string `json:"runs_out"`
}

// Variant sets a recorded verdict beside the one under the other rules.
type Variant struct {
	Variant string `json:"variant"`
	Was     Ruling `json:"was"`
	// Now is null where the evidence runs out, and Needs is then the kind of attempt that is missing.
	Now   *Ruling         `json:"now"`
	Needs *events.Purpose `json:"needs"`
	// Stack is what it was measured on. OffPath says that the other rules would have
	// put it on another, so that Now does not add to the best.
	Stack   []string `json:"stack"`
	OffPath bool     `json:"off_path"`
}

// Ruling is a verdict's outcome, reason and gain.
type Ruling struct {
	Outcome events.Outcome `json:"outcome"`
	Reason  events.Reason  `json:"reason"`
	GainPct *float64       `json:"gain_pct"`
	// KeptUnchecked is true for a KEEP with no check of the answers behind it.
	KeptUnchecked bool `json:"kept_unchecked"`
}

// Changed reports whether the other rules give another outcome or reason, or none.
func (v Variant) Changed() bool {
	return v.Now == nil || v.Now.Outcome != v.Was.Outcome || v.Now.Reason != v.Was.Reason
}

func rulingOf(v *events.VerdictReached) Ruling {
	return Ruling{v.Outcome, v.Reason, v.GainPct, v.KeptUnchecked()}
}

// Judge returns the session as it was, or with KEY=VALUE settings, as its
// evidence reads under those rules. It leaves the moment's View as it is.
func (m *Moment) Judge(settings []string) (*Result, error) {
	r := &Result{View: m.View, Replay: Account{
		At: m.At, Events: m.Events, Settings: append([]string{}, settings...), Variants: []Variant{}, Changed: []string{}, RunsOut: []string{},
	}}
	if len(settings) == 0 {
		r.Document = *m.View.Session()
		return r, nil
	}
	recorded := &m.View.State
	if recorded.Plan().Workload == nil || recorded.Plan().Rerun != nil {
		return nil, badinput.Errorf("Replay a session that tried variants.", "an evaluation, a rerun or another tool's result has no evidence to judge under other rules")
	}
	plan, err := withSettings(*recorded.Plan(), settings)
	if err != nil {
		return nil, err
	}
	r.View = new(*m.View)
	r.View.Grading = grading.Record{}
	s := &r.View.State
	s.ReplacePlan(plan)
	r.View.Grading.Apply(&events.Event{Data: s.Started.Data})
	if recorded.Baseline.Known() {
		r.rejudge(recorded)
		r.carryOver(recorded)
	}
	r.Document = *r.View.Session()
	if c := r.Capacity; c != nil && ptr.Value(c.Problem) == events.CapacityNotCovered {
		r.runsOut("The stored curves do not show where these limits stop holding.")
	}
	if r.Capacity != nil && len(recorded.Verdicts) > 0 && !maps.Equal(plan.Grading.Limits, recorded.Plan().Grading.Limits) {
		r.runsOut("The verdicts and gains are still those under the recorded limits. Under these, another configuration may be the best.")
	}
	r.Pending = append(r.undecided(), m.View.Session().Pending...)
	r.Result = r.View.Result(&r.Document)
	return r, nil
}

// rejudge replaces the verdicts. The best is the last KEEP that was measured on
// the very stack that the other rules had built by then.
func (r *Result) rejudge(recorded *sharedstate.State) {
	s := &r.View.State
	s.Verdicts, s.Stack, s.Best = nil, nil, s.Plan().Server.Baseline
	for i, judged := range rules.Rejudge(recorded, *s.Plan()) {
		fact := recorded.Verdicts[i]
		if judged.Verdict.Outcome != "" {
			fact.Data = explain.Verdict(s, judged.Candidate, judged.Verdict)
		}
		if judged.Variant.Origin() == events.FromProbe {
			// A probe is never kept, so it cannot change the result.
			s.Verdicts = append(s.Verdicts, fact)
			r.View.Grading.Apply(&events.Event{Data: fact.Data})
			continue
		}
		row := Variant{Variant: judged.Variant.Name, Was: rulingOf(recorded.Verdicts[i].Data), Stack: append([]string{}, judged.Stack.Names...), OffPath: judged.OffPath}
		if judged.Verdict.Outcome != "" || fact.Data.Reason == events.OutOfBudget {
			row.Now, s.Verdicts = new(rulingOf(fact.Data)), append(s.Verdicts, fact)
			r.View.Grading.Apply(&events.Event{Data: fact.Data})
		} else {
			row.Needs = &judged.Needs
			r.runsOut("%s is undecided: it needs %s.", row.Variant, missing(judged.Candidate))
		}
		if row.OffPath {
			r.runsOut("%s was measured on %s, and never on what these rules would have kept before it.", row.Variant, stackName(row.Stack))
		} else if judged.Verdict.Outcome == events.Keep {
			s.Stack, s.Best = append(slices.Clip(judged.Stack.Names), row.Variant), *judged.Verdict.Launch
		}
		r.Replay.Variants = append(r.Replay.Variants, row)
		if row.Changed() {
			r.Replay.Changed = append(r.Replay.Changed, row.Variant)
		}
	}
}

// carryOver keeps the later results that still hold for the new stack and axis.
func (r *Result) carryOver(recorded *sharedstate.State) {
	s := &r.View.State
	was, now := recorded.Plan().Grading, s.Plan().Grading
	sameStack := slices.Equal(s.Stack, recorded.Stack)
	if was.Objective != now.Objective {
		s.Baseline.Data = new(*s.Baseline.Data)
		s.Baseline.Data.NoisePct = nil
	}
	if metric := grading.Resolve(now, nil, nil).Metric(); metrics.Value(s.Baseline.Data.Metrics, metric) == nil && !s.Plan().SeeksCapacity() {
		r.runsOut("The baseline has no %s.", metric)
	}
	if !sameStack || was.Objective != now.Objective || was.NoisePct != now.NoisePct {
		s.Sweep = evidence.Fact[events.SweepFinished]{}
	}
	// The other rules may stop at a stack that an earlier cycle validated.
	for _, earlier := range recorded.Validations {
		if slices.Equal(earlier.Data.Stack, s.Stack) {
			s.Validation = earlier
		}
	}
	switch validation := s.Validation.Data; {
	case validation == nil || !slices.Equal(validation.Stack, s.Stack):
		s.Validation = evidence.Fact[events.ValidationFinished]{}
		if len(s.Stack) > 0 && now.Mode != events.ModeRegression {
			r.runsOut("The stack %s was never validated, so there is no headline gain.", stackName(s.Stack))
		}
	case was.Objective != now.Objective || !maps.Equal(was.Limits, now.Limits) && !s.Plan().SeeksCapacity():
		again := rules.For(s).Revalidate()
		if s.Validation.Data = again; again.GainPct == nil {
			again.Problem = new("too few of its pairs have " + grading.Resolve(now, nil, nil).Metric())
		}
	}
}

func (r *Result) undecided() []string {
	names := []string{}
	for _, v := range r.Replay.Variants {
		if v.Now == nil {
			names = append(names, v.Variant)
		}
	}
	return names
}

func (r *Result) runsOut(format string, args ...any) {
	r.Replay.RunsOut = append(r.Replay.RunsOut, fmt.Sprintf(format, args...))
}

func missing(c *rules.Candidate) string {
	switch {
	case c.Needs == events.ForScreen && len(c.CutOffScreens()) > 0:
		return "a whole screen, and its own was cut off"
	case c.Needs == events.ForScreen:
		return "a screen, which was never run"
	case c.Needs == events.ForAccuracy && c.Unasked.Questions == nil:
		requests := events.Questions{Ranges: c.Unasked.Requests}
		return "replies to " + wording.Count(requests.Count(), "more request") + " of the fidelity check, which it was never asked for"
	case c.Needs == events.ForAccuracy:
		return "answers, which it was never asked for"
	}
	return "more pairs than were run"
}

func stackName(stack []string) string {
	name := "baseline"
	for _, variant := range stack {
		name += " + " + variant
	}
	return name
}
