package console

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"gainsay/events"
)

// LoadProgress keeps one line about a running load up to date. It prints nothing unless it writes to a terminal.
type LoadProgress struct {
	w            io.Writer
	of           string
	done, failed int
}

// StartLoadProgress shows the line on w.
func StartLoadProgress(w io.Writer, l events.Load) *LoadProgress {
	if terminalWidth(w) == 0 {
		w = io.Discard
	}
	p := &LoadProgress{w: w}
	if l.Requests != nil {
		p.of = " of " + strconv.Itoa(*l.Requests)
	}
	fmt.Fprint(w, "Waiting for the first measured replies")
	return p
}

// Add counts requests that have ended.
func (p *LoadProgress) Add(batch []events.Request) {
	var latest time.Duration
	for _, r := range batch {
		p.done++
		if r.Error != nil {
			p.failed++
		}
		latest = max(latest, r.End)
	}
	fmt.Fprintf(p.w, clearLine+"%d%s requests, %d failed, %.0f s", p.done, p.of, p.failed, latest.Seconds())
}

// Close removes the line.
func (p *LoadProgress) Close() { fmt.Fprint(p.w, clearLine) }
