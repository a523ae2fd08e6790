package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/sim"
	"gainsay/services/launcher"
)

// TestMain lets the test binary stand in for servers.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || strings.HasPrefix(os.Args[1], "-") {
		os.Exit(m.Run())
	}
	if os.Args[1] == "refuse" {
		fmt.Println(refuse(os.Args[2], os.Args[3], os.Args[4]))
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	status := sim.Main(ctx, os.Args[2:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// refuse is a server that lists models, and answers every other request with an error.
func refuse(port, models, message string) error {
	return http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/models" {
			fmt.Fprintf(w, `{"data":[{"id":"%s"}]}`, strings.ReplaceAll(models, ",", `"},{"id":"`))
			return
		}
		http.Error(w, message, http.StatusInternalServerError)
	}))
}

const bootTime = 200 * time.Millisecond

// checkLaunch has the real launcher start the engine's line, with the simulator behind the program's name.
func (c conformance) checkLaunch(t *testing.T, e engine.Engine) {
	dialect := cmp.Or(c.dialect, e.Name)
	got := c.trial(t, fmt.Sprintf(`simulate --port "$port" --dialect %s --model listed --boot %s --prefix-cache --ttft 1ms --gap 1ms`, dialect, bootTime))
	if got.failure != nil {
		t.Fatalf("%+v", got.failure)
	}
	want := c.launched
	switch r := got.ready; {
	case r.Boot < bootTime:
		t.Errorf("ready: r.Boot is %v, want at least %v", r.Boot, bootTime)
	case r.Model.Name != want.model:
		t.Errorf("ready: r.Model.Name is %v, want %v", r.Model.Name, want.model)
	case (r.EngineVersion != nil) != want.version:
		t.Errorf("ready: (r.EngineVersion != nil) is %v, want %v", (r.EngineVersion != nil), want.version)
	}
	counters := got.measured.Counters
	if want.counter == "" && counters != nil || want.counter != "" && counters[want.counter] < 4*64 {
		t.Errorf("counters: %v", counters)
	}
	// Three quarters of each prompt are shared.
	a := engine.ActivityOf(counters)
	if (a.CacheHitPct != nil && *a.CacheHitPct > 25 && *a.CacheHitPct < 80) != want.cache || (a.Preemptions != nil) != want.preemptions {
		t.Errorf("%v gives %q", counters, a)
	}
}

// The ready_timeout is an hour, so each of these would otherwise outlast the test.
func TestAServerThatOutlivesItsFailedLoadFailsAtOnce(t *testing.T) {
	for _, c := range []struct {
		engine, models, message string
		cause                   events.Cause
		detail                  string
	}{
		{engine.Ollama, "a", "model requires more system memory", events.OutOfMemory, "system memory"},
		{engine.Ollama, "a", "something new", events.NotReady, "something new"},
		{engine.Ollama, "a,b", "", events.BadArgument, "(a, b). Name one in server.model"},
		{engine.MLX, "a", "generation thread died", events.Crashed, "died"},
	} {
		t.Run(c.engine+"/"+string(c.cause), func(t *testing.T) {
			t.Parallel()
			got := suite[c.engine].trial(t, fmt.Sprintf(`refuse "$port" %q %q`, c.models, c.message)).failure
			if got == nil || got.Cause != c.cause || !strings.Contains(got.Detail, c.detail) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

type trialRecord struct {
	ready    *events.TrialReady
	measured *events.LoadMeasured
	failure  *events.Failure
}

// trial runs one load on the engine's line. Its program is the test binary, with these arguments.
func (c conformance) trial(t *testing.T, arguments string) (record trialRecord) {
	l, dir := launchOf(c.line), t.TempDir()
	// Through sh, since a file that was just written may be busy for exec while other tests fork.
	self := testenv.Must(os.Executable())
	testenv.Check(t, os.WriteFile(filepath.Join(dir, l.Argv[0]), fmt.Appendf(nil, "%s\nexec %q %s\n", c.standIn, self, arguments), 0o600))
	l.Argv = append([]string{"/bin/sh"}, l.Argv...)

	s := storetest.Open(t)
	log := s.Log()
	begin := func(chain events.Chain, data events.Payload) {
		testenv.Must(log.Append(t.Context(), chain, nil, events.Draft{Data: data}))
	}
	begin(events.Control("s"), &events.SessionStarted{Plan: events.Plan{
		Dir: dir, Server: events.Server{ReadyTimeout: time.Hour},
		Workload: &events.Workload{
			Kind: "synthetic", API: "chat", InputTokens: events.Range{Min: 64, Max: 64}, SharedPrefixTokens: 48,
			OutputTokens: &events.Range{Min: 2, Max: 2}, Concurrency: 1, RequestTimeout: time.Minute,
		},
	}})
	begin(events.Decisions("s"), &events.TrialRequested{
		Attempt: "a", Trials: []events.Trial{{Launch: l, Loads: []events.Load{{Seed: 1, Concurrency: 1, Requests: new(4), WarmupRequests: 1}}}},
	})

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() {
		if err := launcher.Run(ctx, log, launcher.Config{Session: "s", StateDir: s.StateDir(), LockDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}); err != nil {
			t.Errorf("%+v", err)
		}
	})
	reader := log.Reader(eventlog.Filter{Session: "s", Writer: events.Launcher, Chain: "a"})
	for ended := false; !ended; time.Sleep(10 * time.Millisecond) {
		testenv.Check(t, ctx.Err())
		testenv.Check(t, reader.Read(ctx, func(e *events.Event) error {
			switch data := e.Data.(type) {
			case *events.TrialReady:
				record.ready = data
			case *events.LoadMeasured:
				record.measured = data
			case *events.AttemptEnded:
				record.failure, ended = data.Failure, true
			}
			return nil
		}))
	}
	return record
}
