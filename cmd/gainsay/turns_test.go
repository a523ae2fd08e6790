package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/machine/turn"
)

// gatedPlan has a server that notes its launch, and is ready only once the file go exists. It holds its port
// meanwhile, or another test's server could take it and so end the attempt.
const gatedPlan = `server:
  engine: openai
  command: [sh, -c, 'echo >>launched; gainsay simulate --port $0 --never-ready & until [ -e go ]; do sleep 0.05; done; kill -9 $!; wait $!; exec gainsay simulate --port $0', "{port}"]
  %s
accuracy: {task: recall, keys: 3, limit: 4}
`

// neighbours returns two users of one machine, who have nothing else in common.
func neighbours(t *testing.T) (a, b *user) {
	a, b = newUser(t), newUser(t)
	locks := t.TempDir()
	for _, u := range []*user{a, b} {
		u.env = append(u.env, turn.Variable+"="+locks, "HOME="+u.dir, "TMPDIR="+t.TempDir())
		u.write("plan.yaml", fmt.Sprintf(gatedPlan, ""))
	}
	return a, b
}

// startLogged starts a command whose standard error can be read while it runs, in the file said.
func (u *user) startLogged(args ...string) *process {
	return u.spawn("sh", append([]string{"-c", `exec gainsay "$@" 2>said`, "sh"}, args...)...)
}

// waitsFor reports whether p waits for the holder, or else goes on without it.
func (u *user) waitsFor(p, holder *process) bool {
	u.Helper()
	pid := regexp.MustCompile(fmt.Sprintf(`pid[ =]%d\b`, holder.Process.Pid)) // A service logs pid=N.
	named := func() bool { return pid.MatchString(u.textOf("said")) }
	u.until("the second run waits or goes on", func() bool { return named() || p.ended() })
	return named()
}

func (u *user) holdTurn() *process {
	p := u.start("eval", "plan.yaml")
	u.until("the first run launches", func() bool { return u.textOf("launched") != "" })
	return p
}

func TestRunsWithDifferentStoresTakeTurns(t *testing.T) {
	t.Parallel()
	a, b := neighbours(t)
	b.simPlan("", "accuracy: off\n")
	first, second := a.holdTurn(), b.startLogged("run", "plan.yaml")
	if !b.waitsFor(second, first) {
		t.Fatalf("the second run did not wait:\n%s", b.read("said"))
	}
	b.wantText("the wait", "\n"+b.read("said"), "\nwaiting for another run on the same devices; the two will take turns (session "+a.events()[0].Chain.Session)
	shown := b.session(0, "show")
	testenv.Equal(t, "its state", string(shown.Status)+": "+shown.Doing(), "waiting: another run is using the same devices")
	testenv.Equal(t, "time charged while waiting", shown.Charged(), 0)
	testenv.Equal(t, "attempts claimed while waiting", len(payloads[events.AttemptClaimed](b.events())), 0)
	a.write("go", "")
	a.wait(first, 0)
	b.wait(second, 0)
}

func TestAKilledRunLosesItsTurnAndItsServers(t *testing.T) {
	t.Parallel()
	a, b := neighbours(t)
	a.editPlan("echo >>launched;", "sleep 600 & echo $! >child.lock; echo >>launched;")
	first := a.holdTurn()
	second := b.startLogged(b.quiz(1, func(*http.Request, int, int) string { return rightAnswer }).eval()...)
	testenv.Equal(t, "an evaluation of a server on this machine waits", b.waitsFor(second, first), true)
	first.kill()
	b.wait(second, 0)
	a.wantNoServerLeft()
}

func TestOnlyRunsOnTheSameGPUsTakeTurns(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		visible, server  string
		sameStore, waits bool
	}{
		"other GPUs":                  {visible: "2"},
		"other GPUs and one store":    {visible: "2", sameStore: true},
		"other GPUs, set in the plan": {visible: "0,1,2", server: "env: {CUDA_VISIBLE_DEVICES: '2'}"},
		"one GPU in common":           {visible: "GPU-1,2", waits: true},
		"its GPU, set in the plan":    {visible: "2", server: "env: {CUDA_VISIBLE_DEVICES: '0'}", waits: true},
		"no GPU":                      {visible: "", waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := neighbours(t)
			a.write("nvidia-smi", "#!/bin/sh\ncase $1 in *uuid*) for i in 0 1 2; do echo \"$i, GPU-$i, NVIDIA H100, 580.1, 81920\"; done; esac\n")
			path := "PATH=" + a.dir + ":" + os.Getenv("PATH")
			a.env, b.env = append(a.env, path, "CUDA_VISIBLE_DEVICES=0,1"), append(b.env, path, "CUDA_VISIBLE_DEVICES="+c.visible)
			if c.sameStore {
				b.env = append(b.env, "GAINSAY_STORE="+a.path(".gainsay"))
			}
			b.write("plan.yaml", fmt.Sprintf(gatedPlan, c.server))
			b.write("go", "")
			first, second := a.holdTurn(), b.startLogged("eval", "plan.yaml")
			testenv.Equal(t, "the second run waits", b.waitsFor(second, first), c.waits)
			a.write("go", "")
			b.wait(second, 0)
			a.wait(first, 0)
			testenv.Equal(t, "the first run's launches", a.read("launched"), "\n")
		})
	}
}

func TestALauncherOfAFleetWaitsForARun(t *testing.T) {
	t.Parallel()
	a, b := neighbours(t)
	b.simPlan("", "accuracy: off\n")
	first := a.holdTurn()
	b.run(0, "submit", "plan.yaml")
	b.start("serve", "gate")
	testenv.Equal(t, "the launcher waits", b.waitsFor(b.startLogged("serve", "launcher", "--allow", "gainsay", "--log-format", "text"), first), true)
	a.write("go", "")
	a.wait(first, 0)
	b.until("the fleet launches", func() bool { return b.journalled() > 0 })
}

func TestARunInsideATrialDoesNotWaitForThatTrial(t *testing.T) {
	t.Parallel()
	u, _ := neighbours(t)
	u.write("inner.yaml", fmt.Sprintf(gatedPlan, ""))
	u.editPlan("echo >>launched;", "gainsay eval inner.yaml --store inner || exit;")
	u.write("go", "")
	u.run(0, "eval", "plan.yaml")
}
