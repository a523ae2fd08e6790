package eventlog

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/mark"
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
	started  bool
	skim     bool
}

type chainEnd struct {
	length int
	hash   string
}

// Reader returns a reader that starts at the beginning of the log.
func (l *Log) Reader(f Filter) *Reader {
	return &Reader{log: l, filter: f, ends: map[string]chainEnd{}, forged: map[string]bool{}, imported: map[string]bool{}}
}

// Skimming makes r read events as [events.Skim] does, and returns it.
func (r *Reader) Skimming() *Reader {
	r.skim = true
	return r
}

// Read hands fn each event stored since the last Read, in log order, and returns
// once it has caught up. It gives [ErrDamaged] for a gap or a broken chain. If fn
// fails, Read returns that error, and the next Read starts with the same event.
// When nothing is new, it costs two small requests.
func (r *Reader) Read(ctx context.Context, fn func(*events.Event) error) error {
	fn = r.unpacking(ctx, fn)
	return untilSure(ctx, func() error { return r.read(ctx, fn) })
}

func (r *Reader) read(ctx context.Context, fn func(*events.Event) error) error {
	tokens, err := r.filter.tokens()
	if err != nil {
		return err
	}
	subjects := eventPrefix + tokens
	// A server skips what it cannot read, and no hash shows that a chain's last
	// events are missing. So a replay is checked against the server's own counts.
	var counts map[string]uint64
	if !r.started {
		if counts, err = r.log.counts(ctx, subjects); err != nil {
			return errors.Wrap(err, "reading the log")
		}
	}
	pages := 0
	for page, err := range r.log.pages(ctx, subjects, r.seq) {
		if err != nil {
			return errors.Wrap(err, "reading the log")
		}
		if err := r.hand(page, fn); err != nil {
			return err
		}
		if r.started && pages > 0 && len(page) == 0 {
			r.started = false // more was promised, so the counts are due again
			return r.read(ctx, fn)
		}
		pages++
	}
	for subject, count := range counts {
		if length := r.ends[subject].length; uint64(length) < count && !r.forged[sessionOf(subject)] {
			return r.log.remember(sessionOf(subject), r.log.short("only %d of the %d events of %s can be read", length, count, subject))
		}
	}
	r.started = true
	return nil
}

func (r *Reader) hand(page []stored, fn func(*events.Event) error) error {
	for i, d := range r.log.decodeAll(page, r.skim) {
		m, e, err := &page[i], d.event, d.err
		session := sessionOf(m.Subject)
		if err == nil {
			err = r.checkPlace(m, e)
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

func (r *Reader) checkPlace(m *stored, e *events.Event) error {
	err := r.ends[m.Subject].check(e)
	// A signature does not say where an event may be stored, and anyone who reads one can copy it.
	if err != nil && r.log.config.Identity != nil {
		return forged(m, errors.Newf("event %.64q (%.64q) does not follow the event before it", e.ID, e.Type))
	}
	if err != nil || r.log.config.Identity == nil {
		return err
	}
	return r.checkOrigin(m, e)
}

// checkOrigin keeps imported events, which no key of this log vouches for, out of a session that runs here.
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

type decoded struct {
	event *events.Event
	err   error
}

// decodeAll spreads a long page over the processors, as decoding is most of a replay's work.
func (l *Log) decodeAll(page []stored, skim bool) []decoded {
	const worthSharing = 64
	out := make([]decoded, len(page))
	work := func(from, to int) {
		for i := from; i < to; i++ {
			out[i].event, out[i].err = l.decodeAs(&page[i], skim)
		}
	}
	share := max(worthSharing, len(page)/runtime.GOMAXPROCS(0)+1)
	var wg sync.WaitGroup
	for from := share; from < len(page); from += share {
		wg.Go(func() { work(from, min(from+share, len(page))) })
	}
	work(0, min(share, len(page)))
	wg.Wait()
	return out
}

func (l *Log) decode(m *stored) (*events.Event, error) { return l.decodeAs(m, false) }

func (l *Log) decodeAs(m *stored, skim bool) (*events.Event, error) {
	decode := events.Decode
	if skim {
		decode = events.Skim
	}
	e, err := decode(m.Data)
	switch {
	case err != nil:
		err = errors.Newf("is not an event (%s)", err.Error())
	case e.Chain.Subject() != m.Subject:
		err = errors.Newf("holds an event of %.400s", e.Chain.Subject())
	}
	if l.config.Identity == nil {
		if err != nil {
			return nil, damaged("message %d, on %s, %s", m.Seq, m.Subject, err.Error())
		}
		return e, nil
	}
	if err != nil {
		return nil, forged(m, errors.Newf("it %s", err.Error()))
	}
	if err := l.config.Identity.Check(e); err != nil {
		return nil, forged(m, err)
	}
	return e, nil
}

// counts returns the length of each chain whose subject matches.
func (l *Log) counts(ctx context.Context, subjects string) (counts map[string]uint64, err error) {
	err = l.do(ctx, func(ctx context.Context) error {
		info, err := l.info(ctx, mark.Events, subjects)
		if err == nil {
			counts = info.State.Subjects
		}
		return err
	})
	return counts, err
}

// Sessions returns the sorted names of the sessions that have been started. It reads no events.
func (l *Log) Sessions(ctx context.Context) ([]string, error) {
	counts, err := l.counts(ctx, events.Control("*").Subject())
	sessions := make([]string, 0, len(counts))
	for subject := range counts {
		// Only a client other than ours can have stored a name that is not valid.
		if session := sessionOf(subject); namePattern.MatchString(session) {
			sessions = append(sessions, session)
		}
	}
	slices.Sort(sessions)
	return sessions, errors.Wrap(err, "listing the sessions")
}

// Count returns how many events each session has in the chains that f selects. It reads none of them.
func (l *Log) Count(ctx context.Context, f Filter) (map[string]int, error) {
	tokens, err := f.tokens()
	if err != nil {
		return nil, err
	}
	counts, err := l.counts(ctx, eventPrefix+tokens)
	sums := map[string]int{}
	for subject, n := range counts {
		if session := sessionOf(subject); namePattern.MatchString(session) {
			sums[session] += int(n)
		}
	}
	return sums, errors.Wrap(err, "counting events")
}

// sessionOf returns the second token of a subject.
func sessionOf(subject string) string {
	_, rest, _ := strings.Cut(subject, ".")
	session, _, _ := strings.Cut(rest, ".")
	return session
}
