package store

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"

	"gainsay/events/eventlog"
	"gainsay/events/mark"
)

// OpenToRead is [Open] for a caller that only reads. Where a folder is damaged, full or
// read-only, it gives a snapshot of it instead of an error, unless no session is left. See [OpenSnapshot].
func OpenToRead(ctx context.Context, o Options) (*Store, error) {
	if o.URL != "" {
		return Open(ctx, o)
	}
	s, err := openFolderToRead(ctx, o)
	if err != nil || s.damage == nil {
		return s, err
	}
	counts, err := s.log.Count(ctx, eventlog.Filter{})
	for _, id := range s.log.Damaged() {
		delete(counts, id)
	}
	if err != nil || len(counts) == 0 {
		return nil, errors.CombineErrors(cmp.Or(err, s.damage), s.Close())
	}
	return s, nil
}

func openFolderToRead(ctx context.Context, o Options) (*Store, error) {
	// A server that cannot write could not tell other processes where it listens.
	if dir, err := findFolder(o.Dir, false); err == nil && dir.has(formatFile) && dir.checkWritable() != nil {
		return dir.openSnapshot(nil)
	}
	s, err := Open(ctx, o)
	if errors.IsAny(err, eventlog.ErrDamaged, eventlog.ErrFull) {
		if dir, _ := findFolder(o.Dir, false); dir != "" && dir.has(formatFile) {
			return dir.openSnapshot(err)
		}
	}
	return s, err
}

// OpenSnapshot reads a folder's files as they are, without a server or a lock, and writes
// nothing. Damage is no error: [Store.Damage] names it, and the sound sessions can be read.
func OpenSnapshot(dir string) (*Store, error) {
	f, err := findFolder(dir, false)
	if err != nil && !errors.Is(err, eventlog.ErrDamaged) {
		return nil, err
	}
	return f.openSnapshot(err)
}

func (f folder) checkWritable() error {
	if err := unix.Access(string(f), unix.W_OK); err != nil {
		return errors.WithHint(errors.Wrapf(err, "%s cannot be written", f), "Name another folder with --store DIR.")
	}
	return f.checkSpace(0)
}

// openSnapshot takes the error that kept a server from starting, if there was one.
func (f folder) openSnapshot(cause error) (_ *Store, err error) {
	s := &Store{stateDir: f.path(stateDir), files: map[string]*os.File{}}
	defer func() {
		if err != nil {
			err = errors.CombineErrors(errors.Wrapf(err, "reading the store %s", f), s.Close())
		}
	}()
	if s.damage = f.checkFiles(); s.damage == nil && errors.Is(cause, eventlog.ErrDamaged) {
		s.damage = cause
	} else if s.damage != nil && !errors.Is(s.damage, eventlog.ErrDamaged) {
		return nil, s.damage
	}
	snapshot, idx := eventlog.Snapshot{Damaged: map[string]error{}}, f.readIndex()
	var losses []loss
	if snapshot.Events, losses, err = s.readStream(f, mark.Events, idx.last); err != nil {
		return nil, err
	}
	// A reader of a blob checks its hash, so it finds out by itself what is missing.
	if snapshot.Blobs, _, err = s.readStream(f, mark.Blobs, 0); err != nil {
		return nil, err
	}
	if len(losses) > 0 && s.damage == nil {
		s.damage = f.damaged("message %d is missing from %s", losses[0].first, f.streamPath(mark.Events, "msgs"))
	}
	blamed, exact := blame(snapshot.Events, losses, idx)
	for id := range blamed {
		snapshot.Damaged[id] = errors.Wrapf(s.damage, "session %s is not whole", id)
	}
	if len(blamed) > 0 {
		s.damage = errors.WithDetail(s.damage, "These sessions cannot be read: "+strings.Join(slices.Sorted(maps.Keys(blamed)), ", ")+".")
	}
	if !exact {
		s.damage = errors.WithDetail(s.damage, "Not every lost event can be traced to its session, so a whole session or a withdrawal may be missing too.")
	}
	snapshot.Refusal = cmp.Or(s.damage, cause, f.checkWritable(), errors.New("the store is open only for reading"))
	s.log = eventlog.OpenSnapshot(snapshot)
	return s, nil
}

// readStream returns a stream's intact messages, and the gaps among them. If the file of marks
// is damaged, the stream is taken to have reached at least the message numbered indexed.
func (s *Store) readStream(f folder, stream mark.Stream, indexed uint64) (intact []eventlog.Message, losses []loss, err error) {
	acknowledged, unmarked := f.acknowledged(stream)
	if unmarked != nil {
		acknowledged = indexed
	}
	// Whole records beyond the mark count, since a power cut can leave it behind. Those of an interrupted batch do not.
	stopAtMark := unmarked == nil && folder(f.streamPath(stream, "batches")).size() > 0
	var seen uint64
	var named []string
	for r, err := range f.records(stream) {
		switch {
		case err != nil:
			return nil, nil, err
		case r.seq == 0:
			named = append(named, sessionsNamedIn(r.body)...)
			continue
		case r.seq <= seen || stopAtMark && r.seq > acknowledged:
			continue
		case r.seq > seen+1:
			losses = append(losses, loss{seen + 1, r.seq - 1, named})
		}
		file := s.files[r.path]
		if file == nil {
			if file, err = os.Open(r.path); err != nil {
				return nil, nil, errors.WithStack(err)
			}
			s.files[r.path] = file
		}
		body := io.NewSectionReader(file, int64(r.bodyAt), int64(len(r.body)))
		intact, seen, named = append(intact, eventlog.Message{Seq: r.seq, Subject: string(r.subject), Body: body}), r.seq, nil
	}
	if seen < acknowledged {
		losses = append(losses, loss{seen + 1, acknowledged, named})
	}
	return intact, losses, nil
}

// Damage says what is wrong with the files that a snapshot was read from. It is nil if nothing
// is, and for any other store. The error's details say which sessions are affected.
func (s *Store) Damage() error { return s.damage }
