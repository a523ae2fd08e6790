package turn

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"gainsay/internal/dev/testenv"
)

// waitsFor returns the session that a ticket would have to wait for, or "" if its turn comes at once.
func waitsFor(t *testing.T, dir string, ticket Ticket) (session string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	q := Queue{Dir: dir, Waiting: func(other Ticket) { session = other.Session; cancel() }}
	if release, err := q.Take(ctx, ticket); err == nil {
		release()
	} else if session == "" {
		t.Fatal(err)
	}
	return session
}

func TestOnlyRunsThatShareADeviceWait(t *testing.T) {
	on := func(fleet string, devices ...string) Ticket {
		return Ticket{Fleet: fleet, Devices: devices, Session: "holder"}
	}
	for name, c := range map[string]struct {
		a, b Ticket
		want string
	}{
		"the whole machine twice":     {on(""), on(""), "holder"},
		"the whole machine and a GPU": {on(""), on("", "0"), "holder"},
		"overlapping GPUs":            {on("", "0", "1"), on("", "1", "2"), "holder"},
		"disjoint GPUs":               {on("", "0", "1"), on("", "2"), ""},
		"one fleet without GPUs":      {on("f"), on("f"), ""},
		"one fleet on one GPU":        {on("f", "0"), on("f", "0"), "holder"},
		"two fleets":                  {on("f"), on("g"), "holder"},
		"a fleet and a run":           {on("f"), on(""), "holder"},
	} {
		for _, pair := range [][2]Ticket{{c.a, c.b}, {c.b, c.a}} {
			dir := t.TempDir()
			release := testenv.Must(Queue{Dir: dir}.Take(t.Context(), pair[0]))
			testenv.Equal(t, name, waitsFor(t, dir, pair[1]), c.want)
			release()
			testenv.Equal(t, name+", once released", waitsFor(t, dir, pair[1]), "")
			testenv.Equal(t, name+": tickets left", len(testenv.Must(os.ReadDir(dir))), 0)
		}
	}
}

func TestAWideRunIsNotOvertaken(t *testing.T) {
	dir, queued := t.TempDir(), make(chan Ticket)
	release := testenv.Must(Queue{Dir: dir}.Take(t.Context(), Ticket{Devices: []string{"0"}}))
	var wide sync.WaitGroup
	wide.Go(func() {
		q := Queue{Dir: dir, Waiting: func(other Ticket) { queued <- other }}
		testenv.Must(q.Take(t.Context(), Ticket{Devices: []string{"0", "1"}, Session: "wide"}))()
	})
	<-queued
	testenv.Equal(t, "whom a later run on the idle GPU waits for", waitsFor(t, dir, Ticket{Devices: []string{"1"}}), "wide")
	release()
	wide.Wait()
}

func TestTurnsNeverOverlap(t *testing.T) {
	q := Queue{Dir: filepath.Join(t.TempDir(), "new"), Waiting: func(Ticket) {}}
	var inside atomic.Int32
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			defer testenv.Must(q.Take(t.Context(), Ticket{}))()
			defer inside.Add(-1)
			inside.Add(1)
			mode := testenv.Must(os.Stat(q.Dir)).Mode()
			testenv.Equal(t, "runs that hold a turn", inside.Load(), 1)
			testenv.Equal(t, "the folder's mode", mode, fs.ModeDir|fs.ModeSticky|0o777)
		})
	}
	all.Wait()
}
