package main

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gainsay/internal/dev/testenv"
)

var (
	freeze   = flag.String("freeze", "", "record the store and bundle of this `release`, such as v1.0.0")
	refreeze = flag.Bool("refreeze", false, "let -freeze replace the record of a release that has no tag yet")
)

// The simulator's delays and the variant's gain are large, so that a busy machine changes no verdict of the resume.
const frozenPlan = `server: {engine: openai, command: "gainsay simulate --port {port} --ttft 40ms --gap 20ms"}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 2, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: {task: recall, keys: 3, limit: 16, max_drop_pct: 16}
`

const frozenImport = `{"schema_version": "hyperloom.session_breakdown.v6.0",
 "metadata": {"session": {"session_id": "imported"}, "task_config": {"model_name": "synthetic", "conc": 8, "isl": 16, "osl": 16},
  "grading": {"benchmark_mode": "synthetic", "objective": "output_throughput", "tput_guard": {"enabled": false}}},
 "outcome": {"status": "completed", "baseline": {"throughput_tok_s_per_gpu": 100},
  "final": {"throughput_tok_s_per_gpu": 110, "gain_pct": 10, "graded_on": "output_throughput", "action_path": ["explore:a"]}}}`

// anonymously runs its arguments as nobody, on a host named example, in a folder that every machine has.
const anonymously = `hostname example && mount --bind . /var/tmp && cd /var/tmp &&
exec unshare --map-user=65534 --map-group=65534 env -i PATH="$PATH" sh -ec "$1"`

// One session is interrupted with its validation left, and one while it waits for the machine.
const frozenSessions = `interrupt() {
  gainsay run "$1.yaml" 2>"$1.progress" &
  until grep -qs "$2" "$1.progress"; do kill -0 $!; sleep 0.01; done
  kill -TERM $!
  wait $! || test $? = 130
}
gainsay run finished.yaml
gainsay export finished --format bundle -o bundle.tar
gainsay import imported.json
interrupt interrupted ^KEEP
exec 9<.gainsay/state/slot.lock
flock 9
interrupt waiting 'take turns'
tar --create --file store.tar --sort=name --owner=0 --group=0 --numeric-owner --exclude=.gainsay/state .gainsay
gzip -9 --no-name --keep store.tar bundle.tar`

// freezeRelease writes what every later version is tested against.
func freezeRelease(t *testing.T, version string) {
	dir := filepath.Join(releasedDir, version)
	_, absent := os.Stat(dir)
	switch {
	case !regexp.MustCompile(`^v\d+\.\d+\.\d+$`).MatchString(version):
		t.Fatalf("%q is not a version such as v1.0.0", version)
	case absent != nil:
	case len(testenv.Must(exec.Command(testenv.Program(t, "git"), "tag", "--list", version).Output())) > 0:
		t.Fatalf("%s has been released, so its record must stay as it is", version)
	case !*refreeze:
		t.Fatalf("%s has a record. If it has not been released, -refreeze replaces that", version)
	}

	u := newUser(t)
	u.write("finished.yaml", frozenPlan+"sweep: {concurrency: [1, 2]}\nvariants: [{name: fast, extra_args: --speed 4}, {name: greedy, extra_args: --oom}]\n")
	u.write("interrupted.yaml", frozenPlan+"variants: [{name: fast, extra_args: --speed 4}]\n")
	u.write("waiting.yaml", frozenPlan)
	u.write("imported.json", frozenImport)
	u.wait(u.spawn(testenv.Program(t, "unshare"), "--map-root-user", "--mount", "--uts", "sh", "-c", anonymously, "sh", frozenSessions), 0)

	written := u.read("store.tar") + u.read("bundle.tar")
	for _, private := range []string{`"` + testenv.Must(os.Hostname()) + `"`, testenv.Must(os.UserHomeDir()) + "/", testenv.Root(t), `"` + os.TempDir() + "/", u.dir, "PRIVATE"} {
		if strings.Contains(written, private) {
			t.Fatalf("the record would hold %s", private)
		}
	}
	known := map[string]findings{}
	for _, name := range frozenNames {
		known[name] = u.findings("show", name)
	}
	if f := known["finished"]; len(f.Best.Stack) != 1 || f.Sweep.BestConc == nil || f.Baseline.Accuracy.Score == nil || known["interrupted"].Status != "running" {
		t.Fatalf("the sessions did not go as planned: %+v", known)
	}

	testenv.Check(t, os.MkdirAll(dir, 0o755))
	for name, content := range map[string][]byte{
		"store.tar.gz": []byte(u.read("store.tar.gz")), "bundle.tar.gz": []byte(u.read("bundle.tar.gz")),
		"findings.json": append(testenv.Must(json.MarshalIndent(known, "", "  ")), '\n'),
	} {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
}
