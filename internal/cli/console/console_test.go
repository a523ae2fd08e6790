package console

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/fleet"
	"gainsay/internal/session/summary"
)

func wantText(t *testing.T, text string, want ...string) {
	t.Helper()
	flowed := strings.Join(strings.Fields(text), " ")
	for _, phrase := range want {
		if !strings.Contains(flowed, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func TestOutsideTextCannotDriveTheTerminal(t *testing.T) {
	if got := OneLine("a\x1b[2J\r\u009bb\tc\nd"); strings.ContainsFunc(got, unicode.IsControl) {
		t.Errorf("got %q, want no control character", got)
	}
}

func TestProseNeverSplitsAFlag(t *testing.T) {
	p := &page{width: 24}
	p.prose("note: ", "try --kv-cache-dtype-of-some-length fp8 next\nthen stop")
	if want := "note: try\n      --kv-cache-dtype-of-some-length\n      fp8 next\n      then stop\n"; p.String() != want {
		t.Errorf("got\n%swant\n%s", p.String(), want)
	}
}

func TestTheAccuracyLineClaimsAProofOnlyWhereADropCouldShow(t *testing.T) {
	for answers, want := range map[events.Status]string{
		events.Correct: "a KEEP is proven to lose at most 2 points",
		events.Wrong:   "too low for a drop to show, so accuracy is not checked",
	} {
		plan := decidetest.Plan()
		plan.Accuracy = decidetest.Task(200)
		view := sessionstest.Play(t, plan, func(*events.TrialRequested, events.Trial) decidetest.Server {
			return decidetest.Server{
				Measure: func(events.Load) events.Metrics { return decidetest.Throughput(100) },
				Answer:  func(int) events.Status { return answers },
			}
		})
		var screen strings.Builder
		testenv.Check(t, Session(&screen, view))
		wantText(t, screen.String(), want, "Speed 100.0 tokens/s")
	}
}

func TestTheFleetShowsAnAttemptOnSeveralSlotsOnceAndListsEachProblem(t *testing.T) {
	now := time.Now()
	wide := &fleet.Assignment{Session: "s1", Name: "night", Owner: "ops", Attempt: "a7", Purpose: events.ForPair, Variant: new("tp2"), Since: now.Add(-time.Minute)}
	labels := map[string]string{"gpu": "H100", "rack": "b2"}
	status := &fleet.Status{
		Launchers: []fleet.Launcher{{Host: "node", Draining: true, Slots: []fleet.Slot{
			{Hardware: "H100", Labels: labels, Trial: wide},
			{Hardware: "H100", Labels: labels, Trial: wide},
			{Hardware: "H100", Labels: labels, Aside: &fleet.Aside{Reason: "busy\x1b[2J", Until: now.Add(30 * time.Second)}},
		}}},
		// The operator's clock is ahead.
		Drains: []fleet.Drain{{Host: "node", By: "ops", Since: now.Add(time.Hour)}},
	}
	var screen strings.Builder
	testenv.Check(t, Fleet(&screen, status, now))
	wantText(t, screen.String(), "node draining 3 2 H100 rack=b2", "node 0-1 s1 night ops a7 pair tp2 1m0s drained: node, by ops, 0s ago",
		`set aside: node slot 2 for another 30s: busy\x1b[2J`)
}

func TestABudgetThatIsTooSmallIsNamedOnceAfterTheFirstLaunchAndAgainAtTheEnd(t *testing.T) {
	plan := decidetest.Plan("a")
	plan.Budget = new(5 * time.Minute)
	var screen strings.Builder
	view, progress := &summary.View{}, NewProgress(&screen)
	s := decidetest.Session{OnEvent: func(e *events.Event) { testenv.Check(t, view.Apply(e)) }}
	s.Start(plan)
	s.Decide()
	s.Play(sessionstest.Speeds(100, nil))
	s.Decide()
	progress.Update(view)
	progress.Update(view)
	command := *view.Progress().ShortBudget.Command
	wantText(t, screen.String(), "The budget of 5m will probably run out before 1 variant can be judged", "as the first did", command)
	testenv.Equal(t, "warnings", strings.Count(screen.String(), "gainsay run --from s --budget "), 1)

	testenv.Check(t, s.Finish(sessionstest.Speeds(100, nil)))
	screen.Reset()
	testenv.Check(t, Session(&screen, view))
	wantText(t, screen.String(), "completed (the budget ran out)", "ran out before 1 variant could be judged", "A launch takes about 1m10s", command, "SKIPPED (left undecided)")
}

func TestAFidelityCheckThatTakesMuchOfTheBudgetIsNamedOnceDuringTheFirstLaunch(t *testing.T) {
	// Each reply takes 0.1 s. The smallest budget pays for no variant, and the middle one does.
	for budget, want := range map[time.Duration][2]int{80 * time.Second: {1, 1}, 4 * time.Minute: {1, 0}, time.Hour: {0, 0}} {
		plan := decidetest.Plan("a")
		plan.Budget, plan.Fidelity = &budget, decidetest.Fidelity(384)
		var screen strings.Builder
		view, progress := &summary.View{}, NewProgress(&screen)
		s := decidetest.Session{OnEvent: func(e *events.Event) {
			testenv.Check(t, view.Apply(e))
			if reply, ok := e.Data.(*events.ReplyRecorded); ok && reply.Request >= 10 && reply.Request < 20 {
				progress.Update(view)
			}
		}}
		s.Start(plan)
		s.Decide()
		s.Play(func(*events.TrialRequested, events.Trial) decidetest.Server {
			return decidetest.Server{
				Boot:    time.Millisecond,
				Measure: func(events.Load) events.Metrics { return decidetest.Throughput(100) },
				Reply:   func(int) events.ReplyComparison { return decidetest.Diverging(0) },
			}
		})
		said := strings.Join(strings.Fields(screen.String()), " ")
		if got := [2]int{strings.Count(said, "set fidelity.limit"), strings.Count(said, "will probably run out")}; got != want {
			t.Errorf("with %s, got %v warnings of the check and of the budget, want %v:\n%s", budget, got, want, said)
		}
	}
}
