package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/rogpeppe/go-internal/testscript"

	"gainsay/events"
	"gainsay/internal/schematest"
	"gainsay/internal/sim"
	"gainsay/internal/summary"
)

// TestMain puts this test binary on PATH as gainsay, so the tests drive real processes.
func TestMain(m *testing.M) {
	for _, name := range []string{"GAINSAY_STORE", "GAINSAY_NATS"} {
		if filepath.Base(os.Args[0]) != "gainsay" {
			_ = os.Unsetenv(name) // a developer's own store is no place for tests
		}
	}
	// These tests mostly wait for simulators, so more of them than there are cores can run at once.
	testing.Init()
	_ = flag.Set("test.parallel", "6") // the flag exists, and the command line still overrides it
	testscript.Main(m, map[string]func(){"gainsay": main})
}

// patience bounds a wait for something that should happen within a second.
const patience = 3 * time.Minute

// user is someone at a terminal, in a folder of their own.
type user struct {
	*testing.T
	dir string
	env []string
}

func newUser(t *testing.T) *user {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "mes réglages")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	// The race detector otherwise sleeps for a second as each process exits.
	return &user{T: t, dir: dir, env: []string{"GORACE=atexit_sleep_ms=0", "XDG_STATE_HOME=" + t.TempDir()}}
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, text string) {
	u.Helper()
	if err := os.WriteFile(u.path(name), []byte(text), 0o700); err != nil {
		u.Fatal(err)
	}
}

// simPlan writes plan.yaml for a simulator with those flags, followed by more keys.
// Its variants' gains are large and so is the least gain, so that a busy machine changes no verdict.
func (u *user) simPlan(flags, rest string) {
	u.write("plan.yaml", fmt.Sprintf(`server:
  engine: openai
  command: gainsay simulate --port {port} --journal journal.jsonl --ttft 40ms --gap 20ms %s
workload: {input_tokens: 32, output_tokens: 8, concurrency: 4, requests: 4, warmup_requests: 4}
grading: {min_gain_pct: 30, max_pairs: 12}
%s`, flags, rest))
}

// fewItems is an accuracy section that costs little.
const fewItems = "accuracy: {task: recall, keys: 3, limit: 40, max_drop_pct: 8}\n"

// process is a gainsay command that has been started.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	done           chan struct{}
}

func (u *user) start(args ...string) *process {
	u.Helper()
	return u.spawn("gainsay", args...)
}

func (u *user) spawn(program string, args ...string) *process {
	u.Helper()
	p := &process{Cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = u.dir, slices.Concat(os.Environ(), u.env, []string{u.mark()}), &p.stdout, &p.stderr
	p.WaitDelay = time.Second
	if err := p.Start(); err != nil {
		u.Fatal(err)
	}
	go func() {
		_ = p.Wait() // the tests read the exit status
		close(p.done)
	}()
	u.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended already
	<-p.done
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// wait waits for the process to end with that status.
func (u *user) wait(p *process, status int) *process {
	u.Helper()
	select {
	case <-p.done:
	case <-time.After(10 * patience):
		p.kill()
	}
	if got := p.ProcessState.ExitCode(); got != status {
		u.Fatalf("%q exited %d, want %d\n%s\n%s", p.Args, got, status, &p.stdout, &p.stderr)
	}
	return p
}

func (u *user) run(status int, args ...string) *process {
	u.Helper()
	return u.wait(u.start(args...), status)
}

// session runs a command that prints a session, and checks its JSON against the schema.
func (u *user) session(status int, args ...string) *summary.Session {
	u.Helper()
	return u.printed(u.run(status, append(args, "--json")...))
}

func (u *user) printed(p *process) *summary.Session {
	u.Helper()
	var s summary.Session
	if err := errors.Join(json.Unmarshal(p.stdout.Bytes(), &s), schematest.Document("session", p.stdout.Bytes())); err != nil {
		u.Fatalf("%v\n%s", err, &p.stdout)
	}
	return &s
}

// events returns the latest session's events.
func (u *user) events() []*events.Event {
	u.Helper()
	var all []*events.Event
	for line := range bytes.Lines(u.run(0, "events").stdout.Bytes()) {
		e, err := events.Decode(bytes.TrimSuffix(line, []byte("\n")))
		if err != nil {
			u.Fatal(err)
		}
		all = append(all, e)
	}
	return all
}

// journal returns what the simulators say that they were asked, of one kind.
func (u *user) journal(kind string) []sim.Entry {
	u.Helper()
	entries, err := sim.ReadJournal(u.path("journal.jsonl"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		u.Fatal(err)
	}
	return slices.DeleteFunc(entries, func(e sim.Entry) bool { return kind != "" && string(e.Kind) != kind })
}

func (u *user) until(what string, condition func() bool) {
	u.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("gave up waiting until %s", what)
		}
	}
}

// wantVerdicts takes one "name OUTCOME reason" for each variant, or the start of one.
func (u *user) wantVerdicts(s *summary.Session, want ...string) {
	u.Helper()
	var got []string
	for _, v := range s.Verdicts {
		got = append(got, fmt.Sprintf("%s %s %s: %s", v.Variant, v.Outcome, v.Reason, v.Detail))
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		u.Fatalf("verdicts:\n%s\nwant %q", strings.Join(got, "\n"), want)
	}
}

func (u *user) wantText(what, text string, want ...string) {
	u.Helper()
	for _, w := range want {
		if !strings.Contains(text, w) {
			u.Errorf("%s lacks %q:\n%s", what, w, text)
		}
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%+v", err)
		}
		return v
	}
}
