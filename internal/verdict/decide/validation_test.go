package decide_test

import (
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
)

// swinging multiplies the speed of successive launches by the factors in turn.
func swinging(factors ...float64) func(*truth) {
	launches := 0
	return func(t *truth) {
		t.speed *= factors[launches%len(factors)]
		launches++
	}
}

func firstThen(first, later float64) func(*truth) {
	return swinging(append([]float64{first}, slices.Repeat([]float64{later}, 100)...)...)
}

func TestAValidationTakesNoMorePairsThanItNeeds(t *testing.T) {
	for _, c := range []struct {
		name     string
		variants []string
		effects  effects
		fresh    int
	}{
		{"one overwhelming win", []string{"A"}, effects{"A": faster(1.3)}, 0},
		{"a clear stack", []string{"A", "B"}, effects{"A": faster(1.2), "B": faster(1.1)}, 2},
		{"a win that is not far beyond its noise", []string{"A"}, effects{"A": swinging(1.03, 1.05, 1.07)}, 4},
		{"a win whose screen disagreed", []string{"A"}, effects{"A": firstThen(1.02, 1.5)}, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := start(t, decidetest.Plan(c.variants...))
			doc := s.finish(t, c.effects.world())
			fresh, v := len(s.State.OfPurpose(events.ForValidation)), s.State.Validation.Data
			if fresh != c.fresh || v.Reused != (fresh == 0) || !doc.Validation.Confirmed || v.Figures == nil {
				t.Errorf("%d fresh pairs, want %d: %+v", fresh, c.fresh, v)
			}
			if v.Reused && !slices.Equal(v.LogRatios, doc.Verdicts[0].Test.LogRatios) {
				t.Errorf("the headline has the pairs %v, and the verdict %v", v.LogRatios, doc.Verdicts[0].Test.LogRatios)
			}
		})
	}
}

func TestValidationThatFindsNothingIsUnconfirmed(t *testing.T) {
	s := start(t, decidetest.Plan("A", "B"))
	s.playUntil(t, effects{"A": faster(1.2), "B": faster(1.1)}.world(), purpose(events.ForValidation))
	doc := s.finish(t, effects{}.world())
	wantVerdicts(t, doc, "A KEEP gain_proven", "B KEEP gain_proven")
	if doc.Validation.Confirmed || doc.Validation.Pairs != 4 || !hasNote(doc, "unconfirmed") {
		t.Errorf("the validation is %+v", doc.Validation)
	}
}

func TestABaselineWithAColdFirstLaunchGetsTwoMore(t *testing.T) {
	for first, want := range map[float64]int{0.97: 2, 0.7: 4} {
		s := start(t, decidetest.Plan("A"))
		wantVerdicts(t, s.finish(t, effects{baseline: firstThen(first, 1), "A": faster(1.05)}.world()), "A KEEP gain_proven")
		if got := s.State.Baseline.Data.Launches; got != want {
			t.Errorf("after a first launch at %v, the baseline took %d, want %d", first, got, want)
		}
	}
}

func TestTwoPairsThatDisagreeAreFollowedByTwoMore(t *testing.T) {
	s := start(t, decidetest.Plan("A", "B"))
	s.playUntil(t, effects{"A": faster(1.2), "B": faster(1.1)}.world(), purpose(events.ForValidation))
	doc := s.finish(t, effects{"A": swinging(1.05, 1.35, 1.2, 1.2), "B": faster(1.1)}.world())
	if planned := s.State.ValidationPlan.Data.Pairs; planned != 2 || doc.Validation.Pairs != 4 || !doc.Validation.Confirmed {
		t.Errorf("after a plan of %d pairs, the validation is %+v", planned, doc.Validation)
	}
}

func TestAVariantWithMorePairsOutlivesAnUnluckyScreen(t *testing.T) {
	for screen, want := range map[float64]string{0.995: "A KEEP gain_proven", 0.8: "A REVERT regressed"} {
		plan := decidetest.Plan("A")
		plan.Variants[0].MaxPairs = new(20)
		wantVerdicts(t, run(t, plan, effects{"A": firstThen(screen, 1.04)}), want)
	}
}
