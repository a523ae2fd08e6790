package decide_test

import (
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
)

func TestKeepsStackUpAndAreValidatedTogether(t *testing.T) {
	plan := decidetest.Plan("A", "SAME", "SLOW", "OOM", "B")
	plan.Variants = append(plan.Variants, plan.Variants[4])
	plan.Variants[5].Name = "B-again"
	s := run(t, plan, effects{"A": faster(1.2), "SLOW": faster(0.7), "OOM": failing(events.OutOfMemory, 0), "B": faster(1.1)})

	wantVerdicts(t, s, "A KEEP gain_proven", "SAME REVERT gain_below_threshold", "SLOW REVERT regressed",
		"OOM FAILED out_of_memory", "B KEEP gain_proven", "B-again SKIPPED duplicate")
	wantEnd(t, s, events.StatusCompleted, "global_converged")
	wantNear(t, "B's gain over the stack", s.Verdicts[4].GainPct, 10, 1)
	wantNear(t, "the headline", s.Validation.GainPct, 32, 1)
	switch {
	case !slices.Equal(s.Best.Stack, []string{"A", "B"}):
		t.Errorf("s.Best.Stack is %q, want %q", s.Best.Stack, []string{"A", "B"})
	case !s.Validation.Confirmed:
		t.Error("s.Validation.Confirmed is false")
	case s.Best.Env["A"] == "":
		t.Errorf("s.Best.Env[\"A\"] is %v, want anything but %v", s.Best.Env["A"], "")
	case s.Best.Env["SLOW"] != "":
		t.Errorf("s.Best.Env[\"SLOW\"] is %v, want %v", s.Best.Env["SLOW"], "")
	}
	if s.Verdicts[2].Pairs != 0 {
		t.Errorf("a clear loser cost %d pairs", s.Verdicts[2].Pairs)
	}
}

func TestLuckyScreenIsNoProof(t *testing.T) {
	launches := 0
	s := run(t, decidetest.Plan("LUCKY"), effects{"LUCKY": func(t *truth) {
		if launches++; launches == 1 {
			t.speed *= 2
		}
	}})
	wantVerdicts(t, s, "LUCKY REVERT gain_below_threshold")
	wantNear(t, "gain", s.Verdicts[0].GainPct, 0, 1)
}

func TestLatencyObjectiveRewardsLess(t *testing.T) {
	plan := decidetest.Plan("QUICK", "LATE")
	plan.Grading.Objective = "ttft_p99_ms"
	s := run(t, plan, effects{"QUICK": func(t *truth) { t.ttft /= 1.25 }, "LATE": func(t *truth) { t.ttft *= 2; t.speed *= 2 }})
	wantVerdicts(t, s, "QUICK KEEP gain_proven", "LATE REVERT regressed")
	wantNear(t, "gain", s.Validation.GainPct, 25, 1)
}

func interactive(intvty, throughput float64) func(*truth) {
	return func(t *truth) { t.intvty *= intvty; t.speed *= throughput }
}

func TestInteractivityIsGuardedByThroughput(t *testing.T) {
	plan := decidetest.Plan("COSTLY", "BULK", "WORSE", "SMALL", "GOOD")
	plan.Grading.Objective = "e2e_norm_intvty_p90"
	s := run(t, plan, effects{
		"COSTLY": interactive(1.3, 0.9), "BULK": interactive(0.8, 1.3), "WORSE": interactive(0.8, 0.8),
		"SMALL": interactive(1.015, 1), "GOOD": interactive(1.04, 0.97),
	})
	wantVerdicts(t, s, "COSTLY RECORDED tradeoff", "BULK RECORDED tradeoff", "WORSE REVERT both_axes_regressed",
		"SMALL RECORDED gain_below_threshold", "GOOD KEEP gain_proven")
	switch {
	case !s.Grading.TputGuard.Enabled:
		t.Error("s.Grading.TputGuard.Enabled is false")
	case *s.Validation.GradedOn != "e2e_norm_intvty_p90":
		t.Errorf("s.Validation.GradedOn is %v, want %v", *s.Validation.GradedOn, "e2e_norm_intvty_p90")
	}
}

func TestAVariantThatLacksTheObjectiveIsNotKept(t *testing.T) {
	plan := decidetest.Plan("BLIND")
	plan.Grading.Objective = "e2e_norm_intvty_p90"
	blind := func(t *truth) {
		t.edit = func(_ events.Load, m *events.Metrics) { m.E2ENormIntvtyP90 = nil }
	}
	s := run(t, plan, effects{"BLIND": both(faster(1.2), blind)})
	wantVerdicts(t, s, "BLIND FAILED invalid_measurement")
	testenv.Equal(t, "the detail", s.Verdicts[0].Detail, "Its results have no e2e_norm_intvty_p90, and the anchor's do, so their speeds do not compare.")
}

func TestComparisonFallsBackAndGradingStays(t *testing.T) {
	plan := decidetest.Plan("A")
	plan.Grading.Objective = "e2e_norm_intvty_p90"
	s := run(t, plan, effects{"A": faster(1.2), baseline: func(t *truth) {
		t.edit = func(_ events.Load, m *events.Metrics) { m.E2ENormIntvtyP90 = nil }
	}})
	wantVerdicts(t, s, "A KEEP gain_proven")
	if v := s.Verdicts[0]; *v.GradedOn != "output_throughput" || *v.DegradeReason != "current_best_axes_missing" || s.Grading.Objective != "e2e_norm_intvty_p90" {
		t.Errorf("graded on %s (%s), asked for %s", *v.GradedOn, *v.DegradeReason, s.Grading.Objective)
	}
	switch {
	case s.Validation.GainPct != nil:
		t.Errorf("the validation must not fall back: s.Validation.GainPct is %v, want none", s.Validation.GainPct)
	case s.Validation.GradedOn != nil:
		t.Errorf("the validation must not fall back: s.Validation.GradedOn is %v, want none", s.Validation.GradedOn)
	case !hasNote(s, "1 comparison(s) fell back"):
		t.Error("the validation must not fall back: hasNote(s, \"1 comparison(s) fell back\") is false")
	}
}

func TestLimits(t *testing.T) {
	late := func(by float64) func(*truth) { return func(t *truth) { t.ttft *= by } }
	limited := func(limit float64, variants ...string) events.Plan {
		plan := decidetest.Plan(variants...)
		plan.Grading.Limits = map[string]float64{"ttft_p99_ms": limit}
		return plan
	}
	t.Run("veto a gain", func(t *testing.T) {
		s := run(t, limited(150, "A"), effects{"A": both(faster(1.5), late(2))})
		wantVerdicts(t, s, "A REVERT limit_exceeded")
		wantEnd(t, s, events.StatusCompleted, "global_converged")
	})
	t.Run("a slower variant that meets them beats an anchor that does not", func(t *testing.T) {
		s := run(t, limited(80, "A"), effects{"A": both(faster(0.8), late(0.5))})
		wantVerdicts(t, s, "A KEEP limits_met")
		wantEnd(t, s, events.StatusCompleted, "global_converged")
	})
	t.Run("a best that breaks them degrades the session", func(t *testing.T) {
		s := run(t, limited(80, "A"), effects{"A": faster(1.5)})
		wantVerdicts(t, s, "A REVERT limit_exceeded")
		wantEnd(t, s, events.StatusDegraded, "global_converged")
	})
}

func TestThroughputAtLimitsTakesTheHighestRungThatMeetsThem(t *testing.T) {
	plan := decidetest.Plan("PEAK", "HEADROOM")
	plan.Grading.Objective, plan.Grading.Ladder = "throughput_at_limits", []int{1, 2, 4, 8}
	plan.Grading.Limits = map[string]float64{"ttft_p99_ms": 250}
	s := run(t, plan, effects{
		baseline: func(t *truth) {
			t.edit = func(l events.Load, m *events.Metrics) {
				*m.OutputThroughput *= float64(l.Concurrency)
				*m.TTFTP99MS *= float64(l.Concurrency)
			}
		},
		"PEAK":     func(t *truth) { t.speed *= 1.5; t.ttft *= 2 }, // faster on every rung, and within the limit on one fewer
		"HEADROOM": func(t *truth) { t.ttft /= 2 },
	})
	wantVerdicts(t, s, "PEAK REVERT regressed", "HEADROOM KEEP gain_proven")
	wantNear(t, "gain", s.Validation.GainPct, 100, 2)
}

func TestWinningByCheatingIsAnInvalidMeasurement(t *testing.T) {
	plan := decidetest.Plan("FAILS", "CUTS", "TRIMS")
	plan.Workload.OutputTokens = nil
	s := run(t, plan, effects{
		"FAILS": both(faster(2), func(t *truth) {
			t.edit = func(_ events.Load, m *events.Metrics) { m.Valid, m.InvalidReasons = false, []string{"failed_requests"} }
		}),
		"CUTS":  both(faster(2), func(t *truth) { t.replyTokens = 50 }),
		"TRIMS": both(faster(2), func(t *truth) { t.replyTokens = 90 }),
	})
	wantVerdicts(t, s, "FAILS FAILED invalid_measurement", "CUTS FAILED invalid_measurement", "TRIMS FAILED invalid_measurement")
}

func TestRegressionMode(t *testing.T) {
	jittery := 0
	for _, c := range []struct {
		name    string
		effect  func(*truth)
		verdict string
		want    summary.Regression
	}{
		{"same", faster(1), "NEW KEEP no_regression", summary.Passed},
		{"slower", faster(0.9), "NEW REVERT regressed", summary.Regressed},
		{"wrong", always(events.Wrong), "NEW REVERT accuracy_drop", summary.Regressed},
		{"noisy", func(t *truth) { jittery++; t.speed *= []float64{0.85, 1.12, 0.9, 1.07}[jittery%4] }, "NEW REVERT gain_unproven", summary.Inconclusive},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := decidetest.Plan("NEW")
			plan.Grading.Mode, plan.Accuracy = events.ModeRegression, decidetest.Task(200)
			s := start(t, plan)
			doc := s.finish(t, effects{"NEW": c.effect}.world())
			wantVerdicts(t, doc, c.verdict)
			if doc.Regression() != c.want || doc.Verdicts[0].Accuracy == nil {
				t.Errorf("answer %d, want %d; accuracy %v", doc.Regression(), c.want, doc.Verdicts[0].Accuracy)
			}
			if first := s.State.OfVariant("NEW")[0].Request.Data.Purpose; first != events.ForPair {
				t.Errorf("it began with a %s", first)
			}
		})
	}
}
