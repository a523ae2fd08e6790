package eventlog_test

import (
	"bytes"
	"net"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/mark"
	"gainsay/internal/dev/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a log on a NATS server of the test's own, which it can also reach directly.
type rig struct {
	*eventlog.Log
	server *server.Server
	dir    string
	js     jetstream.JetStream
	// cutAfter, when set, loses the connection and its unread replies once these bytes have been sent.
	cutAfter atomic.Pointer[string]
}

func newRig(t testing.TB) *rig {
	t.Helper()
	r := &rig{dir: t.TempDir()}
	r.server = testenv.Must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: r.dir, NoSigs: true}))
	r.server.Start()
	t.Cleanup(r.server.Shutdown)
	direct := testenv.Must(nats.Connect(r.server.ClientURL()))
	t.Cleanup(direct.Close)
	r.js = testenv.Must(jetstream.New(direct))
	r.Log = testenv.Must(r.open(t))
	return r
}

// open returns another client of the same log.
func (r *rig) open(t testing.TB) (*eventlog.Log, error) {
	nc := testenv.Must(nats.Connect(r.server.ClientURL(), nats.SetCustomDialer(r), nats.MaxReconnects(-1),
		nats.ReconnectBufSize(-1), nats.ReconnectWait(time.Millisecond), nats.ReconnectJitter(0, 0)))
	t.Cleanup(nc.Close)
	path := filepath.Join(r.dir, "mark")
	log, err := eventlog.Open(t.Context(), nc, eventlog.Config{
		Create: true, MarkFile: func(string) (string, error) { return path, mark.Create(path) },
	})
	if err == nil {
		t.Cleanup(func() { _ = log.Close() })
	}
	return log, err
}

func (r *rig) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	return &cuttable{Conn: conn, rig: r}, nil
}

type cuttable struct {
	net.Conn
	rig *rig
	cut atomic.Bool
}

func (c *cuttable) Write(p []byte) (int, error) {
	if text := c.rig.cutAfter.Load(); text != nil && bytes.Contains(p, []byte(*text)) {
		c.rig.cutAfter.Store(nil)
		c.cut.Store(true)
	}
	return c.Conn.Write(p)
}

// Read fails in place of the server's reply, so the request has been carried out.
func (c *cuttable) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.cut.Load() {
		return 0, net.ErrClosed
	}
	return n, err
}

// notes returns n drafts for a chain of decisions, whose texts count up from first.
func notes(first, n int) []events.Draft {
	drafts := make([]events.Draft, n)
	for i := range drafts {
		drafts[i].Data = &events.NoteRecorded{Text: strconv.Itoa(first + i)}
	}
	return drafts
}

func readAll(t testing.TB, r *eventlog.Reader) (read []*events.Event, err error) {
	err = r.Read(t.Context(), func(e *events.Event) error {
		read = append(read, e)
		return nil
	})
	return read, err
}

func last(batch []*events.Event) *events.Event { return batch[len(batch)-1] }
