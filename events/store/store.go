// Package store opens the place where the log lives: a folder, served by a NATS
// server inside one of the processes that use it, or an outside NATS server.
//
// Any number of processes on one machine may open a folder at once. One holds
// its lock and runs the server, on loopback and behind a token that only the
// folder's owner can read. The others attach there, and one of them takes over
// when the holder exits or is killed. Their calls on the log carry on meanwhile.
//
// A folder's files are checked before a server starts on them. Damaged ones
// give [eventlog.ErrDamaged] and are left exactly as they were found.
//
// A write that would fill the folder's disk gives [eventlog.ErrFull], and the store
// takes writes again once there is room.
//
// A folder that is damaged, full or read-only can still be read, as a snapshot
// that is taken straight from its files.
package store

import (
	"context"
	"log/slog"
	"os"
	"sync"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"gainsay/events/eventlog"
)

// Options says where the store is.
type Options struct {
	// Dir is the folder of an embedded store.
	Dir string
	// URL is an outside NATS server, or several with commas between. It overrides Dir.
	URL string
	// Create allows making a store where there is none. Without it, a missing
	// store is bad input and nothing is made on disk.
	Create bool
	// Credentials is one role's file from `gainsay credentials`, for an outside
	// server. With it, events are signed and checked.
	Credentials string
	// Wait is for a service on an outside server. Open then waits for the server and its
	// log to exist, and later calls wait out any outage until their context ends.
	Wait bool
	// StateHome is where this machine keeps its marks and state for outside servers. Empty means $XDG_STATE_HOME.
	StateHome string
	// Logger receives warnings. It may be nil.
	Logger *slog.Logger
}

// Store is an open store.
type Store struct {
	log      *eventlog.Log
	conn     *nats.Conn
	embedded *embedded // nil for an outside server
	stateDir string
	// scratch is a temporary folder that [Inspect] uses instead of the state folder, so that it changes nothing.
	scratch string
	// files and damage belong to a snapshot. The files are its open blocks, by path.
	files  map[string]*os.File
	damage error

	closing  sync.Once
	closeErr error
}

// Open opens a store. The context bounds only the opening.
func Open(ctx context.Context, o Options) (*Store, error) {
	s := &Store{}
	open := s.openFolder
	if o.URL != "" {
		open = s.openOutside
	}
	if err := open(ctx, o); err != nil {
		return nil, errors.CombineErrors(err, s.Close())
	}
	return s, nil
}

// Log returns the store's events and blobs.
func (s *Store) Log() *eventlog.Log { return s.log }

// StateDir returns a private folder on this machine that belongs to this store,
// for what must outlive a process but is no event, such as a slot's lock.
func (s *Store) StateDir() string { return s.stateDir }

// Close releases the store. If this process was serving it, another that has it
// open takes over. Close may be called more than once.
func (s *Store) Close() error {
	s.closing.Do(func() {
		if s.log != nil {
			s.closeErr = s.log.Close()
		}
		for _, file := range s.files {
			_ = file.Close() // It was only read.
		}
		if s.conn != nil {
			s.conn.Close()
		}
		if s.embedded != nil {
			s.closeErr = errors.CombineErrors(s.closeErr, s.embedded.close())
		}
	})
	return s.closeErr
}

// connectOptions adds the options that [eventlog.Open] requires.
func connectOptions(more ...nats.Option) []nats.Option {
	return append(more, nats.Name("gainsay"), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1),
		// The log notices dropped messages by itself, and the default handler prints to stderr.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
}
