package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/fleet"
	"gainsay/internal/machine/proc"
)

func (u *user) fleet() (status fleet.Status) {
	u.Helper()
	p := u.start("fleet", "--json")
	if <-p.done; p.ProcessState.Success() {
		if err := json.Unmarshal(p.stdout.Bytes(), &status); err != nil {
			u.Fatal(err)
		}
	}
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

func freePort() int { return testenv.Must(proc.FreePort()) }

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
	port, dir, health := freePort(), t.TempDir(), proc.Address(freePort())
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

	u.auditedPlan("")
	u.wantVerdicts(u.session(0, "submit", "plan.yaml", "--wait"), "fast KEEP", "wrong REVERT accuracy_drop", "broken FAILED out_of_memory")
	var all []*events.Event
	u.until("the session has its checkpoint", func() bool {
		all = u.events()
		return len(payloads[events.CheckpointSigned](all)) > 0
	})
	slots := map[string]bool{}
	for _, claim := range payloads[events.AttemptClaimed](all) {
		slots[claim.Slot] = true
	}
	key := strings.TrimSpace(u.run(0, "verify", "--print-key").stdout.String())
	testenv.Equal(t, "verified verdicts", u.verified(0, "--key", key).Verdicts, 3)
	testenv.Equal(t, "slots used", len(slots), 3)
	_, metrics := fetchPage(health, "/metrics")
	u.wantText("/metrics", metrics, `gainsay_attempts_total{outcome="out_of_memory"}`, `gainsay_slots{state="free"}`, "gainsay_log_reachable 1")
	for _, p := range services {
		u.terminate(p)
		for line := range bytes.Lines(p.stderr.Bytes()) {
			if !json.Valid(line) {
				t.Errorf("%q logged a line that is not JSON: %s", p.Args, line)
			}
		}
	}
}

func TestWorkMovesOffAHostThatIsPausedOrDrained(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// The first process holds the store, so it must not be the one that is paused.
	u.spawn("sh", "-c", "exec gainsay serve gate --log-format text 2>gate.log")
	u.until("the gate serves", func() bool { return strings.Contains(u.textOf("gate.log"), "level=INFO msg=serving service=gate") })
	u.wantText("serve", u.run(2, "serve", "gate", "--log-format", "xml").stderr.String(), `--log-format: unknown format "xml"`)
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
	u.untilHost("paused", "knows that it is drained", func(l fleet.Launcher) bool { return l.Draining })
	u.until("the gate has requested a trial", func() bool { return len(payloads[events.TrialRequested](u.events())) > 0 })
	undrained := time.Now()
	u.run(0, "fleet", "undrain", "paused")
	u.untilLaunched(paused)
	_ = paused.Process.Signal(syscall.SIGSTOP)
	other := u.startLauncher("other")
	u.until("the lease runs out and another host takes over", func() bool {
		all := u.events()
		return slices.ContainsFunc(payloads[events.AttemptRevoked](all), func(r *events.AttemptRevoked) bool { return r.Reason == events.RevokedByLease }) &&
			slices.ContainsFunc(payloads[events.AttemptClaimed](all), func(c *events.AttemptClaimed) bool { return c.Host.Name == "other" })
	})
	u.terminate(other)
	_ = paused.Process.Signal(syscall.SIGCONT)
	u.terminate(paused)

	hosts, revoked := map[string]string{}, map[string]bool{}
	for _, e := range u.events() {
		switch data := e.Data.(type) {
		case *events.AttemptClaimed:
			hosts[e.Chain.Name] = data.Host.Name
			if e.Time.Before(undrained) {
				t.Errorf("%s claimed an attempt while it was drained", data.Host.Name)
			}
		case *events.AttemptRevoked:
			revoked[data.Attempt] = true
		case *events.EvidenceAdmitted:
			if revoked[data.Attempt] {
				t.Errorf("the late result of %s was admitted", data.Attempt)
			}
		case *events.AttemptEnded:
			delete(hosts, e.Chain.Name)
			if data.Failure != nil && !revoked[e.Chain.Name] {
				t.Errorf("SIGTERM did not let %s finish: %+v", e.Chain.Name, data.Failure)
			}
		}
	}
	if left := u.fleet().Launchers; len(hosts) > 0 || len(left) > 0 {
		t.Errorf("attempts left open: %v; launchers still shown: %v", hosts, left)
	}
}

func TestAPlanThatNoSlotFitsSaysWhichLabelIsMissing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("plan.yaml", "server:\n  command: gainsay simulate --port {port}\n  requires: {rack: c3}\naccuracy: off")
	u.wantText("run", u.run(2, "run", "plan.yaml").stderr.String(), "this machine cannot run the session: no slot has the label rack=c3")
	u.wantText("serve", u.run(2, "serve", "launcher").stderr.String(), "--allow")
	u.startLauncher("one", "--label", "rack=b2")
	u.untilHost("one", "has joined", func(fleet.Launcher) bool { return true })
	u.wantText("submit", u.run(0, "submit", "plan.yaml").stderr.String(), "no slot has the label rack=c3 (there is b2)")
}
