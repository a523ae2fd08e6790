package fleet

import (
	"context"
	"sync"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
)

const (
	// A status is kept for keepPerRead times as long as it took to read, within
	// these bounds, so that reading takes little of the time however large the fleet.
	keepPerRead  = 20
	shortestKeep = 500 * time.Millisecond
	longestKeep  = 10 * time.Second
	// readLimit is short because sessions wait for the read, even when only the bulletins are away.
	readLimit = 2 * time.Second
)

// Census keeps a recent [Status] for callers that ask often.
type Census struct {
	log *eventlog.Log

	mu     sync.Mutex
	status *Status
	stale  time.Time
}

// NewCensus reads nothing yet.
func NewCensus(log *eventlog.Log) *Census { return &Census{log: log} }

// Slots is [Status.Capacity] in the form that the gate takes.
func (c *Census) Slots(ctx context.Context, plan *events.Plan, hardware *string) (int, error) {
	status, err := c.recent(ctx)
	if err != nil {
		return 0, err
	}
	return status.Capacity(plan, hardware), nil
}

// recent keeps the last status while no newer one can be read.
func (c *Census) recent(ctx context.Context) (*Status, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	if !began.After(c.stale) {
		return c.status, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	switch status, err := Read(ctx, c.log); {
	case err == nil:
		c.status = status
	case c.status == nil:
		return nil, err
	}
	c.stale = time.Now().Add(min(max(shortestKeep, keepPerRead*time.Since(began)), longestKeep))
	return c.status, nil
}
