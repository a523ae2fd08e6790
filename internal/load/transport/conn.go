package transport

import (
	"context"
	"sync"
	"time"

	"gainsay/internal/load/stream"
)

// socket is the sending side of a connection.
type socket interface {
	write(ctx context.Context, data []byte) error
	close()
}

// conn joins the goroutine that makes a request with the reader that parses its reply.
type conn struct {
	clock
	socket    socket
	wake      chan struct{}
	used      bool
	idleSince time.Duration

	mu     sync.Mutex
	parser stream.Parser
	busy   bool
	dead   bool
	latest time.Duration // of the request's send or its latest read
}

// begin prepares for a reply, and returns the time of the send that must follow at once.
func (c *conn) begin(limit int, gaps []time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parser.Reset(limit, gaps)
	select {
	case <-c.wake: // left over from the last reply
	default:
	}
	c.busy, c.latest = true, c.Now()
	if c.dead {
		c.parser.Close(c.latest, "")
	}
	return c.latest
}

// receive parses a read, and reports whether it has woken the request's goroutine.
func (c *conn) receive(r stream.Read) (woke bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.busy || c.parser.Ended() {
		c.dead = true // data arrived with no request outstanding
		return false
	}
	// The kernel's timestamp is wall-clock time, which can jump backwards.
	r.At = max(r.At, c.latest)
	r.Lag = min(r.Lag, r.At-c.latest)
	c.latest = r.At
	c.parser.Feed(r)
	if c.parser.Done() {
		c.signal()
		return true
	}
	return false
}

// hangUp marks the connection as dead and ends any reply in progress. cause is empty when the server closed it cleanly.
func (c *conn) hangUp(at time.Duration, cause string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dead = true
	if c.busy && !c.parser.Ended() {
		c.latest = max(at, c.latest)
		c.parser.Close(c.latest, cause)
		c.signal()
	}
}

func (c *conn) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *conn) alive() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.dead
}

// await waits for the reply to end, and returns false if ctx or the timeout ends first. A timeout of 0 means none.
func (c *conn) await(ctx context.Context, timeout time.Duration) bool {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	for inGrace := false; ; {
		c.mu.Lock()
		done, ended := c.parser.Done(), c.parser.Ended()
		c.mu.Unlock()
		if ended {
			return true
		}
		if done && !inGrace {
			inGrace, expired = true, time.After(bodyGrace)
		}
		select {
		case <-c.wake:
		case <-ctx.Done():
			return false
		case <-expired:
			if inGrace {
				c.hangUp(c.Now(), "")
			}
			return inGrace
		}
	}
}

// finish returns the reply once it has ended.
func (c *conn) finish() (out Outcome, answered, reusable bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	out = Outcome{Reply: c.parser.Reply, Over: c.latest}
	c.busy, c.parser.Gaps = false, nil
	return out, c.parser.Started(), c.parser.Reusable() && !c.dead
}
