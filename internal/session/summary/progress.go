package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/engine"
	"gainsay/internal/verdict/decide"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/sharedstate"
)

// These statuses are never in the log, which holds only that the session has not ended.
const (
	// StatusInterrupted is for a session whose run was stopped with Ctrl-C, or was killed.
	StatusInterrupted events.SessionStatus = "interrupted"
	// StatusWaiting is for a session that cannot go on until something else happens.
	StatusWaiting events.SessionStatus = "waiting"
)

// Presence is what the log cannot say about a session that has not ended. The zero value takes the session to be running.
type Presence struct {
	// Interrupted says that no process is running the session, and Record that none can, because it came in a bundle.
	Interrupted, Record bool
	// HoldUp says why the processes that would run it cannot.
	HoldUp string
}

// Progress is the state of a session, and how far it has come.
type Progress struct {
	// Status is running, waiting or interrupted until the session ends. It is then completed, degraded, failed or aborted.
	// A session in any state can be withdrawn.
	Status events.SessionStatus `json:"status"`
	// Step says what the session is doing, or where it was interrupted. It is null once the session has ended.
	Step *string `json:"step"`
	// TimeLeftS estimates how much more work the session will do, its validation included. It is null once the
	// session has ended, and until a launch has been timed.
	TimeLeftS *float64 `json:"time_left_s"`
	// PairsLeft is about how many more pairs a regression test needs to decide, whether or not its budget pays for them.
	// It is null for any other session, and once it has ended.
	PairsLeft *int `json:"pairs_left"`
	// BeyondMaxPairs says that those are more than max_pairs allows, so that the test will probably be inconclusive.
	BeyondMaxPairs bool `json:"beyond_max_pairs"`
	// ShortBudget is null unless the budget is too small, or was.
	ShortBudget *ShortBudget `json:"short_budget"`
	// WaitingFor is the cause of the status waiting, and is otherwise null.
	WaitingFor *string `json:"waiting_for"`
	// Resume is the command that goes on with an interrupted session, and is otherwise null.
	Resume *string `json:"resume"`
}

// Unfinished reports whether the session has neither ended nor been withdrawn.
func (p Progress) Unfinished() bool {
	return p.Status == events.StatusRunning || p.Status == StatusWaiting || p.Status == StatusInterrupted
}

// TimeLeft writes the estimate no more precisely than it is known, such as "about 7m20s left". It is empty when there is none.
func (p Progress) TimeLeft() string {
	if p.TimeLeftS == nil {
		return ""
	}
	return "about " + roughly(time.Duration(*p.TimeLeftS*float64(time.Second))) + " left"
}

func roughly(d time.Duration) string {
	switch {
	case d > 10*time.Minute:
		d = d.Round(time.Minute)
	case d > time.Minute:
		d = d.Round(10 * time.Second)
	}
	return wording.Duration(max(d, time.Second))
}

// Doing gives the cause of a wait, or else the step and the time left. It is empty once the session has ended.
func (p Progress) Doing() string {
	if p.WaitingFor != nil {
		return *p.WaitingFor
	}
	pairs := ""
	if p.PairsLeft != nil {
		pairs = "about " + wording.Count(*p.PairsLeft, "pair") + " to go"
	}
	if p.BeyondMaxPairs {
		pairs += " (more than max_pairs allows)"
	}
	return strings.Join(slices.DeleteFunc([]string{ptr.Value(p.Step), pairs, p.TimeLeft()}, func(part string) bool { return part == "" }), ", ")
}

// Command returns a gainsay command for this session, ready to paste.
func (v *View) Command(verb string) string { return v.command(verb, ShortID(v.State.Session)) }

func (v *View) command(args ...string) string {
	if v.CommandLine == nil {
		return "gainsay " + strings.Join(args, " ")
	}
	return v.CommandLine(args...)
}

// Progress is the part of [View.Session] that is cheap enough to work out twice a second.
func (v *View) Progress() Progress {
	s := &v.State
	p := Progress{Status: s.Status()}
	if s.Imported.Known() || s.Withdrawn.Known() {
		return p
	}
	ahead := decide.Forecast(s)
	if p.ShortBudget = v.shortBudget(ahead.Shortfall); s.Ended.Known() {
		return p
	}
	if p.PairsLeft, p.BeyondMaxPairs = ptr.NonZero(ahead.Pairs), ahead.BeyondMaxPairs; ahead.Time != nil {
		p.TimeLeftS = new(ahead.Time.Seconds())
	}
	if p.ShortBudget != nil && p.BeyondMaxPairs {
		p.ShortBudget.Text += " Launches vary so much, though, that a pass will probably need a larger grading.max_loss_pct."
	}
	step := v.Stage()
	switch a := s.Open(); {
	case v.Presence.Interrupted:
		if p.Status = StatusInterrupted; !v.Presence.Record {
			p.Resume = new(v.Command("resume"))
		}
	case a == nil && awaitsProposals(s):
		p.Status, p.TimeLeftS = StatusWaiting, nil
		p.WaitingFor = new(fmt.Sprintf("it awaits proposals, until '%s'", v.Command("stop")))
	case v.Presence.HoldUp != "":
		p.Status, p.WaitingFor = StatusWaiting, new(v.Presence.HoldUp)
	case a != nil:
		step += ": " + activity(a)
		if others := len(s.Unsettled) - 1; others > 0 {
			step += ", and " + wording.Count(others, "other attempt")
		}
	}
	p.Step = &step
	return p
}

// awaitsProposals reports whether a session has nothing to do until someone proposes a variant.
func awaitsProposals(s *sharedstate.State) bool {
	return s.Baseline.Known() && !s.WindDown.Known() && !s.Stop.Known() && s.Plan().AwaitProposals && !s.Searching() && len(s.Pending())+len(s.Proposals) == 0
}

// Stage names the oldest attempt that is under way, such as "validation, pair 2 of 4". Between attempts it names the last one.
func (v *View) Stage() string {
	s := &v.State
	if s.Plan().Workload == nil {
		return "evaluation"
	}
	if len(s.Attempts) == 0 {
		return "not yet started"
	}
	a := cmp.Or(s.Open(), s.Attempts[len(s.Attempts)-1])
	request := a.Request.Data
	nth := func(attempts []*sharedstate.Attempt) int {
		n := 1
		for _, earlier := range attempts {
			if earlier != a && earlier.Request.Data.Purpose == request.Purpose && earlier.Measured() {
				n++
			}
		}
		return n
	}
	switch {
	case s.Open() == nil && awaitsProposals(s):
		return "between proposals"
	case request.Purpose == events.ForBaseline && s.Plan().ComparesRunning():
		return "baseline"
	case request.Purpose == events.ForBaseline:
		return fmt.Sprintf("baseline, launch %d", nth(s.OfPurpose(request.Purpose)))
	case request.Purpose == events.ForValidation && s.ValidationPlan.Known():
		ofThisPlan := slices.DeleteFunc(slices.Clone(s.OfPurpose(request.Purpose)), func(other *sharedstate.Attempt) bool {
			return !slices.Equal(other.Request.Data.Stack, request.Stack)
		})
		return fmt.Sprintf("validation, pair %d of at most %d", nth(ofThisPlan), max(s.ValidationPlan.Data.Pairs, ptr.Value(rules.For(s).Validation()).Pairs))
	case request.Purpose == events.ForReplicas:
		return fmt.Sprintf("%d replicas of the %s side by side", len(request.Trials[0].Loads), ConfigurationOf(request, 0))
	case request.Variant == nil:
		return string(request.Purpose)
	}
	step := string(request.Purpose)
	if request.Purpose == events.ForPair {
		step = fmt.Sprintf("pair %d", nth(s.OfVariant(*request.Variant)))
	}
	if variant, _ := s.Variant(*request.Variant); variant.Searched() {
		return variant.Name + ", " + step
	}
	return fmt.Sprintf("variant %d of %d, %s, %s", request.Rank, len(s.Variants), *request.Variant, step)
}

// ConfigurationOf names what one of an attempt's trials launches.
func ConfigurationOf(request *events.TrialRequested, trial int) string {
	switch candidate := request.Trials[trial].Side == events.Candidate; {
	case candidate:
		return ptr.Or(request.Variant, "best")
	case request.Variant != nil && len(request.Stack) > 0:
		return "anchor"
	}
	return BaselineName
}

func activity(a *sharedstate.Attempt) string {
	if !a.Claim.Known() {
		return "waiting for a slot"
	}
	for _, t := range a.Trials {
		side := ""
		if len(a.Trials) > 1 {
			side = " the " + string(t.Side)
		}
		switch {
		case t.Ended.Known():
		case !t.Ready.Known() && len(t.Launch.Argv) == 0 && t.Launch.Container == nil:
			return "connecting"
		case !t.Ready.Known() && t.Launch.Engine != engine.Script:
			return "starting" + side
		case len(t.Measured) < len(t.Loads) && a.Request.Data.Purpose == events.ForReplicas:
			return "measuring" // Their requests are recorded when all have finished.
		case len(t.Measured) < len(t.Loads):
			return fmt.Sprintf("measuring%s (%s)", side, wording.Count(t.Requests, "request"))
		case t.Fidelity != nil && t.Replied < t.Fidelity.Count():
			return fmt.Sprintf("replying to the fidelity check (%d of %d)", t.Replied, t.Fidelity.Count())
		case t.Questions != nil:
			return fmt.Sprintf("answering (%d of %d)", t.Answered, t.Questions.Count())
		default:
			return "stopping" + side
		}
	}
	return "scoring"
}
