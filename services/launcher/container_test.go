package launcher_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/containertest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/fleet"
	"gainsay/services/launcher"
)

func build(n int, tag string) containertest.Image {
	return containertest.Image{Repository: "org/sim", Tag: tag, ID: fmt.Sprintf("sha256:a%063d", n), Digest: fmt.Sprintf("sha256:d%063d", n), Env: []string{"BAKED=1"}}
}

func remote(i containertest.Image) containertest.Image {
	i.Remote = true
	return i
}

// withDocker puts the stand-in on PATH, with one image.
func withDocker(t *testing.T) containertest.Engine {
	e := containertest.New(t, map[string]string{"server": testenv.Must(os.Executable())})
	e.SetImages(build(1, "v1"))
	t.Setenv("PATH", e.Dir+":"+os.Getenv("PATH"))
	return e
}

// contained moves the simulator's launch into the image, where alone its program has that name.
func contained(l events.Launch, runArgs ...string) events.Launch {
	l.Argv = slices.Concat([]string{"server"}, l.Argv[1:], []string{"--host", "localhost"})
	l.Container = &events.Container{Image: "org/sim:v1", RunArgs: append([]string{}, runArgs...)}
	return l
}

func wantNoContainer(t *testing.T, e containertest.Engine) {
	t.Helper()
	if left := e.Containers(); len(left) > 0 {
		t.Errorf("containers are left: %+v", left)
	}
}

func TestAContainerGetsTheLaunchAndNothingElse(t *testing.T) {
	if ranApart(t) {
		return
	}
	docker := withDocker(t)
	t.Setenv("THE_KEY", "a-long-secret")
	t.Setenv("ON_THE_HOST", "1")
	r := newRig(t)
	testenv.Check(t, os.WriteFile(r.file("m.gguf"), []byte("weights"), 0o600))
	l := contained(simulator("--model", "/models/m.gguf"), "-v", ".:/models")
	l.Env, l.Unset = map[string]string{"PLAIN": "a b", "KEY": "${secret:THE_KEY}"}, []string{"BAKED"}
	c := r.run(loaded(l, 1), loaded(contained(simulator(), "--network", "host")))
	r.expect(c, "", "")
	wantNoContainer(t, docker)

	started, ran := all[events.TrialStarted](c), docker.History()
	equal(t, "the container's variables", ran[0].Env[1:], []string{"KEY=a-long-secret", "PLAIN=a b"})
	equal(t, "the published port", ran[0].Publish, fmt.Sprintf("127.0.0.1:%d:%[1]d", *started[0].Port))
	equal(t, "on the host's network, the published port", ran[1].Publish, "")
	contains(t, "on the host's network, the command", strings.Join(ran[1].Argv, " "), " 127.0.0.1")
	equal(t, "the recorded digest", started[0].Container.Digest, new(build(1, "").Digest))
	contains(t, "the recorded command", strings.Join(started[0].Argv, " "), " org/sim:v1@"+build(1, "").Digest)
	contains(t, "the recorded run line", strings.Join(started[0].Container.Argv, " "), " -e KEY ")
	equal(t, "the secret is stored", r.stored("a-long-secret"), false)
	equal(t, "the model's hash", all[events.TrialReady](c)[0].Model.SHA256, new(fmt.Sprintf("%x", sha256.Sum256([]byte("weights")))))
}

func TestASessionStaysOnItsBuildWhenTheTagMoves(t *testing.T) {
	if ranApart(t) {
		return
	}
	docker, r := withDocker(t), newRig(t)
	trial := loaded(contained(simulator()))
	// Each run is a new launcher, as after a resume or on another machine.
	for _, images := range [][]containertest.Image{{remote(build(1, "v1"))}, {build(2, "v1"), build(1, "")}, {build(2, "v1"), remote(build(1, ""))}} {
		docker.SetImages(images...)
		r.expect(r.run(trial), "", "")
	}
	docker.SetImages(build(2, "v1"))
	r.expect(r.run(trial), events.HostError, "that the session began with")
	for _, c := range docker.History() {
		if c.ImageID != build(1, "").ID {
			t.Errorf("%s ran", c.ImageID)
		}
	}
}

func TestOfTwoLaunchersThatEachFetchAFirstBuildOnlyOneRunsIt(t *testing.T) {
	if ranApart(t) {
		return
	}
	docker, r := withDocker(t), newRig(t)
	trial := loaded(contained(simulator()))
	docker.SetImages(remote(build(2, "v1")))
	pulling, finishPull := docker.HoldPulls()
	overtaken := r.request(trial)
	r.start()
	testenv.Eventually(t, "the first launcher's pull", pulling)

	// Another machine has an older build under the tag, and so begins at once.
	docker.SetImages(build(1, "v1"))
	other := r.sibling(r.config.Session)
	other.config.StateDir, other.config.LockDir = t.TempDir(), t.TempDir()
	quick := r.request(trial)
	stopOther := other.start()
	r.expect(r.ended(quick), "", "")
	stopOther()

	docker.SetImages(remote(build(2, "v1")), remote(build(1, "")))
	finishPull()
	r.expect(r.ended(overtaken), events.HostError, "another build of org/sim:v1")
	r.expect(r.ended(r.request(trial)), "", "")
	if ran := docker.History(); len(ran) != 2 || ran[0].ImageID != build(1, "").ID || ran[1].ImageID != ran[0].ImageID {
		t.Errorf("want the older build twice, and ran %+v", ran)
	}
}

func TestAContainersFailureIsBlamedOnWhoeverCausedIt(t *testing.T) {
	if ranApart(t) {
		return
	}
	docker, r := withDocker(t), newRig(t)
	r.start()
	shell := func(script string, runArgs ...string) events.Launch {
		l := contained(simulator(), runArgs...)
		l.Argv = []string{"sh", "-c", script, "{port}"}
		return l
	}
	noImage, noProgram := contained(simulator()), contained(simulator())
	noImage.Container.Image, noProgram.Argv[0] = "org/sim:absent", "absent"
	for _, c := range []struct {
		launch events.Launch
		cause  events.Cause
		detail string
	}{
		{noImage, events.BadArgument, "there is no image org/sim:absent"},
		{noProgram, events.BadArgument, "cannot run the command's program"},
		{contained(simulator(), "--shm-sise=1g"), events.BadArgument, "refused the run_args: unknown flag: --shm-sise"},
		{contained(simulator("--no-such-flag")), events.BadArgument, "unrecognized arguments"},
		{shell("kill -9 $$", "--memory", "1g"), events.OutOfMemory, "OOMKilled"},
		{shell("kill -9 $$"), events.Crashed, "status 137"},
		{shell("echo 'could not select device driver'; exit 125"), events.HostError, "could not select device driver"},
		{shell("echo 'port is already allocated'; exit 125"), events.PortTaken, "could not publish"},
	} {
		r.expect(r.ended(r.request(loaded(c.launch, 1))), c.cause, c.detail)
		wantNoContainer(t, docker)
	}
}

func TestAContainerThatNeverAnswersIsRemoved(t *testing.T) {
	if ranApart(t) {
		return
	}
	docker, r := withDocker(t), newRig(t)
	r.plan.Server.ReadyTimeout = 200 * time.Millisecond
	r.expect(r.run(loaded(contained(simulator("--boot", "1h")))), events.NotReady, "not ready within")
	wantNoContainer(t, docker)
}

func TestAnOrphanIsRemovedOnceTheDaemonIsBackAndOnlyByItsOwnSlot(t *testing.T) {
	if ranApart(t) {
		return
	}
	docker, r := withDocker(t), newRig(t)
	stranger := exec.Command("docker", "run", "--label", "gainsay.trial=anothers", "org/sim:v1", "sh", "-c", "exit 0")
	testenv.Check(t, stranger.Run())
	trial := stuck()
	trial.Launch = contained(trial.Launch)
	attempt := r.crashIn(trial)
	wantLeft := func(n int) {
		t.Helper()
		if left := docker.Containers(); len(left) != n || left[0].Labels[0] != "gainsay.trial=anothers" {
			t.Fatalf("want %d containers, the stranger's first: %+v", n, left)
		}
	}
	copied := newRig(t)
	testenv.Check(t, os.CopyFS(filepath.Join(copied.config.StateDir, "containers"), os.DirFS(filepath.Join(r.config.StateDir, "containers"))))
	copied.expect(copied.run(loaded(simulator())), "", "")
	wantLeft(2)

	docker.SetDown(true)
	next, err := r.refusal(loaded(contained(simulator())))
	if !strings.Contains(err.Error(), "docker cannot be used") {
		t.Errorf("with no daemon: %v", err)
	}
	docker.SetDown(false)
	if wantLeft(2); docker.Containers()[1].Exit != nil {
		t.Fatal("the crash left no running orphan")
	}
	r.start()
	r.expect(r.ended(attempt), events.LauncherLost, "")
	r.expect(r.ended(next), "", "")
	wantLeft(1)
}

func TestAMemberPinsAContainerAndHoldsItToItsPolicy(t *testing.T) {
	if ranApart(t) {
		return
	}
	fourGPUs(t)
	t.Setenv("UNLISTED", "a value that is there")
	docker, r := withDocker(t), newRig(t)
	r.join(launcher.Member{Slots: 2, Allow: []string{"server"}, AllowImages: []string{"org/sim"}, AllowRunArgs: []string{"--volume=/models/*:/m:ro"}})
	cases := map[string]func(*events.Launch){
		"--allow-image":         func(l *events.Launch) { l.Container.Image = "other/sim:v1" },
		`"bash" is not`:         func(l *events.Launch) { l.Argv[0] = "bash" },
		`"{entrypoint}" is not`: func(l *events.Launch) { l.Argv[0] = "{entrypoint}" },
		"--volume=/:/m:ro":      func(l *events.Launch) { l.Container.RunArgs = []string{"-v", "/:/m:ro"} },
		"--volume=/models/..":   func(l *events.Launch) { l.Container.RunArgs = []string{"-v", "/models/..:/m:ro"} },
		"--privileged":          func(l *events.Launch) { l.Container.RunArgs = []string{"--privileged"} },
		"has --env":             func(l *events.Launch) { l.Container.RunArgs = []string{"-e", "UNLISTED"} },
		"neither a flag":        func(l *events.Launch) { l.Container.RunArgs = []string{"--init", "other/sim"} },
		"LD_PRELOAD":            func(l *events.Launch) { l.Env = map[string]string{"LD_PRELOAD": "x"} },
		"--secret UNLISTED":     func(l *events.Launch) { l.Container.RunArgs = []string{"--shm-size=${secret:UNLISTED}"} },
	}
	// No plan has these launches: they come with a request, as a search's or a proposal's do.
	sessions := map[string]string{}
	for reason, change := range cases {
		s, l := r.sibling(fmt.Sprint("refused-", len(sessions))), contained(simulator())
		s.plan.Server.Baseline, sessions[reason] = contained(simulator()), s.config.Session
		change(&l)
		s.request(loaded(l))
	}
	for reason, session := range sessions {
		r.shows("a refusal for "+reason, func(l fleet.Launcher) bool {
			return slices.ContainsFunc(l.Refusals, func(f fleet.Refusal) bool { return f.Session == session && strings.Contains(f.Reason, reason) })
		})
	}
	l := contained(simulator(), "--gpus", "all", "-v", "/models/a:/m:ro")
	l.Env, r.plan.Server.Baseline = map[string]string{"CUDA_VISIBLE_DEVICES": "3"}, l
	l.Unset = []string{"CUDA_DEVICE_ORDER"}
	c := r.ended(r.request(loaded(l)))
	r.expect(c, "", "")
	ran, pinned := docker.History(), all[events.TrialStarted](c)[0].GPUs
	if len(ran) != 1 {
		t.Fatalf("%d containers ran, want 1: %+v", len(ran), ran)
	}
	equal(t, "the number of pinned GPUs", len(pinned), 2)
	equal(t, "the container's GPUs", ran[0].GPUs, []string{`"device=` + strings.Join(pinned, ",") + `"`})
	equal(t, "the plan's CUDA_VISIBLE_DEVICES reached the container", slices.Contains(ran[0].Env, "CUDA_VISIBLE_DEVICES=3"), false)
	if line := all[events.TrialStarted](c)[0].Container.Argv; slices.Contains(line, "CUDA_DEVICE_ORDER") {
		t.Errorf("a plan can unset what pins it: %q", line)
	}
}
