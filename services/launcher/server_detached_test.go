package launcher_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/machine/proc"
)

// elsewhere has the plan's server start as a queued job does, with a command that leaves at once.
func (r *rig) elsewhere(stop string, flags ...string) events.Launch {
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
	l := r.elsewhere("kill $(cat job)")
	c := r.run(loaded(l, 1), loaded(l, 1))
	if r.expect(c, "", ""); r.stops() != 2 || len(all[events.LoadMeasured](c)) != 2 {
		t.Errorf("%d stops: %s", r.stops(), c.story())
	}
	r.expect(r.run(loaded(wrapped("echo CUDA out of memory >&2; exit 1", l), 1)), events.OutOfMemory, "")
}

func TestAServerThatAlreadyAnswersAtTheURLIsNeitherMeasuredNorStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l := r.elsewhere("true")
	port, _ := stranger(t, 0)
	r.plan.Server.URL = new("http://" + proc.Address(port))
	r.config.Lease = 200 * time.Millisecond
	if r.expect(r.run(loaded(l, 1)), events.PortTaken, "already answers"); r.stops() > 0 {
		t.Error("the stop command ran")
	}
}

func TestALauncherThatReturnsRunsTheStopCommandThatItOwes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	attempt := r.crashIn(asked(loaded(r.elsewhere("true", "--hang-after-answers", "1")), 5))
	r.start()
	if r.expect(r.ended(attempt), events.LauncherLost, ""); r.stops() != 1 {
		t.Errorf("%d stops", r.stops())
	}
}
