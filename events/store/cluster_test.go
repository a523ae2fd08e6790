//go:build e2e

package store_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events"
	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/dev/clustertest"
	"gainsay/internal/dev/testenv"
)

func TestClusterLosesItsLeaderAndNoEvent(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), clustertest.Start(t, clustertest.Options{})
	writer, other := cluster.Open(credentials.Gate).Log(), cluster.Open(credentials.Analyst).Log()

	js := testenv.Must(jetstream.New(cluster.Connect(credentials.Operator)))
	for _, name := range []string{"GAINSAY", "OBJ_GAINSAY"} {
		if replicas := testenv.Must(js.Stream(ctx, name)).CachedInfo().Config.Replicas; replicas != 3 {
			t.Fatalf("%s has %d replicas", name, replicas)
		}
	}

	reader := other.Reader(eventlog.Filter{})
	var head *events.Event
	for i := range 100 {
		if i == 50 {
			cluster.Leader().Kill()
		}
		n := 1 + i%3
		head = testenv.Must(extend(ctx, writer, "s", head, n))
		if got := testenv.Must(count(t, reader)); got != n {
			t.Fatalf("another client read %d events after %d were acknowledged", got, n)
		}
	}
	data := bytes.Repeat([]byte("several chunks "), 400_000)
	blob := testenv.Must(cluster.Open(credentials.Launcher).Log().PutBlob(ctx, bytes.NewReader(data)))
	if !bytes.Equal(testenv.Must(other.GetBlob(ctx, blob)), data) {
		t.Error("the blob came back changed")
	}
}

func TestRealServiceStartsBeforeNATSAndOutlivesALongOutage(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	cluster := clustertest.Start(t, clustertest.Options{Stopped: true})
	each := func(do func(*clustertest.Node)) {
		for _, n := range cluster.Nodes {
			do(n)
		}
	}
	options := store.Options{URL: cluster.URL(), Credentials: cluster.Creds(credentials.Gate), Create: true, Wait: true, StateHome: t.TempDir()}
	done := make(chan error)
	var service *store.Store
	go func() {
		var err error
		service, err = store.Open(ctx, options)
		done <- err
	}()
	each((*clustertest.Node).Start)
	cluster.CreateLog()
	testenv.Check(t, <-done)
	defer service.Close()
	head := testenv.Must(extend(ctx, service.Log(), "s", nil, 2))

	options.Wait = false
	command := testenv.Must(store.Open(ctx, options))
	defer command.Close()
	each((*clustertest.Node).Kill)
	go func() {
		_, err := extend(ctx, service.Log(), "s", head, 2)
		done <- err
	}()
	// The outage lasts until a client that does not wait has given up.
	if _, err := command.Log().Sessions(ctx); err == nil || ctx.Err() != nil {
		t.Fatalf("a command during the outage: got %v", err)
	}
	each((*clustertest.Node).Start)
	testenv.Check(t, <-done)
	if n := testenv.Must(count(t, service.Log().Reader(eventlog.Filter{}))); n != 4 {
		t.Errorf("the log has %d events", n)
	}
}
