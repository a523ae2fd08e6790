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
	// attachTimeout is how long Open waits for the process that holds the folder's lock to start or stop its server.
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
	s.embedded = &embedded{dir: dir, lock: flock.New(dir.path(lockFile), flock.SetPermissions(0o600))}
	if s.conn, err = s.embedded.connect(ctx); err == nil {
		s.log, err = eventlog.Open(ctx, s.conn, eventlog.Config{
			// The folder is known to be a store, but the process that made it may have been killed before it created the streams.
			Create:     true,
			MarkFile:   func(string) (string, error) { return dir.path(markFile), nil },
			Fault:      s.embedded.fault,
			CheckSpace: dir.checkSpace,
		})
	}
	return errors.Wrapf(explainFull(err), "opening the store %s", o.Dir)
}

// endpoint says how to reach the server of the process that holds the lock. Each holder makes a
// new token, so if another program gets a dead holder's port, the token that it is sent is useless.
type endpoint struct {
	Port    int    `json:"port"`
	Token   string `json:"token"`
	Machine string `json:"machine"`
	PID     int    `json:"pid"`
}

// embedded runs the folder's NATS server, or finds the process that does. It is the NATS client's
// dialer and tries the folder's lock on every dial, so taking over from a dead holder is just a reconnect.
type embedded struct {
	dir  folder
	lock *flock.Flock

	// These are atomic because they are read while a dial, which may be starting a server, holds mu.
	endpoint atomic.Pointer[endpoint]
	failure  atomic.Pointer[error]
	log      serverLog

	mu     sync.Mutex
	server *server.Server // nil unless this process holds the lock
	closed bool
}

// errHolderAway marks the failures that are worth retrying.
var errHolderAway = errors.New("the lock's holder does not answer")

func (e *embedded) connect(ctx context.Context) (*nats.Conn, error) {
	options := connectOptions(nats.SetCustomDialer(e), nats.SkipHostLookup(), nats.IgnoreAuthErrorAbort(),
		nats.TokenHandler(func() string { return e.endpoint.Load().Token }),
		nats.CustomReconnectDelay(func(tries int) time.Duration { return min(time.Duration(tries)*redialEvery, 200*time.Millisecond) }))
	for deadline := time.Now().Add(attachTimeout); ; {
		conn, err := nats.Connect("nats://127.0.0.1", options...) // Dial ignores the address
		if err == nil {
			return conn, nil
		}
		if fault := e.fault(); fault != nil {
			return nil, fault
		}
		if time.Now().After(deadline) {
			return nil, e.explainSilence(err)
		}
		select {
		case <-time.After(redialEvery):
		case <-ctx.Done():
			return nil, errors.CombineErrors(ctx.Err(), e.explainSilence(err))
		}
	}
}

func (e *embedded) explainSilence(err error) error {
	at := e.endpoint.Load()
	if at == nil {
		return errors.WithHint(errors.New("another process holds its lock and has started no server"),
			"Wait for that process, or end it.")
	}
	return errors.WithHint(errors.Wrapf(err, "process %d on %s holds its lock and does not answer", at.PID, at.Machine),
		"Resume or end that process. A folder serves one machine or container at a time; several share a store with --nats URL.")
}

// Dial implements nats.CustomDialer.
func (e *embedded) Dial(string, string) (net.Conn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.fault(); errors.Is(err, eventlog.ErrDamaged) {
		return nil, err
	}
	conn, err := e.dial()
	e.failure.Store(&err)
	return conn, err
}

// fault returns the error that keeps the store from working, or nil if there is none or it is worth retrying.
func (e *embedded) fault() error {
	if err := e.failure.Load(); err != nil && *err != nil && !errors.Is(*err, errHolderAway) {
		return *err
	}
	if text := e.log.writeFailure.Load(); text != nil {
		if saysFull(*text) {
			return full(*text)
		}
		return errors.WithHint(errors.Newf("the store cannot be written: %s", *text),
			"Check its disk, and the limit on the size of files. No acknowledged event has been lost.")
	}
	return nil
}

func (e *embedded) dial() (net.Conn, error) {
	if e.closed {
		return nil, net.ErrClosed
	}
	if e.server == nil {
		if err := e.holdOrFindHolder(); err != nil {
			return nil, err
		}
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(loopback, strconv.Itoa(e.endpoint.Load().Port)), time.Second)
	return conn, errors.Mark(err, errHolderAway)
}

func (e *embedded) holdOrFindHolder() error {
	held, err := e.lock.TryLock()
	if err != nil {
		return badinput.Mark(errors.Wrap(err, "locking it"), "A store needs a folder that you can write to, on a file system with locks.")
	}
	if held {
		if err := e.serve(); err != nil {
			return errors.CombineErrors(err, e.release())
		}
		return nil
	}
	var at endpoint
	text, err := os.ReadFile(e.dir.path(endpointFile))
	if errors.Is(err, os.ErrPermission) {
		return badinput.Mark(err, "A store can be used only by the user who made it.")
	}
	if err != nil || json.Unmarshal(text, &at) != nil {
		return errors.WithStack(errHolderAway)
	}
	e.endpoint.Store(&at)
	return nil
}

func (e *embedded) serve() (err error) {
	if err := os.Remove(e.dir.path(endpointFile)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return badinput.Mark(err, "A store needs a folder that you can write to.")
	}
	if err := e.dir.checkFormat(); err != nil {
		return err
	}
	if err := e.dir.initialise(); err != nil {
		return err
	}
	if err := e.dir.checkFiles(); err != nil {
		return err
	}
	if err := e.dir.checkSpaceToRecover(); err != nil {
		return explainFull(err)
	}
	at := endpoint{Token: rand.Text(), PID: os.Getpid()}
	at.Machine, _ = os.Hostname() // it serves only an error message
	if e.server, at.Port, err = startServer(string(e.dir), at.Token, &e.log); err != nil {
		return err
	}
	e.endpoint.Store(&at)
	return e.announce()
}

// announce writes the endpoint file for other processes. On a full disk it keeps retrying
// in the background, so that this process can still read the store.
func (e *embedded) announce() error {
	text, _ := json.Marshal(e.endpoint.Load()) // None of its fields can fail to encode.
	err := e.dir.write(endpointFile, text, false)
	if err == nil || !saysFull(err.Error()) {
		return errors.WithStack(err)
	}
	time.AfterFunc(announceEvery, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.server != nil {
			_ = e.announce() // If it fails, the other processes time out and report that.
		}
	})
	return nil
}

// release stops the server before it gives up the lock: two servers on one folder lose events.
func (e *embedded) release() error {
	if e.server != nil {
		_ = os.Remove(e.dir.path(endpointFile)) // the next holder does this too
		e.server.Shutdown()
		e.server.WaitForShutdown()
		e.server = nil
	}
	return errors.Wrap(e.lock.Unlock(), "unlocking the store")
}

func (e *embedded) close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	return e.release()
}
