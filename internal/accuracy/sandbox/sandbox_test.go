package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

// script runs its one part and returns the variable out, or the exception.
const script = `
import os, signal, socket, sys, threading, time
def handle(parts, step):
    if parts[0] == b"bug":
        raise KeyError("a bug")
    names = dict(globals(), step=step, out="done")
    try:
        exec(parts[0], names)
    except Exception as error:
        return repr(error).encode()
    return str(names["out"]).encode()
`

func open(t *testing.T, c Config) *Pool {
	t.Helper()
	testenv.Program(t, "python3")
	c.Program, c.MemoryBytes = script, 256<<20
	pool, err := Open(t.Context(), c)
	if badinput.Is(err) {
		testenv.Missing(t, "a working sandbox ("+err.Error()+")")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

func job(code string) Job {
	return Job{Parts: [][]byte{[]byte(code)}, CPU: time.Minute, Wall: time.Minute, ResultBytes: 1000}
}

func expect(t *testing.T, pool *Pool, j Job, ending Ending, want string) {
	t.Helper()
	got, err := pool.Run(t.Context(), j)
	if err != nil || got.Ending != ending || !strings.Contains(string(got.Result)+got.Detail, want) {
		t.Errorf("%s\ngot %s %q %q, %v; want %s with %q", j.Parts[0], got.Ending, got.Result, got.Detail, err, ending, want)
	}
}

// Each job is bounded, so that it would do no harm even if its guard failed.
func TestAJobThatMisbehavesFailsAlone(t *testing.T) {
	t.Parallel()
	pool := open(t, Config{})
	for name, c := range map[string]struct {
		code   string
		ending Ending
		want   string
	}{
		"loops":            {"step(0, 0.05)\nwhile True:\n try: pass\n except BaseException: pass", TimedOut, ""},
		"is stuck in C":    {"step(0, 0.05); sum(range(10**10))", TimedOut, ""},
		"sleeps":           {"step(0, 0.02); time.sleep(30)", TimedOut, ""},
		"forks":            {"for _ in range(3): os.fork() or os._exit(0)", Returned, "PermissionError"},
		"starts a thread":  {"threading.Thread().start()", Returned, "can't start new thread"},
		"signals":          {"os.kill(os.getppid(), 0)", Returned, "PermissionError"},
		"fills memory":     {"out = len(bytes(512 << 20))", Returned, "MemoryError"},
		"hides memory":     {"os.pipe()", Returned, "PermissionError"},
		"lifts its limits": {"import resource as r; r.setrlimit(r.RLIMIT_AS, (-1, -1))", Returned, "Error"},
		"fills the disk":   {"open('big', 'wb').write(bytes(1 << 20))", Returned, "Read-only"},
		"fills /dev":       {"open('/dev/big', 'wb').write(bytes(1 << 20))", Returned, "Read-only"},
		"floods output":    {"for _ in range(50): print('x' * 10**6); print('x' * 10**6, file=sys.stderr)", Returned, "done"},
		"exits with 0":     {"os._exit(0)", Died, "exit status 0"},
		"crashes":          {"import ctypes; ctypes.string_at(0)", Died, "Segmentation"},
		"fakes a reply": {`frame = b'{"ending": "returned"}'
for fd in range(64):
    try: os.write(fd, len(frame).to_bytes(8, "little") + frame + bytes(8))
    except OSError: pass
os._exit(0)`, Died, "exit status 0"},
		"leaves a trap": {"import builtins; builtins.sum = None", Returned, "done"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, pool, job(c.code), c.ending, c.want)
			for range cap(pool.slots) {
				expect(t, pool, job("import decimal, hashlib; out = sum([20, 22])"), Returned, "42")
			}
		})
	}
}

func TestTheLimitsOfAJobOutlastItsOwnTimers(t *testing.T) {
	t.Parallel()
	pool := open(t, Config{})
	const deaf = "for s in signal.SIGPROF, signal.SIGALRM, signal.SIGXCPU: signal.signal(s, signal.SIG_IGN)\nstep(0, 0.01)\n"
	sleeper := job(deaf + "time.sleep(30)")
	sleeper.Wall = 200 * time.Millisecond
	expect(t, pool, sleeper, TimedOut, "")
	spinner := job("signal.signal(signal.SIGPROF, signal.SIG_IGN)\nwhile time.process_time() < 5: pass")
	spinner.CPU = time.Second
	expect(t, pool, spinner, TimedOut, "")
}

func TestAJobSeesNothingOfTheHost(t *testing.T) {
	store, shown := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(shown, "file"), []byte("shown"), 0o600); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	connect := job(fmt.Sprintf("socket.socket().connect(('127.0.0.1', %d))", listener.Addr().(*net.TCPAddr).Port))
	t.Setenv("SOME_TOKEN", "hunter2")

	pool := open(t, Config{Show: []string{shown}})
	expect(t, pool, job(fmt.Sprintf("out = open(%q).read()", shown+"/file")), Returned, "shown")
	expect(t, pool, job(fmt.Sprintf("open(%q, 'w')", shown+"/file")), Returned, "Read-only")
	expect(t, pool, job(fmt.Sprintf("open(%q, 'w')", store+"/new")), Returned, "FileNotFoundError")
	expect(t, pool, job(fmt.Sprintf("os.listdir(%q)", testenv.Root(t))), Returned, "FileNotFoundError")
	expect(t, pool, job("os.environ['SOME_TOKEN']"), Returned, "KeyError")
	expect(t, pool, connect, Returned, "PermissionError")

	// The namespace keeps the network away even without the filter.
	l := pool.launch
	l.filter = nil
	w, err := l.start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer w.stop()
	if got, err := w.run(t.Context(), connect); err != nil || !strings.Contains(string(got.Result), "ConnectionRefusedError") {
		t.Errorf("got %q, %v", got.Result, err)
	}
}

func TestAFailureOfTheSandboxIsAnErrorAndTheNextJobRuns(t *testing.T) {
	t.Parallel()
	pool := open(t, Config{})
	for code, want := range map[string]string{"bug": "KeyError", "out = 'x' * 1001": "over 1000 bytes"} {
		if _, err := pool.Run(t.Context(), job(code)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", code, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := pool.Run(ctx, job("time.sleep(30)")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	for range cap(pool.slots) {
		expect(t, pool, job("out = 42"), Returned, "42")
	}
	for range cap(pool.slots) {
		w := <-pool.slots
		_ = w.cmd.Process.Signal(syscall.SIGKILL)
		pool.slots <- w
	}
	expect(t, pool, job("time.sleep(0.1); out = 42"), Returned, "42")
}

func TestWithoutASandboxJobsRunOnlyWhenAllowed(t *testing.T) {
	testenv.Program(t, "python3")
	python, err := findPython(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GAINSAY_PYTHON", python.Executable)
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	refused := func() {
		t.Helper()
		_, err := Open(t.Context(), Config{Program: script, MemoryBytes: 1 << 30})
		switch {
		case !badinput.Is(err):
			t.Errorf("want bad input, got %v", err)
		case !strings.Contains(errors.FlattenHints(err), "--no-sandbox"):
			t.Errorf("the hint %q lacks --no-sandbox", errors.FlattenHints(err))
		}
	}
	refused()
	if err := os.WriteFile(filepath.Join(dir, "bwrap"), []byte("#!/bin/sh\necho no namespaces >&2; exit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	refused()

	pool, err := Open(t.Context(), Config{Program: script, MemoryBytes: 1 << 30, Unsandboxed: true})
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	if pool.launch.bubblewrap != nil {
		t.Error("the pool claims a sandbox")
	}
	expect(t, pool, job("out = 42"), Returned, "42")
	expect(t, pool, job("step(0, 0.02); time.sleep(30)"), TimedOut, "")
}
