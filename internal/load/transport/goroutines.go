package transport

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/load/stream"
)

// watchdogPeriod is how often the watchdog checks that the process still gets to run.
const watchdogPeriod = 5 * time.Millisecond

// goroutines reads each connection on its own goroutine. A read is timed when that goroutine runs, which may be late, so the
// lag is estimated from how late a watchdog timer fires.
type goroutines struct {
	clock
	running sync.WaitGroup
	quit    chan struct{}
	// due is when the watchdog should next wake, woke is when it last did, and late is how late that was.
	due, woke, late atomic.Int64
}

func newGoroutines(c clock) *goroutines {
	g := &goroutines{clock: c, quit: make(chan struct{})}
	g.due.Store(int64(c.Now() + watchdogPeriod))
	g.running.Go(g.watch)
	return g
}

func (g *goroutines) watch() {
	timer := time.NewTimer(watchdogPeriod)
	defer timer.Stop()
	for {
		select {
		case <-g.quit:
			return
		case <-timer.C:
		}
		now := int64(g.Now())
		g.late.Store(now - g.due.Load())
		g.woke.Store(now)
		g.due.Store(now + int64(watchdogPeriod))
		timer.Reset(watchdogPeriod)
	}
}

// lag is how long the process had been kept from running, as of now.
func (g *goroutines) lag(now time.Duration) time.Duration {
	const timerSlack = time.Millisecond
	lag := now - time.Duration(g.due.Load())
	// After a stall, the watchdog may run ahead of the readers that stalled with it.
	if late := time.Duration(g.late.Load()); now-time.Duration(g.woke.Load()) < late {
		lag = max(lag, late)
	}
	return max(lag-timerSlack, 0)
}

func (g *goroutines) attach(nc net.Conn, c *conn) (socket, error) {
	g.running.Go(func() {
		buffer := make([]byte, 4<<10)
		for {
			n, err := nc.Read(buffer)
			now := g.Now()
			if n > 0 {
				c.receive(stream.Read{Data: buffer[:n], At: now, Lag: g.lag(now)})
			}
			if errors.IsAny(err, io.EOF, io.ErrUnexpectedEOF) {
				c.hangUp(now, "")
				return
			} else if err != nil {
				c.hangUp(now, readFailure(err))
				return
			}
		}
	})
	return netSocket{nc}, nil
}

func readFailure(err error) string { return "reading the reply: " + errors.UnwrapAll(err).Error() }

func (g *goroutines) stop() {
	close(g.quit)
	g.running.Wait()
}

type netSocket struct{ net.Conn }

func (s netSocket) write(ctx context.Context, data []byte) error {
	defer context.AfterFunc(ctx, func() { _ = s.SetWriteDeadline(time.Now()) })()
	_, err := s.Write(data)
	return errors.UnwrapAll(err)
}

func (s netSocket) close() {
	// Closing a TLS connection writes a close_notify alert, which could block on a stalled server.
	if secure, ok := s.Conn.(interface{ NetConn() net.Conn }); ok {
		_ = secure.NetConn().Close()
		return
	}
	_ = s.Close()
}
