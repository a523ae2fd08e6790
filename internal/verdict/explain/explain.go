// Package explain puts the gate's conclusions into sentences.
//
// The log holds only fields, and readers render the sentences from those. So the wording can change
// at any time, and a sentence always agrees with the figures that verify has checked.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// Event returns a copy of a conclusion with its sentences filled in, given the state just before it.
// Sentences that version 1 of the rules stored are replaced. Any other event is returned as it is.
func Event(s *sharedstate.State, e *events.Event) *events.Event {
	if e.Chain.Writer != events.Gate || !s.Started.Known() {
		return e
	}
	filled := *e
	switch data := WithoutSentences(e.Data).(type) {
	case *events.VerdictReached:
		if filled.Data = data; s.Baseline.Known() && len(s.Pending()) > 0 {
			filled.Data = Verdict(s, rules.For(s).Unjudged(), data)
		}
	case *events.ValidationFinished:
		if filled.Data = data; data.Problem != nil {
			data.Problem = new(validationProblem(s))
		}
	case *events.SweepFinished:
		filled.Data, data.Detail = data, sweep(s, data, cited(s, e))
	case *events.NoteRecorded:
		filled.Data, data.Text = data, note(s, data.Code)
	case *events.SessionEnded:
		filled.Data, data.Detail = data, ending(s, data, cited(s, e))
	default:
		return e
	}
	return &filled
}

// WithoutSentences returns a copy of a conclusion with only the fields that the rules determine. Of a validation's
// problem it keeps only that there is one. Any other payload is returned as it is.
func WithoutSentences(p events.Payload) events.Payload {
	switch data := p.(type) {
	case *events.VerdictReached:
		v := *data
		v.Detail, v.Notes = "", nil
		return &v
	case *events.ValidationFinished:
		v := *data
		if v.Problem != nil {
			v.Problem = new("")
		}
		return &v
	case *events.SweepFinished:
		v := *data
		v.Detail = ""
		return &v
	case *events.NoteRecorded:
		return &events.NoteRecorded{Code: data.Code}
	case *events.SessionEnded:
		return &events.SessionEnded{Status: data.Status, StopReason: data.StopReason}
	}
	return p
}

// cited returns the admitted attempts among an event's causes.
func cited(s *sharedstate.State, e *events.Event) []*sharedstate.Attempt {
	return slices.DeleteFunc(slices.Clone(s.Attempts), func(a *sharedstate.Attempt) bool { return !a.Admitted || !slices.Contains(e.Causes, a.Ended.Ref) })
}

// problem says what was wrong with the launches of an attempt.
func problem(s *sharedstate.State, a *sharedstate.Attempt) string {
	if f := a.Failure(); f != nil && f.Cause.BlamesLaunch() {
		return failureWords(f)
	}
	if a.Request.Data.Purpose == events.ForBaseline && a.Measured() {
		if invalid := rules.For(s).ReadBaseline(a).Invalid; invalid != "" {
			return invalid
		}
	}
	for _, side := range []events.Side{events.Anchor, events.Candidate} {
		if t := a.Side(side); t != nil && a.Measured() {
			if invalid := rules.Read(grading.Resolve(s.Plan().Grading, t.Measured, nil), t).Invalid; invalid != "" {
				return invalid
			}
		}
	}
	if t := a.Side(events.Candidate); t != nil && a.Measured() {
		if dropped := droppedRequests(rules.Read(rules.For(s).Axis, t).Metrics); dropped != "" {
			return dropped
		}
	}
	if a.Ungraded() {
		return "it left questions unanswered"
	}
	return "it has no valid measurement"
}

func validationProblem(s *sharedstate.State) string {
	r := rules.For(s)
	v := r.Validation()
	if v == nil || v.Conclusion == nil {
		return "its evidence is incomplete"
	}
	switch code := v.Conclusion[0].Data.(*events.ValidationFinished).Problem; {
	case code == nil || *code == events.ValidationOutOfBudget:
		return "the budget ran out"
	case *code == events.ValidationObjectiveMissing:
		return fmt.Sprintf("the results lack %s, and a validation never falls back to another axis", r.Axis.Objective)
	case *code == events.ValidationUnequalWork:
		return "the best did less work than the baseline, so their speeds do not compare"
	case *code == events.ValidationQualityFailed:
		return "the best did not pass its quality_gate: " + qualityProblem(v.Blame.Side(events.Candidate).Measured)
	}
	return fmt.Sprintf("%d of its pairs failed. The last: %s", rules.MaxFailedInARow, problem(s, v.Blame))
}

func sweep(s *sharedstate.State, finished *events.SweepFinished, attempts []*sharedstate.Attempt) (detail string) {
	switch {
	case len(finished.Pairs) > 0:
	case s.Stopped() && !s.Plan().AwaitProposals:
		return "The session was stopped."
	default:
		return "The budget could not pay for it."
	}
	axis := rules.For(s).Axis
	for _, a := range attempts {
		t := &a.Trials[0]
		for _, rung := range t.Measured {
			if invalid := axis.Read(&t.Launch, rung).Invalid; invalid != "" {
				return "A rung was invalid: " + invalid
			}
		}
		if f := a.Failure(); f != nil && !a.Measured() && detail == "" {
			detail = "A launch failed: " + failureWords(f)
		}
	}
	return detail
}

func note(s *sharedstate.State, code string) string {
	spec, baseline := s.Plan().Accuracy, s.Baseline.Data
	switch {
	case code == events.NoteEvalInfrastructure:
		return "No evaluation that mattered got a score. That points at the evaluation, not at the variants: read the errors of the item.answered or reply.recorded events."
	case code == events.NoteNoLogProbs:
		return noLogProbs(s)
	case code == events.NoteFidelityUnresolvable:
		return tooFewReplies(s)
	case spec == nil || baseline == nil || baseline.Accuracy == nil || baseline.Accuracy.Score == nil || baseline.FlipPct == nil:
	case code == events.NoteAccuracyUninformative:
		return fmt.Sprintf("The baseline scores %.1f%% on %s, which leaves no room for a drop of %g points to show, so it cannot check a variant's answers.",
			100**baseline.Accuracy.Score, spec.Task, spec.MaxDropPct)
	case code == events.NoteAccuracyUnresolvable:
		flips := *baseline.FlipPct
		return fmt.Sprintf("%.1f%% of the baseline's answers flip by themselves, so %d items are unlikely to resolve a margin of %g points. Use about %d items, or a margin of %.1f.",
			flips, spec.Items, spec.MaxDropPct, stats.ItemsNeeded(spec.MaxDropPct, flips), stats.AffordableMargin(spec.Items, flips))
	}
	return ""
}

func ending(s *sharedstate.State, ended *events.SessionEnded, attempts []*sharedstate.Attempt) string {
	switch reason, n := ended.StopReason, len(s.HostFaults); {
	case ended.Status == events.StatusDegraded:
		return degraded(s)
	case ended.Status == events.StatusAborted:
		return "It was stopped before the baseline was established."
	case ended.Status != events.StatusFailed:
	case reason == events.StopTimeExhausted:
		return "The budget ran out before the baseline was established."
	case reason == events.StopHostFailed && n > 0:
		return fmt.Sprintf("The host failed %d attempts in a row. The last: %s", n, cmp.Or(s.HostFaults[n-1].HostFault(), "its launcher was lost"))
	case reason == events.StopServerChanged:
		return serverChange(s)
	case reason == events.StopUninformative:
		return uncheckable(s)
	case reason == events.StopBaselineAccuracy:
		const detail = "Every answer of the baseline errored, so there is no score."
		for _, a := range s.OfPurpose(events.ForBaseline) {
			if len(a.Grades) > 0 && a.Grades[0].Detail != "" {
				return detail + " The first: " + a.Grades[0].Detail
			}
		}
		return detail
	case len(attempts) == 0:
	case reason == events.StopErrorsMounted:
		return "Too many rounds failed, so no more load was sent. " + whoseErrors(s) + "The last: " + problem(s, attempts[0])
	case reason == events.StopBaselineFailed:
		return "The baseline failed: " + problem(s, attempts[0])
	case reason == events.StopAnchorFailed && len(s.Pending()) > 0:
		return fmt.Sprintf("The anchor failed %d times in a row against %s. The last: %s", rules.MaxFailedInARow, s.Pending()[0].Name, problem(s, attempts[0]))
	}
	return ""
}

func degraded(s *sharedstate.State) string {
	var problems []string
	if s.SweepFailures > 0 {
		problems = append(problems, "The last sweep failed, and the recipe stands without it.")
	}
	if v := s.Validation.Data; v != nil && v.Problem != nil && v.GainPct == nil {
		problems = append(problems, "The validation has no result: "+*v.Problem+".")
	}
	if launches := rules.For(s).LaunchesUnderLimits(); rules.BrokenLimits(launches) != nil {
		problems = append(problems, "The best configuration "+missesLimits(launches))
	}
	return strings.Join(problems, " ")
}

// failureWords gives a failure's cause in plain words, and then its detail.
func failureWords(f *events.Failure) string {
	return strings.TrimSuffix(strings.ReplaceAll(string(f.Cause), "_", " ")+": "+f.Detail, ": ")
}
