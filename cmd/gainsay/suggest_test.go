package main

import (
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestACommandSuggestsAnEarlierSessionWhenTheLatestDoesNotSuit(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("", "accuracy: off\nvariants: [{name: hangs, extra_args: --never-ready}]\n")
	p := u.start("run")
	u.until("the variant hangs", func() bool { return u.launchesWith("--never-ready") > 0 })
	tuning := u.session(0, "show").Session
	if err := p.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	u.wait(p, 130)
	latest := u.session(0, u.quiz(1, func(*http.Request, int, int) string { return rightAnswer }).eval()...).Session

	for command, status := range map[string]int{"recipe": 1, "resume": 0, "stop": 0} {
		u.wantText(command, u.run(status, command).stderr.String(), "gainsay "+command+" "+tuning)
		if said := u.run(status, command, latest).stderr.String(); strings.Contains(said, tuning) {
			t.Errorf("%s was given a session, and suggests another:\n%s", command, said)
		}
	}
	u.wantText("the suggested recipe", u.run(0, "recipe", tuning).stdout.String(), "simulate")
}
