package verify_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/audit"
	"gainsay/internal/audit/verify"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
)

func TestTwoLoadsWithTheSameRecordsAreOneMeasurement(t *testing.T) {
	log := storetest.Open(t).Log()
	records := [][]events.Request{{{Sent: time.Millisecond, End: time.Second}}}
	view := sessionstest.Script{Plan: decidetest.Plan(), World: sessionstest.Speeds(100, nil), Requests: records}.Store(t, log)
	report := testenv.Must(verify.Run(t.Context(), audit.Stored{Log: log, Session: view.State.Session}, verify.Options{}))
	copies := slices.DeleteFunc(slices.Clone(report.Problems), func(p string) bool { return !strings.Contains(p, "used twice") })
	if want := view.State.Launches - 1; len(copies) != want {
		t.Errorf("%d loads are found to be copies, want %d, among the problems %q", len(copies), want, report.Problems)
	}
}
