package launcher_test

import (
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/load/metrics"
)

func TestALoadThatIsCutOffEndsItsTrial(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	trial := asked(loaded(simulator("--stall", "1"), 2), 3)
	trial.Loads[0].WarmupRequests, trial.Loads[0].CutOffAfter = 0, new(100*time.Millisecond)
	c := r.run(trial)
	r.expect(c, "", "")
	equal(t, "why the load has no figures", all[events.LoadMeasured](c)[0].Metrics.InvalidReasons, []string{metrics.CutOff})
	wantCount[events.ItemAnswered](t, c, 0)
}
