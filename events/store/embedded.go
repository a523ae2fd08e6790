package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"gainsay/events/eventlog"
	"gainsay/internal/base/badinput"
)

const (
	// attachTimeout is how long Open waits for a holder that is starting or stopping.
	attachTimeout = 30 * time.Second
	announceEvery = 200 * time.Millisecond
	redialEvery   = 5 * time.Millisecond
)

func (s *Store) openFolder(ctx context.Context, o Options) error {
	dir, err := findFolder(o.Dir, o.Create)
	if err != nil {
		return err
	}
	s.stateDir = dir.path(stateDir)
	// Go opens files close-on-exec, so no child process keeps the lock alive.
	s.host = &host{dir: dir, lock: flock.New(dir.path(lockFile), flock.SetPermissions(0o600))}
	if s.conn, err = s.host.connect(ctx); err == nil {
		s.log, err = eventlog.Open(ctx, s.conn, eventlog.Config{
			// The folder is a store by now, even if its maker was killed before the streams existed.
			Create:   true,
			MarkFile: func(string) (string, error) { return dir.path(markFile), nil },
			Fault:    s.host.fault,
			Room:     dir.checkRoom,
		})
	}
	return errors.Wrapf(explainFull(err), "opening the store %s", o.Dir)
}

// endpoint is how to reach the holder's server. Each holder makes a new token,
// so a process that has since been given a dead holder's port learns nothing.
type endpoint struct {
	Port    int    `json:"port"`
	Token   string `json:"token"`
	Machine string `json:"machine"`
	PID     int    `json:"pid"`
}

// host is the NATS client's dialer. It tries the folder's lock on every dial, so
// the first connection and a takeover are one and the same path.
type host struct {
	dir  folder
	lock *flock.Flock

	// These are read while a dial, which may be starting a server, holds mu.
	endpoint atomic.Pointer[endpoint]
	failure  atomic.Pointer[error]
	log      serverLog

	mu     sync.Mutex
	server *server.Server // nil unless this process holds the lock
	closed bool
}

// errHolderAway marks the failures that waiting can cure.
var errHolderAway = errors.New("the lock's holder does not answer")

func (h *host) connect(ctx context.Context) (*nats.Conn, error) {
	options := connectOptions(nats.SetCustomDialer(h), nats.SkipHostLookup(), nats.IgnoreAuthErrorAbort(),
		nats.TokenHandler(func() string { return h.endpoint.Load().Token }),
		nats.CustomReconnectDelay(func(tries int) time.Duration { return min(time.Duration(tries)*redialEvery, 200*time.Millisecond) }))
	for deadline := time.Now().Add(attachTimeout); ; {
		conn, err := nats.Connect("nats://127.0.0.1", options...) // Dial ignores the address
		if err == nil {
			return conn, nil
		}
		if fault := h.fault(); fault != nil {
			return nil, fault
		}
		if time.Now().After(deadline) {
			return nil, h.explainSilence(err)
		}
		select {
		case <-time.After(redialEvery):
		case <-ctx.Done():
			return nil, errors.CombineErrors(ctx.Err(), h.explainSilence(err))
		}
	}
}

func (h *host) explainSilence(err error) error {
	at := h.endpoint.Load()
	if at == nil {
		return errors.WithHint(errors.New("another process holds its lock and has started no server"),
			"Wait for that process, or end it.")
	}
	return errors.WithHint(errors.Wrapf(err, "process %d on %s holds its lock and does not answer", at.PID, at.Machine),
		"Resume or end that process. A folder serves one machine or container at a time; several share a store with --nats URL.")
}

// Dial implements nats.CustomDialer.
func (h *host) Dial(string, string) (net.Conn, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.fault(); errors.Is(err, eventlog.ErrDamaged) {
		return nil, err
	}
	conn, err := h.dial()
	h.failure.Store(&err)
	return conn, err
}

// fault returns what keeps the store from working, unless waiting may cure it.
func (h *host) fault() error {
	if err := h.failure.Load(); err != nil && *err != nil && !errors.Is(*err, errHolderAway) {
		return *err
	}
	if text := h.log.writeFailure.Load(); text != nil {
		if saysFull(*text) {
			return full(*text)
		}
		return errors.WithHint(errors.Newf("the store cannot be written: %s", *text),
			"Check its disk, and the limit on the size of files. No acknowledged event has been lost.")
	}
	return nil
}

func (h *host) dial() (net.Conn, error) {
	if h.closed {
		return nil, net.ErrClosed
	}
	if h.server == nil {
		if err := h.holdOrFindHolder(); err != nil {
			return nil, err
		}
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(loopback, strconv.Itoa(h.endpoint.Load().Port)), time.Second)
	return conn, errors.Mark(err, errHolderAway)
}

func (h *host) holdOrFindHolder() error {
	held, err := h.lock.TryLock()
	if err != nil {
		return badinput.Mark(errors.Wrap(err, "locking it"), "A store needs a folder that you can write to, on a file system with locks.")
	}
	if held {
		if err := h.serve(); err != nil {
			return errors.CombineErrors(err, h.release())
		}
		return nil
	}
	var at endpoint
	text, err := os.ReadFile(h.dir.path(endpointFile))
	if errors.Is(err, os.ErrPermission) {
		return badinput.Mark(err, "A store can be used only by the user who made it.")
	}
	if err != nil || json.Unmarshal(text, &at) != nil {
		return errors.WithStack(errHolderAway)
	}
	h.endpoint.Store(&at)
	return nil
}

func (h *host) serve() (err error) {
	if err := os.Remove(h.dir.path(endpointFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return badinput.Mark(err, "A store needs a folder that you can write to.")
	}
	if err := h.dir.checkFormat(); err != nil {
		return err
	}
	if err := h.dir.furnish(); err != nil {
		return err
	}
	if err := h.dir.checkBlocks(); err != nil {
		return err
	}
	if err := h.dir.checkRoomToRecover(); err != nil {
		return explainFull(err)
	}
	at := endpoint{Token: rand.Text(), PID: os.Getpid()}
	at.Machine, _ = os.Hostname() // it serves only an error message
	if h.server, at.Port, err = startServer(string(h.dir), at.Token, &h.log); err != nil {
		return err
	}
	h.endpoint.Store(&at)
	return h.announce()
}

// announce tells other processes where the server is. On a full disk they have
// to wait for that, and this one can read the store meanwhile.
func (h *host) announce() error {
	text, err := json.Marshal(h.endpoint.Load())
	if err == nil {
		err = h.dir.write(endpointFile, text, false)
	}
	if err == nil || !saysFull(err.Error()) {
		return errors.WithStack(err)
	}
	time.AfterFunc(announceEvery, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.server != nil {
			_ = h.announce() // those who wait say that the holder does not answer
		}
	})
	return nil
}

// release stops the server before it gives up the lock: two servers on one folder lose events.
func (h *host) release() error {
	if h.server != nil {
		_ = os.Remove(h.dir.path(endpointFile)) // the next holder does this too
		h.server.Shutdown()
		h.server.WaitForShutdown()
		h.server = nil
	}
	return errors.Wrap(h.lock.Unlock(), "unlocking the store")
}

func (h *host) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	return h.release()
}
