package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

// If the file chatty exists, the server prints 1.5 MB. If greedy does, the variant's server fills the file that it names.
const fullDiskPlan = `server:
  engine: openai
  command: [sh, serve.sh, --port, "{port}", --journal, journal.jsonl, --ttft, 20ms, --gap, 10ms]
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 2, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: {task: recall, keys: 3, limit: 16, max_drop_pct: 16}
variants: [{name: fast, extra_args: --speed 4}]
`

const fullDiskServer = `if [ -e chatty ]; then echo $$; yes | head -c 1500000; fi
case "$*" in *--speed*) if [ -e greedy ]; then LC_ALL=C cat /dev/zero >>"$(cat greedy)" || exit 1; fi; esac
exec gainsay simulate "$@"
`

// stoppedByFullDisk checks that a command has ended as it should, and returns what the store holds, read while the disk is still full.
func (u *user) stoppedByFullDisk(moment string, p *process) []byte {
	u.Helper()
	said := u.wait(p, 1).stderr.String()
	u.wantText(moment, said, "the store's disk is full", "Make room", "gainsay resume")
	if strings.Contains(said, "retrying") {
		u.Errorf("%s: it did not stop at once:\n%s", moment, said)
	}
	u.wantNoServerLeft()
	return u.run(0, "events").stdout.Bytes()
}

func TestAFullDiskStopsASessionThatResumesOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	disk, u := testenv.SmallDisk(t, 8<<20), newUser(t)
	u.env = append(u.env, "GAINSAY_STORE="+filepath.Join(disk.Dir, "store"))
	u.write("plan.yaml", fullDiskPlan)
	u.write("serve.sh", fullDiskServer)
	var held [][]byte

	disk.Fill(0)
	u.wantText("a new store", u.run(1, "run", "plan.yaml").stderr.String(), "the store's disk is full", "Make room")
	disk.Clear()

	running := u.start("run", "plan.yaml")
	u.untilLaunched(running)
	disk.Fill(0)
	held = append(held, u.stoppedByFullDisk("during a trial", running))
	held = append(held, u.stoppedByFullDisk("at open", u.start("resume")))
	disk.Clear()

	// There is room for events, and none for the server's output.
	disk.Fill(1 << 20)
	u.write("chatty", "")
	running = u.start("resume")
	held = append(held, u.stoppedByFullDisk("at a server's output", running))
	u.wantText("at a server's output", running.stderr.String(), "storing a program's output")
	testenv.Check(t, os.Remove(u.path("chatty")))
	disk.Clear()

	// The variant's own server fills the disk, and dies of it.
	u.write("greedy", disk.Filler())
	held = append(held, u.stoppedByFullDisk("at a variant's launch", u.start("resume")))
	testenv.Check(t, os.Remove(u.path("greedy")))
	disk.Clear()

	s := u.session(0, "resume")
	u.wantVerdicts(s, "fast KEEP gain_proven")
	u.verified(0)
	all := u.run(0, "events").stdout.Bytes()
	for i, earlier := range held {
		if len(earlier) == 0 || !bytes.HasPrefix(all, earlier) {
			t.Errorf("the events at stop %d are not the start of the finished session's", i+1)
		}
	}
	for _, e := range u.events() {
		if ended, ok := e.Data.(*events.TrialEnded); ok && ended.Failure != nil && ended.Failure.Cause.BlamesLaunch() {
			t.Errorf("a launch was blamed: %+v", ended.Failure)
		}
	}
}

func TestAVariantIsNotBlamedWhenAnotherDiskFillsUp(t *testing.T) {
	t.Parallel()
	disk, u := testenv.SmallDisk(t, 1<<20), newUser(t)
	u.write("plan.yaml", fullDiskPlan)
	u.write("serve.sh", fullDiskServer)
	u.write("greedy", disk.Filler())
	run := u.run(1, "run", "plan.yaml", "--no-eval")
	u.wantText("run", run.stdout.String(), "the host failed")
	if strings.Contains(run.stdout.String(), "FAILED") {
		t.Errorf("the variant was blamed:\n%s", &run.stdout)
	}
}
