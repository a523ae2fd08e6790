package search_test

import (
	"testing"

	"gainsay/internal/verdict/decide"
)

func TestTheForecastOfASearchCountsItsLayoutStage(t *testing.T) {
	z := oneSizing("Qwen3-32B", "H100", "chat")
	z.launches = 2 // Only the plan is needed.
	plan := *z.play(t).Plan()
	settled := decide.PlanLaunches(&plan)
	plan.Grading.PerGPU = false // The layout is then a lever like any other.
	if plain := decide.PlanLaunches(&plan); settled.Typical < plain.Typical+23 || settled.Most < plain.Most+40 {
		t.Errorf("the forecast is %+v with a layout stage, and %+v without", settled, plain)
	}
}
