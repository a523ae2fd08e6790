package leaderboard

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/metrics"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// Of returns a session's entry. It reports false for a session that only evaluates answers.
func Of(s *sharedstate.State) (Entry, bool) {
	if !s.Started.Known() {
		return Entry{}, false
	}
	im := s.Imported.Data
	if im == nil && s.Plan().Workload == nil || im != nil && im.Metrics == nil && im.Evaluation != nil {
		return Entry{}, false
	}
	e := Entry{Session: s.Session, Name: s.Plan().Name, StartedAt: s.Started.Time, Stack: []string{}, Notes: []string{}}
	switch {
	case s.Withdrawn.Known():
		e.exclude(Withdrawn, "%s", s.Withdrawn.Data.Reason)
	case s.Status() == events.StatusWithdrawn:
		e.exclude(Withdrawn, "its source says so")
	case s.Simulated:
		e.exclude(Simulated, "its figures came from the simulator")
	case !s.Ended.Known():
		e.exclude(Running, "it has not ended")
	}
	if im != nil {
		e.readImport(im)
	} else {
		e.readMeasured(s)
	}
	e.conditions.Evidence, e.conditions.LowerIsBetter = e.Evidence, metrics.LowerIsBetter(e.conditions.GradedOn)
	return e, true
}

// exclude takes the entry out of the ranking. The first reason given is the one that is kept.
func (e *Entry) exclude(reason Reason, format string, args ...any) {
	if e.Reason == nil {
		e.Reason, e.Detail = &reason, new(fmt.Sprintf(format, args...))
	}
}

func (e *Entry) readMeasured(s *sharedstate.State) {
	plan := s.Plan()
	axis := grading.Resolve(plan.Grading, nil, nil)
	e.Evidence, e.GradedOn = true, &axis.Objective
	e.conditions = Conditions{BenchmarkMode: plan.Grading.BenchmarkMode, Mode: plan.Grading.Mode, GradedOn: axis.Objective, PerGPU: plan.Grading.PerGPU}
	if axis.Ladder() || axis.Capacity() {
		e.conditions.Limits = plan.Grading.Limits
	}
	e.conditions.setWorkload(s)

	best := plan.Server.Baseline
	if plan.Grading.Mode != events.ModeRegression { // a regression test adopts none of its variants
		best, e.Stack = s.Best, append(e.Stack, s.Stack...)
	}
	e.Engine, e.GPUs = &best.Engine, best.GPUs
	e.readFigures(s, axis, &best)

	attempt, base := firstReady(s, &plan.Server.Baseline)
	if base == nil {
		e.exclude(UnknownModel, "the baseline never named its model")
		return
	}
	e.Hardware = ptr.NonZero(ptr.Value(attempt.Claim.Data).Hardware)
	model := base.Ready.Data.Model
	e.conditions.Model, e.conditions.ModelSHA256 = model.Name, model.SHA256
	if model.Name == "" && model.SHA256 == nil {
		e.exclude(UnknownModel, "the baseline never named its model")
	}
	if _, tuned := firstReady(s, &best); tuned != nil {
		if version := tuned.Ready.Data.EngineVersion; version != nil {
			e.Engine = new(best.Engine + " " + *version)
		}
		e.readAccuracy(s, model, tuned.Ready.Data.Model)
	}
}

// readFigures takes the validation's figure, or the baseline's if nothing was kept. A verdict's own figure is never
// used, because a variant is kept for measuring well, which biases that figure upwards.
func (e *Entry) readFigures(s *sharedstate.State, axis grading.Axis, best *events.Launch) {
	baseline := s.Baseline.Data
	if baseline == nil || baseline.Metrics == nil {
		e.exclude(NoMeasurement, "it has no baseline")
		return
	}
	read := func(launch *events.Launch, m *events.Metrics) grading.Reading {
		return axis.Read(launch, &events.LoadMeasured{Metrics: *m})
	}
	for _, v := range s.Verdicts {
		if about, _ := s.Variant(v.Data.Variant); about.Origin() != events.FromProbe { // a probe can never be kept
			e.checkAxis(v.Data, axis.Objective)
		}
	}
	base := read(&s.Plan().Server.Baseline, baseline.Metrics)
	if base.Invalid != "" {
		e.exclude(MixedAxis, "it asked for %s, and its baseline has no such figure", axis.Objective)
		return
	}
	tuned := base
	if len(e.Stack) > 0 {
		v := s.Validation.Data
		if v == nil || v.GainPct == nil && !v.Confirmed || v.Metrics == nil || v.BaselineMetrics == nil || !slices.Equal(v.Stack, e.Stack) {
			e.Baseline = &base.Value
			e.exclude(Unvalidated, "what it kept was never measured as a whole against the baseline")
			return
		}
		base, tuned = read(&s.Plan().Server.Baseline, v.BaselineMetrics), read(best, v.Metrics)
		e.GainPct, e.GainIntervalPct = v.GainPct, v.GainIntervalPct
		if !v.Confirmed {
			e.Notes = append(e.Notes, "gain unconfirmed")
		}
	}
	e.Baseline, e.Value = &base.Value, &tuned.Value
	if len(tuned.Broken) > 0 {
		e.exclude(LimitsBroken, "%s", strings.Join(tuned.Broken, "; "))
	}
}

// checkAxis excludes a session in which a verdict was graded on something other than the session's objective.
func (e *Entry) checkAxis(v *events.VerdictReached, objective string) {
	switch {
	case v.GradedOn != nil && *v.GradedOn != objective:
		e.exclude(MixedAxis, "it asked for %s, and %s was graded on %s", objective, v.Variant, *v.GradedOn)
	case v.DegradeReason != nil:
		e.exclude(MixedAxis, "it asked for %s, and %s fell back to another axis: %s", objective, v.Variant, *v.DegradeReason)
	}
}

// readAccuracy lets a session that swapped the model's weights be ranked under the baseline's model only if the new
// weights were shown to be as accurate.
func (e *Entry) readAccuracy(s *sharedstate.State, base, tuned events.Model) {
	if len(e.Stack) == 0 {
		return
	}
	unchecked := slices.ContainsFunc(s.Verdicts, func(v evidence.Fact[events.VerdictReached]) bool {
		return v.Data.KeptUnchecked()
	})
	if unchecked {
		e.Notes = append(e.Notes, "accuracy not checked")
	}
	if sameWeights(base, tuned) {
		return
	}
	name := *cmp.Or(tuned.Path, &tuned.Name)
	name = name[strings.LastIndex(strings.TrimRight(name, "/"), "/")+1:]
	e.Weights, e.Notes = &tuned, append(e.Notes, "other weights: "+name)
	if unchecked {
		e.exclude(UncheckedWeights, "it swapped the weights for %s, and nothing shows that they answer as well", name)
	}
}

func sameWeights(a, b events.Model) bool {
	switch {
	case a.SHA256 != nil && b.SHA256 != nil:
		return *a.SHA256 == *b.SHA256
	case a.Path != nil && b.Path != nil:
		return *a.Path == *b.Path
	}
	return a.Name == b.Name
}

// firstReady returns the first admitted trial in which the launch became ready, or two nils.
func firstReady(s *sharedstate.State, launch *events.Launch) (*sharedstate.Attempt, *evidence.Trial) {
	for _, a := range s.Attempts {
		for i := range a.Trials {
			if t := &a.Trials[i]; a.Admitted && t.Ready.Known() && reflect.DeepEqual(&t.Launch, launch) {
				return a, t
			}
		}
	}
	return nil, nil
}
