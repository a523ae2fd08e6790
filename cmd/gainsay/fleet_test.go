package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"gainsay/events"
	"gainsay/internal/fleet"
	"gainsay/internal/proc"
)

func (u *user) fleet() (status fleet.Status) {
	u.Helper()
	p := u.start("fleet", "--json")
	if <-p.done; p.ProcessState.Success() {
		if err := json.Unmarshal(p.stdout.Bytes(), &status); err != nil {
			u.Fatal(err)
		}
	}
	time.Sleep(100 * time.Millisecond) // Callers poll, and each look is a process.
	return status
}

func (u *user) untilHost(host, what string, holds func(fleet.Launcher) bool) {
	u.Helper()
	u.until(host+" "+what, func() bool {
		return slices.ContainsFunc(u.fleet().Launchers, func(l fleet.Launcher) bool { return l.Host == host && holds(l) })
	})
}

func (u *user) startLauncher(host string, flags ...string) *process {
	return u.start(append([]string{"serve", "launcher", "--allow", "gainsay", "--name", host}, flags...)...)
}

func (u *user) terminate(p *process) {
	u.Helper()
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		u.Fatal(err)
	}
	u.wait(p, 0)
}

func (u *user) freePort() int {
	port, err := proc.FreePort()
	if err != nil {
		u.Fatal(err)
	}
	return port
}

func fetchPage(address, path string) (int, string) {
	reply, err := http.Get("http://" + address + path)
	if err != nil {
		return 0, ""
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(body)
}

func TestServicesStartBeforeNATSOutliveItsRestartAndTuneOnManySlots(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	port, dir, health := u.freePort(), t.TempDir(), proc.Address(u.freePort())
	u.env = append(u.env, "GAINSAY_NATS=nats://"+proc.Address(port))
	startNATS := func() *server.Server {
		s, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, JetStream: true, StoreDir: dir, NoSigs: true})
		if err != nil {
			t.Fatal(err)
		}
		s.Start()
		t.Cleanup(s.Shutdown)
		return s
	}
	answers := func(path string, code int) {
		u.until(path+" says "+http.StatusText(code), func() bool { got, _ := fetchPage(health, path); return got == code })
	}
	services := []*process{
		u.startLauncher("one", "--slots", "3", "--listen", health), u.start("serve", "scorer"), u.start("serve", "report"),
		u.start("serve", "gate"), u.start("serve", "gate"),
	}
	answers("/healthz", http.StatusOK)
	answers("/readyz", http.StatusServiceUnavailable)
	nats := startNATS()
	answers("/readyz", http.StatusOK)
	nats.Shutdown()
	nats.WaitForShutdown()
	answers("/readyz", http.StatusServiceUnavailable)
	startNATS()
	answers("/readyz", http.StatusOK)

	u.simPlan("", fewItems+"variants: [{name: fast, extra_args: --speed 4}, {name: bad, extra_args: --oom}]")
	u.wantVerdicts(u.session(0, "submit", "plan.yaml", "--wait"), "fast KEEP", "bad FAILED out_of_memory")
	slots := map[string]bool{}
	for _, e := range u.events() {
		if claim, ok := e.Data.(*events.AttemptClaimed); ok {
			slots[claim.Slot] = true
		}
	}
	if len(slots) != 3 {
		t.Errorf("%d slots were used", len(slots))
	}
	_, metrics := fetchPage(health, "/metrics")
	u.wantText("/metrics", metrics, `gainsay_attempts_total{outcome="out_of_memory"}`, `gainsay_slots{state="free"}`, "gainsay_log_reachable 1")
	for _, p := range services {
		u.terminate(p)
		for line := range bytes.Lines(p.stderr.Bytes()) {
			if !json.Valid(line) {
				t.Errorf("%q logged %s", p.Args, line)
			}
		}
	}
}

func TestWorkMovesOffAHostThatIsPausedOrDrained(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("serve", "gate")
	paused := u.startLauncher("paused", "--lease", "1s")
	u.untilHost("paused", "has joined", func(fleet.Launcher) bool { return true })
	u.run(0, "fleet", "drain", "paused")
	u.wantText("fleet", u.run(0, "fleet").stdout.String(), "drained: paused")
	u.run(2, "fleet", "drain", "unknown")
	u.terminate(paused)
	paused = u.startLauncher("paused", "--lease", "1s")
	u.untilHost("paused", "has returned", func(fleet.Launcher) bool { return true })

	u.simPlan("--boot 1s", "accuracy: off")
	u.wantText("submit", u.run(0, "submit", "plan.yaml").stderr.String(), "waiting: paused is drained")
	has := func(kind func(events.Payload) bool) func() bool {
		return func() bool {
			return slices.ContainsFunc(u.events(), func(e *events.Event) bool { return kind(e.Data) })
		}
	}
	claimed := has(func(p events.Payload) bool { _, ok := p.(*events.AttemptClaimed); return ok })
	if time.Sleep(500 * time.Millisecond); claimed() {
		t.Fatal("a drained host claimed an attempt")
	}
	u.run(0, "fleet", "undrain", "paused")
	u.until("the launch", func() bool { return len(u.journal("launch")) > 0 })
	_ = paused.Process.Signal(syscall.SIGSTOP)
	other := u.startLauncher("other")
	u.until("the lease runs out", has(func(p events.Payload) bool {
		revoked, ok := p.(*events.AttemptRevoked)
		return ok && revoked.Reason == events.RevokedByLease
	}))
	u.until("another host takes over", has(func(p events.Payload) bool {
		claim, ok := p.(*events.AttemptClaimed)
		return ok && claim.Host.Name == "other"
	}))
	u.terminate(other)
	_ = paused.Process.Signal(syscall.SIGCONT)
	u.terminate(paused)

	hosts, revoked := map[string]string{}, map[string]bool{}
	for _, e := range u.events() {
		switch data := e.Data.(type) {
		case *events.AttemptClaimed:
			hosts[e.Chain.Name] = data.Host.Name
		case *events.AttemptRevoked:
			revoked[data.Attempt] = true
		case *events.EvidenceAdmitted:
			if revoked[data.Attempt] {
				t.Errorf("the late result of %s was admitted", data.Attempt)
			}
		case *events.AttemptEnded:
			if delete(hosts, e.Chain.Name); data.Failure != nil && !revoked[e.Chain.Name] {
				t.Errorf("SIGTERM did not let %s finish: %+v", e.Chain.Name, data.Failure)
			}
		}
	}
	if left := u.fleet().Launchers; len(hosts) > 0 || len(left) > 0 {
		t.Errorf("attempts left open: %v; launchers still shown: %v", hosts, left)
	}
}

func TestAPlanThatNothingFitsSaysWhichLabelIsMissing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("plan.yaml", "server:\n  command: gainsay simulate --port {port}\n  requires: {rack: c3}\naccuracy: off")
	u.wantText("run", u.run(2, "run", "plan.yaml").stderr.String(), "this machine cannot run the session: no slot has the label rack=c3")
	u.wantText("serve", u.run(2, "serve", "launcher").stderr.String(), "--allow")
	u.startLauncher("one", "--label", "rack=b2")
	u.untilHost("one", "has joined", func(fleet.Launcher) bool { return true })
	u.wantText("submit", u.run(0, "submit", "plan.yaml").stderr.String(), "no slot has the label rack=c3 (there is b2)")
}
