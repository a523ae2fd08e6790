package main

import (
	"net/http"
	"os"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
)

func TestACommandTakesTheLatestSessionThatSuitsIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("", "accuracy: off\nvariants: [{name: hangs, extra_args: --never-ready}]\n")
	hung := func(n int) func() bool {
		return func() bool { return u.launchesWith("--never-ready") >= n }
	}
	p := u.start("run")
	u.until("the variant hangs", hung(1))
	tuning := u.session(0, "show").Session
	short := summary.ShortID(tuning)
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	u.wait(p, 130)
	latest := u.session(0, u.quiz(1, func(*http.Request, int, int) string { return rightAnswer }).eval()...).Session

	u.wantText("the list", u.run(0, "sessions").stdout.String(), "tuning", "interrupted", "evaluation", "completed", "gainsay resume "+short)
	u.wantText("show", u.run(0, "show", short).stdout.String(), "Interrupted: 0 of 1 variants decided", "variant 1 of 1, hangs", "gainsay resume "+short)
	recipe := u.run(0, "recipe")
	u.wantText("the recipe", recipe.stdout.String(), "simulate")
	u.wantText("its note", recipe.stderr.String(), short, "the latest session that has a recipe", "has not ended")
	u.wantText("a named session", u.run(1, "recipe", latest).stderr.String(), "has no recipe")
	// Nothing is running the earlier session, so stop only names it.
	u.wantText("stop", u.run(0, "stop").stderr.String(), "already ended", "gainsay stop "+short)

	p = u.start("resume", "--json")
	u.until("it hangs again", hung(2))
	testenv.Equal(t, "the status after the resume", u.session(0, "show", short).Status, events.StatusRunning)
	u.wantText("stop", u.run(0, "stop").stderr.String(), short, "the only session that is running")
	ended := u.printed(u.wait(p, 0))
	testenv.Equal(t, "the session that was resumed", ended.Session, tuning)
	testenv.Equal(t, "the stop reason", *ended.StopReason, events.StopByUser)
}
