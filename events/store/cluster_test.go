//go:build e2e

package store_test

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
)

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func TestAClusterLosesItsLeaderAndNoEvent(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	ctx := t.Context()
	routes := []string{freeAddress(), freeAddress(), freeAddress()}
	servers := map[string]*child{}
	var urls []string
	for i, route := range routes {
		name := "n" + strconv.Itoa(i)
		server, url := startNATS(t, anyPort, fmt.Sprintf("server_name: %s\n%s\ncluster {name: c, listen: %q, routes: [\"nats://%s\"]}",
			name, jetStream(t.TempDir()), route, strings.Join(routes, `", "nats://`)))
		servers[name], urls = server, append(urls, url)
	}
	options := store.Options{URL: strings.Join(urls, ","), Create: true}
	writer := must(store.Open(ctx, options))
	defer writer.Close()
	other := must(store.Open(ctx, options))
	defer other.Close()

	conn := must(nats.Connect(options.URL))
	info := must(must(jetstream.New(conn)).Stream(ctx, "GAINSAY")).CachedInfo()
	conn.Close()
	if info.Config.Replicas != 3 {
		t.Fatalf("the stream has %d replicas", info.Config.Replicas)
	}

	reader := other.Log().Reader(eventlog.Filter{})
	var head *events.Event
	for i := range 100 {
		if i == 50 {
			must(0, servers[info.Cluster.Leader].cmd.Process.Kill())
		}
		n := 1 + i%3
		head = must(extend(ctx, writer.Log(), "s", head, n))
		if got := must(count(t, reader)); got != n {
			t.Fatalf("another client read %d events after %d were acknowledged", got, n)
		}
	}
	must(other.Log().GetBlob(ctx, must(writer.Log().PutBlob(ctx, strings.NewReader("x")))))
}
