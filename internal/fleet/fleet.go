// Package fleet says what a fleet consists of just now, and which of its slots fit a plan.
//
// Each launcher posts a bulletin that expires unless it is renewed, and nothing
// coordinates them. Bulletins decide how many attempts a session keeps open and
// what an operator sees. No verdict depends on one: an attempt is still claimed,
// and fenced, in the log.
package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
)

// A bulletin's key is the role that may post it, its kind, and a name.
const (
	launcherRole = string(events.Launcher)
	operatorRole = string(events.Operator)

	presenceKind = "present"
	drainKind    = "drain"
	parkedKind   = "parked"
)

// Status is the whole fleet.
type Status struct {
	Launchers []Launcher `json:"launchers"`
	Drains    []Drain    `json:"drains"`
	Parked    []Parked   `json:"parked"`
}

// Launcher is what one launcher says of itself.
type Launcher struct {
	// ID stays the same across restarts.
	ID      string   `json:"id"`
	Host    string   `json:"host"`
	Version string   `json:"version"`
	Allow   []string `json:"allow"`
	// Draining says that it claims nothing more, after a signal or an operator's drain.
	Draining bool      `json:"draining"`
	Aside    *Aside    `json:"set_aside"`
	Slots    []Slot    `json:"slots"`
	Refusals []Refusal `json:"refusals"`
}

// Slot is a share of a host.
type Slot struct {
	Hardware string            `json:"hardware"`
	Labels   map[string]string `json:"labels"`
	// GPUs holds its devices' ids.
	GPUs  []string `json:"gpus"`
	Trial *Trial   `json:"trial"`
	Aside *Aside   `json:"set_aside"`
}

// Trial is the attempt that a slot is taken by.
type Trial struct {
	Session string         `json:"session"`
	Name    string         `json:"name"`
	Owner   string         `json:"owner"`
	Attempt string         `json:"attempt"`
	Purpose events.Purpose `json:"purpose"`
	Variant *string        `json:"variant"`
	Since   time.Time      `json:"since"`
}

// Aside says that a launcher or a slot rests after failing again and again.
type Aside struct {
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
	// Session is the only one that it is kept from, if no other has failed on it.
	Session *string `json:"session"`
}

// Refusal says why a launcher will not run a session that its slots fit.
type Refusal struct {
	Session string `json:"session"`
	// Plan is the plan's [Digest].
	Plan   string `json:"plan"`
	Reason string `json:"reason"`
}

// Drain is an operator's order that a host claim nothing. It outlasts the host's launchers.
type Drain struct {
	Host  string    `json:"host"`
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Parked is a session that a service cannot handle.
type Parked struct {
	Service  string    `json:"service"`
	Session  string    `json:"session"`
	Reason   string    `json:"reason"`
	Since    time.Time `json:"since"`
	Failures int       `json:"failures"`
}

// Read returns the fleet's status, in a stable order.
func Read(ctx context.Context, log *eventlog.Log) (*Status, error) {
	bulletins, err := log.Bulletins(ctx)
	if err != nil {
		return nil, err
	}
	s := &Status{
		Launchers: decode[Launcher](bulletins, launcherRole+"."+presenceKind+".*"),
		Drains:    decode[Drain](bulletins, operatorRole+"."+drainKind+".*"),
		Parked:    decode[Parked](bulletins, "*."+parkedKind+".*"),
	}
	slices.SortFunc(s.Launchers, func(a, b Launcher) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID)) })
	slices.SortFunc(s.Drains, func(a, b Drain) int { return cmp.Compare(a.Host, b.Host) })
	slices.SortFunc(s.Parked, func(a, b Parked) int {
		return cmp.Or(cmp.Compare(a.Session, b.Session), cmp.Compare(a.Service, b.Service))
	})
	for i, l := range s.Launchers {
		s.Launchers[i].Draining = l.Draining || s.Drained(l.Host)
	}
	return s, nil
}

// Drained reports whether an operator has drained the host.
func (s *Status) Drained(host string) bool {
	return slices.ContainsFunc(s.Drains, func(d Drain) bool { return d.Host == host })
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

// Announce shows a launcher for that long.
func Announce(ctx context.Context, log *eventlog.Log, l Launcher, life time.Duration) error {
	return post(ctx, log, l, life, launcherRole, presenceKind, l.ID)
}

// Leave removes a launcher at once.
func Leave(ctx context.Context, log *eventlog.Log, id string) error {
	return log.Post(ctx, nil, 0, launcherRole, presenceKind, id)
}

// Park shows a parked session for that long.
func Park(ctx context.Context, log *eventlog.Log, p Parked, life time.Duration) error {
	return post(ctx, log, p, life, p.Service, parkedKind, p.Session)
}

// Unpark undoes Park.
func Unpark(ctx context.Context, log *eventlog.Log, service, session string) error {
	return log.Post(ctx, nil, 0, service, parkedKind, session)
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

// Digest is equal for equal plans, which a launcher refuses alike.
func Digest(plan *events.Plan) string {
	text, _ := json.Marshal(plan) // It came from JSON.
	return digest(text)
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// The states of a slot.
const (
	Busy         = "busy"
	Free         = "free"
	OutOfService = "drained"
	SetAside     = "set_aside"
)

// StateOf returns the state of one of the launcher's slots.
func (l Launcher) StateOf(s Slot) string {
	switch {
	case s.Trial != nil:
		return Busy
	case l.Draining:
		return OutOfService
	case s.Aside != nil || l.Aside != nil && l.Aside.Session == nil:
		return SetAside
	}
	return Free
}
