package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/machine/proc"
	"gainsay/internal/session/summary"
)

const briefSession = `
workload: {input_tokens: 32, output_tokens: 8, concurrency: 4, requests: 4, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: off
`

func TestARecipeIsTheUsersLineAtItsAddressAndInItsFolder(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	busy := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer busy.Close()
	port := busy.Addr().(*net.TCPAddr).Port
	u.write("flags", "--gap 20ms --allow-unknown --effect max-num-seqs=256:speed=4")
	u.write("serve.sh", "#!/bin/sh\nflags=$(cat flags) && exec gainsay simulate $flags \"$@\"\n")
	testenv.Check(t, os.Chmod(u.path("serve.sh"), 0o755))
	own := fmt.Sprintf("--host localhost --port %d --max-model-len 256", port)
	u.write("plan.yaml", "server:\n  engine: vllm\n  deny_args: [--max-model-len]\n  command: ./serve.sh "+own+" --enforce-eager"+briefSession+
		"variants: [{name: more, extra_args: --max-num-seqs 256 --max-model-len 128, remove_args: --enforce-eager}]")
	s := u.session(0, "run")
	u.wantVerdicts(s, "more KEEP gain_proven")

	want := own + " --max-num-seqs 256"
	testenv.Equal(t, "the arguments in the JSON", strings.Join(s.Best.Argv[1:], " "), want)
	testenv.Equal(t, "the diff in the JSON", strings.Join(s.Best.DiffLines(), "\n"), "- --enforce-eager\n+ --max-num-seqs 256")
	const diff = "Changes to your line:\n  - --enforce-eager\n  + --max-num-seqs 256\n"
	printed := u.run(0, "recipe")
	u.wantText("the recipe's standard error", printed.stderr.String(), diff)
	u.wantText("the summary", u.run(0, "show").stdout.String(), want+"\n", diff)
	u.wantText("the manifest", u.run(0, "recipe", "--format", "compose", "--image", "mine").stdout.String(), fmt.Sprintf("127.0.0.1:%d:%[1]d", port), "working_dir")
	u.run(0, "report", "-o", "report.html")
	u.wantText("the page", u.read("report.html"), "<span>256 </span><mark>--max-num-seqs </mark><mark>256</mark>",
		"<del>- --enforce-eager</del>", "<ins>+ --max-num-seqs 256</ins>", "<span>"+strconv.Itoa(port)+" </span>")

	testenv.Check(t, busy.Close())
	server := u.spawn("sh", "-c", "cd / && "+strings.Replace(printed.stdout.String(), " && ", " && exec ", 1))
	u.until("the recipe serves at the user's port", func() bool { return server.ended() || proc.Listening(port) })
	if server.ended() {
		t.Errorf("%s ended:\n%s", &printed.stdout, &server.stderr)
	}
}

func TestTheSearchLeavesLimitsAloneEvenWhereLoweringThemIsFaster(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	bin := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(bin, "vllm"), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	u.env = append(u.env, "PATH="+bin+":"+filepath.Dir(testenv.Must(exec.LookPath("gainsay"))))
	const plan = "server: {command: vllm serve M -tp 2 --max-model-len 32768}\nsearch: "
	u.write("plan.yaml", plan+"auto")
	_, shown, _ := strings.Cut(u.run(0, "check").stdout.String(), "\nsearch\n")
	levers, notes, _ := strings.Cut(strings.Join(strings.Fields(shown), " "), "Objective")
	if strings.Contains(levers, "max-model-len") || strings.Contains(levers, "max-num-seqs") || !strings.Contains(levers, "max-num-batched-tokens") {
		t.Errorf("the levers are %s", levers)
	}
	u.wantText("the notes", notes, "left alone", "--max-num-seqs", "--max-model-len")

	u.write("plan.yaml", plan+"{auto: true, flags: {--max-model-len: [2048]}}")
	u.wantText("a lever that the plan lists", strings.Join(strings.Fields(u.run(0, "check").stdout.String()), " "), "--max-model-len 2048")
}

func TestAReleasedSessionsRecipeHasNoTrialsAddressAndShowsItsChanges(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run(0, "import", testenv.Must(filepath.Abs(releasedDir+"/be85cd9/vllm.tar.gz")))
	best := printedAs[summary.Best](u, "recipe", 0, "recipe")
	testenv.Equal(t, "the recipe", *best.Recipe, "vllm serve model -tp 1 --port 8123 --max_num_seqs 64")
	testenv.Equal(t, "its words", strings.Join(best.Argv, " "), *best.Recipe)
	// That release took the last flag out of the user's line.
	testenv.Equal(t, "the diff", strings.Join(best.DiffLines(), "; "), "- --max-num-seqs 8; + --max_num_seqs 64; - --no-enable-prefix-caching")
}
