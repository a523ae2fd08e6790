// Package stream reads one streamed OpenAI-style reply from the raw bytes of
// its HTTP/1 connection: the response head, chunked framing, server-sent events
// and each event's JSON.
//
// Bytes are pushed in as they arrive, and may be cut anywhere. The parser does
// no I/O and reads no clock, allocates nothing for a token, and holds a bounded
// amount of memory whatever the server sends.
package stream

import (
	"fmt"
	"net/http"
	"time"
)

const (
	// maxHead bounds the status line and headers, and the body of an error.
	maxHead = 64 << 10
	// maxEvent bounds one server-sent event.
	maxEvent = 4 << 20
	// maxRecycled bounds a buffer that is kept for the next reply.
	maxRecycled = 4 << 10
	// MaxGaps bounds the gaps kept of one reply, so that its record fits in an event of the log.
	MaxGaps = 40_000
)

// Reply is what has been parsed of one response so far.
type Reply struct {
	// Status is the HTTP status, or 0 until the head has come.
	Status int
	// Chunks counts the events that carried text.
	Chunks int
	// Visible counts those with more than white space, and Leading those that came before the first such one.
	Visible, Leading int
	// Text measures what they carried. FirstBytes is how much of it had come at First.
	Text       Text
	FirstBytes int
	// Empty counts the deltas with neither text nor a finish reason, other than an opening role. Each may stand for a token
	// that a parser held back. Parts counts the events with a tool call or another list of parts.
	Empty, Parts int
	// FirstTokens is how many tokens the stream had accounted for at its first text, by empty deltas or by a running usage.
	FirstTokens int
	// HiddenReasoning is the server's count of reasoning tokens, if it streamed none of them.
	HiddenReasoning int
	// First is when the first text arrived, and Gaps are the times between the later events with text.
	// White space counts as the first text only in a reply that has no other.
	First time.Duration
	Gaps  []time.Duration
	// End is when the last text or the finish reason arrived.
	End time.Duration
	// FirstLag is the [Read.Lag] of the read that brought the first text, and LaterLag is the total for later reads.
	FirstLag, LaterLag time.Duration
	// Usage is the server's last count. A field is 0 where it gave none, except that Cached is then -1.
	Usage Usage
	// Finish is the finish reason, if any.
	Finish string
	// Fault is why the request failed, or nil.
	Fault *Fault
}

// Usage is a server's count of tokens.
type Usage struct{ Prompt, Completion, Cached int }

// Fault is why a request failed.
type Fault struct {
	Kind FaultKind
	// What describes it, unless the kind is Rejected.
	What string
	// Body is the server's raw error text, which may repeat a secret.
	Body []byte
}

// FaultKind says how far a failed reply got.
type FaultKind int

// The kinds of fault.
const (
	// Broken is a stream that went wrong or ended early.
	Broken FaultKind = iota
	// Rejected is a status other than 200.
	Rejected
	// Foreign is an answer that is not an event stream at all.
	Foreign
)

// Read is one read from the connection.
type Read struct {
	Data []byte
	// At is when it arrived.
	At time.Duration
	// Lag is how much earlier than At the data may have arrived, because the client was not reading.
	Lag time.Duration
	// Stamped says that At is the kernel's timestamp for the last packet in Data, so Lag applies only to earlier events.
	Stamped bool
}

// Parser parses one response after each Reset.
type Parser struct {
	Reply

	limit    int // the most tokens that were asked for, or 0
	framing  framing
	events   eventState
	template template

	sawChoice, sawReasoning bool
	// counted is the running usage before the current event.
	counted int

	started      bool          // a byte has arrived
	sawDone      bool          // the [DONE] event has arrived
	ended        bool          // nothing more is wanted
	at           time.Duration // the time of the current read
	lastText     time.Duration
	visibleBytes int  // Text.Visible at the last event with text
	textLast     bool // the latest line that is not blank carried text
}

// Reset prepares for the reply to a request for at most limit tokens, or 0 if
// it has no limit. Gaps are appended to gaps, which should be empty.
func (p *Parser) Reset(limit int, gaps []time.Duration) {
	*p = Parser{
		Reply:    Reply{Gaps: gaps, Usage: Usage{Cached: -1}},
		limit:    limit,
		framing:  framing{line: recycle(p.framing.line)},
		events:   eventState{line: recycle(p.events.line), data: recycle(p.events.data)},
		template: template{event: recycle(p.template.event)},
	}
}

// recycle empties a buffer for reuse, or drops it if an unusually large event made it grow.
func recycle(buffer []byte) []byte {
	if cap(buffer) > maxRecycled {
		return nil
	}
	return buffer[:0]
}

// Feed takes the next bytes of the connection.
func (p *Parser) Feed(r Read) {
	before, visibleBefore := p.Chunks, p.Visible
	p.started = p.started || len(r.Data) > 0
	p.at = r.At
	p.frame(r.Data)
	texts := p.Chunks - before
	// The kernel's timestamp is exact for the text only if nothing came after it, not even the start of an event.
	ownStamp := r.Stamped && texts == 1 && p.textLast && len(p.events.line) == 0
	lag := r.Lag
	if ownStamp {
		lag = 0
	}
	switch {
	case texts == 0:
	case before == 0, visibleBefore == 0 && p.Visible > 0:
		p.FirstLag, p.LaterLag = lag, 0
	default:
		p.LaterLag += lag
	}
}

// Close says that no more bytes will come. cause is empty when the server closed the connection in good order.
func (p *Parser) Close(at time.Duration, cause string) {
	if p.ended {
		return
	}
	p.at, p.framing.keepAlive = at, false
	rejected := p.Status != 0 && p.Status != http.StatusOK
	switch {
	case p.sawDone, rejected, cause == "" && p.framing.state == untilClose:
		p.endBody()
	case cause != "":
		p.fail(Broken, nil, "%s", cause)
	case p.Status == 0:
		p.fail(Broken, nil, "the server closed the connection without answering")
	default:
		p.fail(Broken, nil, "the server closed the connection after %d chunks of text", p.Chunks)
	}
}

// Started reports whether any byte of the response has arrived.
func (p *Parser) Started() bool { return p.started }

// Done reports whether the stream has said that it is over. The end of the HTTP body may be still to come.
func (p *Parser) Done() bool { return p.sawDone || p.ended }

// Ended reports whether Reply is final.
func (p *Parser) Ended() bool { return p.ended }

// Reusable reports whether the connection can carry another request.
func (p *Parser) Reusable() bool { return p.ended && p.Fault == nil && p.framing.keepAlive }

func (p *Parser) fail(kind FaultKind, body []byte, format string, args ...any) {
	if p.ended {
		return
	}
	p.ended, p.End = true, p.at
	p.Fault = &Fault{Kind: kind, What: fmt.Sprintf(format, args...), Body: append([]byte(nil), body[:min(len(body), maxHead)]...)}
}

// endBody decides whether the reply succeeded, once its body has ended.
func (p *Parser) endBody() {
	if p.Status != http.StatusOK {
		p.fail(Rejected, p.events.data, "")
		return
	}
	p.flushEvents()
	whole := p.Usage.Completion > 0 || p.limit > 0 && p.Chunks >= p.limit
	switch {
	case !p.events.seen && !p.sawDone:
		p.fail(Foreign, p.events.nonEventText, "the reply is not an event stream")
	case p.Finish == "" && (!p.sawDone || !whole):
		p.fail(Broken, nil, "the stream ended after %d chunks of text, with no finish reason", p.Chunks)
	case p.Chunks == 0:
		p.fail(Broken, nil, "the reply had no text")
	}
	p.ended = true
}

// text notes an event that carried text.
func (p *Parser) text() {
	visible := p.Text.Visible > p.visibleBytes
	switch {
	case p.Chunks == 0, visible && p.Visible == 0:
		p.First, p.FirstBytes, p.Leading, p.Gaps = p.at, p.Text.Bytes, p.Chunks, p.Gaps[:0]
		p.FirstTokens = max(p.Usage.Completion, p.counted+1, p.Empty+p.Leading+1)
	case len(p.Gaps) < MaxGaps:
		p.Gaps = append(p.Gaps, p.at-p.lastText)
	}
	if visible {
		p.Visible, p.visibleBytes = p.Visible+1, p.Text.Visible
	}
	p.Chunks++
	p.lastText, p.End, p.textLast = p.at, p.at, true
	// A token may be split over a few chunks, so the limit is generous.
	const chunksPerToken, spareChunks = 8, 4096
	if p.limit > 0 && p.Chunks > chunksPerToken*p.limit+spareChunks {
		p.fail(Broken, nil, "the reply went on far beyond the %d tokens asked for", p.limit)
	}
}
