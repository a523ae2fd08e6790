package eventlog

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/mark"
)

// Message is one of a stream's messages, whose body stays on disk until it is read.
type Message struct {
	Seq     uint64
	Subject string
	Body    *io.SectionReader
}

// Read returns the message's body.
func (m Message) Read() ([]byte, error) {
	data := make([]byte, m.Body.Size())
	if _, err := io.ReadFull(io.NewSectionReader(m.Body, 0, m.Body.Size()), data); err != nil {
		return nil, damaged("message %d, on %s, cannot be read: %v", m.Seq, m.Subject, err)
	}
	return data, nil
}

// Snapshot is what a store's files held at one moment, read without a server.
type Snapshot struct {
	// Events and Blobs hold the intact messages of the two streams, in order.
	Events, Blobs []Message
	// Damaged says, for each session that may lack an event, why it cannot be read.
	Damaged map[string]error
	// Refusal is the error of every write.
	Refusal error
}

// OpenSnapshot returns a log that can only be read. It has no server, so it must not be watched or asked for bulletins.
//
// Of a damaged session it keeps only the opening event, which a reader of all sessions gets so that the session is still
// found by its name. Any other way of reading that session gives its error.
func OpenSnapshot(s Snapshot) *Log {
	seen := map[string]bool{}
	s.Events = slices.DeleteFunc(s.Events, func(m Message) bool {
		session := SessionOf(m.Subject)
		isFirst := !seen[session]
		seen[session] = true
		return s.Damaged[session] != nil && (!isFirst || !opensSession(m))
	})
	l := &Log{snapshot: &s, damage: map[string]error{}, heads: map[string]cachedHead{}}
	l.config = Config{Logger: slog.New(slog.DiscardHandler), CheckSpace: func(int) error { return s.Refusal }}
	l.open, l.close = context.WithCancelCause(context.Background())
	return l
}

func opensSession(m Message) bool {
	data, _ := m.Read() // Without them, it does not decode.
	e, err := events.Skim(data)
	return err == nil && e.Opens()
}

// IsSnapshot reports whether the log came from [OpenSnapshot].
func (l *Log) IsSnapshot() bool { return l.snapshot != nil }

// Damaged returns the sorted ids of the sessions that a snapshot cannot give whole.
func (l *Log) Damaged() []string {
	if l.snapshot == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(l.snapshot.Damaged))
}

// checkWhole returns the damage of a session. It is nil for a log that is no snapshot.
func (s *Snapshot) checkWhole(session string) error {
	if s == nil {
		return nil
	}
	return s.Damaged[session]
}

// after returns a stream's messages after a sequence number.
func (s *Snapshot) after(stream mark.Stream, seq uint64) []Message {
	all := s.Events
	if stream == mark.Blobs {
		all = s.Blobs
	}
	first, _ := slices.BinarySearchFunc(all, seq+1, func(m Message, seq uint64) int { return cmp.Compare(m.Seq, seq) })
	return all[first:]
}

func (s *Snapshot) get(stream mark.Stream, q query) (*stored, error) {
	messages, order := s.after(stream, max(q.Seq, 1)-1), slices.All[[]Message]
	if q.Last != "" {
		order = slices.Backward
	}
	for _, m := range order(messages) {
		if m.Subject == cmp.Or(q.Last, q.Next) {
			data, err := m.Read()
			return &stored{Subject: m.Subject, Seq: m.Seq, Data: data}, err
		}
	}
	return nil, nil
}

func (s *Snapshot) page(stream mark.Stream, filter string, after uint64) (page []stored, more bool, err error) {
	size := 0
	for _, m := range s.after(stream, after) {
		if !matches(filter, m.Subject) {
			continue
		}
		if len(page) == pageMessages || size >= pageBytes {
			return page, true, nil
		}
		data, err := m.Read()
		if err != nil {
			return nil, false, errors.WithStack(err)
		}
		page, size = append(page, stored{Subject: m.Subject, Seq: m.Seq, Data: data}), size+len(data)
	}
	return page, false, nil
}

func (s *Snapshot) counts(filter string) map[string]uint64 {
	counts := map[string]uint64{}
	for _, m := range s.Events {
		if matches(filter, m.Subject) {
			counts[m.Subject]++
		}
	}
	return counts
}

// matches reports whether a subject fits a filter, in which * stands for any one token.
func matches(filter, subject string) bool {
	for filter != "" && subject != "" {
		var want, got string
		want, filter, _ = strings.Cut(filter, ".")
		if got, subject, _ = strings.Cut(subject, "."); want != "*" && want != got {
			return false
		}
	}
	return filter == subject
}
