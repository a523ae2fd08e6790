package replay_test

import (
	"fmt"
	"math"
	"testing"

	"gainsay/events"
	"gainsay/internal/audit/replay"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
)

// The search keeps big (+50 %), which is validated. Then small (+5 %) is proposed, and both are validated.
func TestOtherRulesLeaveProbesOutAndFindAnEarlierValidation(t *testing.T) {
	plan := decidetest.Plan()
	plan.Sweep = &events.Sweep{Concurrency: []int{4}}
	plan.Search = &events.Search{Levers: []events.Lever{{Name: "big", Settings: []events.Setting{{Label: "1", Env: map[string]string{"big": "1"}}}}}}
	r, world := &record{}, sessionstest.Speeds(100, map[string]float64{"big": 1.5, "small": 1.05})
	s := decidetest.Session{OnEvent: func(e *events.Event) { r.events = append(r.events, e) }}
	s.Start(plan)
	for s.Decide(); !s.State.Validation.Known(); s.Decide() {
		if s.State.Open() == nil {
			t.Fatalf("the search kept nothing: %+v, %+v", s.State.SearchPause.Data, s.State.Ended.Data)
		}
		s.Play(world)
	}
	s.Append(events.Control("s"), &events.VariantsProposed{Variants: decidetest.Plan("small").Variants})
	if err := s.Finish(world); err != nil {
		t.Fatal(err)
	}
	moment, err := replay.At(t.Context(), r, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, settings := range [][]string{{"min_gain_pct=10"}, {"min_gain_pct=10", "objective=total_throughput"}} {
		got, err := moment.Judge(settings)
		if err != nil {
			t.Fatal(err)
		}
		summary := fmt.Sprint(len(got.Replay.Variants), got.Replay.Changed, got.Best.Stack, got.Replay.RunsOut)
		if want := "2 [small] [search-1] []"; summary != want || got.Search.Probes == 0 {
			t.Fatalf("%v: %s after %d probes, want %s", settings, summary, got.Search.Probes, want)
		}
		if gain := *got.Validation.GainPct; math.Abs(gain-50) > 1 {
			t.Errorf("%v: the headline is %g%%", settings, gain)
		}
	}
}
