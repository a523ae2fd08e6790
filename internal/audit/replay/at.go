// Package replay reopens a session: at any event or time, and under other rules.
// It writes nothing, and never fills in what was not measured.
package replay

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/audit"
	"gainsay/internal/base/badinput"
	"gainsay/internal/session/summary"
)

const atHint = "Give an event's id or a unique prefix, its line number in 'gainsay events', a time such as 2026-03-01T14:30:00Z, or the time since the start, such as 90s."

// Position is the last event that a state holds.
type Position struct {
	// Number counts the session's events from 1, in log order.
	Number int       `json:"number"`
	ID     string    `json:"id"`
	Type   string    `json:"type"`
	Time   time.Time `json:"time"`
}

// Moment is a session as it was.
type Moment struct {
	View *summary.View
	At   Position
	// Events is how many the whole session has.
	Events int
}

// At folds a session up to and including one event. The event is named by its id
// or a unique prefix, by its number, by a time, or by a duration since the start.
// An empty name is the last event.
func At(ctx context.Context, source audit.Source, name string) (*Moment, error) {
	m, last := &Moment{View: &summary.View{}}, 0
	if name != "" {
		var err error
		if last, err = locate(ctx, source, name); err != nil {
			return nil, err
		}
	}
	err := source.Events(ctx, func(e *events.Event) error {
		if m.Events++; last > 0 && m.Events > last {
			return nil
		}
		m.At = Position{m.Events, e.ID, e.Type, e.Time}
		return m.View.Apply(e)
	})
	if err == nil && !m.View.State.Started.Known() {
		err = errors.New("the session has not started")
	}
	return m, errors.Wrap(err, "replaying the session")
}

// locate returns the number of the event that name stands for.
func locate(ctx context.Context, source audit.Source, name string) (int, error) {
	var start time.Time
	var total, byID, prefixed, byTime int
	moment, timed := parseTime(name)
	err := source.Events(ctx, func(e *events.Event) error {
		if total++; total == 1 {
			start = e.Time
		}
		if strings.HasPrefix(e.ID, name) {
			byID, prefixed = total, prefixed+1
		}
		// Each writer has its own clock, so times need not ascend. The replay stops before the first event that is too late.
		if timed && byTime == total-1 && !e.Time.After(moment(start)) {
			byTime = total
		}
		return nil
	})
	number, notNumber := strconv.Atoi(name)
	switch {
	case err != nil:
		return 0, err
	case notNumber == nil && name[0] != '0' && (number < 1 || number > total):
		return 0, badinput.Errorf(atHint, "there is no event %d: the session has events 1 to %d", number, total)
	case notNumber == nil && name[0] != '0': // every id starts with a 0
		return number, nil
	case timed && byTime == 0:
		return 0, badinput.Errorf(atHint, "the session had not begun at %s: it started at %s", name, start.Format(time.RFC3339Nano))
	case timed:
		return byTime, nil
	case prefixed > 1:
		return 0, badinput.Errorf("Give more of the id.", "%d events start with %q", prefixed, name)
	case prefixed == 0:
		return 0, badinput.Errorf(atHint, "the session has no event %q", name)
	}
	return byID, nil
}

// parseTime takes a time without a zone as local, which is how times are printed.
func parseTime(text string) (moment func(start time.Time) time.Time, ok bool) {
	if d, err := time.ParseDuration(text); err == nil && text != "0" {
		return func(start time.Time) time.Time { return start.Add(d) }, true
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return func(time.Time) time.Time { return t }, true
		}
	}
	return nil, false
}
