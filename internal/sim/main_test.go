package sim_test

import (
	"bytes"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gonum.org/v1/gonum/stat"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/sim"
)

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// speeds launches the simulator n times with one journal, and returns each launch's true speed.
func speeds(t *testing.T, n int, args ...string) (speeds []float64) {
	t.Helper()
	journal := write(t, "")
	for range n {
		if status, stderr := runBriefly(t, append([]string{"--journal", journal}, args...)...); status != 0 {
			t.Fatalf("%v: status %d: %s", args, status, stderr)
		}
	}
	for _, e := range testenv.Must(sim.ReadJournal(journal)) {
		speeds = append(speeds, e.Speed)
	}
	return speeds
}

func TestRulesGiveOtherFlagsAndVariablesTheirEffects(t *testing.T) {
	t.Setenv("USE_KERNEL", "1")
	rules := write(t, "\ufeff# speeds\r\nasync:speed=2\r\nkv-type=fp8:speed=3; seqs>8&seqs<64:speed=5\nboost:speed=*\n"+
		`spec={"n":3}&USE_KERNEL=1:speed=7`+"\nUNSET_KERNEL:speed=11\nlaunch>1:speed=13\nsizes=1 2:speed=17")
	for line, want := range map[string]float64{
		"": 1, "--speed 1.5 --async": 3, "--kv_type=fp8": 3, "--kv-type fp8 --kv-type auto": 1, "--seqs 32 --async": 10, "--seqs 64": 1,
		"--boost 4": 4, `--spec {"n":3}`: 7, "--sizes 1 2": 17, "-t -1 --allow t": 1, "model.gguf --any 1 --allow-unknown": 1,
	} {
		if got := speeds(t, 1, append(strings.Fields(line), "--effects", rules)...)[0]; got != want {
			t.Errorf("%q: speed %v, want %v", line, got, want)
		}
	}
	if got := speeds(t, 2, "--effects", rules); !slices.Equal(got, []float64{1, 13}) {
		t.Errorf("two launches had the speeds %v", got)
	}
}

func TestBadArgumentsExitWithTheirCause(t *testing.T) {
	for line, want := range map[string]string{
		"--turbo 1 2 --speed 2 extra":           "error: unrecognized arguments: --turbo 1 2 extra\n",
		"--wrong 20":                            `argument --wrong: invalid value: want a number from 0 to 1, not "20"`,
		"--speed NaN":                           "argument --speed: invalid value",
		"--ttft 50":                             "want a time such as 50ms",
		"--gap":                                 "argument --gap: expected one argument",
		"--dialect tgi":                         `not "tgi"`,
		"--drift 0.01":                          "needs --journal",
		"--effect fast":                         `rule "fast": want CONDITION:FLAG=VALUE`,
		"--effect fast:sped=2":                  `a rule cannot set "sped"`,
		"--effect n>few:oom":                    "compares with a number",
		"--effect n:slots=* --n many":           "argument n: invalid value",
		"--effects " + write(t, "\nx:wrong=2"):  `file:2: rule "x:wrong=2"`,
		"--answers " + write(t, `{"prompt":1}`): `file:1: the row has no value for "answer"`,
	} {
		if status, stderr := runBriefly(t, strings.Fields(line)...); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d and %q, want 2 and %q", line, status, stderr, want)
		}
	}
}

func TestLaunchNoiseHasItsSizeAndRepeatsOnlyWithASeed(t *testing.T) {
	seeded := speeds(t, 150, "--noise", "0.1", "--seed", "7")
	if again := speeds(t, 3, "--noise", "0.1", "--seed", "7"); !slices.Equal(again, seeded[:3]) {
		t.Errorf("one seed gave %v and %v", seeded[:3], again)
	}
	for i, speed := range seeded {
		seeded[i] = math.Log(speed)
	}
	if mean, sd := stat.MeanStdDev(seeded, nil); math.Abs(mean) > 0.03 || math.Abs(sd-0.1) > 0.02 {
		t.Errorf("log speed has mean %v and deviation %v, want 0 and 0.1", mean, sd)
	}
	if a, b := speeds(t, 1, "--noise", "0.1"), speeds(t, 1, "--noise", "0.1"); a[0] == b[0] {
		t.Errorf("two unseeded launches both had the speed %v", a)
	}
	if got := speeds(t, 3, "--drift", "0.5"); !slices.Equal(got, []float64{1, 0.5, 0.25}) {
		t.Errorf("drift gave %v", got)
	}
}

func TestBootFailuresReadLikeAnEngines(t *testing.T) {
	taken := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	for line, want := range map[string]string{
		"--effect seqs>256:oom --seqs 512":                         "CUDA out of memory",
		"--crash-at-boot --boot 5ms":                               "crash while booting",
		"--port " + strconv.Itoa(taken.Addr().(*net.TCPAddr).Port): "Address already in use",
	} {
		var out bytes.Buffer
		if status := sim.Main(t.Context(), strings.Fields("--port 0 "+line), &out, &out); status != 1 || !strings.Contains(out.String(), want) {
			t.Errorf("%s: status %d and %q", line, status, &out)
		}
	}
}

func TestTheJournalRecordsALaunchUpToItsCrash(t *testing.T) {
	journal := write(t, "")
	p := launch(t, nil, "--journal", journal, "--api-key", "sesame", "--crash-after", "2", "--answers", write(t, "prompt,answer\nAgent?,007\n"))
	var replies []response
	for _, request := range []string{body("hi", `"max_tokens":1`), body("Agent?", ""), body("hi", streamFour), body("bye", streamFour)} {
		replies = append(replies, send(t.Context(), p.url+chat, request, "Authorization", "Bearer sesame"))
	}
	_ = p.Wait()
	switch {
	case p.ProcessState.ExitCode() != 1:
		t.Errorf("the simulator ended with %v, want status 1", p.ProcessState)
	case replies[3].err == nil:
		t.Errorf("the request that crashed it got a reply: %+v", replies[3])
	case !strings.Contains(replies[1].text, `"content":"007"`):
		t.Errorf("the known question got %s, want 007", replies[1].text)
	}
	entries := testenv.Must(sim.ReadJournal(journal))
	var kinds []sim.Kind
	for _, e := range entries {
		kinds = append(kinds, e.Kind)
	}
	switch {
	case !slices.Equal(kinds, []sim.Kind{sim.Launch, sim.Probe, sim.Eval, sim.Load, sim.Load}):
		t.Errorf("the journal's kinds are %v, want launch, probe, eval, load, load", kinds)
	case entries[0].PID != p.Process.Pid:
		t.Errorf("the journal has pid %d, want %d", entries[0].PID, p.Process.Pid)
	case !slices.Contains(entries[0].Argv, "--crash-after"):
		t.Errorf("the journalled arguments %q lack --crash-after", entries[0].Argv)
	case slices.Contains(entries[0].Argv, "sesame"):
		t.Errorf("the journalled arguments %q hold the API key", entries[0].Argv)
	case entries[1].Prompt != entries[3].Prompt:
		t.Errorf("one prompt has two hashes: %s and %s", entries[1].Prompt, entries[3].Prompt)
	case entries[3].Prompt == entries[4].Prompt:
		t.Errorf("two prompts share the hash %s", entries[3].Prompt)
	}
}

func TestAForkedChildOutlivesSIGTERMAndBlocksTheNextBoot(t *testing.T) {
	lock := write(t, "")
	p := launch(t, nil, "--child-lock", lock)
	child := testenv.Must(strconv.Atoi(strings.TrimSpace(string(testenv.Must(os.ReadFile(lock))))))
	_, _ = syscall.Kill(child, syscall.SIGTERM), p.Process.Signal(syscall.SIGTERM)
	if err := p.Wait(); err != nil {
		t.Errorf("the server ended with %v", err)
	}
	if status, stderr := runBriefly(t, "--child-lock", lock); status != 1 || !strings.Contains(stderr, "still holds") {
		t.Errorf("beside the child, a launch gave status %d and %q", status, stderr)
	}
	_ = syscall.Kill(child, syscall.SIGKILL)
	file := testenv.Must(os.Open(lock))
	defer file.Close()
	testenv.Eventually(t, "the lock", func() bool { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil })
}
func TestHelpShowsDefaults(t *testing.T) {
	var help bytes.Buffer
	if status := sim.Main(t.Context(), []string{"--help"}, &help, &help); status != 0 || !strings.Contains(help.String(), "(default 20ms)") {
		t.Errorf("got status %d and %s, want 0 and the default of --ttft", status, &help)
	}
}
