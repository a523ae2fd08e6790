package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gainsay/internal/sim"
)

// As llama-server, this binary lists a few flags and otherwise is the simulator, which refuses unknown ones.
func init() {
	if filepath.Base(os.Args[0]) != "llama-server" {
		return
	}
	if slices.Contains(os.Args, "--help") {
		fmt.Print("--host HOST\n--port PORT\n--ttft TIME\n--gap TIME\n--speed N\n--journal FILE\n")
		os.Exit(0)
	}
	os.Exit(sim.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func TestALackingFlagStopsCheckAndCostsARunOneLaunch(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := os.Symlink(must(os.Executable())(t), u.path("llama-server")); err != nil {
		t.Fatal(err)
	}
	u.write("plan.yaml", `server: {command: ./llama-server --journal journal.jsonl --ttft 10ms --gap 2ms}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 2, warmup_requests: 1}
accuracy: off
variants:
  - {name: typo, extra_args: --sped 2}
  - {name: slow, extra_args: --gap 200ms}
`)
	const finding = "variant typo: llama-server has no flag --sped. Did you mean --speed?"
	u.wantText("check", u.run(2, "check").stderr.String(), "plan.yaml: "+finding, "--no-flag-check")
	u.wantText("check without it", u.run(0, "check", "--no-flag-check").stdout.String(), "the flags were not checked")
	if entries := u.journal(""); len(entries) > 0 {
		t.Fatalf("check started a server: %+v", entries)
	}

	p := u.run(0, "run", "--json")
	u.wantText("run", p.stderr.String(), "warning: "+finding)
	u.wantVerdicts(u.printed(p), "typo FAILED bad_argument", "slow REVERT")
	launches := 0
	for line := range strings.Lines(u.run(0, "events").stdout.String()) {
		if strings.Contains(line, "gainsay.trial.started") && strings.Contains(line, "--sped") {
			launches++
		}
	}
	if launches != 1 {
		t.Errorf("the flag cost %d launches", launches)
	}
}

func TestCheckHoldsAUsersSearchSpaceAgainstTheEngine(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := os.Symlink(must(os.Executable())(t), u.path("llama-server")); err != nil {
		t.Fatal(err)
	}
	u.write("plan.yaml", "server: {command: ./llama-server}\nsearch: {flags: {--speed: [2, 3], --gaps: [1ms, 2ms]}}\n")
	u.wantText("check", u.run(2, "check").stderr.String(), "has no flag --gaps. Did you mean --gap?")
}
