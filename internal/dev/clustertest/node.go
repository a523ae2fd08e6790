package clustertest

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"

	"gainsay/internal/dev/testenv"
)

// Node is one nats-server. Its methods are safe for concurrent use.
type Node struct {
	Name string
	// Address is the host and port for clients.
	Address string
	// Store is the folder that holds its streams, which a restart keeps.
	Store string

	cluster   *Cluster
	argv, env []string
	logFile   string

	mu      sync.Mutex
	process *os.Process
	exited  chan struct{}
}

// Start starts the node, unless it is running. It does not wait for it to be ready.
func (n *Node) Start() {
	t := n.cluster.t
	t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running() {
		return
	}
	log, err := os.OpenFile(n.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testenv.Check(t, err)
	defer log.Close()
	cmd := exec.Command(n.argv[0], n.argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = n.cluster.Dir, append(os.Environ(), n.env...), log, log
	cmd.SysProcAttr = diesWithTest()
	testenv.Check(t, cmd.Start())
	exited := make(chan struct{})
	n.process, n.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // it ends by being killed
		close(exited)
	}()
}

// Kill ends the node with SIGKILL, if it is running, and waits for that.
func (n *Node) Kill() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running() {
		_ = n.process.Kill() // it may just have ended
		<-n.exited
	}
}

// Running reports whether the node's process exists.
func (n *Node) Running() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.running()
}

func (n *Node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.process != nil
	}
}

// Log returns what the node has printed, over all its starts.
func (n *Node) Log() string {
	text, _ := os.ReadFile(n.logFile) // a node that was never started has none
	return string(text)
}

func (n *Node) finish() {
	n.Kill()
	if t, text := n.cluster.t, n.Log(); t.Failed() {
		t.Logf("the end of the log of %s:\n%s", n.Name, text[max(0, len(text)-2000):])
	}
}

// freePorts picks ports below the ephemeral range, so that no outgoing
// connection takes one while its node is down.
func freePorts(t testing.TB, n int) []string {
	t.Helper()
	var ports []string
	for tries := 0; len(ports) < n; tries++ {
		port := strconv.Itoa(12000 + rand.IntN(18000))
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
		if err == nil {
			defer listener.Close()
			ports = append(ports, port)
		} else if tries > 1000 {
			t.Fatalf("found %d free ports, want %d: %v", len(ports), n, err)
		}
	}
	return ports
}
