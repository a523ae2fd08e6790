package transport

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Connect opens connections until n are idle, so that the first requests are
// not timed through a handshake. It gives up quietly on a server that will not
// take them ahead of use: a request then dials for itself, and reports the cause.
func (c *Client) Connect(ctx context.Context, n int) {
	const atOnce, timeout = 16, 900 * time.Millisecond // a dropped SYN is sent again after a second
	c.mu.Lock()
	n -= len(c.idle)
	c.mu.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for ; n > 0 && ctx.Err() == nil; n-- {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			cn, err := c.connect(ctx)
			if err == nil {
				c.putIdle(cn)
			}
			return err
		})
	}
	_ = group.Wait()
}

// takeIdle returns the live connection that was used last, or nil.
func (c *Client) takeIdle() *conn {
	for {
		c.mu.Lock()
		if len(c.idle) == 0 {
			c.mu.Unlock()
			return nil
		}
		cn := c.idle[len(c.idle)-1]
		c.idle = c.idle[:len(c.idle)-1]
		c.mu.Unlock()
		if cn.alive() {
			return cn
		}
		cn.socket.close()
	}
}

func (c *Client) putIdle(cn *conn) {
	cn.idleSince = c.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, cn)
}

// CloseIdle closes the connections that carry no request. A server with a
// thread for each connection may need them to get to the requests that remain.
func (c *Client) CloseIdle() {
	for cn := c.takeIdle(); cn != nil; cn = c.takeIdle() {
		cn.socket.close()
	}
}

// Close frees the client. Every Do must have returned.
func (c *Client) Close() {
	c.CloseIdle()
	c.readers.stop()
}
