package projections_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
)

// Booting answers "how long did this session wait for its servers?".
type Booting struct {
	Launches int
	Total    time.Duration
}

// Apply folds in the session's next event.
func (b *Booting) Apply(e *events.Event) error {
	if ready, ok := e.Data.(*events.TrialReady); ok {
		b.Launches++
		b.Total += ready.Boot
	}
	return nil
}

func Example() {
	ctx := context.Background()
	s, remove := storeWithTwoLaunches(ctx, "tuning")
	defer remove()

	var booting Booting
	reader := s.Log().Reader(eventlog.Filter{Session: "tuning"})
	// To follow a live session, call Read again: it hands over only what is new.
	check(reader.Read(ctx, booting.Apply))
	fmt.Println(booting.Launches, "launches took", booting.Total, "to boot")
	// Output: 2 launches took 1m30s to boot
}

// storeWithTwoLaunches stands in for the folder that `gainsay run` leaves.
func storeWithTwoLaunches(ctx context.Context, session string) (s *store.Store, remove func()) {
	dir, err := os.MkdirTemp("", "gainsay-example-")
	check(err)
	s, err = store.Open(ctx, store.Options{Dir: dir, Create: true})
	check(err)
	_, err = s.Log().Append(ctx, events.Attempt(session, "a0001"), nil,
		events.Draft{Data: &events.AttemptClaimed{}},
		events.Draft{Data: &events.TrialReady{Trial: 0, Boot: 40 * time.Second}},
		events.Draft{Data: &events.TrialReady{Trial: 1, Boot: 50 * time.Second}})
	check(err)
	return s, func() {
		check(s.Close())
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
