package sim

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/cockroachdb/errors"
)

// forkChild leaves a process that outlives the server, as an engine's worker
// can, with the lock standing for the GPU memory that it would hold. The lock
// file gets its pid. It gives up after ten minutes, in case nobody kills it.
func (o *options) forkChild(stdout, stderr io.Writer) error {
	lock, err := os.OpenFile(o.childLock, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return errors.Wrap(err, "opening the child's lock")
	}
	// The lock belongs to the open file, which the child's copy keeps open.
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return errors.Wrapf(err, "the child of an earlier launch still holds %s", o.childLock)
	}
	readyReader, readyWriter, err := os.Pipe()
	if err != nil {
		return errors.Wrap(err, "forking the child")
	}
	defer readyReader.Close()

	child := exec.Command("/bin/sh", "-c", `trap '' TERM INT HUP; PATH=$PATH:/bin:/usr/bin; exec sleep 600 4>&-`)
	child.ExtraFiles = []*os.File{lock, readyWriter}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: o.childSession}
	// Like a real worker, it keeps the server's output open.
	if f, ok := stdout.(*os.File); ok {
		child.Stdout = f
	}
	if f, ok := stderr.(*os.File); ok {
		child.Stderr = f
	}
	if err := errors.Join(child.Start(), readyWriter.Close()); err != nil {
		return errors.Wrap(err, "forking the child")
	}
	go func() { _ = child.Wait() }()
	// The pipe closes once the child ignores signals.
	_, waitErr := io.Copy(io.Discard, readyReader)
	truncateErr := lock.Truncate(0)
	_, writeErr := fmt.Fprintln(lock, child.Process.Pid)
	return errors.Wrap(errors.Join(waitErr, truncateErr, writeErr), "recording the child")
}
