package cli

import (
	"bufio"
	"context"
	"fmt"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/projections/leaderboard"
)

// Show prints a session, finished or not.
func Show(ctx context.Context, out Output, at Location, session string) error {
	return at.withView(ctx, session, func(_ *store.Store, view *summary.View) error { return out.printSession(view) })
}

func printStored(ctx context.Context, out Output, s *store.Store, id string) error {
	view, err := sessions.Read(ctx, s.Log(), id)
	if err != nil {
		return err
	}
	return out.printSession(view)
}

// Sessions lists the sessions, oldest first.
func Sessions(ctx context.Context, out Output, at Location) error {
	return at.withStore(ctx, func(s *store.Store) error {
		rows, err := at.catalog(s).Rows(ctx, s.Log(), out.warnSkipped)
		if err != nil {
			return err
		}
		return printDocument(out, rows, console.Sessions)
	})
}

// Leaderboard ranks the sessions that can be compared.
func Leaderboard(ctx context.Context, out Output, at Location) error {
	return at.withStore(ctx, func(s *store.Store) error {
		headers, err := sessions.List(ctx, s.Log())
		if err != nil {
			return err
		}
		var entries []leaderboard.Entry
		for _, h := range headers {
			view, err := sessions.Read(ctx, s.Log(), h.ID)
			if errors.Is(err, eventlog.ErrDamaged) { // One damaged or forged session must not hide the others.
				out.warnSkipped(err)
			} else if err != nil {
				return err
			} else if entry, ok := leaderboard.Of(&view.State); ok {
				entries = append(entries, entry)
			}
		}
		return printDocument(out, leaderboard.Rank(entries), console.Leaderboard)
	})
}

// LogsOptions are the argument and flag of logs. An empty Variant means every launch.
type LogsOptions struct{ Session, Variant string }

// Logs prints the stored output of a session's servers.
func Logs(ctx context.Context, out Output, at Location, o LogsOptions) error {
	return at.withChosen(ctx, out, o.Session, withLogs, func(s *store.Store, view *summary.View) error {
		outputs, err := sessions.Outputs(ctx, s.Log(), view, o.Variant)
		if err != nil {
			return err
		}
		if len(outputs) == 0 && !out.JSON {
			fmt.Fprintln(out.Stderr, "No such launch has any output on record.")
		}
		return printDocument(out, outputs, console.Outputs)
	})
}

// Events prints the stored bytes of a session's events, one to a line.
func Events(ctx context.Context, out Output, at Location, session string) error {
	return at.withSession(ctx, session, func(s *store.Store, id string) error {
		before, between, after := "", "\n", "\n"
		if out.JSON {
			before, between, after = "[\n", ",\n", "\n]\n"
		}
		w := bufio.NewWriter(out.Stdout)
		err := s.Log().Reader(eventlog.Filter{Session: id}).Read(ctx, func(e *events.Event) error {
			_, err := w.Write(append([]byte(before), e.Raw...))
			before = between
			return err
		})
		if err == nil {
			_, err = w.WriteString(after)
		}
		return errors.CombineErrors(err, w.Flush())
	})
}
