package launcher_test

import (
	"crypto/sha256"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/machine/proc"
	"gainsay/internal/sim"
)

func TestAPairIsRecordedInOrderWithItsProvenance(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	testenv.Check(t, os.WriteFile(r.file("weights"), []byte("w"), 0o600))
	l := simulator("--boot", "30ms", "--prefix-cache", "--model", "weights")
	l.Engine, l.Env = "vllm", map[string]string{"WHERE": "at {port}"}
	c := r.run(asked(loaded(l, 1, 2), 3), loaded(simulator(), 2))
	r.expect(c, "", "")

	want := "attempt.claimed trial.started trial.ready requests.recorded load.measured requests.recorded load.measured item.answered trial.ended " +
		"trial.started trial.ready requests.recorded load.measured trial.ended attempt.ended"
	if got := c.story(); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
	started, ready, ended := all[events.TrialStarted](c)[0], all[events.TrialReady](c)[0], all[events.TrialEnded](c)[0]
	port := strconv.Itoa(*started.Port)
	contains(t, "the recorded command", strings.Join(started.Argv, " "), "--port "+port)
	equal(t, "the recorded variable", started.Env["WHERE"], "at "+port)
	contains(t, "the server's output", r.text(ended.Stdout)+r.text(ended.Stderr), ":"+port)
	equal(t, "simulated", ready.Simulated, true)
	equal(t, "the model's path", ready.Model.Path, new(r.file("weights")))
	equal(t, "the model's hash", ready.Model.SHA256, new(fmt.Sprintf("%x", sha256.Sum256([]byte("w")))))
	if ready.Boot < 30*time.Millisecond || ready.Boot > ended.Duration {
		t.Errorf("the boot took %s, want between 30ms and the trial's %s", ready.Boot, ended.Duration)
	}
	if cores := all[events.AttemptClaimed](c)[0].Host.Cores; cores < 1 {
		t.Errorf("the host has %d cores, want at least 1", cores)
	}
	loads := all[events.LoadMeasured](c)
	for i, at := range [][2]int{{0, 0}, {0, 1}, {1, 0}} {
		m, what := loads[i], fmt.Sprintf("load %d: ", i)
		equal(t, what+"trial and load index", [2]int{m.Trial, m.Load}, at)
		equal(t, what+"completed requests", *m.Metrics.Completed, 6)
		equal(t, what+"output tokens", *m.Metrics.OutputTokens, 24)
	}
	const queries = "vllm:prefix_cache_queries_total"
	if first, second := loads[0].Counters[queries], loads[1].Counters[queries]; first < 6*16 || second > 1.5*first {
		t.Errorf("%s rose by %v, then by %v", queries, first, second)
	}
	wantCount[events.ItemAnswered](t, c, 3)
}

func TestAFailedLaunchNamesItsCauseAndEndsTheAttempt(t *testing.T) {
	t.Parallel()
	const oom = `echo 'torch.OutOfMemoryError: CUDA out of memory' >&2`
	for name, c := range map[string]struct {
		launch  events.Launch
		timeout time.Duration
		cause   events.Cause
		detail  string
	}{
		"unknown flag":      {simulator("--no-such-flag"), time.Hour, events.BadArgument, "no-such-flag"},
		"out of memory":     {simulator("--oom"), time.Hour, events.OutOfMemory, "out of memory"},
		"unexplained exit":  {wrapped(`printf 'one\n\033[31mtwo\033[0m\n\n'; exit 7`, simulator()), time.Hour, events.Crashed, "status 7 before it was ready: one | two"},
		"clean exit":        {wrapped(`true`, simulator()), time.Hour, events.Crashed, "status 0"},
		"never ready":       {simulator("--never-ready"), 300 * time.Millisecond, events.NotReady, "not ready within 300ms"},
		"key not given":     {wrapped(`exec "$@" --api-key hidden`, simulator()), time.Hour, events.NotReady, "server.api_key"},
		"script lives on":   {wrapped(oom+`; exec sleep 120`, simulator()), 2 * time.Second, events.OutOfMemory, "CUDA out of memory"},
		"variant hides sh":  {events.Launch{Engine: "openai", Argv: []string{"sh", "{port}"}, Env: map[string]string{"PATH": "/absent"}}, time.Hour, events.BadArgument, "not found"},
		"port lost at bind": {wrapped(`echo 'Address already in use'; exit 1`, simulator()), time.Hour, events.PortTaken, "already in use"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.plan.Server.ReadyTimeout = c.timeout
			got := r.run(loaded(c.launch, 1), loaded(simulator(), 1))
			r.expect(got, c.cause, c.detail)
			equal(t, "the events", got.story(), "attempt.claimed trial.started trial.ended attempt.ended")
		})
	}
}

func TestAServerThatDiesLeavesNoMeasurementAndNoErroredAnswer(t *testing.T) {
	t.Parallel()
	dying := simulator("--crash-after", "4")
	for name, trial := range map[string]events.Trial{
		"under load":              loaded(dying, 1),
		"while answering":         asked(loaded(dying), 20),
		"behind a script":         loaded(wrapped(`"$@"; exec sleep 120`, dying), 1),
		"after a harmless remark": asked(loaded(wrapped(`echo 'could not pin: out of memory'; sleep 0.1; exec "$@"`, dying)), 20),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			c := r.run(trial)
			r.expect(c, events.Crashed, "")
			answers := all[events.ItemAnswered](c)
			wantCount[events.TrialReady](t, c, 1)
			wantCount[events.LoadMeasured](t, c, 0)
			if trial.Questions != nil && (len(answers) < 1 || len(answers) > 4) {
				t.Errorf("got %d answers, want 1 to 4 from before the crash", len(answers))
			}
			for _, a := range answers {
				if a.Tries[len(a.Tries)-1].Error != nil {
					t.Errorf("question %d is errored", a.Question)
				}
			}
		})
	}
}

// linger serves one token on the chat route. At any other request its engine
// dies, and it answers with errors until some time after its health is checked.
func linger(port string) {
	var dead atomic.Bool
	http.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"choices":[{}]}`) })
	http.HandleFunc("/v1/completions", func(w http.ResponseWriter, _ *http.Request) {
		dead.Store(true)
		w.WriteHeader(http.StatusInternalServerError)
	})
	http.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) {
		if dead.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			time.AfterFunc(200*time.Millisecond, func() { log.Fatal("CUDA out of memory") })
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+port, nil))
}

func TestErrorsFromAServerWhoseEngineHasDiedAreNotRecordedAsAnswers(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	c := r.run(asked(loaded(events.Launch{Engine: "vllm", Argv: []string{testenv.Must(os.Executable()), "linger"}}), 3))
	r.expect(c, events.OutOfMemory, "CUDA out of memory")
	equal(t, "the events", c.story(), "attempt.claimed trial.started trial.ready trial.ended attempt.ended")
}

func TestErrorsFromALiveServerAreRecordedAndAreNotACrash(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	c := r.run(asked(loaded(simulator("--fail", "0.5", "--refuse-eval"), 1), 2))
	r.expect(c, "", "")
	answers, m := all[events.ItemAnswered](c), all[events.LoadMeasured](c)[0].Metrics
	wantCount[events.ItemAnswered](t, c, 2)
	equal(t, "the first answer has an error", answers[0].Tries[0].Error != nil, true)
	contains(t, "why the load is invalid", strings.Join(m.InvalidReasons, " "), "failed_requests")
}

func TestAScriptMayLeaveItsServerInTheBackground(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	c := r.run(loaded(wrapped(`"$@" &`, simulator("--child-lock", r.file("lock"))), 1))
	r.expect(c, "", "")
	if locked(r.file("lock")) {
		t.Error("the server's child outlived the trial")
	}
}

// stranger is a healthy server that is not the launcher's.
func stranger(t *testing.T, port int) (int, *atomic.Int64) {
	requests, healthy := new(atomic.Int64), sim.New(sim.Config{})
	s := &httptest.Server{Listener: testenv.Must(net.Listen("tcp", proc.Address(port))), Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		healthy.ServeHTTP(w, r)
	})}}
	s.Start()
	t.Cleanup(s.Close)
	return s.Listener.Addr().(*net.TCPAddr).Port, requests
}

func onPort(port int) events.Launch {
	l := simulator()
	l.Argv[slices.Index(l.Argv, "{port}")] = strconv.Itoa(port)
	return l
}

func TestAnotherServerOnThePortGetsNoLoad(t *testing.T) {
	t.Parallel()
	t.Run("it is there first", func(t *testing.T) {
		r := newRig(t)
		taken, requests := stranger(t, 0)
		free := sparePort()
		c := r.run(loaded(onPort(free), 1), loaded(onPort(taken), 1))
		r.expect(c, "", "")
		if s := all[events.TrialStarted](c); *s[0].Port != free || *s[1].Port == taken || requests.Load() > 0 {
			t.Errorf("asked for %d and %d, got %d and %d; the stranger had %d requests", free, taken, *s[0].Port, *s[1].Port, requests.Load())
		}
	})
	t.Run("it arrives during the boot", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			t.Skip("the owner of a port is known only through lsof here")
		}
		r := newRig(t)
		attempt := r.request(loaded(wrapped(`sleep 120; "$@"`, simulator()), 1))
		r.start()
		_, requests := stranger(t, *all[events.TrialStarted](await[events.TrialStarted](r, attempt, 1))[0].Port)
		r.expect(r.ended(attempt), events.PortTaken, "another program")
		if requests.Load() > 0 {
			t.Errorf("the stranger had %d requests", requests.Load())
		}
	})
}

func TestTheEnvironmentComesFromTheLogAndSecretsStayOutOfIt(t *testing.T) {
	const key, inherited = "key-5f3a9c1e77", "tok-90b2d4e6aa"
	for name, value := range map[string]string{"SERVER_KEY": key, "HF_TOKEN": inherited, "VLLM_STRAY": "1", "UNWANTED": "2", "PLAIN": "3"} {
		t.Setenv(name, value)
	}
	r := newRig(t)
	r.plan.Server.APIKey = new("${secret:SERVER_KEY}")
	l := wrapped(`echo "<$VLLM_STRAY|$UNWANTED|$PLAIN|$VLLM_SET|$HF_TOKEN>"; echo "$@" >&2; exec "$@"`,
		simulator("--api-key", "${secret:SERVER_KEY}", "--model", "m-${secret:SERVER_KEY}"))
	l.Env, l.Unset = map[string]string{"VLLM_SET": "4"}, []string{"UNWANTED"}
	c := r.run(loaded(l, 1), loaded(wrapped(`echo "bad key $SERVER_KEY"; exit 1`, l), 1))
	r.expect(c, events.Crashed, "bad key [secret]")
	if out := r.text(all[events.TrialEnded](c)[0].Stdout); !strings.Contains(out, "<||3|4|[secret]>") {
		t.Errorf("the server saw %q", out)
	}
	for text, want := range map[string]bool{"--api-key [secret]": true, key: false, inherited: false} {
		equal(t, "the store holds "+text, r.stored(text), want)
	}
	equal(t, "the launcher logged the key", strings.Contains(string(r.logged.Bytes()), key), false)
}
