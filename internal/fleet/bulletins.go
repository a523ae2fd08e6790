package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/delivery"
	"gainsay/events/eventlog"
)

// A bulletin's key is the role that may post it, its kind, and a name.
const (
	launcherRole = string(events.Launcher)
	operatorRole = string(events.Operator)

	presenceKind = "present"
	drainKind    = "drain"
)

// Read returns the fleet's status, in a stable order.
func Read(ctx context.Context, log *eventlog.Log) (*Status, error) {
	bulletins, err := log.Bulletins(ctx)
	if err != nil {
		return nil, err
	}
	s := &Status{
		Launchers: decode[Launcher](bulletins, launcherRole+"."+presenceKind+".*"),
		Drains:    decode[Drain](bulletins, operatorRole+"."+drainKind+".*"),
		Parked:    decode[delivery.Parked](bulletins, "*."+delivery.ParkedKind+".*"),
	}
	slices.SortFunc(s.Launchers, func(a, b Launcher) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID)) })
	slices.SortFunc(s.Drains, func(a, b Drain) int { return cmp.Compare(a.Host, b.Host) })
	slices.SortFunc(s.Parked, func(a, b delivery.Parked) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Service, b.Service))
	})
	for i, l := range s.Launchers {
		s.Launchers[i].Draining = l.Draining || s.Drained(l.Host)
	}
	return s, nil
}

// decode skips what it cannot read, so that one bad bulletin hides no other.
func decode[T any](bulletins map[string][]byte, pattern string) []T {
	all := []T{}
	for key, text := range bulletins {
		var v T
		if matched, _ := path.Match(pattern, key); matched && json.Unmarshal(text, &v) == nil {
			all = append(all, v)
		}
	}
	return all
}

func post(ctx context.Context, log *eventlog.Log, v any, life time.Duration, key ...string) error {
	text, err := json.Marshal(v)
	if err != nil {
		return errors.WithStack(err)
	}
	return log.Post(ctx, text, life, key...)
}

// Announce posts a launcher's bulletin, which expires after life.
func Announce(ctx context.Context, log *eventlog.Log, l Launcher, life time.Duration) error {
	return post(ctx, log, l, life, launcherRole, presenceKind, l.ID)
}

// Leave removes a launcher's bulletin without waiting for it to expire.
func Leave(ctx context.Context, log *eventlog.Log, id string) error {
	return log.Post(ctx, nil, 0, launcherRole, presenceKind, id)
}

// OrderDrain drains a host until [Undrain].
func OrderDrain(ctx context.Context, log *eventlog.Log, d Drain) error {
	return post(ctx, log, d, 0, operatorRole, drainKind, digest([]byte(d.Host)))
}

// Undrain lets a host claim attempts again.
func Undrain(ctx context.Context, log *eventlog.Log, host string) error {
	return log.Post(ctx, nil, 0, operatorRole, drainKind, digest([]byte(host)))
}

// Drained is [Status.Drained] without reading the rest.
func Drained(ctx context.Context, log *eventlog.Log, host string) (bool, error) {
	drains, err := log.Bulletins(ctx, operatorRole, drainKind)
	return drains[digest([]byte(host))] != nil, err
}
