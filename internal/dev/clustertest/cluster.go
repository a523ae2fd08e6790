// Package clustertest starts three real nats-server processes for a test, from
// deploy/nats/nats.conf and new credentials, and lets the test kill them.
//
// The server is the tool that go.mod pins, so a test needs nothing but Go. The
// first use on a machine compiles it.
package clustertest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events/credentials"
	"gainsay/events/mark"
	"gainsay/events/store"
	"gainsay/internal/dev/testenv"
)

// electionTimeout limits a wait for an election, which normally takes seconds.
const electionTimeout = 2 * time.Minute

// Network says where a node listens. The zero Network is loopback, on free ports.
type Network struct {
	// Host is the node's IP address. It then listens on NATS's usual ports, so it
	// must have the address to itself. The test's own process must be able to reach it.
	Host string
	// Prefix goes before the server's command, and must exec it: ip netns exec NAME.
	Prefix []string
}

// Options configure a cluster.
type Options struct {
	Networks [3]Network
	// Stopped leaves it to the test to start each node, and to call CreateLog.
	Stopped bool
}

// Cluster is three nodes. It stops with its test.
type Cluster struct {
	Nodes [3]*Node
	// Dir is the folder that `gainsay credentials` would have written.
	Dir string

	t testing.TB
}

// Start returns a cluster that holds an empty log.
func Start(t testing.TB, o Options) *Cluster {
	t.Helper()
	c := &Cluster{Dir: t.TempDir(), t: t}
	program, err := serverProgram()
	testenv.Check(t, err)
	ports := freePorts(t, 3*len(c.Nodes))
	var hosts, routes []string
	for i, network := range o.Networks {
		host, nodePorts := network.Host, []string{"4222", "6222", "8222"}
		if host == "" {
			host, nodePorts = "127.0.0.1", ports[3*i:]
		}
		n := &Node{Name: fmt.Sprintf("nats%d", i+1), Address: net.JoinHostPort(host, nodePorts[0]), Store: t.TempDir(), cluster: c}
		n.logFile = filepath.Join(t.TempDir(), "log")
		n.argv = append(append(n.argv, network.Prefix...), program, "-c", "nats.conf")
		n.env = []string{
			"NATS_NAME=" + n.Name, "NATS_STORE=" + fmt.Sprintf("%q", n.Store), "NATS_LISTEN=" + n.Address,
			"NATS_CLUSTER_LISTEN=" + net.JoinHostPort(host, nodePorts[1]), "NATS_MONITOR=" + net.JoinHostPort(host, nodePorts[2]),
		}
		c.Nodes[i], hosts, routes = n, append(hosts, host), append(routes, "nats://"+net.JoinHostPort(host, nodePorts[1]))
	}
	_, err = credentials.Generate(c.Dir, hosts, nil)
	testenv.Check(t, err)
	testenv.Check(t, os.Symlink(filepath.Join(testenv.Root(t), "deploy", "nats", "nats.conf"), filepath.Join(c.Dir, "nats.conf")))
	for _, n := range c.Nodes {
		n.env = append(n.env, "NATS_ROUTES=["+strings.Join(routes, ",")+"]")
		t.Cleanup(n.finish)
	}
	if !o.Stopped {
		for _, n := range c.Nodes {
			n.Start()
		}
		c.CreateLog()
	}
	return c
}

// serverProgram returns the path of nats-server in Go's build cache.
var serverProgram = sync.OnceValues(func() (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", "tool", "-n", "nats-server")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("building nats-server: %w: %s", err, stderr.String())
	}
	return strings.TrimSpace(string(out)), nil
})

// URL names all the nodes, for --nats.
func (c *Cluster) URL() string {
	var urls []string
	for _, n := range c.Nodes {
		urls = append(urls, "tls://"+n.Address)
	}
	return strings.Join(urls, ",")
}

// Creds returns the path of a role's file, for --creds.
func (c *Cluster) Creds(role credentials.Role) string { return filepath.Join(c.Dir, role.File()) }

// Env returns the variables that make a gainsay process act as a role on this cluster.
func (c *Cluster) Env(role credentials.Role) []string {
	return []string{"GAINSAY_NATS=" + c.URL(), "GAINSAY_CREDS=" + c.Creds(role)}
}

// CreateLog makes the streams, as an operator does, once the nodes have a leader.
func (c *Cluster) CreateLog() {
	c.t.Helper()
	testenv.Check(c.t, c.open(credentials.Operator).Close())
}

// Open opens the log as a role, until the test ends. Its calls wait out any outage.
func (c *Cluster) Open(role credentials.Role) *store.Store {
	c.t.Helper()
	s := c.open(role)
	c.t.Cleanup(func() { testenv.Check(c.t, s.Close()) })
	return s
}

func (c *Cluster) open(role credentials.Role) *store.Store {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), electionTimeout)
	defer cancel()
	s, err := store.Open(ctx, store.Options{URL: c.URL(), Credentials: c.Creds(role), Create: true, Wait: true, StateHome: filepath.Join(c.Dir, "state")})
	testenv.Check(c.t, err)
	return s
}

// Connect returns a plain NATS connection as a role, until the test ends.
func (c *Cluster) Connect(role credentials.Role, more ...nats.Option) *nats.Conn {
	c.t.Helper()
	nc, err := c.connect(role, more...)
	testenv.Check(c.t, err)
	c.t.Cleanup(nc.Close)
	return nc
}

func (c *Cluster) connect(role credentials.Role, more ...nats.Option) (*nats.Conn, error) {
	creds, err := credentials.Load(c.Creds(role))
	if err != nil {
		return nil, err
	}
	return nats.Connect(c.URL(), append(creds.ConnectOptions(), more...)...)
}

// Leader waits until a running node leads the stream of events, and returns it.
func (c *Cluster) Leader() *Node {
	c.t.Helper()
	for deadline := time.Now().Add(electionTimeout); ; time.Sleep(100 * time.Millisecond) {
		name, err := c.leader()
		for _, n := range c.Nodes {
			if n.Name == name && n.Running() {
				return n
			}
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("no running node leads the stream: the last answer was %q, with the error %v", name, err)
		}
	}
}

// leader connects anew each time, since the last node that it asked may be cut off.
func (c *Cluster) leader() (string, error) {
	nc, err := c.connect(credentials.Operator)
	if err != nil {
		return "", err
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Second)
	defer cancel()
	stream, err := js.Stream(ctx, string(mark.Events))
	if err != nil || stream.CachedInfo().Cluster == nil {
		return "", err
	}
	return stream.CachedInfo().Cluster.Leader, nil
}
