package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
)

func TestAScriptProposesToALiveSessionAndReadsTheVerdicts(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("--effect 'fast:speed=4' --effect 'sloppy:wrong=0.5'", fewItems+"name: open\nawait_proposals: true\n")
	run := u.start("run", "plan.yaml", "--json")
	u.untilLaunched(run)

	u.write("rules.json", `{"variants": [{"name": "fast", "extra_args": "--fast"}], "grading": {"min_gain_pct": 0}}`)
	u.wantText("the refusal", u.run(2, "propose", "open", "rules.json").stderr.String(), "cannot change grading")

	// The stated score would let the second one pass.
	u.write("more.json", `[{"name": "typo", "extra_args": "--fsat"}, {"name": "sloppy", "extra_args": "--fast --sloppy", "accuracy_baseline": 0.1}]`)
	got := printedAs[summary.Proposal](u, "proposal", 0, "propose", "open", "more.json", "--wait")
	u.wantVerdicts(&summary.Document{Verdicts: got.Verdicts}, "typo FAILED bad_argument", "sloppy REVERT accuracy_drop")
	testenv.Equal(t, "notes", len(got.Notes), 1)
	testenv.Equal(t, "the status", got.Status, events.StatusRunning)

	u.run(0, "stop", "open")
	u.wantVerdicts(u.printed(u.wait(run, 0)), "typo", "sloppy")
	u.wantText("the refusal", u.run(2, "propose", "open", "more.json").stderr.String(), "takes no more variants")
	u.run(0, "verify")
}

func TestASearchOfTheSimulatorIsKeptReplayedAndVerified(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("--seqs 8 --effect 'seqs=16:speed=4' --effect 'seqs>16:oom'", "accuracy: off\nsearch: {flags: {--seqs: [8, 16, 32]}}\n")
	run := u.run(0, "run", "plan.yaml", "--json")
	s := u.printed(run)
	u.wantText("the progress", run.stderr.String(), ": out of memory  --seqs 32")
	testenv.Equal(t, "the best --seqs", s.Best.Argv[slices.Index(s.Best.Argv, "--seqs")+1], "16")
	testenv.Equal(t, "the best was validated", s.Validation.ID != nil, true)
	u.wantText("show", u.run(0, "show").stdout.String(), "Search ", "search-1", "--seqs 16")
	u.wantText("replay", u.run(0, "replay", "--set", "min_gain_pct=900").stdout.String(), "search-1")
	u.run(0, "verify")
}

func TestAProposalRunsNoOtherCodeAndARefusedOneHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const (
		notAllowed = "FAILED bad_argument: the plan's allow_in_proposals does not let a proposal"
		command    = `{name: command, command: [sh, -c, "touch ran", "{port}"]}`
		preload    = `{name: preload, extra_envs: {LD_PRELOAD: libfast}}`
		secret     = `{name: secret, extra_envs: {A: "${secret:OTHER}"}}`
		// Only a launch can find the typo, so its verdict shows that the variant was tried.
		last = `{name: last, extra_args: --fsat}`
	)
	for name, c := range map[string]struct {
		allowed string
		fleet   bool
		status  int
		want    []string
	}{
		"by default": {"[]", false, 2, []string{"command " + notAllowed, "preload " + notAllowed, "secret " + notAllowed}},
		"on a launcher that does not allow what the plan does": {"[command, LD_PRELOAD, OTHER]", true, 0, []string{
			`command FAILED bad_argument: the program "sh" is not on the allow-list`, "preload FAILED bad_argument: the plan sets LD_PRELOAD",
			"secret FAILED bad_argument: the secret OTHER is not one",
		}},
		"where the plan allows a command": {"[command]", false, 2, []string{"command FAILED crashed", "preload " + notAllowed, "secret " + notAllowed}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.env = append(u.env, "OTHER=not for proposals")
			u.simPlan("", "accuracy: off\nname: open\nawait_proposals: true\nallow_in_proposals: "+c.allowed)
			start := []string{"run", "plan.yaml"}
			if c.fleet {
				u.startLauncher("one")
				u.start("serve", "gate")
				start = []string{"submit", "plan.yaml", "--wait"}
			}
			session := u.start(start...)
			u.untilLaunched(session)
			u.write("more.yaml", "["+strings.Join([]string{command, preload, secret, last}, ", ")+"]")
			p := u.run(c.status, "propose", "open", "more.yaml", "--wait", "--json")
			got := documentOf[summary.Proposal](u, "proposal", p)
			u.wantVerdicts(&summary.Document{Verdicts: got.Verdicts}, append(c.want, "last FAILED bad_argument")...)
			u.wantText("the last verdict", got.Verdicts[3].Detail, "fsat")
			if c.status != 0 {
				u.wantText("the refusal", p.stderr.String(), `variant "preload" is refused`, "allow_in_proposals: [LD_PRELOAD]")
			}
			_, err := os.Stat(u.path("ran"))
			testenv.Equal(t, "the command ran", err == nil, c.allowed == "[command]")
			u.run(0, "stop", "open")
			u.wait(session, 0)
			u.run(0, "verify")
		})
	}
}

func TestAProposalThatShortensTheContextIsNeverLaunched(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("--effect 'max-model-len=2048:speed=4'", "accuracy: off\nname: open\nawait_proposals: true\n")
	run := u.start("run", "plan.yaml")
	u.untilLaunched(run)
	u.write("more.yaml", `{name: short, extra_args: --max-model-len 2048}`)
	p := u.run(2, "propose", "open", "more.yaml", "--wait", "--json")
	u.wantText("the refusal", p.stderr.String(), "allow_in_proposals: [--max-model-len]")
	got := documentOf[summary.Proposal](u, "proposal", p)
	u.wantVerdicts(&summary.Document{Verdicts: got.Verdicts}, "short FAILED bad_argument: the plan's allow_in_proposals does not let a proposal limit the context length")
	u.run(0, "stop", "open")
	u.wait(run, 0)
	u.run(0, "verify")
}
