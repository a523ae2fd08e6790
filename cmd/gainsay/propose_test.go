package main

import (
	"slices"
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
	u.wantText("the progress", run.stderr.String(), ": out_of_memory  --seqs 32")
	testenv.Equal(t, "the best --seqs", s.Best.Argv[slices.Index(s.Best.Argv, "--seqs")+1], "16")
	testenv.Equal(t, "the best was validated", s.Validation.ID != nil, true)
	u.wantText("show", u.run(0, "show").stdout.String(), "Search ", "search-1", "--seqs 16")
	u.wantText("replay", u.run(0, "replay", "--set", "min_gain_pct=900").stdout.String(), "search-1")
	u.run(0, "verify")
}
