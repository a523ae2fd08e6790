// Package fleet reports which launchers are running, and which of their slots fit a plan.
//
// Each launcher posts a bulletin, a key-value entry that expires unless it is renewed.
// Bulletins decide only how many attempts a session keeps open and what an operator
// sees. No verdict depends on one, because attempts are claimed and revoked in the log.
package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/events/delivery"
)

// Status is the whole fleet.
type Status struct {
	Launchers []Launcher        `json:"launchers"`
	Drains    []Drain           `json:"drains"`
	Parked    []delivery.Parked `json:"parked"`
}

// Launcher is one launcher's bulletin.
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
	GPUs  []string    `json:"gpus"`
	Trial *Assignment `json:"trial"`
	Aside *Aside      `json:"set_aside"`
}

// Assignment describes the attempt that a slot is running.
type Assignment struct {
	Session string         `json:"session"`
	Name    string         `json:"name"`
	Owner   string         `json:"owner"`
	Attempt string         `json:"attempt"`
	Purpose events.Purpose `json:"purpose"`
	Variant *string        `json:"variant"`
	Since   time.Time      `json:"since"`
}

// Aside says that a launcher or a slot is out of use for a while, after repeated failures.
type Aside struct {
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
	// Session is set if all of the failures were in one session. Only that session is then excluded.
	Session *string `json:"session"`
}

// Refusal says why a launcher will not run a session that its slots fit.
type Refusal struct {
	Session string `json:"session"`
	// Plan is the plan's [Digest].
	Plan   string `json:"plan"`
	Reason string `json:"reason"`
}

// Drain is an operator's order that a host claim no attempts. It stays in force when the host's launchers restart.
type Drain struct {
	Host  string    `json:"host"`
	By    string    `json:"by"`
	Since time.Time `json:"since"`
}

// Drained reports whether an operator has drained the host.
func (s *Status) Drained(host string) bool {
	return slices.ContainsFunc(s.Drains, func(d Drain) bool { return d.Host == host })
}

// Digest returns a hash of the plan. It lets a launcher's refusal be matched to any session with the same plan.
func Digest(plan *events.Plan) string {
	text, _ := json.Marshal(plan) // A plan is decoded from JSON, so it can be encoded.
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
