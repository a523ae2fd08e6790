package decide_test

import (
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
)

func checked(variants ...string) events.Plan {
	plan := decidetest.Plan(variants...)
	plan.Accuracy = decidetest.Task(200)
	return plan
}

// wrongBelow answers the first n questions wrongly, and the rest as before.
func wrongBelow(n int) func(*truth) {
	return func(t *truth) {
		before := t.Answer
		t.Answer = func(q int) events.Status {
			if q < n {
				return events.Wrong
			}
			return before(q)
		}
	}
}

func TestAccuracyGate(t *testing.T) {
	fast := faster(1.3)
	s := run(t, checked("DROP", "DOUBT", "ZERO", "SILENT", "REFUSES", "DIES", "FINE"), effects{
		"DROP": both(fast, wrongBelow(40)), "DOUBT": both(fast, wrongBelow(3)), "ZERO": both(fast, always(events.Wrong)),
		"SILENT": both(fast, always(events.Empty)), "REFUSES": both(fast, always(events.Errored)),
		"DIES": both(fast, failing(events.Crashed, 50)), "FINE": fast,
	})
	wantVerdicts(t, s, "DROP REVERT accuracy_drop", "DOUBT REVERT accuracy_unproven", "ZERO REVERT accuracy_drop",
		"SILENT REVERT accuracy_drop", "REFUSES REVERT accuracy_unavailable", "DIES REVERT accuracy_unavailable", "FINE KEEP gain_proven")
	wantNear(t, "the score of a variant that is always wrong", s.Verdicts[2].Accuracy.Score, 0, 0)
	if s.Verdicts[4].Accuracy.Score != nil || s.Verdicts[5].Accuracy.Score != nil {
		t.Error("a variant with errored or missing answers has a score")
	}
	if unproven := s.Verdicts[1]; unproven.AccuracyTest.MoreItems == nil || !strings.Contains(unproven.Detail, "more items") {
		t.Errorf("an unproven verdict does not say what would settle it: %s", unproven.Detail)
	}
	if !s.Verdicts[6].AccuracyChecked || hasNote(s, events.NoteEvalInfrastructure) {
		t.Errorf("checked = %v, notes = %q", s.Verdicts[6].AccuracyChecked, s.Validation.Notes)
	}
}

func TestKeepSaysHowLargeADropIsStillPossible(t *testing.T) {
	s := run(t, checked("SAME", "BETTER"), effects{baseline: wrongBelow(20), "SAME": faster(1.3), "BETTER": both(faster(1.3), always(events.Correct))})
	wantVerdicts(t, s, "SAME KEEP gain_proven", "BETTER KEEP gain_proven")
	for i, want := range []string{"any drop is within 1.3 points", "leaves no room for a drop"} {
		if detail := s.Verdicts[i].Detail; !strings.Contains(detail, want) {
			t.Errorf("detail %q, want %q", detail, want)
		}
	}
}

func TestSmallDropsDoNotAddUpAcrossTheStack(t *testing.T) {
	plan := checked("A", "B")
	plan.Accuracy.Items = 2000
	// Each loses 1.2 points on its anchor, and B is 2.4 behind the original baseline.
	s := run(t, plan, effects{"A": both(faster(1.2), wrongBelow(24)), "B": both(faster(1.2), wrongBelow(48))})
	wantVerdicts(t, s, "A KEEP gain_proven", "B REVERT accuracy_drop")
}

func TestWhenAlwaysPutsTheDropAheadOfSpeed(t *testing.T) {
	e := effects{"BAD": both(faster(0.5), wrongBelow(60)), "SLOW": faster(0.5)}
	plan := checked("BAD", "SLOW")
	s := run(t, plan, e)
	wantVerdicts(t, s, "BAD REVERT regressed", "SLOW REVERT regressed")
	if s.Verdicts[0].Accuracy != nil {
		t.Error("a loser was evaluated")
	}
	plan.Accuracy.When = "always"
	wantVerdicts(t, run(t, plan, e), "BAD REVERT accuracy_drop", "SLOW REVERT regressed")
}

func TestABaselineThatLeavesNoRoomForADropEndsTheSession(t *testing.T) {
	for want, c := range map[string]struct {
		answers        func(*truth)
		chance, margin float64
	}{
		"200 of its 200 replies were wrong":   {always(events.Wrong), 0, 2},
		"200 of its 200 replies were empty":   {always(events.Empty), 0, 2},
		"200 of its 200 replies were cut off": {always(events.Truncated), 0, 2},
		"170 of its 200 replies were wrong":   {wrongBelow(170), 0, 2},
		"80 of its 200 replies were cut off":  {cutOffFrom(120), 0, 2},
		"where guessing scores 50.0%":         {wrongBelow(90), 0.5, 2},
		"max_drop_pct to under 25.0":          {wrongBelow(100), 0, 30},
	} {
		plan := checked("A")
		plan.Accuracy.Chance, plan.Accuracy.MaxDropPct = c.chance, c.margin
		s := run(t, plan, effects{baseline: c.answers, "A": both(faster(4), always(events.Empty))})
		wantVerdicts(t, s)
		wantEnd(t, s, events.StatusFailed, events.StopUninformative)
		if s.Launches != 1 || !strings.Contains(*s.Detail, want) {
			t.Errorf("after %d launches: %q, want one launch and %q", s.Launches, *s.Detail, want)
		}
	}
}

func cutOffFrom(n int) func(*truth) {
	return func(t *truth) {
		t.Answer = func(q int) events.Status {
			if q >= n {
				return events.Truncated
			}
			return events.Correct
		}
	}
}

func TestAVariantCannotWinBackItemsOnWhichTheBaselineWasCutOff(t *testing.T) {
	s := run(t, checked("A"), effects{baseline: cutOffFrom(150), "A": both(faster(1.3), both(always(events.Correct), wrongBelow(50)))})
	wantVerdicts(t, s, "A REVERT accuracy_drop")
}

func TestKeepWithoutATaskSaysSo(t *testing.T) {
	s := run(t, decidetest.Plan("A"), effects{"A": faster(1.3)})
	if v := s.Verdicts[0]; v.AccuracyChecked || !strings.Contains(v.Detail, "Accuracy was not checked") || !hasNote(s, "accuracy was not checked") {
		t.Errorf("detail %q, notes %q", v.Detail, s.Validation.Notes)
	}
}

func TestEvaluationThatNeverScoresIsSuspected(t *testing.T) {
	refuses := both(faster(1.3), always(events.Errored))
	if s := run(t, checked("A", "B"), effects{"A": refuses, "B": refuses}); !hasNote(s, events.NoteEvalInfrastructure) {
		t.Errorf("notes = %q", s.Validation.Notes)
	}
	s := run(t, checked("A"), effects{baseline: always(events.Errored)})
	wantEnd(t, s, events.StatusFailed, "baseline_accuracy_failed")
}

func TestFlipsThatSwampTheMarginAreToldBeforeAnyVariant(t *testing.T) {
	launch := 0
	s := start(t, checked("A"))
	s.playUntil(t, effects{baseline: func(t *truth) {
		if launch++; launch == 2 {
			wrongBelow(20)(t)
		}
	}}.world(), purpose(events.ForScreen))
	doc := s.view.Session()
	wantNear(t, "flips", doc.Baseline.FlipPct, 10, 1e-9)
	if !hasNote(doc, events.NoteAccuracyUnresolvable) {
		t.Errorf("notes = %q", doc.Validation.Notes)
	}
}

func TestScriptQualityGateFailsClosed(t *testing.T) {
	quality := func(q *events.Quality) func(*truth) {
		return both(faster(1.3), func(t *truth) { t.Quality = q })
	}
	plan := decidetest.Plan("FAILS", "NONE", "PASSES")
	plan.Accuracy = &events.Accuracy{Task: "quality_gate", Items: 1, Repeats: 1, When: "before_keep"}
	s := run(t, plan, effects{
		"FAILS": quality(&events.Quality{Passed: new(false)}), "NONE": quality(nil), "PASSES": quality(&events.Quality{Passed: new(true)}),
	})
	wantVerdicts(t, s, "FAILS REVERT accuracy_drop", "NONE REVERT accuracy_unavailable", "PASSES KEEP gain_proven")
}

func TestAScriptThatOnlyMakesItsReferenceChecksNothing(t *testing.T) {
	gate := func(detail string) func(*truth) {
		return func(t *truth) { t.Quality = &events.Quality{Passed: new(true), Detail: detail} }
	}
	plan := decidetest.Plan("A")
	plan.Accuracy = &events.Accuracy{Task: "quality_gate", Items: 1, Repeats: 1, When: "before_keep"}
	s := run(t, plan, effects{baseline: gate(events.MadeReference), "A": faster(1.3)})
	wantEnd(t, s, events.StatusFailed, events.StopUninformative)
	s = run(t, plan, effects{baseline: gate("passed"), "A": both(faster(1.3), gate(events.MadeReference))})
	wantVerdicts(t, s, "A REVERT accuracy_unavailable")
}

func TestAScriptsThresholdsCannotBeLoosened(t *testing.T) {
	held := func(bounds map[string]float64) func(*truth) {
		return func(t *truth) { t.Quality = &events.Quality{Passed: new(true), Bounds: bounds} }
	}
	gated := func(ssim, mse float64) func(*truth) {
		return held(map[string]float64{"ssim_min": ssim, "mse_max": mse})
	}
	plan := decidetest.Plan("LOWER", "HIGHER", "NONE", "STRICTER")
	plan.Accuracy = &events.Accuracy{Task: "quality_gate", Items: 1, Repeats: 1, When: "before_keep"}
	e := effects{baseline: gated(0.9, 5), "LOWER": gated(0.1, 5), "HIGHER": gated(0.9, 50), "NONE": held(nil), "STRICTER": gated(0.95, 4)}
	for name, gate := range e {
		if name != baseline {
			e[name] = both(gate, faster(1.3))
		}
	}
	s := run(t, plan, e)
	wantVerdicts(t, s, "LOWER REVERT accuracy_unavailable", "HIGHER REVERT accuracy_unavailable", "NONE REVERT accuracy_unavailable", "STRICTER KEEP gain_proven")
	if detail := s.Verdicts[0].Detail; !strings.Contains(detail, "ssim_min of 0.9") {
		t.Errorf("the detail %q does not name the threshold", detail)
	}
	wantEnd(t, run(t, plan, effects{baseline: held(map[string]float64{"ssim_min": -1})}), events.StatusFailed, events.StopUninformative)
}
