package eventlog

import (
	"cmp"
	"context"

	"github.com/cockroachdb/errors"

	"gainsay/events"
)

// Reader follows the chains that a [Filter] selects. It holds nothing on the
// server and needs no closing. It is not safe for concurrent use.
//
// A reader of all sessions is not stopped by a forgery in one of them. It warns,
// and hands over nothing more of that session.
type Reader struct {
	log      *Log
	filter   Filter
	seq      uint64 // of the last event handed over
	ends     map[string]chainEnd
	forged   map[string]bool // the sessions that are left out
	imported map[string]bool // whether each session came from a bundle
	counted  bool            // whether what has been read was checked against the server's counts
	decode   decoder
}

type chainEnd struct {
	length int
	hash   string
}

// Reader returns a reader that starts at the beginning of the log.
func (l *Log) Reader(f Filter) *Reader {
	return &Reader{
		log: l, filter: f, decode: events.Decode,
		ends: map[string]chainEnd{}, forged: map[string]bool{}, imported: map[string]bool{},
	}
}

// ChainReader returns a reader of one chain.
func (l *Log) ChainReader(c events.Chain) *Reader {
	return l.Reader(Filter{Session: c.Session, Writer: c.Writer, Chain: c.Name})
}

// Skimming makes r read events as [events.Skim] does, and returns it.
func (r *Reader) Skimming() *Reader {
	r.decode = events.Skim
	return r
}

// Read hands fn each event stored since the last Read, in log order, and returns
// once it has caught up. It gives [ErrDamaged] for a gap or a broken chain. If fn
// fails, Read returns that error, and the next Read starts with the same event.
// When nothing is new, it costs two small requests. fn may return [ErrStop] to end the read early.
func (r *Reader) Read(ctx context.Context, fn func(*events.Event) error) error {
	fn = r.unpacking(ctx, fn)
	if err := untilConclusive(ctx, func() error { return r.read(ctx, fn) }); !errors.Is(err, ErrStop) {
		return err
	}
	return nil
}

func (r *Reader) read(ctx context.Context, fn func(*events.Event) error) error {
	tokens, err := r.filter.tokens()
	if err := cmp.Or(err, r.log.snapshot.checkWhole(r.filter.Session)); err != nil {
		return err
	}
	subjects := eventPrefix + tokens
	// The server skips messages that it cannot read, and hashes cannot show that a chain's last
	// events are missing. So the first read is checked against the server's own count for each chain.
	var counts map[string]uint64
	if !r.counted {
		if counts, err = r.log.counts(ctx, subjects); err != nil {
			return errors.Wrap(err, "reading the log")
		}
	}
	pages := 0
	for page, err := range r.log.pages(ctx, subjects, r.seq) {
		if err != nil {
			return errors.Wrap(err, "reading the log")
		}
		if err := r.deliver(page, fn); err != nil {
			return err
		}
		if r.counted && pages > 0 && len(page) == 0 {
			r.counted = false // The server said that there was more and then sent nothing, so check the counts again.
			return r.read(ctx, fn)
		}
		pages++
	}
	for subject, count := range counts {
		if length := r.ends[subject].length; uint64(length) < count && !r.forged[SessionOf(subject)] {
			return r.log.remember(SessionOf(subject), r.log.short("only %d of the %d events of %s can be read", length, count, subject))
		}
	}
	r.counted = true
	return nil
}

func (r *Reader) deliver(page []stored, fn func(*events.Event) error) error {
	for i, d := range r.log.decodeAll(page, r.decode) {
		m, e, err := &page[i], d.event, d.err
		session := SessionOf(m.Subject)
		if err == nil {
			err = r.checkPosition(m, e)
		}
		if r.filter.Session == "" && !r.forged[session] && errors.Is(err, ErrForged) {
			r.forged[session] = true
			r.log.config.Logger.Warn("leaving a session out", "session", session, "error", err.Error())
		}
		if r.forged[session] {
			r.seq = m.Seq
			continue
		}
		if err != nil {
			return r.log.remember(session, err)
		}
		if err := fn(e); err != nil {
			return err
		}
		r.seq, r.ends[m.Subject] = m.Seq, chainEnd{e.Index + 1, e.Hash}
	}
	return nil
}

func (r *Reader) checkPosition(m *stored, e *events.Event) error {
	err := r.ends[m.Subject].check(e)
	if r.log.config.Identity == nil {
		return err
	}
	// Anyone who can read a signed event can store a copy of it, so one at the wrong position is a forgery.
	if err != nil {
		return forged(m, errors.Newf("event %.64q (%.64q) does not follow the event before it", e.ID, e.Type))
	}
	return r.checkOrigin(m, e)
}

// checkOrigin refuses a session that has both an import and events of its own. Imported events
// are not signed with this log's keys, so they must not be mixed into a session that runs here.
func (r *Reader) checkOrigin(m *stored, e *events.Event) error {
	_, imported := e.Data.(*events.BundleImported)
	_, started := e.Data.(*events.SessionStarted)
	if !imported && !started && e.Chain.Writer == events.Operator {
		return nil
	}
	if was, known := r.imported[e.Chain.Session]; known && was != imported {
		return forged(m, errors.Newf("event %.64q (%.64q) mixes an imported session with one that runs here", e.ID, e.Type))
	}
	r.imported[e.Chain.Session] = imported
	return nil
}

func (end chainEnd) check(next *events.Event) error {
	switch {
	case next.Index != end.length:
		return damaged("the chain %s has event %d where event %d belongs", next.Chain.Subject(), next.Index, end.length)
	case next.Prev != end.hash:
		return damaged("the chain %s breaks at event %d, which does not carry the hash of the one before", next.Chain.Subject(), next.Index)
	}
	return nil
}
