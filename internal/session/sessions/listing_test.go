package sessions_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

func TestACachedRowIsUsedUntilTheSessionIsWithdrawn(t *testing.T) {
	s := storetest.Open(t)
	view := sessionstest.Script{Plan: decidetest.Plan("a"), World: sessionstest.Speeds(100, map[string]float64{"a": 2})}.Store(t, s.Log())
	catalog, want := sessions.Catalog{StateDir: s.StateDir()}, view.Session().Listing()
	check := func(when string) {
		if got, err := catalog.Rows(t.Context(), s.Log(), func(err error) { t.Error(err) }); err != nil || len(got) != 1 || !cmp.Equal(got[0], want) {
			t.Errorf("%s: got %+v and the error %v, want only %+v", when, got, err, want)
		}
	}
	// A name that the log does not hold shows where a row came from.
	view.State.Plan().Name, want.Name = "kept", "kept"
	catalog.Remember(view)
	check("after the run")
	if err := sessions.Request(t.Context(), s.Log(), want.Session, &events.SessionWithdrawn{}); err != nil {
		t.Fatal(err)
	}
	want.Status, want.Name = events.StatusWithdrawn, "test"
	want.GainPct, want.Result = nil, summary.Result{Figure: "Withdrawn", Of: "its figures should not be used", Tone: summary.Bad}
	check("after a withdrawal")
	if err := os.Truncate(filepath.Join(s.StateDir(), "listings", want.Session+".json"), 30); err != nil {
		t.Fatal(err)
	}
	check("with half a file")
}
