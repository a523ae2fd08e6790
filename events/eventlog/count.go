package eventlog

import (
	"context"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/mark"
)

// counts returns the length of each chain whose subject matches.
func (l *Log) counts(ctx context.Context, subjects string) (counts map[string]uint64, err error) {
	if l.snapshot != nil {
		return l.snapshot.counts(subjects), nil
	}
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
	return slices.Sorted(maps.Keys(bySession(counts))), errors.Wrap(err, "listing the sessions")
}

// Count returns how many events each session has in the chains that f selects. It reads none of them.
func (l *Log) Count(ctx context.Context, f Filter) (map[string]int, error) {
	tokens, err := f.tokens()
	if err != nil {
		return nil, err
	}
	counts, err := l.counts(ctx, eventPrefix+tokens)
	return bySession(counts), errors.Wrap(err, "counting events")
}

func bySession(counts map[string]uint64) map[string]int {
	sums := map[string]int{}
	for subject, n := range counts {
		// Gainsay never stores an invalid name, but another NATS client could have.
		if session := SessionOf(subject); events.ValidName(session) {
			sums[session] += int(n)
		}
	}
	return sums
}
