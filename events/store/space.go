package store

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"

	"gainsay/events/eventlog"
	"gainsay/events/mark"
)

// reserve is what a store leaves free on its disk. A NATS server whose write has
// failed takes no more until it restarts, so writes are refused before that
// happens, and the server keeps room for its own indexes.
var reserve int64 = 256 << 10

// freeBytes returns the room on the folder's disk, where its file system tells.
func (f folder) freeBytes() (free int64, known bool) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(string(f), &disk); err != nil || disk.Blocks == 0 {
		return 0, false
	}
	return int64(min(float64(disk.Bavail)*float64(disk.Bsize), 1<<62)), true
}

// checkSpace refuses a write of that many bytes that would eat into the reserve.
func (f folder) checkSpace(bytes int) error {
	free, known := f.freeBytes()
	if needed := int64(bytes) + reserve; known && free < needed {
		return full(fmt.Sprintf("%s has %d KiB free, and the next write needs %d", f, free>>10, needed>>10+1))
	}
	return nil
}

// checkSpaceToRecover keeps a server from starting without the space to finish an interrupted
// batch, as it would then store half of the batch and delete the rest. It writes a test
// file, because a quota does not show in the free space.
func (f folder) checkSpaceToRecover() error {
	staged := folder(f.streamPath(mark.Events, "batches")).size()
	if staged == 0 {
		return nil
	}
	probe, err := os.CreateTemp(string(f), "room.*")
	if err == nil {
		defer os.Remove(probe.Name())
		_, err = io.CopyN(probe, rand.Reader, staged+64<<10)
		err = errors.Join(err, probe.Sync(), probe.Close())
	}
	return errors.Wrap(err, "making sure of room to finish an interrupted write")
}

func full(detail string) error {
	return errors.WithHint(errors.NewWithDepthf(1, "%w: %s", eventlog.ErrFull, detail),
		"Make room on that disk, or move the store's folder to another. No acknowledged event has been lost.")
}

// saysFull matches the error's text, because the server reports its failures only as text.
func saysFull(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, syscall.ENOSPC.Error()) || strings.Contains(text, syscall.EDQUOT.Error())
}

// explainFull turns an out-of-space error into [eventlog.ErrFull], and returns any other unchanged.
func explainFull(err error) error {
	if err == nil || errors.Is(err, eventlog.ErrFull) || !saysFull(err.Error()) {
		return err
	}
	return full(err.Error())
}
