package transport

import (
	"context"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"
)

// streamsPerPoller is as many streams as one core reads with room to spare.
const streamsPerPoller = 512

// pollers shares connections among epoll loops.
type pollers struct {
	all  []*poller
	next atomic.Uint64
}

func platformReaders(c clock, streams int) readers {
	ps := &pollers{}
	wanted, spareCores := (streams+streamsPerPoller-1)/streamsPerPoller, runtime.GOMAXPROCS(0)/2
	for range max(min(wanted, spareCores), 1) {
		p, err := newPoller(c)
		if err != nil {
			// Some sandboxes cannot nest one epoll in another.
			ps.stop()
			return newGoroutines(c)
		}
		ps.all = append(ps.all, p)
	}
	return ps
}

// attach moves the socket out of the Go runtime's own poller, which would otherwise wake for every packet too.
func (ps *pollers) attach(nc net.Conn, c *conn) (socket, error) {
	defer nc.Close()
	raw, err := nc.(*net.TCPConn).SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &rawSocket{conn: c, poller: ps.all[ps.next.Add(1)%uint64(len(ps.all))], writable: make(chan struct{}, 1)}
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err = errors.CombineErrors(err, dupErr); err != nil {
		return nil, err
	}
	// Without the kernel's stamps, reads are timed by the clock.
	_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	if err := s.poller.add(s); err != nil {
		_ = unix.Close(s.fd)
		return nil, err
	}
	return s, nil
}

func (ps *pollers) stop() {
	for _, p := range ps.all {
		p.stop()
	}
}

// rawSocket is a non-blocking socket that a poller reads.
type rawSocket struct {
	fd       int
	conn     *conn
	poller   *poller
	writable chan struct{}
	// lastPacket is only used by the poller's goroutine.
	lastPacket time.Duration
}

func (s *rawSocket) write(ctx context.Context, data []byte) error {
	for {
		n, err := unix.SendmsgN(s.fd, data, nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && !errors.IsAny(err, unix.EAGAIN, unix.EINTR) {
			return err
		}
		if data = data[max(n, 0):]; len(data) == 0 {
			return nil
		}
		if !errors.Is(err, unix.EAGAIN) {
			continue
		}
		select {
		case <-s.writable:
		case <-s.conn.wake:
			return errors.New("the server answered before it had read the request")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *rawSocket) close() {
	s.poller.remove(s)
	_ = unix.Close(s.fd)
}
