package decide_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/verdict/decide"
	"gainsay/internal/verdict/explain"
	"gainsay/projections/sharedstate"
)

// TestStories plays each file in testdata, which holds commands and the decisions that each one leads to.
// After a change of behaviour, run it with -rewrite and read the diff. The commands are:
//
//	variant NAME [speed=FACTOR] [wrong=ITEMS] [fails=CAUSE]   says how a variant behaves
//	start [variants=(A,B)] [items=N] [budget=T] [sweep] [regression] [rules=VERSION]
//	play [until=PURPOSE] [slots=N]                            runs attempts, to the end or until one is requested for that purpose
//	stop, propose NAME                                        act as the user
//	fall-silent                                               has a launcher claim the open attempt, and its lease run out
//	show                                                      prints the session's result
func TestStories(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		story := &story{effects: effects{}}
		story.world = story.effects.world()
		datadriven.RunTest(t, path, story.run)
	})
}

type story struct {
	*session
	effects effects
	world   decidetest.World
	// told is the state after the events that have been printed, and printed counts them.
	told    sharedstate.State
	printed int
}

func (s *story) run(t *testing.T, d *datadriven.TestData) string {
	switch d.Cmd {
	case "variant":
		s.effects[d.CmdArgs[0].Key] = effectOf(t, d)
		return ""
	case "start":
		rules := events.RulesVersion
		d.MaybeScanArgs(t, "rules", &rules)
		s.session = startUnder(t, planOf(t, d), rules)
	case "play":
		var until string
		var slots int
		switch {
		case d.MaybeScanArgs(t, "until", &until):
			s.playUntil(t, s.world, purpose(events.Purpose(until)))
		case d.MaybeScanArgs(t, "slots", &slots):
			s.finishOn(t, slots, s.world)
		default:
			s.finish(t, s.world)
		}
	case "stop":
		s.Append(events.Control("s"), &events.StopRequested{})
	case "propose":
		s.Append(events.Control("s"), &events.VariantsProposed{Variants: decidetest.Plan(d.CmdArgs[0].Key).Variants})
	case "fall-silent":
		open := s.State.Open()
		s.Append(events.Attempt("s", open.Request.Data.Attempt), &events.AttemptClaimed{Lease: time.Minute})
		s.Decide()
		s.Append(events.Decisions("s"), decide.Revoke(open, events.RevokedByLease).Data)
	case "show":
		doc := s.view.Session()
		return fmt.Sprintf("%s after %d launches, with the stack %v and a validated gain of %s", doc.Status, doc.Launches, doc.Best.Stack, gain(doc.Validation.Comparison))
	default:
		d.Fatalf(t, "there is no command %q", d.Cmd)
	}
	var out strings.Builder
	for ; s.printed < len(s.events); s.printed++ {
		e := explain.Event(&s.told, s.events[s.printed])
		if line := describe(e); line != "" {
			fmt.Fprintf(&out, "%-21s %s\n", strings.TrimSuffix(strings.TrimPrefix(e.Type, "gainsay."), ".v1"), strings.TrimSpace(line))
		}
		testenv.Check(t, s.told.Apply(e))
	}
	return out.String()
}

func effectOf(t *testing.T, d *datadriven.TestData) func(*truth) {
	speed, wrong, cause := 1.0, 0, ""
	d.MaybeScanArgs(t, "speed", &speed)
	d.MaybeScanArgs(t, "wrong", &wrong)
	if d.MaybeScanArgs(t, "fails", &cause) {
		return failing(events.Cause(cause), 0)
	}
	if wrong > 0 {
		return both(faster(speed), wrongBelow(wrong))
	}
	return faster(speed)
}

func planOf(t *testing.T, d *datadriven.TestData) events.Plan {
	var variants []string
	var items int
	var budget string
	d.MaybeScanArgs(t, "variants", &variants)
	plan := decidetest.Plan(variants...)
	if d.MaybeScanArgs(t, "items", &items) {
		plan.Accuracy = decidetest.Task(items)
	}
	if d.MaybeScanArgs(t, "budget", &budget) {
		plan.Budget = new(testenv.Must(time.ParseDuration(budget)))
	}
	if d.HasArg("sweep") {
		plan.Sweep = &events.Sweep{Concurrency: []int{1, 8}}
	}
	if d.HasArg("regression") {
		plan.Grading.Mode = events.ModeRegression
	}
	return plan
}

// describe gives the gist of a decision. It is empty for evidence, and for its admission.
func describe(e *events.Event) string {
	switch data := e.Data.(type) {
	case *events.RulesAdopted:
		return fmt.Sprint("version ", data.Rules)
	case *events.TrialRequested:
		line := fmt.Sprintf("%s %s", data.Attempt, data.Purpose)
		if data.Variant != nil {
			line += fmt.Sprintf(" of %s on %v", *data.Variant, data.Stack)
		}
		var trials []string
		for _, t := range data.Trials {
			if trials = append(trials, string(t.Side)); t.Questions != nil {
				trials[len(trials)-1] += fmt.Sprintf(" with %d questions", t.Questions.Count())
			}
		}
		return line + ": " + strings.Join(trials, ", then ")
	case *events.AttemptRevoked:
		return data.Attempt + " " + data.Reason
	case *events.BaselineEstablished:
		return fmt.Sprintf("%d launches, noise %s", data.Launches, wording.Percent(data.NoisePct))
	case *events.VariantQueued:
		return fmt.Sprintf("%s from a %s", data.Variant.Name, data.Origin)
	case *events.VerdictReached:
		return fmt.Sprintf("%s %s %s, %s, rules %d\n%22s%s", data.Variant, data.Outcome, data.Reason, gain(data.Comparison), *data.Rules, "", data.Detail)
	case *events.ValidationPlanned:
		return fmt.Sprintf("%d pairs for %v", data.Pairs, data.Stack)
	case *events.ValidationFinished:
		return fmt.Sprintf("%s over %d pairs, confirmed: %t", gain(data.Comparison), data.Pairs, data.Confirmed)
	case *events.SweepFinished:
		return fmt.Sprintf("%s with %d rungs. %s", data.Status, len(data.Pairs), data.Detail)
	case *events.WindDownStarted:
		return data.StopReason
	case *events.NoteRecorded:
		return data.Text
	case *events.SessionEnded:
		return fmt.Sprintf("%s (%s). %s", data.Status, data.StopReason, data.Detail)
	}
	return ""
}

func gain(c events.Comparison) string {
	if c.GainPct == nil {
		return "none"
	}
	return fmt.Sprintf("%s (%s)", wording.Gain(c.GainPct), wording.Interval(c.GainIntervalPct))
}
