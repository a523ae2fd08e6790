package load

import (
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/load/metrics"
)

// errCutOff ends a measurement that has lasted for [events.Load.CutOffAfter].
var errCutOff = errors.New("the load was cut off")

// startCutOffTimer is called as the first request leaves, so that neither the warm-up nor the wait for a first arrival counts.
// A load in which a request has failed runs on, because it is to be judged on its failures and not on its speed.
func (p *phase) startCutOffTimer() {
	if p.cutOffAfter > 0 {
		p.cutOff = time.AfterFunc(p.cutOffAfter, func() {
			if p.failures.noneFailed() {
				p.abort(errCutOff)
			}
		})
	}
}

// cutOffMetrics replaces the metrics of a load that was cut off. They have no figures, because the requests that finished are the
// quick ones. They still say if the client was what held the load up.
func cutOffMetrics(l events.Load, partial events.Metrics) events.Metrics {
	m := events.Metrics{
		InvalidReasons: []string{metrics.CutOff}, Notes: []string{},
		Problems: []string{fmt.Sprintf("it was cut off after %s, when %d of %d requests had finished", *l.CutOffAfter, *partial.Completed, *l.Requests)},
	}
	if i := slices.Index(partial.InvalidReasons, metrics.ClientBound); i >= 0 {
		m.InvalidReasons, m.Problems = append(m.InvalidReasons, metrics.ClientBound), append(m.Problems, partial.Problems[i])
	}
	return m
}
