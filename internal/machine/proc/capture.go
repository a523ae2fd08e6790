package proc

import (
	"fmt"
	"slices"
	"sync"
)

// The start of a server's log shows its settings, and the end shows why it stopped.
const (
	headBytes = 1 << 20
	tailBytes = 1 << 20
)

// Capture keeps the first and the last mebibyte of a stream. Its zero value is
// ready, and it is safe for concurrent use.
type Capture struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

// Write never fails.
func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += int64(len(p))
	room := min(headBytes-len(c.head), len(p))
	c.head, c.tail = append(c.head, p[:room]...), append(c.tail, p[room:]...)
	if len(c.tail) > 2*tailBytes {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-tailBytes:]...)
	}
	return len(p), nil
}

// Bytes returns what was kept, with a line in place of what was not.
func (c *Capture) Bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	tail := c.tail[max(0, len(c.tail)-tailBytes):]
	var gap []byte
	if lost := c.total - int64(len(c.head)+len(tail)); lost > 0 {
		gap = fmt.Appendf(nil, "\n[gainsay: %d bytes left out]\n", lost)
	}
	return slices.Concat(c.head, gap, tail)
}
