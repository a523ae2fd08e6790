package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

const failsAndWins = "--effect 'fast:speed=4' --effect 'huge:oom'"

func TestASessionGoesOnFromAnEarlierOneAndStandsAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "TEAM_KEY=one-long-secret-value")
	u.write("items.jsonl", strings.Repeat(`{"prompt": "a private question", "max_tokens": 8}`+"\n", 4))
	u.simPlan(failsAndWins+" --label ${secret:TEAM_KEY}", "name: week\naccuracy: off\nvariants: [{name: huge, extra_args: --huge}, {name: fast, extra_args: --fast}]\n")
	u.editPlan("input_tokens: 32, output_tokens: 8", "kind: prompts, data: items.jsonl")
	first := u.session(0, "run")
	u.wantVerdicts(first, "huge FAILED out_of_memory", "fast KEEP")
	testenv.Equal(t, "the first session borrowed nothing", first.Earlier == nil, true)
	u.wantText("a plain run", u.run(1, "run", "--budget", "1ms").stderr.String(), "gainsay run --from "+first.Session+" plan.yaml")

	// The plan's file and its data are gone, and its secret has to be given again.
	testenv.Check(t, os.Rename(u.path("plan.yaml"), u.path("moved.yaml")))
	testenv.Check(t, os.Remove(u.path("items.jsonl")))
	forgetful := *u
	forgetful.env = u.env[:len(u.env)-1]
	u.wantText("the refusal", forgetful.run(2, "run", "--from", first.Session).stderr.String(), "TEAM_KEY")
	second := u.session(0, "run", "--from", first.Session, "--budget", "1h")
	u.wantVerdicts(second, "earlier-recipe KEEP gain_proven", "huge SKIPPED settled_earlier: An earlier session found FAILED (out_of_memory)", "fast SKIPPED in_recipe")
	testenv.Equal(t, "launches that ran out of memory", u.launchesWith("--huge"), 1)
	testenv.Equal(t, "the earlier session", second.Earlier.Session, first.Session)
	testenv.Equal(t, "the conditions that changed", len(second.Earlier.Changed), 0)
	testenv.Equal(t, "the recipe's origin", second.Verdicts[0].Origin, events.FromEarlier)
	testenv.Equal(t, "the recipe", *second.Best.Recipe, *first.Best.Recipe)
	for _, command := range [][]string{{"show"}, {"report", "--format", "html", "-o", "-"}, {"trace", second.Verdicts[0].ID}} {
		u.wantText(command[0], u.run(0, command...).stdout.String(), first.Session)
	}

	// A colleague has neither the first session nor the requests, and runs nothing but a plan of their own.
	u.run(0, "export", "--format", "bundle", "--redact", "-o", "week.tar")
	other := newUser(t)
	other.write("week.tar", u.read("week.tar"))
	other.verified(0, "week.tar")
	other.wantText("the refusal", other.run(2, "run", "--from", "week.tar").stderr.String(), "nothing was run", "comes from a bundle")
	other.wantNoStore()
	other.run(0, "import", "week.tar")
	other.wantText("the refusal", other.run(2, "run", "--from", "week").stderr.String(), "nothing was run", "gainsay run --from week plan.yaml")
	other.simPlan(failsAndWins, "accuracy: off\n")
	third := other.session(0, "run", "--from", "week", "plan.yaml")
	other.wantVerdicts(third, "earlier-recipe KEEP gain_proven")
	testenv.Equal(t, "it came in a bundle", third.Earlier.Imported, true)
	other.verified(0)
}

func TestRunFromRefusesWhatHasNothingToLend(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	release{dir: testenv.Must(filepath.Abs(releasedDir + "/be85cd9"))}.unpackStore(u)
	u.simPlan("", "accuracy: off\n")
	for _, c := range [][2]string{{"imported", "another tool's results"}, {"evaluation", "only evaluated a model"}, {"no-such", "no session has"}, {"", "--from is empty"}, {"gone.tar", "gone.tar"}} {
		u.wantText("the refusal", u.run(2, "run", "--from", c[0], "plan.yaml").stderr.String(), c[1])
	}
	u.run(0, "withdraw", "finished", "--reason", "a faulty GPU")
	u.wantText("the refusal", u.run(2, "run", "--from", "finished", "plan.yaml").stderr.String(), "was withdrawn")
	u.wantText("the refusal", u.run(2, "run", "--budget", "0s").stderr.String(), "above zero")
	testenv.Equal(t, "launches", u.journalled(), 0)
}

func TestASessionOfTheLastReleaseCanBeContinued(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("plan.yaml", "server: {engine: openai, command: 'gainsay simulate --port {port} --ttft 40ms --gap 20ms'}\naccuracy: off\n"+
		"workload: {input_tokens: 32, output_tokens: 8, concurrency: 4, requests: 4}\ngrading: {min_gain_pct: 30, max_pairs: 12}\n")
	s := u.session(0, "run", "--from", testenv.Must(filepath.Abs(releasedDir+"/be85cd9/finished.tar.gz")), "plan.yaml")
	u.wantVerdicts(s, "earlier-recipe KEEP gain_proven")
	u.wantText("the recipe", *s.Best.Recipe, "--speed 4")
}
