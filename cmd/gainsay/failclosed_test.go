package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
	"gainsay/internal/sim"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/sharedstate"
)

// writeQA writes n questions to qa.jsonl, and to answers.jsonl the simulator's reply to each. The reply's verb is the right answer.
func (u *user) writeQA(n int, reply string) {
	var data, answers strings.Builder
	for i := 100; i < 100+n; i++ {
		const row = "{\"prompt\": \"What follows %d?\", \"answer\": %q}\n"
		fmt.Fprintf(&data, row, i-1, fmt.Sprint(i))
		fmt.Fprintf(&answers, row, i-1, fmt.Sprintf(reply, i))
	}
	u.write("qa.jsonl", data.String())
	u.write("answers.jsonl", answers.String())
}

// stopsAtTheBaseline runs the plan, and wants it to end after one launch with a message that has those words.
func (u *user) stopsAtTheBaseline(words ...string) {
	u.Helper()
	s := u.session(1, "run", "plan.yaml")
	u.wantVerdicts(s)
	testenv.Equal(u, "the stop reason", *s.StopReason, events.StopUninformative)
	testenv.Equal(u, "launches", len(u.journal(sim.Launch)), 1)
	u.wantText("the detail", *s.Detail, words...)
	if shown := u.run(0, "show").stdout.String(); strings.Contains(shown, "Passed") {
		u.Errorf("the session is shown as passed:\n%s", shown)
	}
	u.verified(0)
}

func TestABaselineThatScoresNothingStopsTheSession(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"tune", "regression"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.simPlan("--wrong 1", fewItems+"variants: [{name: silent, extra_args: --speed 4 --empty 1}]")
			u.editPlan("min_gain_pct: 30", "mode: "+mode)
			u.stopsAtTheBaseline("0.0% on recall", "Choose a task", "accuracy: off")
		})
	}
}

func TestRepliesCutOffWhileThinkingStopTheSession(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flags, reply string }{
		"with a reasoning parser": {"--reasoning 600", "%d"},
		"without one":             {"", "<think> Answer: %[1]d " + strings.Repeat("hmm ", 600) + "</think> Answer: %[1]d"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.writeQA(16, c.reply)
			u.simPlan("--speed 50 --answers answers.jsonl "+c.flags, "accuracy: {task: qa, data: qa.jsonl, extract: '\\d+', max_drop_pct: 16}\n"+
				"variants: [{name: wrong, extra_args: --wrong 0.9}]")
			u.stopsAtTheBaseline("16 of its 16 replies were cut off while thinking", "max_tokens", "enable_thinking")
		})
	}
}

func TestThinkingIsNotGradedAsTheAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ reply, extract string }{
		"the whole reply": {"<think>Answer: 1</think>\n\n%d", ""},
		"a pattern":       {"<think>Answer: 1</think>\n\nAnswer: %d", `, extract: 'Answer: (\d+)'`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.writeQA(3, c.reply)
			u.simPlan("--answers answers.jsonl", "accuracy: {task: qa, data: qa.jsonl"+c.extract+"}")
			testenv.Equal(t, "correct answers", u.session(0, "eval", "plan.yaml").Baseline.Accuracy.Correct, 3)
			u.verified(0)
		})
	}
}

func TestAVariantThatNeverStopsThinkingHasNoAnswers(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.writeQA(16, "so it is %d but wait "+strings.Repeat("hmm ", 40))
	u.write("forever.jsonl", u.read("answers.jsonl"))
	u.writeQA(16, "hmm </think> %d") // The chat template has supplied the opening tag.
	u.simPlan("--speed 20 --answers answers.jsonl", "accuracy: {task: qa, data: qa.jsonl, extract: '\\d+', max_tokens: 20, max_drop_pct: 16, when: always}\n"+
		"variants: [{name: forever, extra_args: --answers forever.jsonl}]")
	s := u.session(0, "run", "plan.yaml")
	u.wantVerdicts(s, "forever REVERT accuracy_drop")
	testenv.Equal(t, "its truncated answers", s.Verdicts[0].Accuracy.Truncated, 16)
	u.verified(0)
}

func TestQuestionsThatAllHaveOneAnswerAreRefused(t *testing.T) {
	t.Parallel()
	u, rows := newUser(t), "prompt,answer\n"
	for i := range 60 {
		rows += fmt.Sprintf("%d. What is 1 + 1?,2\n", i)
	}
	u.write("qa.csv", rows)
	u.simPlan("", "accuracy: {task: qa, data: qa.csv, max_drop_pct: 5}\nvariants: [{name: fast, extra_args: --speed 4}]")
	u.wantText("the refusal", u.run(2, "check").stderr.String(), "every item has the same answer")
}

func TestCopiesOfOneQuestionAreOneItem(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("qa.jsonl", strings.Repeat(`{"prompt": "What is 1 + 1?", "answer": "2"}`+"\n", 54))
	u.simPlan("", "accuracy: {task: qa, data: qa.jsonl, max_drop_pct: 5}\nvariants: [{name: wrong, extra_args: --speed 4 --wrong 0.5}]")
	u.wantText("the refusal", u.run(2, "run", "plan.yaml").stderr.String(), "1 distinct prompt", "53 rows")
	testenv.Equal(t, "launches", u.journalled(), 0)
}

// Commit be85cd9 wrote these two bundles. Their baseline scores 0 %, and their variant is four times as fast and answers nothing.
func TestAnOldKeepThatWasNeverCheckedSaysSoWhereverItIsShown(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, name := range []string{"regression", "tuned"} {
		u.run(0, "import", testenv.Must(filepath.Abs("testdata/unchecked/"+name+".tar.gz")))
		u.verified(0, name)
	}
	for _, command := range []string{
		"sessions", "show", "trace silent", "replay", "replay --set min_gain_pct=40",
		"recipe", "recipe --format compose --image i", "recipe --format kubernetes --image i",
	} {
		u.wantText(command, strings.ToLower(u.run(0, strings.Fields(command)...).stdout.String()), summary.NotChecked)
	}
	u.wantText("the summary", u.run(0, "show").stdout.String(), "output throughput, but accuracy was not checked", "Launch line (accuracy was not checked)")
	u.run(0, "report", "-o", "report.html")
	u.wantText("the report", u.read("report.html"), "throughput, but accuracy was not checked", "Launch line (accuracy was not checked)")
	u.wantText("the regression test", u.run(0, "show", "regression").stdout.String(), "Inconclusive: accuracy was not checked")

	u.run(0, "withdraw", "regression", "--reason", "unchecked")
	u.wantText("a withdrawn recipe", u.run(0, "recipe", "regression").stdout.String(), "# This recipe's session has been withdrawn")

	// Had it been interrupted after its baseline, today's rules would take it no further.
	var state sharedstate.State
	for _, e := range u.events() {
		if !state.Baseline.Known() {
			testenv.Check(t, state.Apply(e))
		}
	}
	state.Rules = events.RulesVersion
	next := rules.For(&state).Conclusion()
	if len(next) != 1 || next[0].Data.(*events.SessionEnded).StopReason != events.StopUninformative {
		t.Errorf("a resume would conclude %+v, want the end of the session", next)
	}
}
