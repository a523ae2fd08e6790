package decide_test

import (
	"testing"

	"gainsay/events"
)

func rerunPlan() events.Plan {
	plan := checked("BEST")
	best := plan.Server.Baseline
	best.Env = map[string]string{"BEST": "1"}
	plan.Variants[0].ExtraEnvs, plan.Rerun = nil, &events.Rerun{Best: best, Pairs: 6}
	return plan
}

func TestARerunTakesAllItsPairsAndAnswersWhateverTheyShow(t *testing.T) {
	for want, effect := range map[string]func(*truth){
		"BEST KEEP gain_proven":     faster(1.5),
		"BEST REVERT regressed":     faster(0.5),
		"BEST REVERT gain_unproven": faster(1),
		"BEST REVERT accuracy_drop": both(faster(1.5), wrongBelow(10)),
	} {
		for _, slots := range []int{1, 4} {
			s := start(t, rerunPlan())
			if err := s.FinishOn(slots, effects{"BEST": effect}.world()); err != nil {
				t.Fatal(err)
			}
			doc := s.view.Session()
			wantVerdicts(t, doc, want)
			if v := doc.Verdicts[0]; v.Pairs != 6 || doc.Validation.Pairs != 6 || *v.GainPct != *doc.Validation.GainPct || v.AccuracyTest == nil {
				t.Errorf("%s on %d slots: %+v, %+v", want, slots, v, doc.Validation)
			}
		}
	}
}

func TestARerunEndsWhenItsBestFailsOrItIsStopped(t *testing.T) {
	wantVerdicts(t, run(t, rerunPlan(), effects{"BEST": failing(events.OutOfMemory, 0)}), "BEST FAILED out_of_memory")

	s, world := start(t, rerunPlan()), effects{"BEST": faster(1.5)}.world()
	s.playUntil(t, world, purpose(events.ForPair))
	s.Append(events.Control("s"), &events.StopRequested{})
	wantVerdicts(t, s.finish(t, world), "BEST SKIPPED out_of_budget")
}
