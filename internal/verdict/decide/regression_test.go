package decide_test

import (
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/verdict/stats"
)

func untilDecided(variants ...string) events.Plan {
	plan := decidetest.Plan(variants...)
	plan.Grading.Mode, plan.Grading.MaxPairs = events.ModeRegression, stats.MostPairs
	return plan
}

func TestARegressionTestGoesOnUntilItDecides(t *testing.T) {
	doc := run(t, untilDecided("NEW"), effects{"NEW": swinging(0.97, 1.03)})
	if wantVerdicts(t, doc, "NEW KEEP no_regression"); doc.Verdicts[0].Pairs <= stats.UsualPairs {
		t.Errorf("it took only %d pairs", doc.Verdicts[0].Pairs)
	}
}

func TestAnInconclusiveRegressionTestSaysWhatItRuledOut(t *testing.T) {
	short, few := untilDecided("NEW"), untilDecided("NEW")
	short.Budget, few.Grading.MaxPairs = new(30*time.Minute), 8
	for verdict, plan := range map[string]events.Plan{"NEW SKIPPED out_of_budget": short, "NEW REVERT gain_unproven": few} {
		doc := run(t, plan, effects{"NEW": swinging(0.97, 1.03)})
		wantVerdicts(t, doc, verdict)
		wantDetail(t, doc, "It rules out a loss of more than ")
	}
}

func TestABuildAtTheMarginDoesNotHideALaterRegression(t *testing.T) {
	plan := untilDecided("CLOSE", "SLOW")
	plan.Budget = new(90 * time.Minute)
	doc := run(t, plan, effects{"CLOSE": swinging(0.93, 1.05), "SLOW": faster(0.8)})
	wantVerdicts(t, doc, "CLOSE SKIPPED out_of_budget", "SLOW REVERT regressed")
}

func TestWrongAnswersEndARegressionTestThatSpeedWouldProlong(t *testing.T) {
	plan := untilDecided("NEW")
	plan.Accuracy = checked().Accuracy
	doc := run(t, plan, effects{"NEW": both(swinging(0.9, 1.1), always(events.Wrong))})
	if wantVerdicts(t, doc, "NEW REVERT accuracy_drop"); doc.Verdicts[0].Pairs != 3 {
		t.Errorf("it took %d pairs", doc.Verdicts[0].Pairs)
	}
}
