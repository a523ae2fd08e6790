package evaluation

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/exchangetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

const items = 40

func recallPlan(name string, variants ...string) events.Plan {
	plan := decidetest.Plan(variants...)
	plan.Name = name
	plan.Accuracy = &events.Accuracy{Task: "recall", Items: items, Repeats: 1, Keys: new(3), ContextTokens: new(0), MaxDropPct: 10, When: events.BeforeKeep}
	return plan
}

func evaluationPlan(name string) events.Plan {
	plan := recallPlan(name)
	plan.Workload = nil
	return plan
}

// store plays a session in which the variant lossy is faster and gets every other question wrong, and crash never starts.
func store(t *testing.T, log *eventlog.Log, plan events.Plan) *summary.View {
	speeds := sessionstest.Speeds(100, map[string]float64{"lossy": 2, "crash": 0})
	return sessionstest.Script{Plan: plan, Reply: "the same", World: func(request *events.TrialRequested, trial events.Trial) decidetest.Server {
		server := speeds(request, trial)
		if trial.Launch.Env["lossy"] != "" {
			server.Answer = func(q int) events.Status { return []events.Status{events.Correct, events.Wrong}[q%2] }
		}
		return server
	}}.Store(t, log)
}

func TestAVariantsAnswersArePairedWithItsBaselines(t *testing.T) {
	log := storetest.Open(t).Log()
	view := store(t, log, recallPlan("tuned", "lossy", "crash"))
	baseline, lossy := testenv.Must(Load(t.Context(), log, view, "")), testenv.Must(Load(t.Context(), log, view, "lossy"))
	testenv.Equal(t, "the variant's name", lossy.Name, "tuned:lossy")
	testenv.Equal(t, "the baseline's score", *baseline.Scorecard.Score, 1)
	testenv.Equal(t, "the variant's score", *lossy.Scorecard.Score, 0.5)
	testenv.Equal(t, "the items that only the baseline got right", testenv.Must(Compare(baseline, lossy, nil)).OnlyA, items/2)

	_, err := Load(t.Context(), log, view, "crash")
	exchangetest.WantRefusal(t, err, `no answers of a variant "crash"`)
}

func TestTwoSessionsWithEqualRepliesAreTwoRunsButOneSessionIsNot(t *testing.T) {
	log := storetest.Open(t).Log()
	a := testenv.Must(Load(t.Context(), log, store(t, log, evaluationPlan("a")), ""))
	b := testenv.Must(Load(t.Context(), log, store(t, log, evaluationPlan("b")), ""))
	testenv.Equal(t, "the items that both got right", testenv.Must(Compare(a, b, nil)).Both, items)

	_, err := Compare(a, a, nil)
	exchangetest.WantRefusal(t, err, "both are session "+*a.Session)
}

func TestAnImportGivesTheSameRunBeforeAndAfterItIsStored(t *testing.T) {
	log := storetest.Open(t).Log()
	im := importOf("theirs", "cwem")
	before := FromImport(&im.SessionImported, im.Answers)
	id := testenv.Must(im.Store(t.Context(), log))
	after := testenv.Must(Load(t.Context(), log, testenv.Must(sessions.Read(t.Context(), log, id)), ""))

	before.Session = &id
	if diff := cmp.Diff(before, after, cmp.AllowUnexported(Run{})); diff != "" {
		t.Errorf("-before +after:\n%s", diff)
	}
	testenv.Equal(t, "imported", after.Imported, true)
	testenv.Equal(t, "graded here", after.GradedHere, false)
}

func TestAllListsOnlyEvaluationsThatHaveAnswers(t *testing.T) {
	log := storetest.Open(t).Log()
	store(t, log, recallPlan("tuned"))
	testenv.Must(sessions.Start(t.Context(), log, evaluationPlan("never ran"), nil))
	_, err := All(t.Context(), log, nil)
	exchangetest.WantRefusal(t, err, "holds no evaluation")

	store(t, log, evaluationPlan("answered"))
	if runs := testenv.Must(All(t.Context(), log, nil)); len(runs) != 1 || runs[0].Name != "answered" {
		t.Errorf("got %d runs, want only the one named answered", len(runs))
	}
}

func TestADryRunListsEachItemOnceHoweverOftenItIsAsked(t *testing.T) {
	plan := evaluationPlan("dry")
	plan.Accuracy.Repeats = 3
	dry := testenv.Must(Dry(&plan, nil))
	testenv.Equal(t, "the questions", len(dry.Requests), items)
	testenv.Equal(t, "the command", *dry.Command, "server --port '{port}'")
}
