package main

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"gainsay/internal/cli/doctor"
	"gainsay/internal/dev/testenv"
)

// bareUser has an empty home, and nothing on PATH but the stand-ins in the folder bin.
func bareUser(t *testing.T) *user {
	u := newUser(t)
	testenv.Check(t, os.Mkdir(u.path("bin"), 0o700))
	testenv.Check(t, os.Symlink(testenv.Must(exec.LookPath("gainsay")), u.path("bin/gainsay")))
	u.env = append(u.env, "PATH="+u.path("bin"), "HOME="+u.dir, "XDG_CACHE_HOME=", "XDG_STATE_HOME=", "GAINSAY_CACHE=", "GAINSAY_PYTHON=", "GAINSAY_CREDS=")
	return u
}

func (u *user) files() map[string]string {
	all := map[string]string{}
	testenv.Check(u.T, fs.WalkDir(os.DirFS(u.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if all[path] = ""; err == nil && entry.Type().IsRegular() {
			all[path] = u.read(path)
		}
		return err
	}))
	return all
}

// runDoctor runs the doctor, which must change nothing. Each of want is the start of one "area name status: detail remedy".
func (u *user) runDoctor(status int, args []string, want ...string) string {
	u.Helper()
	before := u.files()
	report := printedAs[doctor.Report](u, "doctor", status, append([]string{"doctor"}, args...)...)
	if !maps.Equal(before, u.files()) {
		u.Error("the doctor changed a file")
	}
	testenv.Equal(u, "the report is ok", report.OK, status == 0)
	var lines strings.Builder
	for _, c := range report.Checks {
		lines.WriteString("\n" + c.Area + " " + c.Name + " " + string(c.Status) + ": " + c.Detail)
		testenv.Equal(u, c.Area+" "+c.Name+" has a remedy", c.Remedy != nil, c.Status != doctor.OK)
		if c.Remedy != nil {
			lines.WriteString(" " + *c.Remedy)
		}
	}
	for _, w := range want {
		u.wantText("the report", lines.String(), "\n"+w)
	}
	return lines.String()
}

const failedResult = `{"model_id": "m", "completed": 0, "output_throughput": 0.0, "mean_ttft_ms": 0.0}`

func TestTheDoctorFailsOnlyWhatStopsEverySession(t *testing.T) {
	t.Parallel()
	u := bareUser(t)
	u.runDoctor(0, nil, "engine llamacpp absent", "engine vllm absent", "gpu gpu absent", "container runtime absent", "sandbox bubblewrap absent",
		"store folder", "bus embedded ok")
	u.wantText("doctor", u.run(0, "doctor").stdout.String(), "pip install vllm", "Sessions can run here")

	// A stand-in that was run would leave a file.
	for _, name := range []string{"vllm", "podman"} {
		u.write("bin/"+name, "#!/bin/sh\n: >ran\n")
	}
	u.write("bin/nvidia-smi", "#!/bin/sh\necho '0, GPU-1, NVIDIA H100, 580.1, 81920'\n")
	u.env = append(u.env, "CUDA_VISIBLE_DEVICES=0")
	u.runDoctor(0, nil, "engine vllm ok", "container runtime ok", "gpu nvidia 0 ok: NVIDIA H100, driver 580.1, 80.0 GiB")
	u.env = append(u.env, "CUDA_VISIBLE_DEVICES=")
	u.runDoctor(0, nil, "gpu gpu warning: the environment hides")
	u.write("bin/nvidia-smi", "#!/bin/sh\nexit 9\n")
	u.write("result.json", failedResult)
	u.run(0, "import", "result.json")
	u.wantText("a sound store", u.runDoctor(0, nil, "gpu gpu warning"), "its checksums hold")

	const block = ".gainsay/jetstream/$G/streams/GAINSAY/msgs/1.blk"
	u.write(block, strings.Replace(u.read(block), "specversion", "specVersion", 1))
	u.wantText("a damaged store", u.runDoctor(1, nil, "store folder broken: the store is damaged"), "gainsay recover")
	u.runDoctor(1, []string{"--store", "bin"}, "store folder broken: bin is not a Gainsay store")
}

func TestTheDoctorChecksANATSServerAndHidesItsToken(t *testing.T) {
	t.Parallel()
	u := bareUser(t)
	s := testenv.Must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, Authorization: "s3cret"}))
	s.Start()
	defer s.Shutdown()
	at := []string{"--nats", "nats://s3cret@" + s.Addr().String()}
	u.runDoctor(0, at, "store streams absent", "bus nats warning")
	u.run(0, append([]string{"create-log"}, at...)...)
	if report := u.runDoctor(0, at, "store streams ok"); strings.Contains(report, "s3cret") {
		t.Errorf("the token is shown: %s", report)
	}
	u.runDoctor(1, []string{"--nats", "nats://wrong@" + s.Addr().String()}, "bus nats broken")
}

func TestCompletionGivesUpOnALockedStore(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("result.json", failedResult)
	u.run(0, "import", "result.json")
	lock := testenv.Must(os.Open(filepath.Join(u.dir, ".gainsay", "gainsay.lock")))
	defer lock.Close()
	testenv.Check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	const commandsWait = 30 * time.Second
	began := time.Now()
	if got := u.run(0, "__complete", "show", "").stdout.String(); got != ":4\n" || time.Since(began) >= commandsWait {
		t.Errorf("got %q after %s, want no choices in under %s", got, time.Since(began), commandsWait)
	}
}
