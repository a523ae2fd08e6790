package launcher_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/services/launcher"
)

func TestAChildThatEscapesItsSessionIsEndedBeforeTheNextLaunch(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// The simulator does not start while an earlier child holds the lock.
	l := simulator("--child-lock", r.file("lock"), "--child-setsid")
	r.expect(r.run(loaded(l, 1), loaded(l, 1)), "", "")
	if locked(r.file("lock")) {
		t.Error("the last child lives on")
	}
}

// crash leaves an attempt and its server's child behind, as SIGKILL does.
func (r *rig) crash() (attempt string) {
	attempt = r.crashIn(stuck("--child-lock", r.file("lock"), "--child-setsid"))
	if !locked(r.file("lock")) {
		r.Error("the crash left no orphan")
	}
	return attempt
}

// crashIn kills a launcher once the trial has answered a question.
func (r *rig) crashIn(trial events.Trial) (attempt string) {
	attempt = r.request(trial)
	victim := exec.Command(testenv.Must(os.Executable()), "launch", r.storeDir, r.config.Session)
	victim.Stderr = os.Stderr
	testenv.Check(r, victim.Start())
	defer func() {
		_ = victim.Process.Kill()
		_ = victim.Wait()
	}()
	await[events.ItemAnswered](r, attempt, 1)
	return attempt
}

func TestAResumeEndsOrphansAndClosesTheLostAttempt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	attempt := r.crash()
	r.start()
	c := r.ended(attempt)
	r.expect(c, events.LauncherLost, "")
	equal(t, "the orphan is alive", locked(r.file("lock")), false)
	equal(t, "the events", c.story(), "attempt.claimed trial.started trial.ready item.answered attempt.ended")
}

func TestOrphansAreEndedEvenWithNothingToDo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.crash()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := launcher.Run(ctx, r.log, r.config); err != nil || locked(r.file("lock")) {
		t.Errorf("Run = %v; orphan alive: %t", err, locked(r.file("lock")))
	}
}

func TestAStoppedTrialIsTornDownAndRecorded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stop   func(r *rig, attempt string, interrupt func())
		detail string
	}{
		"interrupted":   {func(_ *rig, _ string, interrupt func()) { interrupt() }, "told to stop"},
		"revoked":       {func(r *rig, attempt string, _ func()) { r.decide(&events.AttemptRevoked{Attempt: attempt}) }, "took the attempt back"},
		"session ended": {func(r *rig, _ string, _ func()) { r.decide(&events.SessionEnded{}) }, "took the attempt back"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			attempt, interrupt := r.request(stuck("--child-lock", r.file("lock")), loaded(simulator(), 1)), r.start()
			await[events.ItemAnswered](r, attempt, 1)
			c.stop(r, attempt, interrupt)
			got := r.ended(attempt)
			r.expect(got, events.Interrupted, c.detail)
			equal(t, "the server's child is alive", locked(r.file("lock")), false)
			wantCount[events.ItemAnswered](t, got, 1)
			wantCount[events.TrialStarted](t, got, 1)
		})
	}
}

func TestAnAttemptEndsAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	attempt := r.grant(&events.TrialRequested{Trials: []events.Trial{stuck()}, TimeLimit: new(300 * time.Millisecond)})
	r.start()
	if failure := all[events.AttemptEnded](r.ended(attempt))[0].Failure; failure == nil || failure.Cause != events.OutOfTime {
		t.Errorf("ended with %+v", failure)
	}
}

func TestASilentTrialRenewsItsLease(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Lease = 90 * time.Millisecond
	attempt, stop := r.request(loaded(simulator("--never-ready"), 1)), r.start()
	await[events.LeaseRenewed](r, attempt, 3)
	stop()
	c := r.chain(attempt)
	equal(t, "the last event", c[len(c)-1:].story(), "attempt.ended")
	equal(t, "the claim's lease", all[events.AttemptClaimed](c)[0].Lease, r.config.Lease)
}

func TestRevokedAttemptsAndOtherLaunchersAttemptsAreLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	revoked, foreign := r.request(loaded(simulator(), 1)), r.request(loaded(simulator(), 1))
	r.decide(&events.AttemptRevoked{Attempt: revoked})
	r.append(events.Attempt(r.config.Session, foreign), &events.AttemptClaimed{Slot: "another"})
	r.expect(r.run(loaded(simulator(), 1)), "", "")
	equal(t, "the revoked attempt's events", r.chain(revoked).story(), "")
	equal(t, "the other launcher's attempt's events", r.chain(foreign).story(), "attempt.claimed")
}

func TestTwoSlotsRunEachAttemptOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := rigOn(t, r.storeDir, r.store, "")
	other.config.StateDir, other.config.LockDir = t.TempDir(), t.TempDir()
	for i := range 3 {
		attempt := r.request(loaded(wrapped(`echo >> launches; exec "$@"`, simulator())))
		if i == 0 {
			r.start()
			other.start()
		}
		r.expect(r.ended(attempt), "", "")
	}
	if n := len(testenv.Must(os.ReadFile(r.file("launches")))); n != 3 {
		t.Errorf("%d launches for 3 attempts", n)
	}
}

func TestTwoRunsOnOneStoreTakeTurns(t *testing.T) {
	t.Parallel()
	first := newRig(t)
	second := rigOn(t, first.storeDir, first.store, "s2")
	blocker := first.request(stuck())
	for range 2 {
		first.request(loaded(simulator(), 1))
		second.request(loaded(simulator(), 1))
	}
	first.start()
	await[events.ItemAnswered](first, blocker, 1)
	second.start()
	waits := func() int { return strings.Count(string(second.logged.Bytes()), "take turns") }
	testenv.Eventually(t, "the second run to say that it waits", func() bool { return waits() > 0 })
	first.decide(&events.AttemptRevoked{Attempt: blocker})

	turns := []chain{first.ended("a1"), second.ended("a1"), first.ended("a2"), second.ended("a2"), first.ended("a3")}
	for i := 1; i < len(turns); i++ {
		if before := turns[i-1]; turns[i][0].Time.Before(before[len(before)-1].Time) {
			t.Errorf("turn %d began before turn %d ended", i, i-1)
		}
	}
	if waits() != 1 {
		t.Errorf("the wait was logged %d times", waits())
	}
}

func TestWhatTheMachineLacksLeavesTheSessionResumable(t *testing.T) {
	if ranApart(t) {
		return
	}
	const script = "#!/bin/sh\nexec \"$@\"\n"
	launch := simulator("--label", "${secret:LABEL}")
	launch.Argv = slices.Insert(launch.Argv, 0, "./serve")
	for name, c := range map[string]struct {
		takeAway func(*rig)
		named    string
	}{
		"secret":  {func(r *rig) { r.Setenv("LABEL", "") }, "LABEL"},
		"program": {func(r *rig) { testenv.Check(r, os.Remove(r.file("serve"))) }, "/serve"},
		"folder":  {func(r *rig) { testenv.Check(r, os.RemoveAll(r.plan.Dir)) }, "folder is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.plan.NeedsDir = true
			provide := func() {
				t.Setenv("LABEL", "anything")
				testenv.Check(t, os.MkdirAll(r.plan.Dir, 0o700))
				testenv.Check(t, os.WriteFile(r.file("serve"), []byte(script), 0o700))
			}
			provide()
			c.takeAway(r)
			attempt, err := r.refusal(loaded(launch))
			contains(t, "the error", err.Error(), c.named)
			contains(t, "the hint", errors.FlattenHints(err), "gainsay resume")
			provide()
			r.start()
			r.expect(r.ended(attempt), "", "")
		})
	}
}

func TestAPlansFolderMayGoWhenNothingUsesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	testenv.Check(t, os.Remove(r.plan.Dir))
	r.expect(r.run(loaded(simulator(), 1)), "", "")
}
