package sessions

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/base/buildinfo"
	"gainsay/internal/session/summary"
)

// Catalog lists sessions without reading those that have ended. Only a new operator's event can change the row of such
// a session, so the row is cached in a local file together with the number of those events. A row that is missing, out
// of date or unreadable is folded from the log again.
type Catalog struct {
	// StateDir is the store's folder for local state. If it is empty, nothing is cached.
	StateDir string
	// CommandLine is as in [summary.View].
	CommandLine func(args ...string) string
}

type cachedRow struct {
	// Build is the version of Gainsay that wrote the row. Another version might fold it differently.
	Build string
	// Requests counts the operator's events, and Since is the time of the first.
	Requests int
	Since    time.Time
	Row      summary.Listing
}

// Rows returns a row for each session, oldest first. A damaged or forged session is passed to warn and left out, so that the
// others are still listed.
func (c Catalog) Rows(ctx context.Context, log *eventlog.Log, warn func(error)) ([]summary.Listing, error) {
	counts, err := log.Count(ctx, eventlog.Filter{Writer: events.Operator})
	if err != nil {
		return nil, err
	}
	if log.IsSnapshot() {
		c.StateDir = "" // A cached row would hide damage, and a snapshot's folder is not written to.
	}
	var all []cachedRow
	for id, requests := range counts {
		cached, current := c.lookUp(id, requests)
		if !current {
			if cached, err = c.fold(ctx, log, id); errors.Is(err, eventlog.ErrDamaged) {
				warn(err)
			} else if err != nil {
				return nil, err
			}
		}
		if cached.Row.Session != "" {
			all = append(all, cached)
		}
	}
	slices.SortFunc(all, func(a, b cachedRow) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Row.Session, b.Row.Session))
	})
	rows := make([]summary.Listing, len(all))
	for i, cached := range all {
		rows[i] = cached.Row
	}
	return rows, nil
}

// lookUp returns a session's cached row, and whether it is still current.
func (c Catalog) lookUp(id string, requests int) (cached cachedRow, current bool) {
	text, err := os.ReadFile(c.path(id))
	sum, row, _ := bytes.Cut(text, []byte(" "))
	if c.StateDir == "" || err != nil || string(sum) != checksum(row) || json.Unmarshal(row, &cached) != nil {
		return cachedRow{}, false
	}
	// Builds that recorded no commit describe themselves alike, so the row must also have this build's fields.
	again, err := json.Marshal(cached)
	return cached, err == nil && bytes.Equal(again, row) && cached.Requests == requests && cached.Build == buildinfo.Describe()
}

// fold reads a session's row from the log. The row is empty if the operator's events do not start a session.
func (c Catalog) fold(ctx context.Context, log *eventlog.Log, id string) (cached cachedRow, err error) {
	opened := false
	err = log.Reader(eventlog.Filter{Session: id, Writer: events.Operator}).Read(ctx, func(e *events.Event) error {
		cached.Requests, cached.Since = cached.Requests+1, cmp.Or(cached.Since, e.Time)
		opened = opened || e.Opens()
		return nil
	})
	if err != nil || !opened {
		return cached, err
	}
	view, err := Read(ctx, log, id)
	if err != nil {
		return cached, err
	}
	Observe(ctx, log, view)
	view.CommandLine = c.CommandLine
	return c.cache(cached, view), nil
}

// Remember caches the row of a session that has just been run to its end.
func (c Catalog) Remember(view *summary.View) {
	// A row is current while the session's count of operator events is unchanged. This guesses that there is only
	// session.started. If there are more, such as a stop, the next listing reads the session from the log again.
	c.cache(cachedRow{Requests: 1, Since: view.State.Started.Time}, view)
}

func (c Catalog) cache(cached cachedRow, view *summary.View) cachedRow {
	cached.Build, cached.Row = buildinfo.Describe(), view.Session().Listing()
	path := c.path(view.State.Session)
	if text, err := json.Marshal(cached); err == nil && c.StateDir != "" && view.State.Ended.Known() && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, append([]byte(checksum(text)+" "), text...), 0o600) // a partly written file has a wrong checksum, which counts as a cache miss
	}
	return cached
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (c Catalog) path(id string) string {
	return filepath.Join(c.StateDir, "listings", filepath.Base(id)+".json")
}
