package main

import (
	"os"
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

// llamaUser has the stand-in for llama-server, and a cache of its own for the flags that it lists.
func llamaUser(t *testing.T) *user {
	u := newUser(t)
	u.env = append(u.env, "GAINSAY_CACHE="+t.TempDir())
	testenv.Check(t, os.Symlink(testenv.Must(os.Executable()), u.path("llama-server")))
	return u
}

func TestAnUnknownFlagFailsCheckButOnlyWarnsInARun(t *testing.T) {
	t.Parallel()
	u := llamaUser(t)
	u.write("plan.yaml", `server: {command: ./llama-server --journal journal.jsonl --ttft 10ms --gap 2ms}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 2, warmup_requests: 1}
accuracy: off
variants:
  - {name: typo, extra_args: --sped 2}
  - {name: slow, extra_args: --gap 100ms}
`)
	const finding = "variant typo: llama-server has no flag --sped. Did you mean --speed?"
	u.wantText("check", u.run(2, "check").stderr.String(), "plan.yaml: "+finding, "--no-flag-check")
	u.wantText("check without it", u.run(0, "check", "--no-flag-check").stdout.String(), "the flags were not checked")
	if entries := u.textOf(journalFile); entries != "" {
		t.Fatalf("check started a server: %s", entries)
	}

	p := u.run(0, "run", "--json")
	u.wantText("run", p.stderr.String(), "warning: "+finding)
	u.wantVerdicts(u.printed(p), "typo FAILED bad_argument", "slow REVERT")
	launches := 0
	for _, started := range payloads[events.TrialStarted](u.events()) {
		if slices.Contains(started.Argv, "--sped") {
			launches++
		}
	}
	if launches != 1 {
		t.Errorf("the flag cost %d launches, want 1", launches)
	}
}

func TestCheckFindsAnUnknownFlagInTheSearchSpace(t *testing.T) {
	t.Parallel()
	u := llamaUser(t)
	u.write("plan.yaml", "server: {command: ./llama-server}\nsearch: {flags: {--speed: [2, 3], --gaps: [1ms, 2ms]}}\n")
	u.wantText("check", u.run(2, "check").stderr.String(), "has no flag --gaps. Did you mean --gap?")
}
