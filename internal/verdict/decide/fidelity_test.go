package decide_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/session/summary"
	"gainsay/projections/sharedstate"
)

// compared returns a plan whose fidelity check looks after 256, 512 and 1,024 requests.
func compared(variants ...string) events.Plan {
	plan := decidetest.Plan(variants...)
	plan.Fidelity = decidetest.Fidelity(1024)
	plan.Fidelity.StandIn = decidetest.Task(200)
	return plan
}

func diverging(nats float64) func(*truth) {
	return func(t *truth) { t.Reply = func(int) events.ReplyComparison { return decidetest.Diverging(nats) } }
}

// editReplies changes every nth reply.
func editReplies(nth int, edit func(*events.ReplyComparison)) func(*truth) {
	return func(t *truth) {
		before := t.Reply
		t.Reply = func(n int) events.ReplyComparison {
			c := before(n)
			if n%nth == 0 {
				edit(&c)
			}
			return c
		}
	}
}

func broken(nth int, fault events.Fault) func(*truth) {
	return editReplies(nth, func(c *events.ReplyComparison) {
		if c.Faults = []events.Fault{fault}; fault == events.FaultErrored {
			*c = events.ReplyComparison{Faults: c.Faults}
		}
	})
}

var hollow = editReplies(1, func(c *events.ReplyComparison) { c.Sound = false })

// asked lists, for each of a variant's attempts that has any, how many requests of the fidelity check it was asked.
func (s *session) asked(variant string) (counts []int) {
	attempts := s.State.OfVariant(variant)
	if variant == baseline {
		attempts = s.State.OfPurpose(events.ForBaseline)
	}
	for _, a := range attempts {
		if t := a.Replying(); t != nil {
			counts = append(counts, t.Fidelity.Count())
		}
	}
	return counts
}

func (s *session) noted(text string) bool {
	return slices.ContainsFunc(s.view.State.Notes, func(n events.NoteRecorded) bool { return strings.Contains(n.Text, text) })
}

func wantDetailOf(t *testing.T, s *summary.Document, verdict int, want string) {
	t.Helper()
	if detail := s.Verdicts[verdict].Detail; !strings.Contains(detail, want) {
		t.Errorf("detail %q, want %q", detail, want)
	}
}

func TestFidelityGate(t *testing.T) {
	fast := faster(1.3)
	wrongTokens := editReplies(1, func(c *events.ReplyComparison) { c.Regret = new(3.0) })
	names := []string{"DROP", "DOUBT", "TOOLS", "REFUSES", "DIES", "SAMPLES", "SLOW", "CLOSE", "HOLLOW"}
	for _, slots := range []int{1, 8} {
		played := start(t, compared(names...))
		err := played.FinishOn(slots, effects{
			"DROP": both(fast, diverging(0.03)), "DOUBT": both(fast, diverging(0.0109)), "TOOLS": both(fast, broken(10, events.FaultBadToolCall)),
			"REFUSES": both(fast, broken(1, events.FaultErrored)), "DIES": both(fast, failing(events.Crashed, 50)), "SAMPLES": both(fast, wrongTokens),
			"SLOW": both(faster(0.5), diverging(1)), "CLOSE": both(fast, diverging(0.0099)), "HOLLOW": both(fast, both(diverging(0.002), hollow)),
		}.world())
		if err != nil {
			t.Fatal(err)
		}
		s := played.view.Session()
		wantVerdicts(t, s, "DROP REVERT fidelity_drop", "DOUBT REVERT fidelity_unproven", "TOOLS REVERT fidelity_drop", "REFUSES REVERT fidelity_drop",
			"DIES REVERT accuracy_unavailable", "SAMPLES REVERT fidelity_drop", "SLOW REVERT regressed", "CLOSE KEEP gain_proven", "HOLLOW KEEP gain_proven")
		wantDetailOf(t, s, 0, "diverge by 0.03 nats a token (KL, over 256 requests), and the baseline's own by 0.001")
		wantDetailOf(t, s, 1, "More requests would settle it")
		wantDetailOf(t, s, 2, "26 with a bad tool call, against the baseline's 0")
		wantDetailOf(t, s, 4, "failed while answering")
		wantDetailOf(t, s, 8, "(regret, over 256 requests)")
		if v := s.Verdicts[7]; !v.AccuracyChecked || !v.Fidelity.Passed || v.Fidelity.Requests != 512 || hasNote(s, events.NoteEvalInfrastructure) {
			t.Errorf("the KEEP has %+v, and the notes are %q", v.Fidelity, s.Validation.Notes)
		}
		for name, want := range map[string][]int{baseline: {1024, 1024}, "DROP": {256}, "DOUBT": {256, 256, 512}, "SLOW": nil, "CLOSE": {256, 256}} {
			if got := played.asked(name); slots == 1 && !slices.Equal(got, want) {
				t.Errorf("%s was asked %v requests, want %v", name, got, want)
			}
		}
	}
}

func TestFidelityCostsNoLaunchOfItsOwn(t *testing.T) {
	play := func(plan events.Plan, slots int) *sharedstate.State {
		s := start(t, plan)
		if err := s.FinishOn(slots, effects{"A": faster(1.3)}.world()); err != nil {
			t.Fatal(err)
		}
		return &s.State
	}
	if with, without := play(compared("A"), 1).Launches, play(decidetest.Plan("A"), 1).Launches; with != without {
		t.Errorf("it takes %d launches, and %d with no check", with, without)
	}
	if n := len(play(compared("A"), 4).OfPurpose(events.ForBaseline)); n != 4 {
		t.Errorf("on four slots the baseline takes %d launches", n)
	}
}

func TestDivergenceDoesNotAddUpAcrossTheStack(t *testing.T) {
	s := run(t, compared("A", "B"), effects{"A": both(faster(1.2), diverging(0.007)), "B": both(faster(1.2), diverging(0.013))})
	wantVerdicts(t, s, "A KEEP gain_proven", "B REVERT fidelity_drop")
}

func TestATaskAndFidelityBothHaveToPass(t *testing.T) {
	plan, fast := checked("WRONG", "DIVERGES", "BOTH", "FINE"), faster(1.3)
	plan.Fidelity = decidetest.Fidelity(1024)
	s := run(t, plan, effects{
		"WRONG": both(fast, wrongBelow(40)), "DIVERGES": both(fast, diverging(0.1)), "BOTH": both(fast, both(wrongBelow(3), diverging(0.1))), "FINE": both(fast, diverging(0.0099)),
	})
	wantVerdicts(t, s, "WRONG REVERT accuracy_drop", "DIVERGES REVERT fidelity_drop", "BOTH REVERT fidelity_drop", "FINE KEEP gain_proven")
	wantDetailOf(t, s, 3, "any drop is within 1.3 points. Its replies diverge")
}

func TestATaskStandsInWithoutLogProbs(t *testing.T) {
	fast := faster(1.3)
	played := start(t, compared("WRONG", "FINE"))
	s := played.finish(t, effects{baseline: hollow, "WRONG": both(fast, wrongBelow(40)), "FINE": fast}.world())
	wantVerdicts(t, s, "WRONG REVERT accuracy_drop", "FINE KEEP gain_proven")
	if !played.noted("the qa task alone checks") || !s.Verdicts[1].AccuracyChecked || s.Verdicts[1].Fidelity != nil {
		t.Errorf("notes %q, verdict %+v", s.Validation.Notes, s.Verdicts[1])
	}
	if n := len(played.State.OfPurpose(events.ForBaseline)); n != 3 || len(played.asked(baseline)) != 1 {
		t.Errorf("the baseline took %d launches, and was asked %v", n, played.asked(baseline))
	}
}

func TestBrokenRepliesCountWithoutLogProbs(t *testing.T) {
	plan, fast := compared("WRONG", "TOOLS", "FINE"), faster(1.3)
	plan.Fidelity.UserRequests = 1024
	played := start(t, plan)
	s := played.finish(t, effects{
		baseline: hollow, "WRONG": both(fast, wrongBelow(40)), "TOOLS": both(fast, broken(5, events.FaultBadToolCall)), "FINE": fast,
	}.world())
	wantVerdicts(t, s, "WRONG REVERT accuracy_drop", "TOOLS REVERT fidelity_drop", "FINE KEEP gain_proven")
	wantDetailOf(t, s, 1, "52 with a bad tool call")
	wantDetailOf(t, s, 2, "Any rise in broken replies is within its margin")
	if !played.noted("are still counted") || s.Fidelity != nil || s.Verdicts[2].Fidelity.Divergence != nil {
		t.Errorf("the session claims %+v, and the verdict %+v", s.Fidelity, s.Verdicts[2].Fidelity)
	}
}

func TestABaselineThatFailsAllOfTheUsersRequestsEndsTheSession(t *testing.T) {
	plan := compared("A")
	plan.Fidelity.UserRequests = 1
	played := start(t, plan)
	wantEnd(t, played.finish(t, effects{baseline: broken(1024, events.FaultErrored), "A": faster(1.3)}.world()), events.StatusFailed, events.StopUninformative)
	if detail := played.view.State.Ended.Data.Detail; !strings.Contains(detail, "failed 1 of 1 ") {
		t.Errorf("detail %q", detail)
	}
}

func TestABaselineThatCannotShowDamageEndsTheSession(t *testing.T) {
	for want, effect := range map[string]func(*truth){
		"diverge by 0.2 nats": diverging(0.2), "an empty reply to 512": broken(2, events.FaultEmpty), "failed 1024 of": broken(1, events.FaultErrored),
	} {
		played := start(t, compared("A"))
		s := played.finish(t, effects{baseline: effect, "A": faster(1.3)}.world())
		wantEnd(t, s, events.StatusFailed, events.StopUninformative)
		if detail := played.view.State.Ended.Data.Detail; len(s.Verdicts) > 0 || !strings.Contains(detail, want) {
			t.Errorf("%d verdicts, and the detail %q, want %q", len(s.Verdicts), detail, want)
		}
	}
}

func TestTooFewTokensNeverPass(t *testing.T) {
	short := editReplies(1, func(c *events.ReplyComparison) { c.Tokens, c.KL, c.Regret = 1, new(0.0), new(0.0) })
	plan := compared("A")
	plan.Fidelity.Requests = 512
	played := start(t, plan)
	wantVerdicts(t, played.finish(t, effects{baseline: short, "A": faster(1.3)}.world()), "A REVERT fidelity_unproven")
	if !played.noted("only 512 tokens") {
		t.Errorf("notes %q", played.view.State.Notes)
	}
}

func TestALaunchThatSpeculatesIsAskedForNoLogProbs(t *testing.T) {
	plan := compared("PLAIN", "DRAFT")
	plan.Server.Baseline.Engine, plan.Server.Baseline.Argv = "vllm", []string{"vllm", "serve", "m"}
	plan.Variants[1].ExtraArgs = []string{"--speculative-config", `{"method":"ngram"}`}
	s := run(t, plan, effects{"PLAIN": faster(1.3), "DRAFT": faster(1.3)})
	wantVerdicts(t, s, "PLAIN KEEP gain_proven", "DRAFT KEEP gain_proven")
	if plain, draft := s.Verdicts[0].Fidelity.Method, s.Verdicts[1].Fidelity.Method; plain != events.MethodKL || draft != events.MethodRegret {
		t.Errorf("the methods are %s and %s", plain, draft)
	}
}

func TestRegressionModeChecksFidelityWhateverTheSpeed(t *testing.T) {
	plan := compared("SAME", "SLOW", "DOUBT")
	plan.Grading.Mode = events.ModeRegression
	s := run(t, plan, effects{"SLOW": both(faster(0.5), diverging(0.1)), "DOUBT": diverging(0.0109)})
	wantVerdicts(t, s, "SAME KEEP no_regression", "SLOW REVERT fidelity_drop", "DOUBT REVERT fidelity_unproven")
}

func TestOnlyMissingRepliesAreAskedAgain(t *testing.T) {
	played, world := start(t, compared("A")), effects{"A": faster(1.3)}.world()
	interruptions := map[events.Side]bool{}
	s := played.finish(t, func(request *events.TrialRequested, trial events.Trial) decidetest.Server {
		server := world(request, trial)
		if trial.Fidelity != nil && !interruptions[trial.Side] {
			interruptions[trial.Side], server.Failure, server.FailAfter = true, &events.Failure{Cause: events.Interrupted}, 101
		}
		return server
	})
	wantVerdicts(t, s, "A KEEP gain_proven")
	if base, own := played.asked(baseline), played.asked("A"); !slices.Equal(base, []int{1024, 924, 1024}) || !slices.Equal(own, []int{256, 156}) {
		t.Errorf("the baseline was asked %v, and the candidate %v", base, own)
	}
	for _, a := range played.State.OfVariant("A") {
		if trial := a.Replying(); trial != nil && !slices.Equal(trial.Fidelity.Reference, []string{"a0001", "a0002"}) {
			t.Errorf("the reference is %v", trial.Fidelity.Reference)
		}
	}
}

func TestTheBudgetPaysForTheFidelityCheck(t *testing.T) {
	for minutes := 18; minutes < 30; minutes++ {
		plan := compared("A")
		plan.Fidelity, plan.Budget = decidetest.Fidelity(3000), new(time.Duration(minutes+10)*time.Minute)
		played := start(t, plan)
		played.finish(t, effects{"A": both(faster(1.3), diverging(0.0107))}.world())
		for _, a := range played.State.Attempts {
			if a.OutOfTime() {
				t.Fatalf("with %s, attempt %s ran out of time", plan.Budget, a.Request.Data.Attempt)
			}
		}
	}
}

func TestASearchBlamesTheSettingThatDiverges(t *testing.T) {
	plan := searching("A", "B", "IDLE", "TRAP")
	plan.Accuracy, plan.Fidelity = nil, decidetest.Fidelity(64)
	wantBest(t, run(t, plan, effects{"A": faster(1.1), "B": faster(1.06), "TRAP": both(faster(1.5), diverging(0.1))}), "A", "B")
}

func TestARerunChecksFidelityAgain(t *testing.T) {
	for want, nats := range map[string]float64{"BEST KEEP gain_proven": 0.0099, "BEST REVERT fidelity_drop": 0.1} {
		plan := rerunPlan()
		plan.Accuracy, plan.Fidelity = nil, decidetest.Fidelity(1024)
		wantVerdicts(t, run(t, plan, effects{"BEST": both(faster(1.5), diverging(nats))}), want)
	}
}
