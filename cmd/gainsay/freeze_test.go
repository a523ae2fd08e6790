package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gainsay/internal/dev/testenv"
)

var (
	freeze     = flag.String("freeze", "", "record the store and bundles of this `release`: a version such as v1.0.0, or a commit")
	freezeWith = flag.String("freeze-with", "", "the `folder` of the gainsay program that writes them, if not this build")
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
exec unshare --map-user=65534 --map-group=65534 env -i PATH="$PATH" GAINSAY_LOCKS=locks sh -ec "$1"`

// frozenVLLM is a plan whose verdicts depend on how vLLM spells its flags.
// The last variant uses a flag that vLLM does not have, so that a later alias by that name would turn it into a duplicate.
const frozenVLLM = `server: {command: "vllm serve model --max-num-seqs 8 -tp 1 --no-enable-prefix-caching --port 8123"}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 2, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: {task: recall, keys: 3, limit: 16, max_drop_pct: 16}
variants:
  - {name: more-seqs, extra_args: --max_num_seqs 64, remove_args: --enforce-eager}
  - {name: same-again, extra_args: --max-num-seq=64 --tensor-parallel-size 1}
  - {name: fp8, extra_args: --kv-cache-dtype fp8}
  - {name: unknown-flag, extra_args: -mns 64}
`

// frozenVLLMProgram serves as the simulator does. It prints no help, so that Gainsay goes by its own table of flags.
const frozenVLLMProgram = `#!/bin/sh
case "$*" in *--help*) exit 1 ;; esac
shift 2
exec gainsay simulate --ttft 40ms --gap 20ms --allow tp,tensor-parallel-size,no-enable-prefix-caching \
  --effect 'max-num-seqs>32:speed=3;kv-cache-dtype=fp8:speed=2,wrong=0.6' "$@"
`

const frozenSearch = `server: {engine: openai, command: "gainsay simulate --port {port} --ttft 40ms --gap 20ms --allow chunk --effect 'batch>8:speed=4;batch>32:oom'"}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 2, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: off
search: {flags: {--batch: [4, 16, 64], --chunk: [1, 2]}}
`

// One session is interrupted with its validation left, and one while it waits for the machine.
const frozenSessions = `PATH="$PWD/bin:$PATH"
interrupt() {
  gainsay run "$1.yaml" 2>"$1.progress" &
  until grep -qs "$2" "$1.progress"; do kill -0 $!; sleep 0.01; done
  kill -TERM $!
  wait $! || test $? = 130
}
gainsay run finished.yaml
gainsay run vllm.yaml
gainsay run search.yaml
gainsay eval evaluation.yaml
gainsay import imported.json
interrupt interrupted ^KEEP
exec 9<.gainsay/state/slot.lock
flock 9
mkdir -p locks
exec 8>locks/held.turn
flock 8
interrupt waiting 'take turns'
for name in $NAMES; do
  gainsay show $name --json >$name.json
  gainsay export $name --format bundle -o $name.tar
done
tar --create --file store.tar --sort=name --owner=0 --group=0 --numeric-owner --exclude=.gainsay/state .gainsay
gzip -9 --no-name --keep *.tar`

// freezeRelease writes what every later version is tested against.
func freezeRelease(t *testing.T, release string) {
	dir := filepath.Join(releasedDir, release)
	if !regexp.MustCompile(`^(v\d+\.\d+\.\d+|[0-9a-f]{7,40})$`).MatchString(release) {
		t.Fatalf("%q is neither a version such as v1.0.0 nor a commit", release)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s has a record, which must stay as it is", release)
	}

	u, oneVariant := newUser(t), "variants: [{name: fast, extra_args: --speed 4}]\n"
	names := []string{"finished", "vllm", "search", "evaluation", "imported", "interrupted", "waiting"}
	u.write("finished.yaml", frozenPlan+"budget: 1h\nsweep: {concurrency: [1, 2]}\nvariants: [{name: fast, extra_args: --speed 4}, {name: greedy, extra_args: --oom}]\n")
	u.write("vllm.yaml", frozenVLLM)
	u.write("search.yaml", frozenSearch)
	u.write("evaluation.yaml", "server: {engine: openai, command: 'gainsay simulate --port {port} --wrong 0.25'}\naccuracy: {task: recall, keys: 3, limit: 16}\n")
	u.write("imported.json", frozenImport)
	u.write("interrupted.yaml", frozenPlan+oneVariant)
	u.write("waiting.yaml", frozenPlan+oneVariant)
	testenv.Check(t, os.Mkdir(u.path("bin"), 0o755))
	testenv.Check(t, os.WriteFile(u.path("bin/vllm"), []byte(frozenVLLMProgram), 0o755))
	if *freezeWith != "" {
		u.env = append(u.env, "PATH="+*freezeWith+":"+os.Getenv("PATH"))
	}
	script := fmt.Sprintf("NAMES='%s'\n%s", strings.Join(names, " "), frozenSessions)
	u.wait(u.spawn(testenv.Program(t, "unshare"), "--map-root-user", "--mount", "--uts", "sh", "-c", anonymously, "sh", script), 0)

	record, known := map[string]string{"store.tar.gz": u.read("store.tar.gz")}, map[string]findings{}
	written := u.read("store.tar")
	for _, name := range names {
		var f findings
		testenv.Check(t, json.Unmarshal([]byte(u.read(name+".json")), &f))
		known[name], record[name+".tar.gz"], written = f, u.read(name+".tar.gz"), written+u.read(name+".tar")
	}
	record["findings.json"] = string(testenv.Must(json.MarshalIndent(known, "", "  "))) + "\n"
	for _, private := range []string{`"` + testenv.Must(os.Hostname()) + `"`, testenv.Must(os.UserHomeDir()) + "/", testenv.Root(t), `"` + os.TempDir() + "/", u.dir, "PRIVATE"} {
		if strings.Contains(written, private) {
			t.Fatalf("the record would hold %s", private)
		}
	}
	for _, name := range []string{"finished", "vllm", "search", "interrupted"} {
		if len(known[name].Best.Stack) != 1 {
			t.Fatalf("the session %s should keep one variant: %+v", name, known[name])
		}
	}
	if status := known["interrupted"].Status; status != "running" {
		t.Fatalf("the session to interrupt is %s", status)
	}

	testenv.Check(t, os.MkdirAll(dir, 0o755))
	for name, content := range record {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
}
