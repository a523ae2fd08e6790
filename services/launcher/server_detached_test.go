package launcher_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/machine/proc"
)

// detached gives the plan a server that starts as a queued job does, from a command that exits at once.
func (r *rig) detached(stop string, flags ...string) events.Launch {
	r.plan.Server.URL = new("http://" + proc.Address(sparePort()))
	r.plan.Server.StopCommand = []string{"/bin/sh", "-c", "echo stop >>stops; " + stop}
	return wrapped(`"$@" >/dev/null 2>&1 & echo $! >job`, simulator(flags...))
}

func (r *rig) stops() int {
	text, _ := os.ReadFile(r.file("stops"))
	return strings.Count(string(text), "stop")
}

func TestAServerAtAURLIsStartedAndStoppedForEachTrial(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l := r.detached("kill $(cat job)")
	c := r.run(loaded(l, 1), loaded(l, 1))
	r.expect(c, "", "")
	equal(t, "runs of the stop command", r.stops(), 2)
	wantCount[events.LoadMeasured](t, c, 2)
	r.expect(r.run(loaded(wrapped("echo CUDA out of memory >&2; exit 1", l), 1)), events.OutOfMemory, "")
}

func TestAServerThatAlreadyAnswersAtTheURLIsNeitherMeasuredNorStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l := r.detached("true")
	port, _ := stranger(t, 0)
	r.plan.Server.URL = new("http://" + proc.Address(port))
	r.config.Lease = 200 * time.Millisecond
	if r.expect(r.run(loaded(l, 1)), events.PortTaken, "already answers"); r.stops() > 0 {
		t.Error("the stop command ran")
	}
}

func TestARestartedLauncherRunsThePendingStopCommand(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	attempt := r.crashIn(asked(loaded(r.detached("true", "--hang-after-answers", "1")), 5))
	r.start()
	r.expect(r.ended(attempt), events.LauncherLost, "")
	equal(t, "runs of the stop command", r.stops(), 1)
}
