package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	ps "github.com/shirou/gopsutil/v4/process"

	"gainsay/events"
	"gainsay/internal/audit/verify"
	"gainsay/internal/dev/schematest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/machine/turn"
	"gainsay/internal/session/summary"
	"gainsay/internal/sim"
)

// waitLimit ends a test that would hang. What tests wait for normally takes about a second.
const waitLimit = 3 * time.Minute

// shortLivedEnv tunes Go's runtime for the many brief processes that the tests start. Each would otherwise collect
// garbage as it starts, and under the race detector sleep for a second as it exits.
var shortLivedEnv = []string{"GOGC=400", "GORACE=atexit_sleep_ms=0"}

// user is someone at a terminal, in a folder of their own. They take turns with no other test.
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
	return &user{T: t, dir: dir, env: slices.Concat(shortLivedEnv, []string{"XDG_STATE_HOME=" + t.TempDir(), turn.Variable + "=" + t.TempDir()})}
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, text string) {
	u.Helper()
	if err := os.WriteFile(u.path(name), []byte(text), 0o700); err != nil {
		u.Fatal(err)
	}
}

func (u *user) read(name string) string {
	u.Helper()
	text, err := os.ReadFile(u.path(name))
	testenv.Check(u, err)
	return string(text)
}

// textOf is read for a file that may not be there yet, and is then empty.
func (u *user) textOf(name string) string {
	text, _ := os.ReadFile(u.path(name))
	return string(text)
}

// editPlan changes the first place in plan.yaml that has the old text.
func (u *user) editPlan(old, with string) {
	u.Helper()
	text := u.read("plan.yaml")
	if !strings.Contains(text, old) {
		u.Fatalf("the plan lacks %q:\n%s", old, text)
	}
	u.write("plan.yaml", strings.Replace(text, old, with, 1))
}

// simPlan writes plan.yaml for a simulator with those flags, followed by more keys.
// The tests use large gains and a large min_gain_pct, so that a busy machine changes no verdict.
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
	case <-time.After(10 * waitLimit):
		p.kill()
		u.Fatalf("%q was still running after %s\n%s\n%s", p.Args, 10*waitLimit, &p.stdout, &p.stderr)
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
func (u *user) session(status int, args ...string) *summary.Document {
	u.Helper()
	return u.printed(u.run(status, append(args, "--json")...))
}

func (u *user) printed(p *process) *summary.Document {
	u.Helper()
	return documentOf[*summary.Document](u, "session", p)
}

// printedAs runs a command with --json, and checks its output against a schema.
func printedAs[T any](u *user, schema string, status int, args ...string) T {
	u.Helper()
	return documentOf[T](u, schema, u.run(status, append(args, "--json")...))
}

func documentOf[T any](u *user, schema string, p *process) (document T) {
	u.Helper()
	out := p.stdout.Bytes()
	if err := json.Unmarshal(out, &document); err != nil {
		u.Fatalf("the output of %q does not decode as %T: %v\n%s", p.Args, document, err, out)
	}
	if err := schematest.Document(schema, out); err != nil {
		u.Fatalf("the output of %q does not match the schema %s: %v\n%s", p.Args, schema, err, out)
	}
	return document
}

// events returns the latest session's events.
func (u *user) events() []*events.Event {
	u.Helper()
	var all []*events.Event
	for line := range bytes.Lines(u.run(0, "events").stdout.Bytes()) {
		e, err := events.Decode(bytes.TrimSuffix(line, []byte("\n")))
		if err != nil {
			u.Fatalf("event %d does not decode: %v\n%s", len(all)+1, err, line)
		}
		all = append(all, e)
	}
	return all
}

// payloads returns those of the events' payloads that have one type.
func payloads[T any](all []*events.Event) (found []*T) {
	for _, e := range all {
		if data, ok := any(e.Data).(*T); ok {
			found = append(found, data)
		}
	}
	return found
}

// journalFile is where the plans tell the simulators to write what they are asked.
const journalFile = "journal.jsonl"

// journal returns the simulators' entries of one kind.
func (u *user) journal(kind sim.Kind) []sim.Entry {
	u.Helper()
	entries, err := sim.ReadJournal(u.path(journalFile))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		u.Fatal(err)
	}
	return slices.DeleteFunc(entries, func(e sim.Entry) bool { return e.Kind != kind })
}

// journalled counts the entries of every kind.
func (u *user) journalled() int { return strings.Count(u.textOf(journalFile), "\n") }

// launchesWith counts the simulators that were started with a word.
func (u *user) launchesWith(word string) int {
	u.Helper()
	return len(slices.DeleteFunc(u.journal(sim.Launch), func(e sim.Entry) bool { return !slices.Contains(e.Argv, word) }))
}

// until waits for a condition. Some conditions parse a long file or run a command,
// so it sleeps several times as long as a check took, which leaves the cores to the processes under test.
func (u *user) until(what string, condition func() bool) {
	u.Helper()
	const shortestRest, longestRest = 10 * time.Millisecond, 300 * time.Millisecond
	for deadline := time.Now().Add(waitLimit); ; {
		looked := time.Now()
		if condition() {
			return
		}
		if looked.After(deadline) {
			u.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(shortestRest+5*time.Since(looked), longestRest))
	}
}

// untilLaunched waits for the first simulator of a command that is running.
func (u *user) untilLaunched(p *process) {
	u.Helper()
	u.until("a server starts", func() bool { return p.ended() || u.textOf(journalFile) != "" })
	if u.textOf(journalFile) == "" {
		u.Fatalf("%q ended without a launch\n%s", p.Args, &p.stderr)
	}
}

// wantVerdicts takes one "name OUTCOME reason" for each variant, or the start of one.
func (u *user) wantVerdicts(s *summary.Document, want ...string) {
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
	unwrapped := strings.Join(strings.Fields(text), " ") // Where a sentence wraps depends on its figures.
	for _, w := range want {
		if !strings.Contains(text, w) && !strings.Contains(unwrapped, w) {
			u.Errorf("%s lacks %q:\n%s", what, w, text)
		}
	}
}

func (u *user) wantNoStore() {
	u.Helper()
	if _, err := os.Stat(u.path(".gainsay")); err == nil {
		u.Error("the command made a store, and should not have")
	}
}

func (u *user) verified(status int, args ...string) verify.Report {
	u.Helper()
	return printedAs[verify.Report](u, "verification", status, append([]string{"verify"}, args...)...)
}

// mark is a variable that only this user's processes have.
func (u *user) mark() string { return "TEST_USER=" + u.dir }

// alive reports whether a simulator that this user started, or its child, has that id. Ids are reused, so the id alone does not tell.
func (u *user) alive(pid int) bool {
	p, err := ps.NewProcess(int32(pid))
	if err != nil {
		return false
	}
	// A zombie has no environment.
	env, _ := p.Environ()
	line, _ := p.Cmdline()
	return slices.Contains(env, u.mark()) && (strings.Contains(line, "simulate") || strings.Contains(line, "sleep"))
}

func (u *user) wantNoServerLeft() {
	u.Helper()
	for _, launch := range u.journal(sim.Launch) {
		if u.alive(launch.PID) {
			u.Errorf("the server of launch %d is still running", launch.Launch)
		}
	}
	if pid, err := os.ReadFile(u.path("child.lock")); err == nil {
		if n, _ := strconv.Atoi(string(bytes.TrimSpace(pid))); u.alive(n) {
			u.Errorf("a server's child, process %d, is still running", n)
		}
	}
}
