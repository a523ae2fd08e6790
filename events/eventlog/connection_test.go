package eventlog_test

import (
	"path/filepath"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"gainsay/events/eventlog"
	"gainsay/events/mark"
	"gainsay/internal/dev/testenv"
)

func TestTheClientSwitchesFromAServerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	silent := testenv.Must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true}))
	silent.Start()
	defer silent.Shutdown()
	nc := testenv.Must(nats.Connect(silent.ClientURL()+","+r.server.ClientURL(), nats.DontRandomize()))
	defer nc.Close()
	// With a listener, requests go unanswered and are not refused, as on a node that has lost its peers.
	testenv.Must(nc.SubscribeSync("$JS.API.>"))

	log, err := eventlog.Open(t.Context(), nc, eventlog.Config{MarkFile: func(string) (string, error) {
		path := filepath.Join(r.dir, "mark")
		return path, mark.Create(path)
	}})
	if err != nil {
		t.Fatal(err)
	}
	testenv.Check(t, log.Close())
}
