package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/containertest"
	"gainsay/internal/dev/testenv"
)

var simImage = containertest.Image{
	Repository: "sim", Tag: "v1", ID: "sha256:1", Digest: "sha256:" + strings.Repeat("1", 64), Entrypoint: []string{"gainsay", "simulate"},
}

// installDocker puts the stand-in for docker on the user's PATH, with an image of the simulator.
func (u *user) installDocker() containertest.Engine {
	docker := containertest.New(u.T, map[string]string{"gainsay": testenv.Must(exec.LookPath("gainsay"))})
	docker.SetImages(simImage)
	u.env = append(u.env, "PATH="+docker.Dir+":"+os.Getenv("PATH"), "GAINSAY_CACHE="+u.TempDir())
	return docker
}

func TestASessionInContainersIsKilledResumedAndVerified(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	docker, first := u.installDocker(), simImage
	// The host's own FAST must not get in, or the baseline would be as fast as the variant.
	u.env = append(u.env, "FAST=1")
	const rest = `
workload: {input_tokens: 32, output_tokens: 8, concurrency: 4, requests: 4, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: off
variants: [{name: fast, extra_envs: {FAST: 1}}]
`
	u.write("plan.yaml", "server:\n  command: docker run -p 80:80 sim:v1 --host 0.0.0.0 --port {port} --gap 20ms --effect FAST=1:speed=4"+rest)
	_, section, _ := strings.Cut(u.run(2, "check", "plan.yaml").stderr.String(), "in its place:")
	u.write("plan.yaml", "server:"+section+rest)
	u.wantText("check", u.run(0, "check", "plan.yaml").stdout.String(), "-e FAST=1 sim:v1 --host 0.0.0.0")

	running := func() bool {
		return slices.ContainsFunc(docker.Containers(), func(c containertest.Container) bool { return c.PID != 0 && c.Exit == nil })
	}
	// A kill can fall between two trials, and is then tried again.
	for args := []string{"run", "plan.yaml"}; !running(); args = []string{"resume"} {
		before, p := len(docker.History()), u.start(args...)
		u.until("another container runs", func() bool { return p.ended() || len(docker.History()) > before && running() })
		if p.kill(); p.ProcessState.Exited() {
			t.Fatalf("it ended before it was killed\n%s", &p.stderr)
		}
	}
	moved := first
	moved.ID, moved.Digest, first.Tag = "sha256:2", "sha256:"+strings.Repeat("2", 64), ""
	docker.SetImages(first, moved)

	s := u.session(0, "resume")
	u.wantVerdicts(s, "fast KEEP gain_proven")
	u.wantText("the recipe", *s.Best.Recipe, "docker run --rm -p 80:80 -e FAST=1 sim:v1@"+first.Digest+" --host 0.0.0.0 --port 80 ")
	u.run(0, "export", "--format", "bundle", "-o", "containers.tar")
	u.verified(0, "containers.tar")
	u.wantForgeriesFound("containers.tar", map[string]func(*events.Event) bool{
		"container.argv[": forging(func(s *events.TrialStarted) {
			s.Container.Argv[slices.Index(s.Container.Argv, s.Container.ImageID)] = "another-server"
		}),
		`is "--speed", and should be absent`: forging(func(s *events.TrialStarted) { s.Container.Argv = append(s.Container.Argv, "--speed", "9") }),
	})
	u.wantText("the rerun", u.run(0, "rerun", "--dry").stderr.String(), "{port}' sim:v1@"+first.Digest, "FAST=1 sim:v1@"+first.Digest)
	testenv.Equal(t, "containers left", len(docker.Containers()), 0)
	for _, c := range docker.History() {
		testenv.Equal(t, "the image of container "+c.ID, c.ImageID, first.ID)
	}
}
