// Package turn makes the runs on one machine take turns at its devices, whatever their stores and users.
//
// The queue is a folder that every user can write to. Whoever wants a turn adds a ticket, a file that says which devices
// it needs, and keeps that file locked. Its turn comes when none of the tickets that were there before it, and that need
// any of the same devices, is still locked. So turns are given in order of arrival, runs on other devices do not wait,
// and the kernel ends the turn of a process that dies.
package turn

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"
)

// Variable names the folder of the queue.
const Variable = "GAINSAY_LOCKS"

const (
	// defaultDir ignores TMPDIR and HOME, since it must be the same for everyone.
	defaultDir   = "/tmp/gainsay-locks"
	ticketSuffix = ".turn"
	ticketBytes  = 64 << 10
	poll         = 20 * time.Millisecond
)

// Dir returns the folder of this machine's queue.
func Dir() string { return cmp.Or(os.Getenv(Variable), defaultDir) }

// Ticket says who wants a turn, and at what. One that cannot be read counts as the zero value, which needs the whole machine.
type Ticket struct {
	// Devices are the ids of GPUs, or the addresses of servers. None means the whole machine.
	Devices []string `json:"devices"`
	// Fleet names the fleet whose slots share a machine that has no GPUs. It is empty for any other run.
	Fleet string `json:"fleet"`

	User    string `json:"user"`
	PID     int    `json:"pid"`
	Session string `json:"session"`
	// Folders hold the records of the processes that the run starts.
	Folders []string `json:"folders"`
}

func (t Ticket) conflicts(other Ticket) bool {
	if len(t.Devices) == 0 || len(other.Devices) == 0 {
		return t.Fleet == "" || t.Fleet != other.Fleet
	}
	return slices.ContainsFunc(t.Devices, func(d string) bool { return slices.Contains(other.Devices, d) })
}

// Queue is the queue in one folder.
type Queue struct {
	Dir string
	// Waiting is called for each earlier ticket that has to be waited for.
	Waiting func(Ticket)
	// Abandoned is called, before the turn begins, for each earlier ticket of this user whose process died.
	Abandoned func(Ticket)
}

// Take waits for a turn, which lasts until release is called.
func (q Queue) Take(ctx context.Context, ticket Ticket) (release func(), err error) {
	own, earlier, err := q.join(ctx, ticket)
	if err != nil {
		return nil, errors.WithHint(errors.Wrap(err, "joining the queue for this machine's devices"),
			"Set "+Variable+" to a folder that every run on this machine can write to.")
	}
	release = func() {
		_ = os.Remove(own.Name()) // A ticket that is not locked holds up no one.
		_ = own.Close()
	}
	for _, name := range earlier {
		if err := q.await(ctx, name, ticket); err != nil {
			release()
			return nil, errors.Wrap(err, "waiting for a turn at this machine's devices")
		}
	}
	return release, nil
}

// join adds a ticket, and returns the paths of those before it. The folder is locked meanwhile, so that of
// any two tickets exactly one is the earlier, and none is seen before it is locked.
func (q Queue) join(ctx context.Context, ticket Ticket) (own *os.File, earlier []string, err error) {
	if _, err := os.Stat(q.Dir); err != nil {
		if err := os.MkdirAll(q.Dir, 0o777); err != nil {
			return nil, nil, err
		}
		_ = os.Chmod(q.Dir, 0o777|fs.ModeSticky) // It fails if another user has just made the folder, and they set the same mode.
	}
	dir, err := os.Open(q.Dir)
	if err != nil {
		return nil, nil, err
	}
	defer dir.Close()
	if err := lock(ctx, dir, syscall.LOCK_EX, func() {}); err != nil {
		return nil, nil, err
	}
	// A child that is between its fork and its exec shares the lock, and would keep it past the Close.
	defer syscall.Flock(int(dir.Fd()), syscall.LOCK_UN) //nolint:errcheck // the Close releases it too
	entries, err := dir.ReadDir(0)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ticketSuffix) {
			earlier = append(earlier, filepath.Join(q.Dir, entry.Name()))
		}
	}
	if own, err = os.OpenFile(filepath.Join(q.Dir, rand.Text()+ticketSuffix), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644); err != nil {
		return nil, nil, err
	}
	// Other users must be able to read it, whatever the umask.
	if err := cmp.Or(own.Chmod(0o644), lock(ctx, own, syscall.LOCK_EX, func() {})); err != nil {
		return nil, nil, errors.Join(err, os.Remove(own.Name()), own.Close())
	}
	_ = json.NewEncoder(own).Encode(ticket) // On a full disk the ticket stays empty, and so claims the whole machine.
	return own, earlier, nil
}

// await returns once the ticket at path does not stand in the way of mine.
func (q Queue) await(ctx context.Context, path string, mine Ticket) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.IsAny(err, fs.ErrNotExist, fs.ErrPermission) { // Only a process that died in join leaves a ticket unreadable.
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	var theirs Ticket
	if json.NewDecoder(io.LimitReader(file, ticketBytes)).Decode(&theirs) != nil {
		theirs = Ticket{}
	}
	if !mine.conflicts(theirs) {
		return nil
	}
	if err := lock(ctx, file, syscall.LOCK_SH, func() { q.Waiting(theirs) }); err != nil {
		return err
	}
	// A ticket is removed before it is unlocked, unless its process died. What another user's ticket says is never acted on.
	if info, err := os.Lstat(path); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
		q.Abandoned(theirs)
		_ = os.Remove(path) // Another waiter may have done so.
	}
	return nil
}

// lock polls, because a blocking flock cannot be cancelled. It calls blocked once if it has to wait.
func lock(ctx context.Context, file *os.File, how int, blocked func()) error {
	for first := true; ; first = false {
		if err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); !errors.IsAny(err, syscall.EWOULDBLOCK, syscall.EINTR) {
			return errors.Wrapf(err, "locking %s", file.Name())
		}
		if first {
			blocked()
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
