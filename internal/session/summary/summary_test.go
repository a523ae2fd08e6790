package summary_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/schematest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
)

// world gives the variants of these tests the speeds that their names say.
func world() decidetest.World {
	return sessionstest.Speeds(100, map[string]float64{"faster": 1.5, "slower": 0.5, "crash": 0})
}

func checkedPlan(variants ...string) events.Plan {
	plan := decidetest.Plan(variants...)
	plan.Accuracy = decidetest.Task(200)
	return plan
}

// start begins a session that the test plays by hand, and returns the view that follows it.
func start(t *testing.T, plan events.Plan) (*decidetest.Session, *summary.View) {
	view := &summary.View{}
	s := &decidetest.Session{OnEvent: func(e *events.Event) { testenv.Check(t, view.Apply(e)) }}
	s.Start(plan)
	return s, view
}

func playUntil(s *decidetest.Session, done func() bool) {
	w := world()
	for s.Decide(); !done(); s.Decide() {
		s.Play(w)
	}
}

func joined(texts []string) string { return strings.Join(texts, "; ") }

func fitsItsSchema(t *testing.T, doc *summary.Document) {
	t.Helper()
	testenv.Check(t, schematest.Document("session", testenv.Must(json.Marshal(doc))))
}

func TestATunedSessionGivesItsValidatedGainAndItsRecipe(t *testing.T) {
	view := sessionstest.Play(t, checkedPlan("faster", "slower", "crash"), world())
	doc := view.Session()
	fitsItsSchema(t, doc)

	var outcomes []string
	for _, v := range doc.Verdicts {
		outcomes = append(outcomes, v.Variant+" "+string(v.Outcome))
	}
	testenv.Equal(t, "the verdicts", joined(outcomes), "faster KEEP; slower REVERT; crash FAILED")
	testenv.Equal(t, "the tally", view.Tally(doc), "Kept 1 of 3 variants")
	testenv.Equal(t, "the validated gain, rounded", math.Round(*doc.Validation.GainPct), 50)
	testenv.Equal(t, "the recipe", *doc.Best.Recipe, "faster=1 server --port 8000")
	testenv.Equal(t, "the recipe's caveats", joined(doc.RecipeCaveats()), "")
	// The variant that crashed was never measured, so it could not have been kept by chance.
	testenv.Equal(t, "the false KEEPs to expect", doc.ExpectedFalseKeeps, 2*0.01)
}

func TestARecipeIsUnconfirmedUntilItsValidation(t *testing.T) {
	s, view := start(t, checkedPlan("faster", "slower"))
	playUntil(s, func() bool { return len(s.State.Verdicts) > 0 })
	doc := view.Session()
	fitsItsSchema(t, doc)
	testenv.Equal(t, "the status", doc.Status, events.StatusRunning)
	testenv.Equal(t, "the pending variants", joined(doc.Pending), "slower")
	testenv.Equal(t, "the validated gain", doc.Validation.GainPct, nil)
	testenv.Equal(t, "the recipe's title", doc.RecipeTitle(), "Launch line (unconfirmed)")
	testenv.Equal(t, "the recipe's caveats", joined(doc.RecipeCaveats()),
		"this session has not ended, so this is only its best launch so far; this recipe is unconfirmed: no validation has shown its gain")
}

func TestARecipeSaysWhenItsAccuracyWasNotChecked(t *testing.T) {
	doc := sessionstest.Play(t, decidetest.Plan("faster"), world()).Session()
	testenv.Equal(t, "accuracy_checked", doc.Best.AccuracyChecked, false)
	testenv.Equal(t, "the recipe's caveats", joined(doc.RecipeCaveats()), "this recipe's accuracy was not checked")
}

func TestThereIsNoRecipeBeforeTheBaselineHasBeenMeasured(t *testing.T) {
	s, view := start(t, checkedPlan("faster"))
	fitsItsSchema(t, view.Session())
	playUntil(s, func() bool { return s.State.Launches > 0 })
	testenv.Equal(t, "the recipe after one launch", view.Session().Best.Recipe, nil)
}

func TestAWithdrawalReplacesTheStatusAndWarnsOfTheRecipe(t *testing.T) {
	s, view := start(t, checkedPlan("faster"))
	testenv.Check(t, s.Finish(world()))
	s.Append(events.Control("s"), &events.SessionWithdrawn{Reason: "a noisy neighbour"})
	doc := view.Session()
	testenv.Equal(t, "the status in a list", doc.Listing().Status, events.StatusWithdrawn)
	testenv.Equal(t, "the detail", *doc.Detail, "a noisy neighbour")
	testenv.Equal(t, "the recipe's caveats", joined(doc.RecipeCaveats()), "this session has been withdrawn")
}

func TestProbesAreNotCountedAsVariants(t *testing.T) {
	plan := checkedPlan()
	plan.Search = &events.Search{Levers: []events.Lever{{Name: "slower", Settings: []events.Setting{{Label: "1", Env: map[string]string{"slower": "1"}}}}}}
	view := sessionstest.Play(t, plan, world())
	doc := view.Session()
	if doc.Search.Probes == 0 {
		t.Fatal("the search made no probe")
	}
	testenv.Equal(t, "the verdicts in a list", doc.Listing().Verdicts, 0)
	testenv.Equal(t, "the false KEEPs to expect", doc.ExpectedFalseKeeps, 0)
	testenv.Equal(t, "the tally", view.Tally(doc), "The search found no gain to prove")
}

func TestARegressionTestTakesTheWorstResultOfItsVariants(t *testing.T) {
	for variants, want := range map[string]summary.Regression{"same": summary.Passed, "same slower": summary.Regressed, "crash same": summary.Regressed} {
		plan := checkedPlan(strings.Fields(variants)...)
		plan.Grading.Mode = events.ModeRegression
		s, view := start(t, plan)
		testenv.Equal(t, variants+" before any verdict", view.Session().Regression(), summary.Inconclusive)
		testenv.Check(t, s.Finish(world()))
		testenv.Equal(t, variants, view.Session().Regression(), want)
	}
}

func TestAProposalFollowsOnlyItsOwnVariants(t *testing.T) {
	s, view := start(t, checkedPlan("slower"))
	offer := s.Append(events.Control("s"), &events.VariantsProposed{Variants: decidetest.Plan("faster").Variants})
	testenv.Equal(t, "pending before the gate has queued it", joined(view.Proposal(offer).Pending), "faster")

	testenv.Check(t, s.Finish(world()))
	doc := view.Proposal(offer)
	testenv.Equal(t, "pending at the end", joined(doc.Pending), "")
	if len(doc.Verdicts) != 1 || doc.Verdicts[0].Variant != "faster" {
		t.Errorf("got the verdicts %+v, want only that on faster", doc.Verdicts)
	}
}

func TestAnEvaluationIsComparedWithTheScoreThatTheUserStated(t *testing.T) {
	plan := checkedPlan()
	plan.Workload = nil
	s, view := start(t, plan)
	s.Append(events.Control("s"), &events.EvaluationDescribed{Model: new("mine"), BaselineScore: new(0.75)})
	testenv.Equal(t, "the difference before any answer", view.Session().Evaluation.Reference.Difference, nil)

	testenv.Check(t, s.Finish(world()))
	e := view.Session().Evaluation
	testenv.Equal(t, "the model", e.Provenance.Model.Name, "mine")
	testenv.Equal(t, "the difference", *e.Reference.Difference, 0.25)
}

func TestRepeatedRepliesGetNoPValueBecauseTheyAreNotIndependent(t *testing.T) {
	card := events.Scorecard{Items: 10, Correct: 5, Score: new(0.5)}
	testenv.Equal(t, "a p-value with one reply to each item", summary.AgainstStatedScore(card, 1, 0.9).P != nil, true)
	testenv.Equal(t, "a p-value with two", summary.AgainstStatedScore(card, 2, 0.9).P != nil, false)
}

func TestAnImportFillsTheOrdinaryDocumentAndClaimsNoProof(t *testing.T) {
	var view summary.View
	testenv.Check(t, view.Apply(&events.Event{ID: "import", Chain: events.Control("s"), Data: &events.SessionImported{
		Name: "theirs", Status: events.StatusCompleted, Stack: []string{"a"}, Metrics: new(decidetest.Throughput(100)),
		Verdicts:   []events.VerdictReached{{Variant: "a", Outcome: events.Keep}},
		Validation: &events.ImportedValidation{Comparison: events.Comparison{GainPct: new(18.0)}},
	}}))
	doc := view.Session()
	fitsItsSchema(t, doc)
	row := doc.Listing()
	testenv.Equal(t, "the gain", *row.GainPct, 18)
	testenv.Equal(t, "the variants kept", row.Kept, 1)
	testenv.Equal(t, "the labels", joined(row.Labels()), "imported")
	testenv.Equal(t, "the event behind the verdict", doc.Verdicts[0].ID, "import")
	testenv.Equal(t, "confirmed", doc.Validation.Confirmed, false)
	testenv.Equal(t, "accuracy_checked", doc.Best.AccuracyChecked, false)
	testenv.Equal(t, "the recipe", doc.Best.Recipe, nil)
	testenv.Equal(t, "the grading that its source never recorded", string(testenv.Must(json.Marshal(doc.Grading))),
		`{"benchmark_mode":null,"objective":null,"tput_guard":{"enabled":false,"noise_pct":null}}`)
}

func TestEachKindOfMetricHasItsUnit(t *testing.T) {
	for key, want := range map[string]string{
		"output_throughput": "tokens/s", "throughput_at_limits": "tokens/s", "goodput": "requests/s", "request_throughput": "requests/s",
		"e2e_norm_intvty_p90": "tokens/s a user", "ttft_p99_ms": "ms", "client_lag_mean_ms": "ms",
	} {
		testenv.Equal(t, "the unit of "+key, summary.MeasureOf(key).Unit, want)
	}
}
