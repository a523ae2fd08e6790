package proc

import (
	"net"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
)

// delegates are programs that have their servers started outside the tree, so the port's owner proves nothing.
var delegates = []string{"docker", "docker-compose", "podman", "nerdctl", "sudo", "srun", "systemd-run"}

// Address is where a server on port listens.
func Address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// FreePort returns a loopback port that nothing uses at the moment.
func FreePort() (int, error) {
	l, err := net.Listen("tcp", Address(0))
	if err != nil {
		return 0, errors.Wrap(err, "finding a free port")
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port, nil
}

// PortFree reports whether a server could have the loopback port to itself.
func PortFree(port int) bool {
	l, err := net.Listen("tcp", Address(port))
	if err != nil {
		return false
	}
	_ = l.Close()
	// BSD lets us bind loopback beside a listener on every address.
	return runtime.GOOS == "linux" || !Listening(port)
}

// Listening reports whether something accepts connections on the loopback port.
func Listening(port int) bool {
	conn, err := net.DialTimeout("tcp", Address(port), time.Second)
	if err != nil {
		// A timeout means a listener with a full backlog, since a closed port refuses at once.
		var netErr net.Error
		return errors.As(err, &netErr) && netErr.Timeout()
	}
	defer conn.Close()
	// A closed port in the ephemeral range can connect to itself.
	return conn.LocalAddr().String() != conn.RemoteAddr().String()
}

// Intruder reports whether a process outside the tree is known to listen on
// the loopback port. It is false where that cannot be told.
func (t *Tree) Intruder(port int) bool {
	// A socket can close, or pass to a new child, between reading the list of sockets and the list
	// of processes. So a socket counts only if it is outside the tree in three checks in a row.
	suspects := t.foreignListeners(port)
	for look := 1; look < 3 && len(suspects) > 0; look++ {
		time.Sleep(20 * time.Millisecond)
		again := t.foreignListeners(port)
		suspects = slices.DeleteFunc(suspects, func(s string) bool { return !slices.Contains(again, s) })
	}
	return len(suspects) > 0
}

func (t *Tree) foreignListeners(port int) []string {
	sockets, err := listeners(port)
	if err != nil || len(sockets) == 0 {
		return nil
	}
	members, err := t.membership.members()
	if err != nil {
		return nil
	}
	for _, p := range members {
		own, err := openSockets(p.PID)
		if err != nil || slices.Contains(delegates, p.name) {
			return nil
		}
		sockets = slices.DeleteFunc(sockets, func(s string) bool { return slices.Contains(own, s) })
	}
	return sockets
}
