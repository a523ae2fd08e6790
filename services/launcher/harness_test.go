package launcher_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/dev/containertest"
	"gainsay/internal/dev/schematest"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/machine/proc"
	"gainsay/internal/sim"
	"gainsay/services/launcher"
)

// TestMain lets the test binary stand in for servers, and for a launcher that can be killed.
func TestMain(m *testing.M) {
	containertest.Main()
	if len(os.Args) < 2 || strings.HasPrefix(os.Args[1], "-") {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	switch os.Args[1] {
	case "simulate":
		os.Exit(sim.Main(ctx, os.Args[2:], os.Stdout, os.Stderr))
	case "linger":
		linger(os.Args[slices.Index(os.Args, "--port")+1])
	}
	s, err := store.Open(ctx, store.Options{Dir: os.Args[2]})
	if err == nil {
		err = launcher.Run(ctx, s.Log(), launcher.Config{Session: os.Args[3], StateDir: s.StateDir(), LockDir: lockDir(s)})
	}
	fmt.Fprintln(os.Stderr, err)
}

// lockDir gives each test a machine of its own.
func lockDir(s *store.Store) string { return filepath.Join(s.StateDir(), "locks") }

// ranApart reruns the test in a process of its own, where it can set variables while other tests run in
// parallel. It returns true in the parent, which should then return, and false in that process.
func ranApart(t *testing.T) bool {
	t.Helper()
	const variable = "LAUNCHER_TEST_APART"
	if os.Getenv(variable) == t.Name() {
		return false
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), testenv.Must(os.Executable()), "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name())) {
		t.Errorf("%v\n%s", err, out)
	}
	return true
}

// sparePort returns a free port from below those that the kernel hands out, so that no other test is given it meanwhile.
func sparePort() int {
	for {
		if port := 20_000 + rand.IntN(10_000); proc.PortFree(port) {
			return port
		}
	}
}

// rig plays the operator and the gate of one session.
type rig struct {
	*testing.T
	storeDir string
	store    *store.Store
	log      *eventlog.Log
	config   launcher.Config
	logged   proc.Capture
	// plan may be changed up to the first request.
	plan     events.Plan
	attempts int
}

func newRig(t *testing.T) *rig {
	dir := t.TempDir()
	return rigOn(t, dir, storetest.OpenDir(t, dir), "s1")
}

func rigOn(t *testing.T, dir string, s *store.Store, session string) *rig {
	r := &rig{T: t, storeDir: dir, store: s, log: s.Log()}
	r.config = launcher.Config{Session: session, StateDir: s.StateDir(), LockDir: lockDir(s), Logger: slog.New(slog.NewTextHandler(&r.logged, nil))}
	r.plan = events.Plan{
		Dir: t.TempDir(), Server: events.Server{ReadyTimeout: time.Minute},
		Workload: &events.Workload{
			Kind: "synthetic", API: "chat", InputTokens: events.Range{Min: 16, Max: 16}, OutputTokens: &events.Range{Min: 4, Max: 4},
			Concurrency: 2, RequestTimeout: time.Minute,
		},
		Accuracy: &events.Accuracy{Task: "recall", Concurrency: 1, RequestTimeout: time.Minute},
	}
	testenv.Must(task.Prepare(t.Context(), r.plan.Accuracy, "", 20, nil))
	return r
}

func (r *rig) file(name string) string { return filepath.Join(r.plan.Dir, name) }

func simulator(flags ...string) events.Launch {
	return events.Launch{Engine: "openai", Argv: append([]string{testenv.Must(os.Executable()), "simulate", "--port", "{port}", "--ttft", "1ms", "--gap", "1ms"}, flags...)}
}

// wrapped runs a launch as "$@" of a shell script.
func wrapped(script string, l events.Launch) events.Launch {
	l.Argv = append([]string{"/bin/sh", "-c", script, "sh"}, l.Argv...)
	return l
}

func loaded(l events.Launch, concurrencies ...int) events.Trial {
	t := events.Trial{Launch: l}
	for i, c := range concurrencies {
		t.Loads = append(t.Loads, events.Load{Seed: int64(7 + i), Concurrency: c, Requests: new(6), WarmupRequests: 1})
	}
	return t
}

func asked(t events.Trial, questions int) events.Trial {
	t.Questions = &events.Questions{Ranges: []events.Range{{Min: 0, Max: questions - 1}}}
	return t
}

// stuck is a trial that answers one question and then hangs.
func stuck(flags ...string) events.Trial {
	return asked(loaded(simulator(append(flags, "--hang-after-answers", "1")...)), 5)
}

func (r *rig) append(chain events.Chain, data events.Payload) {
	testenv.Must(r.log.Append(r.Context(), chain, testenv.Must(r.log.Head(r.Context(), chain)), events.Draft{Data: data}))
}

func (r *rig) decide(data events.Payload) { r.append(events.Decisions(r.config.Session), data) }

func (r *rig) request(trials ...events.Trial) string {
	return r.grant(&events.TrialRequested{Trials: trials})
}

func (r *rig) grant(request *events.TrialRequested) string {
	if r.attempts++; r.attempts == 1 {
		r.append(events.Control(r.config.Session), &events.SessionStarted{Plan: r.plan})
	}
	request.Attempt = fmt.Sprint("a", r.attempts)
	r.decide(request)
	return request.Attempt
}

// start runs a launcher, and returns a function that interrupts it and waits.
func (r *rig) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := launcher.Run(ctx, r.log, r.config); err != nil {
			r.Errorf("Run: %+v", err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	r.Cleanup(stop)
	return stop
}

// run serves one attempt to its end.
func (r *rig) run(trials ...events.Trial) chain {
	r.Helper()
	attempt := r.request(trials...)
	defer r.start()()
	return r.ended(attempt)
}

// refusal returns the error with which a launcher turns an attempt down.
func (r *rig) refusal(trials ...events.Trial) (attempt string, err error) {
	r.Helper()
	attempt = r.request(trials...)
	ctx, cancel := context.WithTimeout(r.Context(), 30*time.Second)
	defer cancel()
	if err = launcher.Run(ctx, r.log, r.config); err == nil || len(r.chain(attempt)) > 0 {
		r.Fatalf("Run = %v, and it recorded: %s", err, r.chain(attempt).story())
	}
	return attempt, err
}

type chain []*events.Event

func (r *rig) chain(attempt string) (c chain) {
	filter := eventlog.Filter{Session: r.config.Session, Writer: events.Launcher, Chain: attempt}
	testenv.Check(r, r.log.Reader(filter).Read(r.Context(), func(e *events.Event) error {
		c = append(c, e)
		return nil
	}))
	return c
}

func await[P any](r *rig, attempt string, n int) (c chain) {
	r.Helper()
	testenv.Eventually(r.T, fmt.Sprintf("%d of %T", n, new(P)), func() bool {
		c = r.chain(attempt)
		return len(all[P](c)) >= n
	})
	return c
}

// ended waits for an attempt's end, and checks what holds for every chain.
func (r *rig) ended(attempt string) chain {
	r.Helper()
	c := await[events.AttemptEnded](r, attempt, 1)
	for i, e := range c {
		if i > 0 && !slices.ContainsFunc(c[:i], func(earlier *events.Event) bool { return slices.Contains(e.Causes, earlier.Ref()) }) {
			r.Errorf("%s cites nothing before it", e.Type)
		}
		if err := schematest.Event(e.Raw); err != nil {
			r.Error(err)
		}
	}
	return c
}

func all[P any](c chain) (found []*P) {
	for _, e := range c {
		if data, ok := e.Data.(*P); ok {
			found = append(found, data)
		}
	}
	return found
}

// story lists the kinds of event, with repeats and renewals left out.
func (c chain) story() string {
	var names []string
	for _, e := range c {
		if name := strings.TrimSuffix(strings.TrimPrefix(e.Type, "gainsay."), ".v1"); name != "lease.renewed" {
			names = append(names, name)
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

// expect checks how the attempt ended; the empty cause is success.
func (r *rig) expect(c chain, cause events.Cause, detail string) {
	r.Helper()
	var got events.Failure
	if failure := all[events.AttemptEnded](c)[0].Failure; failure != nil {
		got = *failure
	}
	if got.Cause != cause || !strings.Contains(got.Detail, detail) {
		r.Fatalf("ended with %+v, want %q with %q\n%s", got, cause, detail, c.story())
	}
	if trials := all[events.TrialEnded](c); cause != "" && cause != events.LauncherLost {
		if last := trials[len(trials)-1].Failure; last == nil || *last != got {
			r.Errorf("the trial ended with %+v, and the attempt with %+v", last, got)
		}
	}
}

func (r *rig) text(blob *events.Blob) string {
	if blob == nil {
		return ""
	}
	return string(testenv.Must(r.log.GetBlob(r.Context(), *blob)))
}

// locked reports whether the simulator's child still holds its lock.
func locked(path string) bool {
	lock := flock.New(path)
	defer lock.Close()
	return !testenv.Must(lock.TryLock())
}

// stored reports whether text is in any file of the store.
func (r *rig) stored(text string) (found bool) {
	_ = filepath.WalkDir(r.storeDir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			found = found || bytes.Contains(content, []byte(text))
		}
		return nil
	})
	return found
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s is %q, want it to contain %q", what, got, want)
	}
}

// wantCount checks how many events of one type an attempt has.
func wantCount[P any](t testing.TB, c chain, want int) {
	t.Helper()
	if got := len(all[P](c)); got != want {
		t.Errorf("got %d of %T, want %d, in: %s", got, *new(P), want, c.story())
	}
}
