package sessions_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/decide/decidetest"
	"gainsay/internal/sessions"
	"gainsay/internal/sessions/sessionstest"
	"gainsay/internal/storetest"
)

func TestAKeptRowSparesTheLogAndNeverOutlivesAWithdrawal(t *testing.T) {
	s := storetest.Open(t)
	view := sessionstest.Session{Plan: decidetest.Plan("a"), World: sessionstest.Speeds(100, map[string]float64{"a": 2})}.Store(t, s.Log())
	catalog, want := sessions.Catalog{StateDir: s.StateDir()}, view.Session().Listing()
	check := func(ctx context.Context, when string) {
		headers, err := sessions.List(t.Context(), s.Log())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := catalog.Row(ctx, s.Log(), headers[0]); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: got %+v, %v", when, got, err)
		}
	}
	noReading, cancel := context.WithCancel(t.Context())
	cancel()
	catalog.Remember(view)
	check(noReading, "after the run")
	if err := sessions.Request(t.Context(), s.Log(), want.Session, &events.SessionWithdrawn{}); err != nil {
		t.Fatal(err)
	}
	want.Status = events.StatusWithdrawn
	check(t.Context(), "after a withdrawal")
	check(noReading, "the time after")
	if err := os.Truncate(filepath.Join(s.StateDir(), "listings", want.Session+".json"), 30); err != nil {
		t.Fatal(err)
	}
	check(t.Context(), "with half a file")
}
