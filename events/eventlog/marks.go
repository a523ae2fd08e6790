package eventlog

import (
	"context"
	"crypto/sha256"
	"os"

	"github.com/cockroachdb/errors"

	"gainsay/events/mark"
)

// openMarks returns nil when no log is known and none is expected.
func (l *Log) openMarks() (*mark.File, error) {
	path, err := l.config.MarkFile(l.identity)
	if err != nil || path == "" {
		return nil, err
	}
	marks, err := mark.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, damaged("%s is missing", path)
	}
	return marks, err
}

// checkNeverUsed fails if this machine has seen events in the log, so that a lost stream is not silently replaced by an empty one.
func (l *Log) checkNeverUsed() error {
	marks, err := l.openMarks()
	if marks == nil {
		return err
	}
	defer marks.Close()
	for _, s := range []mark.Stream{mark.Events, mark.Blobs} {
		if at, err := getMark(marks, s); err != nil {
			return err
		} else if at.Seq > 0 {
			return damaged("the stream %s is missing or unreadable", mark.Events)
		}
	}
	return nil
}

// verifyOnce compares the streams with the marks, once for each connection: the
// server at the other end may have restarted from damaged files.
func (l *Log) verifyOnce(ctx context.Context, now *epoch) error {
	l.verifying.Lock()
	defer l.verifying.Unlock()
	if l.verified == now {
		return nil
	}
	for _, s := range []mark.Stream{mark.Events, mark.Blobs} {
		if err := l.verify(ctx, s); err != nil {
			return l.remember("", err)
		}
	}
	l.verified = now
	return nil
}

func (l *Log) verify(ctx context.Context, s mark.Stream) error {
	// The mark is read first, because other processes advance it.
	at, err := getMark(l.marks, s)
	if err != nil {
		return err
	}
	info, err := l.info(ctx, s, "")
	if err != nil {
		return err
	}
	if err := checkConfig(s, info.Config); err != nil {
		return err
	}
	if s == mark.Events && info.Config.Metadata[identityKey] != l.identity {
		return damaged("the stream %s has been replaced by another", s)
	}
	last := info.State.LastSeq
	if last < at.Seq {
		return l.short("the stream %s ends at message %d, but message %d was acknowledged", s, last, at.Seq)
	}
	if at.Seq > 0 {
		if found, err := l.position(ctx, s, at.Seq); err != nil {
			return err
		} else if found != at {
			return damaged("message %d of the stream %s is not the one that was acknowledged", at.Seq, s)
		}
	}
	if last == at.Seq {
		return nil
	}
	// Advancing the mark here lets a machine that never writes notice lost events too.
	if at, err = l.position(ctx, s, last); err != nil {
		return err
	}
	return l.advance(s, at)
}

func (l *Log) position(ctx context.Context, s mark.Stream, seq uint64) (mark.Position, error) {
	m, err := l.get(ctx, s, query{Seq: seq})
	if err != nil {
		return mark.Position{}, err
	}
	if m == nil {
		return mark.Position{}, l.short("message %d of the stream %s cannot be read", seq, s)
	}
	return m.position(), nil
}

func (m *stored) position() mark.Position {
	return mark.Position{Seq: m.Seq, Sum: sha256.Sum256(m.Data)}
}

func getMark(marks *mark.File, s mark.Stream) (mark.Position, error) {
	at, err := marks.Get(s)
	if errors.Is(err, mark.ErrCorrupt) {
		return at, damaged("%s has a wrong checksum", marks.Path())
	}
	return at, err
}

func (l *Log) advance(s mark.Stream, at mark.Position) error {
	return errors.Wrap(l.marks.Advance(s, at), "saving the log's position")
}
