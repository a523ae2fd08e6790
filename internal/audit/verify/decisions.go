package verify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/explain"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/sharedstate"
)

// Decisions checks a session's decision chain. It computes each conclusion again, by the version of the rules
// that the session was under, and holds the gate's other choices to the invariants that keep those conclusions honest.
// The zero value is ready for use.
type Decisions struct {
	// Recomputed counts the conclusions that were computed again and agreed, and Verdicts the verdicts among them.
	Recomputed, Verdicts int

	// due holds the rest of a conclusion that takes several events.
	due []events.Draft
	// before is what the rules said before the current run of revocations. The gate
	// reaches a conclusion first, and then records it behind the revocations that it causes.
	before *finding
	// seeds holds the prompts that each kind of measurement sends.
	seeds map[events.Purpose][]int64
	// heard follows the claimed attempts by id, to check that a lease had run out.
	heard map[string]*silence
}

type finding struct {
	conclusion []events.Draft
	superseded []*sharedstate.Attempt
}

// silence is when a launcher last wrote to an attempt's chain, and its longest pause so far.
type silence struct {
	last    time.Time
	longest time.Duration
}

func (s *silence) until(t time.Time) {
	s.last, s.longest = t, max(s.longest, t.Sub(s.last))
}

// Check takes every event of the session, with the state just before it. It says what is wrong with a decision, or is empty.
func (d *Decisions) Check(s *sharedstate.State, e *events.Event) (problem string) {
	if d.heard == nil {
		d.seeds, d.heard = map[events.Purpose][]int64{}, map[string]*silence{}
	}
	if _, claims := e.Data.(*events.AttemptClaimed); claims {
		d.heard[e.Chain.Name] = &silence{last: e.Time}
	} else if heard := d.heard[e.Chain.Name]; heard != nil && e.Chain.Writer == events.Launcher {
		heard.until(e.Time)
	}
	if e.Chain.Writer != events.Gate {
		return ""
	}
	if problem := checkTiming(s, e); problem != "" {
		return problem
	}
	if revoked, ok := e.Data.(*events.AttemptRevoked); ok && len(d.due) == 0 {
		return d.checkRevocation(s, e, revoked)
	}
	before := d.before
	d.before = nil
	if len(d.due) > 0 {
		return d.checkDue(s, e)
	}

	r := rules.For(s)
	switch data := e.Data.(type) {
	case *events.TrialRequested:
		return cmp.Or(d.checkRequest(s, r, data), cites(e, s.Started.Ref))
	case *events.VariantQueued:
		if data.Origin != events.FromProposal {
			return checkSearch(s, data)
		}
		d.due = r.QueueProposal()
	case *events.SearchPaused:
		return checkSearch(s, nil)
	case *events.BaselineEstablished, *events.VerdictReached, *events.ValidationFinished, *events.SweepFinished,
		*events.CycleStarted, *events.NoteRecorded, *events.SessionEnded:
		if before != nil && before.conclusion != nil {
			d.due = before.conclusion
		} else if d.due = r.Conclusion(); d.due == nil && maySkipSweep(s, r) {
			d.due = []events.Draft{{Data: r.SkippedSweep()}}
		}
	default:
		return checkChoice(s, r, e)
	}
	return d.checkDue(s, e)
}

// Unfinished says what is missing when the events break off within one conclusion, or is empty.
func (d *Decisions) Unfinished() string {
	if len(d.due) == 0 {
		return ""
	}
	return fmt.Sprintf("the decisions break off before a %s that belongs with the last of them", events.TypeOf(d.due[0].Data).Name)
}

// checkDue compares an event with the next one that the rules give.
func (d *Decisions) checkDue(s *sharedstate.State, e *events.Event) string {
	if len(d.due) == 0 {
		return "the rules give no decision here"
	}
	want, rest := d.due[0], d.due[1:]
	d.due = nil
	if wantType := events.TypeOf(want.Data).Name; wantType != e.Type {
		return fmt.Sprintf("the rules give a %s here", wantType)
	}
	recorded := e.Data
	if s.Rules == 1 {
		// Version 1 stored sentences, which nothing shows any more, and did not name itself in a verdict.
		recorded, want.Data = explain.WithoutSentences(recorded), explain.WithoutSentences(want.Data)
		if v, ok := want.Data.(*events.VerdictReached); ok {
			v.Rules = nil
		}
	}
	if diff := difference(recorded, want.Data); diff != "" {
		return "it does not follow from the evidence: " + diff
	}
	if problem := cites(e, want.Causes...); problem != "" {
		return problem
	}
	d.due = rest
	d.Recomputed++
	if _, ok := e.Data.(*events.VerdictReached); ok {
		d.Verdicts++
	}
	return ""
}

func cites(e *events.Event, causes ...events.Ref) string {
	if slices.Equal(e.Causes, causes) {
		return ""
	}
	return "it does not cite the evidence that it follows from"
}

// checkTiming refuses a decision after the end, an end while attempts are running, and an attempt that ran out of time too soon.
func checkTiming(s *sharedstate.State, e *events.Event) string {
	if s.Ended.Known() {
		return "the session had ended"
	}
	switch data := e.Data.(type) {
	case *events.SessionEnded:
		if open := running(s); len(open) > 0 {
			return fmt.Sprintf("it leaves out attempt %s, which was neither admitted nor revoked", open[0].Request.Data.Attempt)
		}
	case *events.EvidenceAdmitted:
		a := s.Attempt(data.Attempt)
		if a == nil || !a.Ended.Known() || ptr.Value(a.Ended.Data.Failure).Cause != events.OutOfTime {
			break
		}
		// The limit starts to run just before the claim is recorded.
		if limit := a.Request.Data.TimeLimit; limit == nil || a.Ended.Time.Sub(a.Claim.Time)+time.Second < *limit/2 {
			return fmt.Sprintf("attempt %s is said to have run out of time, and had not reached a time limit", data.Attempt)
		}
	}
	return ""
}

func maySkipSweep(s *sharedstate.State, r *rules.Rules) bool {
	return s.WindDown.Known() && s.Baseline.Known() && len(s.Pending()) == 0 && r.Sweep() != nil
}

// checkRevocation makes sure that no evidence is left out: a revoked attempt's measurements never count.
func (d *Decisions) checkRevocation(s *sharedstate.State, e *events.Event, revoked *events.AttemptRevoked) string {
	a := s.Attempt(revoked.Attempt)
	switch {
	case a == nil || a.Closed():
		return "" // The fold refuses it.
	case revoked.Reason == events.RevokedByLease:
		d.before = nil
		return d.checkLease(e, a, revoked)
	case revoked.Reason != events.RevokedByStop && revoked.Reason != events.RevokedAsSuperseded, (revoked.Reason == events.RevokedByStop) != s.Stopped():
		return fmt.Sprintf("%q is not the reason to revoke an attempt here", revoked.Reason)
	}
	r := rules.For(s)
	if d.before == nil {
		conclusion := r.Conclusion()
		d.before = &finding{conclusion, r.Superseded(conclusion)}
	}
	if !slices.Contains(d.before.superseded, a) && (a.Request.Data.Purpose != events.ForSweep || !maySkipSweep(s, r)) {
		return fmt.Sprintf("it leaves out attempt %s, whose evidence was still needed", revoked.Attempt)
	}
	return cites(e, a.Request.Ref)
}

// checkLease refuses what no clock could explain. The gate's clock and the launcher's need not agree, so the rest is on the gate's word.
func (d *Decisions) checkLease(e *events.Event, a *sharedstate.Attempt, revoked *events.AttemptRevoked) string {
	heard := d.heard[revoked.Attempt]
	if heard == nil || !a.Claim.Known() || revoked.Head == nil {
		return fmt.Sprintf("attempt %s was never claimed, so it had no lease", revoked.Attempt)
	}
	heard.until(e.Time)
	if half := a.Claim.Data.Lease / 2; *revoked.Head == a.Ended.Ref || a.Ended.Known() && heard.longest < half {
		return fmt.Sprintf("it leaves out attempt %s, whose launcher finished it and never fell silent", revoked.Attempt)
	}
	return ""
}
