// Package mark keeps a high-water mark for each of a store's streams: the position
// of the last acknowledged message. It is in a file of its own, so that a stream that
// has lost its last messages is noticed.
//
// Several processes may advance one file. A mark moves only after the server has
// synced its message, so after a power cut it may be behind the stream, but never ahead.
package mark

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/cockroachdb/errors"
)

// Stream is the name of one of a store's two JetStream streams.
type Stream string

// The streams.
const (
	Events Stream = "GAINSAY"
	Blobs  Stream = "OBJ_GAINSAY"
)

// ErrCorrupt means that the file does not hold marks.
var ErrCorrupt = errors.New("its checksum is wrong")

// Position is a message's sequence number and the SHA-256 of its body.
type Position struct {
	Seq uint64
	Sum [sha256.Size]byte
}

// record is smaller than a disk sector, so it is rewritten whole or not at all.
type record struct{ Events, Blobs Position }

func (r *record) of(s Stream) *Position {
	if s == Blobs {
		return &r.Blobs
	}
	return &r.Events
}

// File is an open file of marks. It is safe for concurrent use.
type File struct {
	mu    sync.Mutex // The file lock excludes other processes, but not other goroutines.
	file  *os.File
	moved bool
}

// Create writes a file whose marks are zero, unless there is one at path already.
func Create(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	dir, name := filepath.Dir(path), filepath.Base(path)
	tmp, err := os.CreateTemp(dir, name+".*")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.Remove(tmp.Name())
	f := &File{file: tmp}
	if err := errors.CombineErrors(f.write(record{}), f.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the file of a process that got here first.
	if err := os.Link(tmp.Name(), path); err == nil || errors.Is(err, os.ErrExist) {
		return nil
	}
	return errors.WithStack(os.Rename(tmp.Name(), path)) // some file systems have no links
}

// Open opens an existing file of marks.
func Open(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return &File{file: file}, nil
}

// Read returns the mark of a stream from a file that need not be writable.
func Read(path string, s Stream) (Position, error) {
	file, err := os.Open(path)
	if err != nil {
		return Position{}, errors.WithStack(err)
	}
	defer file.Close()
	return (&File{file: file}).Get(s)
}

// Path returns where the file is.
func (f *File) Path() string { return f.file.Name() }

// Get returns the mark of a stream.
func (f *File) Get(s Stream) (p Position, err error) {
	err = f.locked(syscall.LOCK_SH, func(r record) error {
		p = *r.of(s)
		return nil
	})
	return p, err
}

// Advance moves the mark of a stream to p, unless it is there or beyond already.
func (f *File) Advance(s Stream, p Position) error {
	return f.locked(syscall.LOCK_EX, func(r record) error {
		if p.Seq <= r.of(s).Seq {
			return nil
		}
		*r.of(s) = p
		return f.write(r)
	})
}

// Close syncs and closes the file.
func (f *File) Close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.moved {
		err = f.file.Sync()
	}
	return errors.CombineErrors(err, f.file.Close())
}

func (f *File) locked(how int, fn func(record) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.flock(how); err != nil {
		return errors.Wrapf(err, "locking %s", f.Path())
	}
	r, err := f.read()
	if err == nil {
		err = fn(r)
	}
	return errors.CombineErrors(err, f.flock(syscall.LOCK_UN))
}

func (f *File) flock(how int) error {
	for {
		if err := syscall.Flock(int(f.file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func (f *File) read() (r record, err error) {
	size := binary.Size(r)
	buf := make([]byte, size+sha256.Size)
	if _, err := f.file.ReadAt(buf, 0); err != nil && !errors.Is(err, io.EOF) {
		return r, errors.WithStack(err)
	}
	if sum := sha256.Sum256(buf[:size]); !bytes.Equal(sum[:], buf[size:]) {
		return r, errors.Wrapf(ErrCorrupt, "reading %s", f.Path())
	}
	_, err = binary.Decode(buf, binary.LittleEndian, &r)
	return r, errors.WithStack(err)
}

func (f *File) write(r record) error {
	buf, _ := binary.Append(nil, binary.LittleEndian, r) // A record has a fixed size, so it always encodes.
	sum := sha256.Sum256(buf)
	f.moved = true
	_, err := f.file.WriteAt(append(buf, sum[:]...), 0)
	return errors.WithStack(err)
}
