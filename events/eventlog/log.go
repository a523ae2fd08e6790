// Package eventlog keeps chains of events, and the blobs that they cite, on
// NATS JetStream. Package store says where, and is the usual way to get a [Log].
//
// An append is atomic, synced before it returns, and made only if the chain
// still ends where its writer last saw it, so neither a retry nor a second
// writer can duplicate a fact. Readers check every chain's indexes and hashes.
// A log that is shorter than it once was, has a gap or has a broken chain gives
// [ErrDamaged], and nothing is appended on top of it.
//
// The log keeps no state on the server for its clients: no consumers and no
// acknowledgements. Every call therefore carries on across a reconnect, for as
// long as the server is away for less than half a minute, or for any time with
// [Config.Wait].
package eventlog

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events"
	"gainsay/events/mark"
)

// Identity is a client's role and keys, on a log whose events are signed.
type Identity interface {
	// MayWrite returns nil if the client may append as w, and otherwise says why not.
	MayWrite(w events.Writer) error
	// MayStore is the same for any subject. A server refuses by not answering, which would look like an outage.
	MayStore(subject string) error
	// Sign signs a sealed event.
	Sign(*events.Event) error
	// Check returns nil if an event carries the signature of its chain's writer.
	Check(*events.Event) error
}

// Config is what [Open] needs beyond a connection.
type Config struct {
	// Create allows making the streams where the server has none.
	Create bool
	// MarkFile returns the path of the local file that holds the last acknowledged position
	// of the log with this identity. The identity is empty when the server has no log. A path
	// returned in that case means that the log may have been lost, and the file is checked.
	MarkFile func(identity string) (string, error)
	// Fault, if set, is called when the server does not answer. If it returns an error,
	// waiting will not help, and the call fails with that error.
	Fault func() error
	// CheckSpace, if set, is called before that many bytes are stored. An error from it refuses the write.
	CheckSpace func(bytes int) error
	// Wait makes calls go on trying for as long as the server is away, until their context ends.
	Wait bool
	// API is the prefix, with its last dot, under which the client's account has
	// imported JetStream's API. It is empty in the account that holds the streams.
	API string
	// Identity signs what is appended and checks what is read. If it is nil, neither is done.
	Identity Identity
	// Logger reports outages, and sessions that a reader leaves out. It may be nil.
	Logger *slog.Logger
}

// Log is a store's events and blobs. It is safe for concurrent use.
type Log struct {
	shrunk   shrunkTimer
	nc       *nats.Conn
	js       jetstream.JetStream
	api      string // the prefix of JetStream's API
	config   Config
	marks    *mark.File
	identity string
	// snapshot is read in place of a server, if it is set.
	snapshot *Snapshot

	// open ends when the log is closed.
	open      context.Context
	close     context.CancelCauseFunc
	epoch     atomic.Pointer[epoch]
	following sync.WaitGroup

	verifying sync.Mutex
	verified  *epoch // the connection on which the streams were last compared with the marks

	mu     sync.Mutex
	damage map[string]error      // by session; under "" when it is the whole log's
	heads  map[string]cachedHead // by subject
}

// Open checks the log that nc's server holds, and returns it. The connection
// should reconnect without limit and buffer nothing meanwhile. It stays the
// caller's, to close after the Log.
func Open(ctx context.Context, nc *nats.Conn, config Config) (*Log, error) {
	api := cmp.Or(config.API, jetstream.DefaultAPIPrefix)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.CheckSpace == nil {
		config.CheckSpace = func(int) error { return nil }
	}
	js, err := jetstream.NewWithAPIPrefix(nc, api)
	if err != nil {
		return nil, errors.Wrap(err, "opening the log")
	}
	l := &Log{nc: nc, js: js, api: api, config: config, damage: map[string]error{}, heads: map[string]cachedHead{}}
	l.open, l.close = context.WithCancelCause(context.Background())
	l.followConnection()
	err = l.retry(ctx, func(ctx context.Context, _ *epoch) error { return l.findStreams(ctx) })
	if err == nil {
		l.marks, err = l.openMarks()
	}
	if err == nil {
		err = l.do(ctx, func(context.Context) error { return nil })
	}
	if err != nil {
		return nil, errors.CombineErrors(err, l.Close())
	}
	return l, nil
}

// Close ends the calls in progress and syncs the last acknowledged position. Call it once.
func (l *Log) Close() error {
	l.close(errClosed)
	l.following.Wait()
	if l.marks == nil {
		return nil
	}
	return errors.Wrap(l.marks.Close(), "saving the log's position")
}

// ID returns the name that the log was given when it was made.
func (l *Log) ID() string { return l.identity }

// MayWrite reports whether this client may append to the chains of w.
func (l *Log) MayWrite(w events.Writer) bool { return l.checkWriter(w) == nil }

func (l *Log) checkWriter(w events.Writer) error {
	if l.snapshot != nil {
		return l.snapshot.Refusal
	}
	if l.config.Identity == nil {
		return nil
	}
	return l.config.Identity.MayWrite(w)
}

// remember keeps err if it is damage, so that later appends are refused. It returns err.
func (l *Log) remember(session string, err error) error {
	if errors.Is(err, ErrDamaged) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.damage[session] == nil {
			l.damage[session] = err
		}
	}
	return err
}

func (l *Log) knownDamage(session string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.damage[session]
}
