// Package decide holds the gate's rules: what to measure next, and what to keep.
//
// [Decide] is a pure function of a session's state. It reads no clock, file or
// variable, and it looks only at evidence that the decision chain has admitted,
// so the same log always gives the same decisions. It keeps nothing between
// calls: each step is worked out again from the attempts on record, which is why
// a resume needs no code of its own.
package decide

import (
	"fmt"

	"gainsay/events"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// maxVoided is how many attempts in a row may come to nothing, through no
// fault of a candidate, before the gate gives up.
const maxVoided = 4

// The reasons that a session stops for.
const (
	stopConverged        = "global_converged"
	stopEvaluated        = "evaluated"
	stopRegressionTested = "regression_tested"
	stopTimeExhausted    = "time_exhausted"
	stopRequested        = "user_stop_requested"
	stopBaselineFailed   = "baseline_failed"
	stopBaselineAccuracy = "baseline_accuracy_failed"
	stopAnchorFailed     = "anchor_failed"
	stopHostFailed       = "host_failed"
	stopSweepFailed      = "conc_sweep_failed"
)

// Decide returns the next events of the decision chain, to be appended together,
// or none when the gate has to wait. Call it again once they are folded in.
func Decide(s *sharedstate.State) []events.Draft {
	if !s.Started.Known() || s.Ended.Known() {
		return nil
	}
	d := decider{s: s, plan: s.Plan(), axis: grading.Resolve(s.Plan().Grading, nil, nil)}
	if s.Stop.Known() && !s.WindDown.Known() {
		return draft(&events.WindDownStarted{StopReason: stopRequested}, s.Stop.Ref)
	}
	if a := s.Open(); a != nil {
		return d.settle(a)
	}
	for _, step := range []func() []events.Draft{d.hostFailure, d.baseline, d.nextVariant, d.validate, d.sweep} {
		if drafts := step(); drafts != nil {
			return drafts
		}
	}
	return d.endCycle()
}

type decider struct {
	s    *sharedstate.State
	plan *events.Plan
	// axis is the one that the session asked for.
	axis grading.Axis
}

func draft(data events.Payload, causes ...events.Ref) []events.Draft {
	return []events.Draft{{Data: data, Causes: causes}}
}

func note(code, format string, args ...any) events.Draft {
	return events.Draft{Data: &events.NoteRecorded{Code: code, Text: fmt.Sprintf(format, args...)}}
}

func (d decider) regression() bool { return d.plan.Grading.Mode == events.ModeRegression }

func (d decider) stopped() bool { return d.s.Stop.Known() }

// settle admits an open attempt's evidence as it becomes complete.
func (d decider) settle(a *sharedstate.Attempt) []events.Draft {
	id := a.Request.Data.Attempt
	switch {
	case a.Closed() && a.Scored.Known():
		return draft(&events.EvidenceAdmitted{Attempt: id, Writer: events.Scorer, Head: a.Scored.Ref}, a.Scored.Ref)
	case a.Closed():
		return nil
	case a.Ended.Known():
		return draft(&events.EvidenceAdmitted{Attempt: id, Writer: events.Launcher, Head: a.Ended.Ref}, a.Ended.Ref)
	case d.stopped() && a.Request.Data.Purpose != events.ForValidation:
		return Revoke(a, events.RevokedByStop)
	}
	return nil
}

// Revoke returns the event that takes an open attempt back.
func Revoke(a *sharedstate.Attempt, reason string) []events.Draft {
	revoked := &events.AttemptRevoked{Attempt: a.Request.Data.Attempt, Reason: reason}
	if a.Claim.Known() {
		revoked.Head = new(a.Head)
	}
	return draft(revoked, a.Request.Ref)
}

// hostFailure ends a session whose host keeps failing. An interruption is no
// failure: someone chose to resume after it.
func (d decider) hostFailure() []events.Draft {
	if len(d.s.Attempts) < maxVoided {
		return nil
	}
	recent := d.s.Attempts[len(d.s.Attempts)-maxVoided:]
	var last string
	for _, a := range recent {
		if last = hostFault(a); last == "" {
			return nil
		}
	}
	return d.end(events.StatusFailed, stopHostFailed,
		fmt.Sprintf("The host failed %d attempts in a row. The last: %s", maxVoided, last), evidence(recent)...)
}

func hostFault(a *sharedstate.Attempt) string {
	if a.Revoked != nil && a.Revoked.Reason == events.RevokedByLease {
		return "its launcher fell silent for longer than its lease"
	}
	if f := a.Failure(); f != nil && (f.Cause == events.PortTaken || f.Cause == events.GPUOccupied || f.Cause == events.HostError) {
		return describe(f)
	}
	return ""
}

func describe(f *events.Failure) string {
	if f.Detail == "" {
		return string(f.Cause)
	}
	return string(f.Cause) + ": " + f.Detail
}

func (d decider) end(status events.SessionStatus, reason, detail string, causes ...events.Ref) []events.Draft {
	return draft(&events.SessionEnded{Status: status, StopReason: reason, Detail: detail}, causes...)
}
