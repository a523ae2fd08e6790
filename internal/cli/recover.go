package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/checkpoint"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/session/sessions"
)

// recovery is the result of recover.
type recovery struct {
	Store   string             `json:"store"`
	Copied  []recoveredSession `json:"copied"`
	LeftOut []recoveredSession `json:"left_out"`
}

type recoveredSession struct {
	Session string `json:"session"`
	Name    string `json:"name"`
	Damage  string `json:"damage,omitempty"`
}

// Recover copies a folder's sound sessions, and its signing key, to a new store. It changes nothing in the old one.
func Recover(ctx context.Context, out Output, at Location, to string) error {
	switch {
	case at.URL != "":
		return badinput.Errorf("name one with --store DIR; a NATS server is restored from its replicas or from a backup", "recover works on a folder")
	case to == "":
		return badinput.Errorf("add --to DIR", "recover needs a folder for the new store")
	}
	old, err := store.OpenSnapshot(at.Dir)
	if err != nil {
		return err
	}
	defer old.Close()
	if damage := old.Damage(); damage != nil {
		out.warn(describeDamage(damage))
	}
	all, err := sessions.List(ctx, old.Log())
	if err != nil {
		return err
	}
	result := recovery{Store: to, Copied: []recoveredSession{}, LeftOut: []recoveredSession{}}
	err = store.Build(ctx, to, func(fresh *store.Store) error {
		for _, h := range all {
			blobs, err := checkSession(ctx, old.Log(), h.ID)
			if errors.Is(err, eventlog.ErrDamaged) {
				result.LeftOut = append(result.LeftOut, recoveredSession{h.ID, h.Name, err.Error()})
				continue
			} else if err != nil {
				return err
			}
			if err := copySession(ctx, old.Log(), fresh.Log(), h.ID, blobs); err != nil {
				return err
			}
			result.Copied = append(result.Copied, recoveredSession{Session: h.ID, Name: h.Name})
		}
		if _, err := checkpoint.ReadKey(old.StateDir()); err != nil {
			out.note("the old store has no signing key that can be read, so the new one will make its own")
			return nil
		}
		return checkpoint.CopyKey(old.StateDir(), fresh.StateDir())
	})
	if err != nil {
		return err
	}
	return out.print(result, result.text())
}

// checkSession reads all of a session, and returns the blobs that it cites.
func checkSession(ctx context.Context, log *eventlog.Log, id string) (blobs []events.Blob, err error) {
	seen := map[events.Blob]bool{}
	check := func(e *events.Event) error {
		for _, blob := range audit.Cited(e) {
			if !seen[blob] {
				seen[blob], blobs = true, append(blobs, blob)
				if _, err := log.GetBlob(ctx, blob); err != nil {
					return err
				}
			}
		}
		return nil
	}
	// An imported session's events are in blobs, which only the event that stands for the import cites.
	if err := log.ChainReader(events.Imports(id)).Read(ctx, check); err != nil {
		return nil, err
	}
	err = audit.Stored{Log: log, Session: id}.Events(ctx, check)
	return blobs, err
}

func copySession(ctx context.Context, from, to *eventlog.Log, id string, blobs []events.Blob) error {
	if err := audit.CopyBlobs(ctx, audit.Stored{Log: from, Session: id}, to, blobs); err != nil {
		return err
	}
	return to.CopySession(ctx, from, id)
}

func (r recovery) text() string {
	var text strings.Builder
	for _, s := range r.Copied {
		fmt.Fprintf(&text, "copied    %s %s\n", s.Session, console.OneLine(s.Name))
	}
	for _, s := range r.LeftOut {
		fmt.Fprintf(&text, "left out  %s %s: %s\n", s.Session, console.OneLine(s.Name), console.OneLine(s.Damage))
	}
	fmt.Fprintf(&text, "The old store is unchanged. Move the new one into its place, or name it as in:\n  %s\n", Location{Dir: r.Store}.commandLine("sessions"))
	return text.String()
}
