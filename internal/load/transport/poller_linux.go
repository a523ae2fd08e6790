package transport

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"

	"gainsay/internal/load/stream"
)

const watched = unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET

// poller reads many sockets on one goroutine, with one system call a packet.
// It waits in the Go runtime's poller, so that it holds no thread while idle.
type poller struct {
	clock
	fd      int
	file    *os.File
	stopped chan struct{}

	// mu is held while a batch is read, so that no socket is closed under it.
	mu      sync.Mutex
	sockets []*rawSocket // by descriptor

	pace
	// lastAlarm is the alarm that was set when the loop last waited. Any time beyond it was spent not running.
	lastAlarm time.Duration

	events  [256]unix.EpollEvent
	buffer  [64 << 10]byte
	vector  unix.Iovec
	message unix.Msghdr
	control struct {
		unix.Cmsghdr
		stamp unix.Timespec
	}
}

func newPoller(c clock) (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	err = unix.SetNonblock(fd, true) // which makes os.NewFile poll it
	p := &poller{clock: c, fd: fd, file: os.NewFile(uintptr(fd), "epoll"), stopped: make(chan struct{})}
	raw, rawErr := p.file.SyscallConn()
	if err = errors.Join(err, rawErr, p.file.SetReadDeadline(time.Time{})); err != nil {
		_ = p.file.Close()
		return nil, err
	}
	p.vector.Base = &p.buffer[0]
	p.vector.SetLen(len(p.buffer))
	p.message.Iov = &p.vector
	p.message.Iovlen = 1
	p.message.Control = (*byte)(unsafe.Pointer(&p.control))
	go p.run(raw)
	return p, nil
}

func (p *poller) stop() {
	_ = p.file.Close()
	<-p.stopped
}

func (p *poller) add(s *rawSocket) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.watch(unix.EPOLL_CTL_ADD, s); err != nil {
		return err
	}
	for len(p.sockets) <= s.fd {
		p.sockets = append(p.sockets, nil)
	}
	p.sockets[s.fd] = s
	return nil
}

func (p *poller) watch(op int, s *rawSocket) error {
	return unix.EpollCtl(p.fd, op, s.fd, &unix.EpollEvent{Events: watched, Fd: int32(s.fd)})
}

func (p *poller) remove(s *rawSocket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sockets[s.fd] = nil
}

func (p *poller) run(raw syscall.RawConn) {
	defer close(p.stopped)
	drain := p.drain
	for {
		p.setAlarm(p.Now())
		_ = p.file.SetReadDeadline(p.epoch.Add(p.alarm))
		if err := raw.Read(drain); err != nil && !os.IsTimeout(err) {
			return
		}
	}
}

// drain reads every socket that is ready. It returns false to wait for more, and true to have the alarm set anew.
func (p *poller) drain(uintptr) bool {
	for {
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd), uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), 0, 0, 0)
		if errno == unix.EINTR {
			continue
		} else if errno != 0 {
			return false
		}
		woke := p.readBatch(p.events[:n])
		if int(n) == len(p.events) {
			if woke {
				runtime.Gosched() // let the next request start before the remaining sockets are read
			}
			continue
		}
		if delay := p.batchDelay(); delay > 0 && n > 0 && !woke {
			// The runtime's own sleep cannot be shorter than a millisecond.
			span := unix.NsecToTimespec(int64(delay))
			_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&span)), 0, 0)
		}
		p.lastAlarm = p.alarm
		return p.alarmTooFar()
	}
}

func (p *poller) readBatch(events []unix.EpollEvent) (woke bool) {
	if len(events) == 0 {
		return false
	}
	p.batches++
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range events {
		s := p.sockets[e.Fd]
		if s == nil {
			continue
		}
		if e.Events&unix.EPOLLOUT != 0 {
			select {
			case s.writable <- struct{}{}:
			default:
			}
		}
		readable, closing := e.Events&^unix.EPOLLOUT != 0, e.Events&^(unix.EPOLLIN|unix.EPOLLOUT) != 0
		if readable && p.read(s, closing) {
			woke = true
		}
	}
	return woke
}

// read reads from s only once, which saves the second call that would just return EAGAIN.
func (p *poller) read(s *rawSocket, closing bool) (woke bool) {
	p.control.Cmsghdr = unix.Cmsghdr{}
	p.message.SetControllen(int(unsafe.Sizeof(p.control)))
	n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&p.message)), 0)
	now := time.Now()
	readAt := now.Sub(p.epoch)
	r := stream.Read{At: readAt}
	switch {
	case errno == unix.EAGAIN:
		return false
	case errno != 0:
		s.conn.hangUp(r.At, readFailure(errno))
		return true
	case n == 0:
		s.conn.hangUp(r.At, "")
		return true
	}
	if p.control.Level == unix.SOL_SOCKET && p.control.Type == unix.SCM_TIMESTAMPNS {
		r.At -= max(time.Duration(now.UnixNano()-p.control.stamp.Nano()), 0)
		r.Stamped = true
	}
	r.Data, r.Lag = p.buffer[:n], max(r.At-p.lastAlarm, readAt-r.At)
	p.observe(r.At, max(r.At-s.lastPacket, 0), readAt, r.Stamped)
	s.lastPacket = r.At
	if closing || int(n) == len(p.buffer) {
		// More data is waiting, but edge-triggered epoll will not report it again. Re-arming the socket does, and puts it
		// behind the others, which is fair to them.
		_ = p.watch(unix.EPOLL_CTL_MOD, s)
	}
	return s.conn.receive(r)
}
