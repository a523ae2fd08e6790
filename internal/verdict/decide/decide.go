// Package decide holds the gate's rules: what to measure next, and what to keep.
//
// [Decide] is a pure function of a session's state. It reads no clock, file or
// variable. It keeps nothing between calls: each step is worked out again from
// the attempts on record, which is why a resume needs no code of its own.
//
// It has three parts. One takes note of what other chains have said, and one
// queues what the search suggests. The third, [Next], looks only at the decision
// chain and the evidence that it has admitted, so an auditor can work every one
// of its decisions out again.
package decide

import (
	"cmp"
	"fmt"
	"time"

	"gainsay/events"
	"gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

const (
	// maxVoided is how many attempts in a row may come to nothing, through no
	// fault of a candidate, before the gate gives up.
	maxVoided = 4
	// A fleet gets more, because its launchers set a failing host aside and other hosts go on.
	maxVoidedInFleet = 50
)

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
	if drafts := observe(s); len(drafts) > 0 {
		return drafts
	}
	if drafts := Next(s); len(drafts) > 0 {
		return drafts
	}
	return newDecider(s, s.Plan()).search()
}

// Next returns the decisions that follow from the decision chain so far.
func Next(s *sharedstate.State) []events.Draft {
	d := newDecider(s, s.Plan())
	for _, phase := range []func() step{d.hostFailure, d.baseline, d.rerun, d.variants, d.awaitSearch, d.awaitProposals, d.validate, d.sweep} {
		if next := phase(); !next.done {
			return append(next.drafts, d.grant(append(next.wants, next.extras...))...)
		}
	}
	return d.endCycle().drafts
}

type decider struct {
	s    *sharedstate.State
	plan *events.Plan
	// axis is the one that the session asked for.
	axis grading.Axis
	// slowest is the launch time of the variant on trial, which a KEEP would make the best's.
	slowest time.Duration
}

func newDecider(s *sharedstate.State, plan *events.Plan) decider {
	return decider{s: s, plan: plan, axis: grading.Resolve(plan.Grading, nil, nil)}
}

// step is where one phase of a session stands. The zero step waits.
type step struct {
	done   bool
	drafts []events.Draft
	// wants lists the attempts that it could use now, the most urgent first.
	wants []*events.TrialRequested
	// extras are pairs that may turn out not to be needed, for slots that would otherwise idle.
	extras []*events.TrialRequested
}

var done = step{done: true}

// after puts an event ahead of the step's own.
func (s step) after(first ...events.Draft) step {
	s.drafts = append(first, s.drafts...)
	return s
}

func record(data events.Payload, causes ...events.Ref) step {
	return step{drafts: draft(data, causes...)}
}

func draft(data events.Payload, causes ...events.Ref) []events.Draft {
	return []events.Draft{{Data: data, Causes: causes}}
}

func note(code, format string, args ...any) events.Draft {
	return events.Draft{Data: &events.NoteRecorded{Code: code, Text: fmt.Sprintf(format, args...)}}
}

func (d decider) regression() bool { return d.plan.Grading.Mode == events.ModeRegression }

func (d decider) stopped() bool { return stopped(d.s) }

func stopped(s *sharedstate.State) bool {
	return s.WindDown.Known() && s.WindDown.Data.StopReason == stopRequested
}

// hostFailure ends a session whose hosts keep failing.
func (d decider) hostFailure() step {
	limit, faults := maxVoided, d.s.HostFaults
	if d.s.Capacity.Known() {
		limit = maxVoidedInFleet
	}
	if len(faults) < limit {
		return done
	}
	last := cmp.Or(faults[len(faults)-1].HostFault(), "its launcher was lost")
	detail := fmt.Sprintf("The host failed %d attempts in a row. The last: %s", len(faults), last)
	return d.end(events.StatusFailed, stopHostFailed, detail, evidence(faults)...)
}

func describe(f *events.Failure) string {
	if f.Detail == "" {
		return string(f.Cause)
	}
	return string(f.Cause) + ": " + f.Detail
}

// end takes back whatever is still running, and ends the session.
func (d decider) end(status events.SessionStatus, reason, detail string, causes ...events.Ref) step {
	ended := &events.SessionEnded{Status: status, StopReason: reason, Detail: detail}
	return step{drafts: append(d.revoke(d.s.Unsettled), draft(ended, causes...)...)}
}
