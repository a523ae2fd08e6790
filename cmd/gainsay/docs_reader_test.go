package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.yaml.in/yaml/v3"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/sim"
)

// manualReader follows one page of the manual. The simulator stands in for every engine, and for every server that a URL names.
type manualReader struct {
	*user
	// servers holds the stand-in for each URL.
	servers map[string]string
	// open is a session that waits for proposals, and services are those of a fleet.
	open     *process
	services []*process
}

const (
	standInEngine = "exec gainsay simulate --ttft 10ms --gap 10ms --slots 8 --allow-unknown" +
		" --effect 'fast:speed=10;max-num-batched-tokens:speed=10;kv-cache-dtype=fp8:oom' \"$@\"\n"
	smallPlan = `name: my-session
server: {command: vllm serve meta-llama/Llama-3.1-8B-Instruct}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 2, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: {task: recall, keys: 3, limit: 16, max_drop_pct: 16}
`
	fastVariant = "variants: [{name: fast, extra_args: --fast}]\n"
	natsHosts   = "nats1.example.com,nats2.example.com,nats3.example.com"
)

var (
	serverURL      = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	standInAddress = regexp.MustCompile(serverURL.String() + `|^export GAINSAY_NATS=\S+`)
	planArgument   = regexp.MustCompile(`\S+\.yaml`)
)

func newManualReader(t *testing.T) *manualReader {
	r := &manualReader{user: newUser(t), servers: map[string]string{}}
	testenv.Check(t, os.CopyFS(r.dir, testenv.Must(fs.Sub(repository, "examples"))))
	for _, dir := range []string{"old", "new", "artifacts/run1"} {
		testenv.Check(t, os.MkdirAll(r.path(dir), 0o700))
	}
	for _, name := range []string{"vllm", "old/vllm", "new/vllm"} {
		r.write(name, "#!/bin/sh\nshift 2\n"+standInEngine)
	}
	r.write("llama-server", "#!/bin/sh\n"+standInEngine)
	r.write("model.gguf", "")
	var requests strings.Builder
	for i := range 130 {
		fmt.Fprintf(&requests, `{"messages": [{"role": "user", "content": "What is ticket %d about?"}], "max_tokens": 16}`+"\n", i)
	}
	r.write("requests.jsonl", requests.String())
	r.write("questions.csv", "prompt,answer\nWhat is the capital of Austria?,Vienna\nAnd of Peru?,Lima\n")
	r.write("artifacts/run1/result.json", `{"completed": 8, "output_throughput": 900}`)
	r.env = append(r.env, "PATH="+r.dir+string(os.PathListSeparator)+os.Getenv("PATH"), "GAINSAY_CACHE="+t.TempDir())
	return r
}

// withStandIns points a statement or a plan at this reader's own servers.
func (r *manualReader) withStandIns(text string) string {
	return serverURL.ReplaceAllStringFunc(strings.ReplaceAll(text, natsHosts, "127.0.0.1"), func(url string) string {
		if r.servers[url] == "" {
			s := httptest.NewServer(sim.New(sim.Config{Timing: sim.Timing{TTFT: 20 * time.Millisecond, Gap: 3 * time.Millisecond, Slots: 8}}))
			r.Cleanup(s.Close)
			r.servers[url] = s.URL
		}
		return r.servers[url]
	})
}

// finish ends what the page has left running.
func (r *manualReader) finish() {
	if r.open != nil {
		endingTheOpenSession(r, "gainsay stop")
	}
	for _, p := range r.services {
		r.terminate(p)
	}
}

func (r *manualReader) terminate(p *process) {
	testenv.Check(r, p.Process.Signal(syscall.SIGTERM))
	r.wait(p, 0)
}

func (r *manualReader) shell(statement string) *process { return r.spawn("sh", "-c", statement) }

// untilItPrints starts a statement, and waits until its output has that text.
func (r *manualReader) untilItPrints(statement, want string) *process {
	output := fmt.Sprintf("%d.out", time.Now().UnixNano())
	p := r.shell("exec " + statement + " > " + output + " 2>&1")
	r.until("it prints "+want, func() bool {
		if p.ended() {
			r.Fatalf("%q ended:\n%s", p.Args, r.textOf(output))
		}
		return strings.Contains(r.textOf(output), want)
	})
	return p
}

func (r *manualReader) savePlan(text string) { r.write(namedPlan.FindStringSubmatch(text)[1], text) }

// withFlags gives a statement those flags, each with its value, in place of any that it has.
func withFlags(statement string, flags ...string) string {
	for _, flag := range flags {
		name, _, _ := strings.Cut(flag, " ")
		statement = regexp.MustCompile(" "+name+` \S+`).ReplaceAllString(statement, "") + " " + flag
	}
	return statement
}

func asWritten(r *manualReader, statement string) { r.wait(r.shell(statement), 0) }

func onTheSimulator(r *manualReader, statement string) { asWritten(r, statement+" --simulated") }

// inCI is for building and testing Gainsay itself, which a test cannot do from within.
func inCI(r *manualReader, statement string) {
	r.wantText(".ci/run", string(testenv.Must(fs.ReadFile(repository, ".ci/run"))), "step "+statement+"\n")
}

// onAShortPlan runs the page's own plan, with small loads and with margins so wide that a busy machine changes no verdict.
func onAShortPlan(r *manualReader, statement string) {
	name := cmp.Or(planArgument.FindString(statement), "plan.yaml")
	var plan map[string]any
	testenv.Check(r, yaml.Unmarshal([]byte(cmp.Or(r.textOf(name), smallPlan+fastVariant)), &plan))
	section := func(name string) map[string]any {
		if plan[name] == nil {
			plan[name] = map[string]any{}
		}
		return plan[name].(map[string]any)
	}
	workload, grading := section("workload"), section("grading")
	if workload["data"] == nil {
		maps.Copy(workload, map[string]any{"input_tokens": 32, "output_tokens": 8})
	}
	_, searches := plan["search"]
	delete(plan, "search")
	run := asWritten
	if grading["objective"] == events.ObjectiveCapacity {
		plan["budget"], grading["limits"], run = "20s", map[string]int{"ttft_p50_ms": 800}, seekingTheCapacity
	} else {
		maps.Copy(workload, map[string]any{"concurrency": 2, "requests": 2, "warmup_requests": 0})
		if grading["mode"] == string(events.ModeRegression) {
			maps.Copy(grading, map[string]any{"max_loss_pct": 99, "guards": map[string]any{}})
		} else {
			maps.Copy(grading, map[string]any{"min_gain_pct": 30, "max_pairs": 12})
		}
		if plan["accuracy"] == nil {
			section("fidelity")["limit"] = 48
		}
		if delete(plan, "budget"); searches {
			plan["variants"] = []map[string]string{{"name": "fast", "extra_args": "--fast"}}
		}
	}
	r.write(name, string(testenv.Must(yaml.Marshal(plan))))
	run(r, statement)
}

func inShortRounds(r *manualReader, statement string) {
	if serverURL.MatchString(statement) {
		statement = withFlags(statement, "--concurrency 2", "--requests 2", "--max-loss-pct 99", "--guards '{}'", "--fidelity-limit 48")
	}
	asWritten(r, statement)
}

// withAShortSearch limits the median, since a p99 takes more requests than a short search sends.
func withAShortSearch(r *manualReader, statement string) {
	seekingTheCapacity(r, withFlags(strings.ReplaceAll(statement, "_p99_", "_p50_"), "--budget 15s"))
}

// seekingTheCapacity accepts a session without a figure only if this machine was too busy to send its loads in time.
func seekingTheCapacity(r *manualReader, statement string) {
	p := r.shell(statement)
	if <-p.done; p.ProcessState.ExitCode() == 1 {
		s := r.session(0, "show")
		problem := ptr.Value(s.Capacity.Problem)
		if problem == events.CapacityClientBound || problem == events.CapacityOutOfTime || ptr.Value(s.StopReason) == events.StopTimeExhausted {
			r.Logf("this machine is too busy for %s: %s", statement, problem)
			return
		}
	}
	r.wait(p, 0)
}

func withASmallLoad(r *manualReader, statement string) {
	statement = strings.NewReplacer("--duration 60s", "--duration 100ms", "--rate 5 ", "--rate 500 ").Replace(statement)
	p := r.shell(withFlags(statement, "--concurrency 2", "--output-tokens 4"))
	<-p.done
	// On a busy machine the measurement may rightly be invalid.
	if !strings.Contains(p.stdout.String()+p.stderr.String(), "the client could not keep up") {
		r.wait(p, 0)
	}
}

// openSession starts a session that waits for proposals, unless one is open, and returns once it has its baseline.
// It is called my-session only if the statement is about that one, since a later statement may start from the page's own session.
func (r *manualReader) openSession(statement string) {
	if r.open != nil {
		return
	}
	plan := smallPlan + "await_proposals: true\n"
	if !strings.Contains(statement, "my-session") {
		plan = strings.Replace(plan, "my-session", "open", 1)
	}
	r.write("open.yaml", plan)
	r.open = r.untilItPrints("gainsay run open.yaml", "baseline")
	r.until("it has a baseline", func() bool { return len(payloads[events.BaselineEstablished](r.events())) > 0 })
}

func onAnOpenSession(r *manualReader, statement string) {
	r.openSession(statement)
	asWritten(r, statement)
}

// afterAnInterruption leaves the resumed session open, so its exit status is checked when it is stopped.
func afterAnInterruption(r *manualReader, statement string) {
	r.openSession(statement)
	testenv.Check(r, r.open.Process.Signal(os.Interrupt))
	r.wait(r.open, 130)
	r.open = r.untilItPrints(statement, "\n")
}

func endingTheOpenSession(r *manualReader, statement string) {
	onAnOpenSession(r, statement)
	r.wait(r.open, 0)
	r.open = nil
}

// untilInterrupted is for a server. The flag moves it to a free port.
func untilInterrupted(flag string) func(*manualReader, string) {
	return func(r *manualReader, statement string) {
		r.terminate(r.untilItPrints(withFlags(statement, flag), "127.0.0.1:"))
	}
}

func asAService(r *manualReader, statement string) {
	r.services = append(r.services, r.untilItPrints(strings.TrimSuffix(statement, "&"), "\n"))
}

// withANATSServer stands one server in for the three, with the certificate and the accounts that the page has made.
func withANATSServer(r *manualReader, _ string) {
	r.write("creds/nats.conf", fmt.Sprintf("listen: 127.0.0.1:-1\nmax_payload: 8MB\njetstream {store_dir: %q}\n"+
		"tls {cert_file: %q, key_file: %q, timeout: 60}\nauthorization {timeout: 60}\ninclude \"server/accounts.conf\"\n",
		r.TempDir(), r.path("creds/server/server.pem"), r.path("creds/server/server.key")))
	options, err := server.ProcessConfigFile(r.path("creds/nats.conf"))
	testenv.Check(r, err)
	options.NoSigs = true
	s := testenv.Must(server.NewServer(options))
	s.Start()
	r.Cleanup(s.Shutdown)
	r.until("NATS is ready", func() bool { return s.ReadyForConnections(time.Second) })
	r.env = append(r.env, "GAINSAY_NATS=tls://"+s.Addr().String())
}
