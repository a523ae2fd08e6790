//go:build e2e

package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/events/credentials"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/clustertest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/sim"
)

var (
	faultCount = flag.Int("faults", 8, "how many faults the fleet is put through")
	faultSeed  = flag.Uint64("faults.seed", 1, "which faults, and when")
)

const (
	insideVariable = "GAINSAY_TEST_OWN_NETWORK"
	faultLease     = 2 * time.Second
)

// inOwnNetwork runs the test again in new network and mount namespaces, which have no route
// to anywhere and vanish with it. It reports whether this process is that second run.
func inOwnNetwork(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		return true
	}
	testenv.Program(t, "ip")
	unshare := []string{testenv.Program(t, "unshare"), "--net", "--mount"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if exec.Command(unshare[0], append(unshare[1:], "true")...).Run() != nil {
		testenv.Missing(t, "the right to make a network namespace")
	}
	if out, err := exec.Command("go", "tool", "-n", "nats-server").CombinedOutput(); err != nil { // while it can still be downloaded
		t.Fatalf("%v: %s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), unshare[0], append(unshare[1:], os.Args[0], "-test.v", "-test.timeout=0", "-test.run=^"+t.Name()+"$",
		fmt.Sprint("-faults=", *faultCount), fmt.Sprint("-faults.seed=", *faultSeed))...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), insideVariable+"=1"), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.CombinedOutput()
	if t.Logf("\n%s", out); err != nil {
		t.Fatal(err)
	}
	return false
}

// testbed is three NATS nodes and two hosts that run every service, each in its own namespace on one bridge.
type testbed struct {
	*user
	cluster  *clustertest.Cluster
	services map[hostRole]*process
	random   *rand.Rand
}

type hostRole struct {
	host string
	role credentials.Role
}

var (
	testHosts    = []string{"host1", "host2"}
	serviceRoles = []credentials.Role{credentials.Launcher, credentials.Gate, credentials.Scorer, credentials.Report}
)

func (b *testbed) sh(format string, args ...any) {
	b.Helper()
	if out, err := exec.Command("sh", "-ec", fmt.Sprintf(format, args...)).CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
}

func newTestbed(t *testing.T) *testbed {
	b := &testbed{user: newUser(t), services: map[hostRole]*process{}, random: rand.New(rand.NewPCG(*faultSeed, 0))}
	b.sh("mount -t tmpfs none /run; ip link set lo up; ip link add hub type bridge; ip addr add 10.77.0.100/24 dev hub; ip link set hub up")
	var options clustertest.Options
	for i, name := range append([]string{"nats1", "nats2", "nats3"}, testHosts...) {
		address := fmt.Sprint("10.77.0.", i+1)
		b.sh(`ip netns add %[1]s; ip link add %[1]s type veth peer name eth0 netns %[1]s; ip link set %[1]s master hub up
			ip -n %[1]s addr add %[2]s/24 dev eth0; ip -n %[1]s link set eth0 up; ip -n %[1]s link set lo up`, name, address)
		if i < len(options.Networks) {
			options.Networks[i] = clustertest.Network{Host: address, Prefix: []string{"ip", "netns", "exec", name}}
		}
	}
	b.cluster = clustertest.Start(t, options)
	for _, host := range testHosts {
		for _, role := range serviceRoles {
			b.serve(hostRole{host, role})
		}
	}
	return b
}

func (b *testbed) serve(at hostRole) {
	args := []string{"netns", "exec", at.host, "gainsay", "serve", string(at.role)}
	if at.role == credentials.Launcher {
		args = append(args, "--name", at.host, "--state-dir", b.path(at.host), "--allow", "gainsay", "--slots", "2", "--lease", faultLease.String())
	}
	as := *b.user
	as.env = slices.Concat(b.env, b.cluster.Env(at.role), []string{"XDG_STATE_HOME=" + b.path(at.host+"-state")})
	b.services[at] = as.spawn("ip", args...)
}

func (b *testbed) pause(least, most time.Duration) {
	time.Sleep(least + time.Duration(b.random.Int64N(int64(most-least))))
}

type fault struct {
	name   string
	inject func()
}

// faults returns one fault of each kind. Each heals before it returns.
func (b *testbed) faults() []fault {
	host := func() string { return testHosts[b.random.IntN(len(testHosts))] }
	// Once a link is off the bridge its packets are dropped, and no connection is reset.
	partition := func(name string) {
		b.sh("ip link set %s nomaster", name)
		b.pause(faultLease/2, 3*faultLease)
		b.sh("ip link set %s master hub", name)
	}
	all := []fault{
		{"kill the stream's leader", func() {
			leader := b.cluster.Leader()
			leader.Kill()
			b.pause(0, 2*time.Second)
			leader.Start()
		}},
		{"pause a launcher past its lease", func() {
			p := b.services[hostRole{host(), credentials.Launcher}].Process
			_ = p.Signal(syscall.SIGSTOP) // one that has died is noticed below
			b.pause(2*faultLease, 3*faultLease)
			_ = p.Signal(syscall.SIGCONT)
		}},
		{"partition a host", func() { partition(host()) }},
		{"partition the stream's leader", func() { partition(b.cluster.Leader().Name) }},
	}
	for _, role := range serviceRoles {
		all = append(all, fault{"kill a " + string(role), func() {
			// Half of the time, both copies of the service are killed.
			hosts := [][]string{{host()}, testHosts}[b.random.IntN(2)]
			for _, h := range hosts {
				b.services[hostRole{h, role}].kill()
			}
			b.pause(0, 500*time.Millisecond)
			for _, h := range hosts {
				b.serve(hostRole{h, role})
			}
		}})
	}
	return all
}

// witness appends to a chain of its own until ctx ends, and returns the hashes of what was acknowledged.
func witness(ctx context.Context, t *testing.T, log *eventlog.Log) (hashes []string) {
	var head *events.Event
	for ctx.Err() == nil {
		stored, err := log.Append(ctx, events.Chain{Session: "witness", Writer: events.Operator, Name: "witness"}, head, events.Draft{Data: &events.StopRequested{}})
		if err != nil {
			if ctx.Err() == nil {
				t.Errorf("the witness: %+v", err)
			}
			break
		}
		head, hashes = stored[0], append(hashes, stored[0].Hash)
		time.Sleep(50 * time.Millisecond)
	}
	return hashes
}

func TestClusterLosesAndDuplicatesNothingUnderFaults(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	b := newTestbed(t)
	f := &localFleet{t, b.cluster.Open(credentials.Operator).Log()}
	witnessing, stop := context.WithCancel(t.Context())
	acknowledged := make(chan []string, 1)
	go func() { acknowledged <- witness(witnessing, t, f.log) }()

	// A reader remembers every event that it was shown. Each fault waits until it shows that trials are running again.
	var seen, ids []string
	follower, trials, open := f.log.Reader(eventlog.Filter{}), 0, 0
	follow := func() {
		if err := follower.Read(t.Context(), func(e *events.Event) error {
			switch seen = append(seen, e.Hash); e.Data.(type) {
			case *events.TrialStarted:
				trials++
			case *events.SessionEnded:
				open--
			}
			return nil
		}); err != nil {
			t.Fatalf("%+v", err)
		}
		for ; open < 2; open++ {
			ids = append(ids, f.submit(strings.Replace(fleetPlan, "{port}", "{port} --journal '"+b.path("journal.jsonl")+"'", 1)))
		}
	}
	kinds, injected := b.faults(), map[string]int{}
	for n := range *faultCount {
		if n%len(kinds) == 0 {
			b.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		follow()
		before := trials
		b.until("a trial starts", func() bool { time.Sleep(40 * time.Millisecond); follow(); return trials > before })
		b.pause(0, 300*time.Millisecond)
		kind := kinds[n%len(kinds)]
		kind.inject()
		injected[kind.name]++
		for at, p := range b.services {
			if p.ended() {
				t.Fatalf("seed %d, fault %d (%s): the %s of %s exited:\n%s", *faultSeed, n, kind.name, at.role, at.host, &p.stderr)
			}
		}
	}

	lost, expired, outcomes := 0, 0, map[string]int{}
	for _, id := range ids {
		view := f.await(id)
		f.wantSound(view)
		for _, a := range view.State.Attempts {
			if a.Revoked != nil && a.Revoked.Reason == events.RevokedByLease {
				expired++
			} else if failure := a.Failure(); failure != nil && failure.Cause == events.LauncherLost {
				lost++
			}
		}
		for _, v := range view.Session().Verdicts {
			outcomes[fmt.Sprint(v.Variant, " ", v.Outcome, " ", v.Reason)]++
			if v.Variant != "fast" && v.Outcome == events.Keep {
				t.Errorf("session %s kept %s", id, v.Variant)
			}
		}
	}
	stop()
	witnessed, stored := <-acknowledged, map[string]bool{}
	var again []string
	if err := b.cluster.Open(credentials.Analyst).Log().Reader(eventlog.Filter{}).Read(t.Context(), func(e *events.Event) error {
		again, stored[e.Hash] = append(again, e.Hash), true
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	if len(again) < len(seen) || !slices.Equal(seen, again[:len(seen)]) {
		t.Errorf("seed %d: the %d events that were read are not the start of the %d in the log", *faultSeed, len(seen), len(again))
	}
	if i := slices.IndexFunc(witnessed, func(h string) bool { return !stored[h] }); i >= 0 {
		t.Errorf("seed %d: the acknowledged event %s is gone", *faultSeed, witnessed[i])
	}
	if lost+expired == 0 {
		t.Error("no fault hit a running trial")
	}
	b.until("no server is left", func() bool {
		return !slices.ContainsFunc(b.journal(sim.Launch), func(e sim.Entry) bool { return b.alive(e.PID) })
	})
	t.Logf("%d faults %v\n%d sessions, %d events (%d the witness's), %d leases expired, %d attempts closed by a returning launcher\nverdicts %v",
		*faultCount, injected, len(ids), len(again), len(witnessed), expired, lost, outcomes)
}
