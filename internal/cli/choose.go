package cli

import (
	"context"
	"fmt"
	"slices"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// preference says which sessions suit a command that was not told which one to use.
type preference struct {
	// which completes the phrase "the latest session that".
	which string
	suits func(summary.Listing) bool
}

var (
	resumable   = preference{"was interrupted", func(row summary.Listing) bool { return row.Resume != nil }}
	withRecipe  = preference{"has a recipe", func(row summary.Listing) bool { return row.HasRecipe && row.Status != events.StatusWithdrawn }}
	withLogs    = preference{"Gainsay ran", func(row summary.Listing) bool { return !row.Imported }}
	anySession  = preference{suits: func(summary.Listing) bool { return true }}
	withAnswers = preference{"scored answers", func(row summary.Listing) bool { return row.Kind == summary.KindEvaluation || row.Score != nil }}
	withClaim   = preference{"kept a variant", func(row summary.Listing) bool {
		return row.Kept > 0 && !row.Imported && row.Status != events.StatusWithdrawn
	}}
)

// choose returns the session that ref names. With no ref it returns the latest that suits, and says so if that is not the
// latest of all. If none suits it returns the latest, so that the command can say what that one lacks.
// A damaged latest session is an error, since it may be the one that the user means.
func (at Location) choose(ctx context.Context, out Output, s *store.Store, ref string, want preference) (*summary.View, error) {
	id, err := sessions.Find(ctx, s.Log(), ref)
	if err != nil {
		return nil, err
	}
	view, err := at.read(ctx, s.Log(), id)
	if err != nil || ref != "" || want.suits(view.Session().Listing()) {
		return view, err
	}
	others := at.matching(ctx, s, want.suits)
	if len(others) == 0 {
		return view, nil
	}
	out.note(fmt.Sprintf("using %s, the latest session that %s", describeRow(others[0]), want.which))
	return at.read(ctx, s.Log(), others[0].Session)
}

// withChosen runs fn on the session that [Location.choose] returns.
func (at Location) withChosen(ctx context.Context, out Output, ref string, want preference, fn func(*store.Store, *summary.View) error) error {
	return at.withStore(ctx, func(s *store.Store) error {
		view, err := at.choose(ctx, out, s, ref, want)
		if err != nil {
			return err
		}
		return fn(s, view)
	})
}

// matching returns the sessions that match, latest first. It leaves out those that cannot be read.
func (at Location) matching(ctx context.Context, s *store.Store, matches func(summary.Listing) bool) []summary.Listing {
	rows, _ := at.catalog(s).Rows(ctx, s.Log(), func(error) {})
	slices.Reverse(rows)
	return slices.DeleteFunc(rows, func(row summary.Listing) bool { return !matches(row) })
}

func describeRow(row summary.Listing) string {
	return fmt.Sprintf("%s (%s)", console.OneLine(row.Name), summary.ShortID(row.Session))
}
