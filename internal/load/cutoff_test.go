package load

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gainsay/internal/load/metrics"
)

func TestCutOff(t *testing.T) {
	// One stream gets ten replies that take a second each, after a warm-up of a minute.
	for name, c := range map[string]struct {
		after   time.Duration
		rate    *float64
		fail    int64
		reasons []string
		records int
	}{
		"a load that is too slow":                  {after: 3500 * ms, reasons: []string{metrics.CutOff}, records: 3},
		"before any reply":                         {after: 500 * ms, reasons: []string{metrics.CutOff}},
		"the warm-up does not count":               {after: 10100 * ms, records: 10},
		"nor does the wait for the first arrival":  {after: 901100 * ms, rate: new(0.01), records: 10},
		"a load with a failure runs on to its end": {after: 3500 * ms, fail: 3, reasons: []string{metrics.FailedRequests}, records: 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var requests atomic.Int64
				cfg := inMemory(t, synthetic(1, 10, 2), scripted(func(s script) {
					switch requests.Add(1) {
					case 1:
						time.Sleep(time.Minute)
					case c.fail:
						http.Error(s.w, "busy", http.StatusServiceUnavailable)
						return
					}
					s.delta(time.Second, `"content":"a b"`)
					s.finish(2)
				}))
				cfg.Workload.Arrival, cfg.Load.Rate, cfg.Load.WarmupRequests, cfg.Load.CutOffAfter = "constant", c.rate, 1, &c.after
				r, err := Run(t.Context(), cfg)
				if err != nil {
					t.Fatal(err)
				}
				m, counted := r.Metrics, r.Tally.Metrics()
				if !slices.Equal(m.InvalidReasons, c.reasons) || *counted.Completed+*counted.Failed != c.records {
					t.Errorf("reasons %v after %d+%d requests, want %v after %d", m.InvalidReasons, *counted.Completed, *counted.Failed, c.reasons, c.records)
				}
				if slices.Contains(c.reasons, metrics.CutOff) && (m.Valid || m.OutputThroughput != nil || m.E2ELP50MS != nil) {
					t.Errorf("a load that was cut off has figures: %+v", m)
				}
				if m.Valid && m.Work.AllowedTokens != 20 {
					t.Errorf("the requests allowed %d tokens, want 20", m.Work.AllowedTokens)
				}
			})
		})
	}
}
