package replay

import (
	"encoding/json"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

func FuzzASettingGivesAPlanOrIsBadInput(f *testing.F) {
	for _, seed := range []string{"min_gain_pct=5", "grading.limits.ttft_p99_ms = 1e3", "limits.ttft_p99_ms=inf", "accuracy.max_drop_pct=NaN", "objective=ttft_p50_ms"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, setting string) {
		recorded := events.Plan{Accuracy: &events.Accuracy{}, Grading: events.Grading{Limits: map[string]float64{}}}
		changed, err := withSettings(recorded, []string{setting})
		if err == nil {
			_, err = json.Marshal(changed)
		}
		if err != nil && !badinput.Is(err) || recorded.Accuracy.MaxDropPct != 0 || len(recorded.Grading.Limits) > 0 {
			t.Errorf("%v, and the recorded plan is %+v", err, recorded)
		}
	})
}
