package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Disk is a small file system that a test can fill.
type Disk struct {
	// Dir is its root.
	Dir string
	t   testing.TB
}

// SmallDisk mounts a tmpfs of that size until the test ends. The mount is in a
// namespace of its own, and is reached through the process that holds it.
func SmallDisk(t testing.TB, bytes int) *Disk {
	t.Helper()
	point := t.TempDir()
	holder := exec.Command(Program(t, "unshare"), "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o "size=$1" tmpfs "$2" && echo mounted && exec cat`, "sh", fmt.Sprint(bytes), point)
	in, errIn := holder.StdinPipe()
	out, errOut := holder.StdoutPipe()
	Check(t, errors.Join(errIn, errOut, holder.Start()))
	t.Cleanup(func() {
		_ = in.Close()
		_ = holder.Wait() // it has failed only if the test was skipped
	})
	dir := fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, point)
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "mounted\n" || syscall.Access(dir, 2) != nil {
		Missing(t, "the right to mount a tmpfs in a user namespace")
	}
	return &Disk{Dir: dir, t: t}
}

// Filler returns the path of the file that Fill writes.
func (d *Disk) Filler() string { return filepath.Join(d.Dir, "filler") }

// Fill fills the disk until only that many bytes are free.
func (d *Disk) Fill(leave int64) {
	d.t.Helper()
	f, err := os.OpenFile(d.Filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Check(d.t, err)
	defer f.Close()
	for zeros := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(zeros)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling the disk ended with %v, want ENOSPC", err)
	}
	info, err := f.Stat()
	Check(d.t, err)
	Check(d.t, f.Truncate(info.Size()-leave))
}

// Clear frees the space that Fill took.
func (d *Disk) Clear() {
	d.t.Helper()
	Check(d.t, os.Remove(d.Filler()))
}
