package launcher_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/fleet"
	"gainsay/services/launcher"
)

// join runs a member of a fleet that allows the simulator and the shell.
func (r *rig) join(m launcher.Member) {
	host := rigOn(r.T, r.storeDir, r.store, "")
	m.Allow = append(m.Allow, testenv.Must(os.Executable()), "/bin/sh")
	host.config.Member, host.config.Lease = &m, r.config.Lease
	host.start()
}

func (r *rig) sibling(session string) *rig { return rigOn(r.T, r.storeDir, r.store, session) }

// shows waits until the launcher's bulletin meets a condition.
func (r *rig) shows(what string, holds func(fleet.Launcher) bool) {
	r.Helper()
	testenv.Eventually(r.T, what, func() bool { return slices.ContainsFunc(testenv.Must(fleet.Read(r.Context(), r.log)).Launchers, holds) })
}

func (r *rig) revoke(attempt string) { r.decide(&events.AttemptRevoked{Attempt: attempt}) }

// idle is a trial that costs little and never ends.
func idle() events.Trial { return loaded(wrapped("exec sleep 600", simulator())) }

// fourGPUs stands in for the driver. The device whose number is in the file that it returns has its memory taken.
func fourGPUs(t *testing.T) (taken string) {
	dir := t.TempDir()
	taken = filepath.Join(dir, "taken")
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(`#!/bin/sh
for i in 0 1 2 3; do case $1 in
*uuid*) echo "$i, GPU-$i, NVIDIA H100 80GB HBM3, 570.86.15, 81559" ;;
*) grep -qs $i `+taken+` && used=70000 || used=1; echo "$i, $used, 650.00, 0x0000000000000004" ;;
esac; done`), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
	return taken
}

func TestEachTrialIsPinnedToItsOwnDevices(t *testing.T) {
	if ranApart(t) {
		return
	}
	fourGPUs(t)
	r := newRig(t)
	r.plan.Server.Requires.Labels = map[string]string{"gpu": "H100"}
	sized := func(gpus int) events.Trial {
		l := wrapped(`echo "sees $CUDA_VISIBLE_DEVICES$HIP_VISIBLE_DEVICES."; exec "$@"`, simulator("--ttft", "60ms"))
		l.GPUs, l.Env = &gpus, map[string]string{"CUDA_VISIBLE_DEVICES": "0", "HIP_VISIBLE_DEVICES": "0"}
		return loaded(l, 1)
	}
	blocker, pair := r.request(idle()), r.request(sized(2), sized(1))
	unlike := r.grant(&events.TrialRequested{Trials: []events.Trial{idle()}, Hardware: new("another kind")})
	r.join(launcher.Member{})
	c := r.ended(pair)
	r.expect(c, "", "")
	for i, want := range []string{"sees 2,3.", "sees 2."} {
		if out := r.text(all[events.TrialEnded](c)[i].Stdout); !strings.Contains(out, want) {
			t.Errorf("trial %d wrote %q, want %q", i, out, want)
		}
	}
	equal(t, "the recorded GPUs", all[events.TrialStarted](c)[0].GPUs, []string{"GPU-2", "GPU-3"})
	equal(t, "the recorded variables", all[events.TrialStarted](c)[0].Env, map[string]string{})
	usage := all[events.TrialEnded](c)[1].GPUs
	if len(usage) != 1 {
		t.Fatalf("got the usage of %d GPUs, want 1", len(usage))
	}
	equal(t, "the sampled GPU", usage[0].ID, "GPU-2")
	equal(t, "its mean power", usage[0].MeanPowerW, new(650.0))
	equal(t, "its time throttled", usage[0].ThrottledPct, new(100.0))
	contains(t, "the claim's hardware", all[events.AttemptClaimed](r.chain(blocker))[0].Hardware, "1 x NVIDIA H100 80GB HBM3, driver 570.86.15")
	equal(t, "the attempt for other hardware", r.chain(unlike).story(), "")
}

func TestAnOccupiedDeviceGetsNoLaunchAndItsSlotIsSetAside(t *testing.T) {
	if ranApart(t) {
		return
	}
	testenv.Check(t, os.WriteFile(fourGPUs(t), []byte("1"), 0o600))
	r := newRig(t)
	r.config.Lease = 100 * time.Millisecond
	r.join(launcher.Member{Slots: 2})
	l := wrapped(`[ $CUDA_VISIBLE_DEVICES = 2,3 ] || touch launched; exec "$@"`, simulator())
	for failures := 0; failures < 3; {
		// The other slot gets one that comes before the first is free again.
		if c := r.ended(r.request(loaded(l))); strings.HasSuffix(all[events.AttemptClaimed](c)[0].Slot, "/0") {
			r.expect(c, events.GPUOccupied, "GPU 1 (GPU-1) has 70000 MiB")
			failures++
		}
	}
	r.shows("one slot set aside", func(l fleet.Launcher) bool {
		return l.Slots[0].Aside != nil && l.Slots[1].Aside == nil && l.Aside == nil
	})
	r.expect(r.ended(r.request(loaded(simulator()))), "", "")
	if _, err := os.Stat(r.file("launched")); err == nil {
		t.Error("a server was launched on the occupied device")
	}
}

func TestAHostThatKeepsFailingOneSessionIsKeptFromThatOneOnly(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.join(launcher.Member{})
	failing := loaded(wrapped("echo Address already in use >&2; exit 1", simulator()))
	for range 3 {
		r.expect(r.ended(r.request(failing)), events.PortTaken, "")
	}
	barred := r.request(failing)
	r.shows("the host set aside", func(l fleet.Launcher) bool { return l.Aside != nil && *l.Aside.Session == "s1" })
	other := r.sibling("s2")
	other.expect(other.ended(other.request(loaded(simulator()))), "", "")
	if c := r.chain(barred); len(c) > 0 {
		t.Errorf("while set aside: %s", c.story())
	}
}

func TestAnExclusiveAttemptTakesEverySlot(t *testing.T) {
	t.Parallel()
	narrow := newRig(t)
	wide := narrow.sibling("s2")
	wide.plan.Server.Requires.Exclusive = true
	first := narrow.request(idle())
	narrow.join(launcher.Member{Slots: 2})
	await[events.TrialStarted](narrow, first, 1)
	alone := wide.request(idle())
	narrow.revoke(first)
	before, after := narrow.ended(first), await[events.TrialStarted](wide, alone, 1)
	if after[0].Time.Before(before[len(before)-1].Time) {
		t.Error("it began beside another attempt")
	}
	wide.shows("every slot taken", func(l fleet.Launcher) bool {
		return !slices.ContainsFunc(l.Slots, func(s fleet.Slot) bool { return s.Trial == nil || s.Trial.Session != "s2" })
	})
}

func TestAStandaloneLauncherSaysWhatThisMachineLacks(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.plan.Server.Requires.Labels = map[string]string{"rack": "b2"}
	_, err := r.refusal(loaded(simulator()))
	contains(t, "the error", err.Error(), "no slot has the label rack=b2")
	contains(t, "the hint", errors.FlattenHints(err), "server.requires")
}

func TestAResumeOnOtherHardwareIsNotBlamedOnThePlan(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.grant(&events.TrialRequested{Trials: []events.Trial{idle()}, Hardware: new("8 x MI300X")})
	err := launcher.Run(t.Context(), r.log, r.config)
	hint := errors.FlattenHints(err)
	if !badinput.Is(err) {
		t.Fatalf("got %v, want bad input", err)
	}
	contains(t, "the error", err.Error(), "8 x MI300X")
	contains(t, "the hint", hint, "start a new one")
	equal(t, "the hint blames server.requires", strings.Contains(hint, "server.requires"), false)
}
