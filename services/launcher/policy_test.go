package launcher_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/fleet"
	"gainsay/services/launcher"
)

func TestAMemberRefusesWhatItsOperatorDidNotAllowAndServesTheRest(t *testing.T) {
	if ranApart(t) {
		return
	}
	t.Setenv("UNLISTED", "a value that is there")
	t.Setenv("UNSET", "")
	r := newRig(t)
	own := r.file("sh")
	testenv.Check(t, os.WriteFile(own, []byte("#!/bin/sh\ntouch "+r.file("ran")), 0o700))
	testenv.Check(t, os.Mkdir(r.file("links"), 0o700))
	testenv.Check(t, os.Symlink("/bin/sh", r.file("links/sh")))
	program := func(word string) func(*events.Plan) {
		return func(p *events.Plan) { p.Server.Baseline.Argv[0] = word }
	}
	variable := func(name, value string) func(*events.Plan) {
		return func(p *events.Plan) {
			p.Variants = []events.Variant{{Name: "v", ExtraEnvs: map[string]string{name: value}}}
		}
	}
	cases := []struct {
		change func(*events.Plan)
		reason string
	}{
		{program(own), "not on the allow-list"},
		{program("./sh"), "not on the allow-list"},
		{program("/bin/.." + own), "not on the allow-list"},
		{program(r.file("links/sh")), "not on the allow-list"},
		{program(r.file("allowed-but-absent")), "allowed-but-absent"},
		{func(p *events.Plan) { p.Variants = []events.Variant{{Name: "v", Command: []string{own}}} }, "not on the allow-list"},
		{func(p *events.Plan) { p.Workload.Kind, p.Workload.Command = "command", []string{own} }, "not on the allow-list"},
		{func(p *events.Plan) { p.Server.URL, p.Server.StopCommand = new("http://127.0.0.1:0"), []string{own} }, "not on the allow-list"},
		{variable("LD_PRELOAD", "x.so"), "LD_PRELOAD"},
		{variable("PATH", r.plan.Dir), "sets PATH"},
		{variable("LD_PRELOAD=x.so A", "b"), "not a variable's name"},
		{func(p *events.Plan) { p.Server.ArgsEnv = new("BASH_ENV") }, "BASH_ENV"},
		{variable("A", "${secret:UNLISTED}"), "--secret UNLISTED"},
		{variable("A", "${secret:UNSET}"), "UNSET, which is unset"},
		{variable("A", "${secret:GAINSAY_NATS}"), "the launcher's own"},
	}
	r.join(launcher.Member{Allow: []string{r.file("allowed-but-absent")}, Secrets: []string{"UNSET"}})
	var refused []*rig
	for i, c := range cases {
		s := r.sibling(fmt.Sprint("refused-", i))
		s.plan.Dir, s.plan.Server.Baseline = r.plan.Dir, simulator()
		c.change(&s.plan)
		s.request(loaded(s.plan.Server.Baseline, 1))
		refused = append(refused, s)
	}
	for i, s := range refused {
		r.shows(fmt.Sprintf("case %d to be refused for %q", i, cases[i].reason), func(l fleet.Launcher) bool {
			return slices.ContainsFunc(l.Refusals, func(f fleet.Refusal) bool {
				return f.Session == s.config.Session && strings.Contains(f.Reason, cases[i].reason)
			})
		})
	}
	r.expect(r.ended(r.request(loaded(simulator(), 1))), "", "")

	// A plan that passed its check does not exempt its later requests from the policy.
	r.request(loaded(events.Launch{Engine: "openai", Argv: []string{own, "{port}"}}))
	r.shows("the attempt to be refused", func(l fleet.Launcher) bool { return len(l.Refusals) == len(cases)+1 })
	if _, err := os.Stat(r.file("ran")); err == nil {
		t.Error("a program that is not allowed has run")
	}
	for i, s := range refused {
		equal(t, fmt.Sprintf("the events of refused case %d", i), s.chain("a1").story(), "")
	}
}

func TestAChildGetsOnlyTheSecretsThatWereListed(t *testing.T) {
	for name, value := range map[string]string{"GAINSAY_NATS": "nats://u:p@h", "GAINSAY_CREDS": "/creds", "CLOUD_API_KEY": "not for plans", "HF_TOKEN": "for the plans"} {
		t.Setenv(name, value)
	}
	r := newRig(t)
	testenv.Check(t, os.WriteFile(r.file("sh"), []byte("#!/bin/sh\nexit 1"), 0o700))
	l := wrapped(`echo "$GAINSAY_NATS|$GAINSAY_CREDS|$CLOUD_API_KEY|$GIVEN" >seen; exec "$@"`, simulator())
	// A name stands for the operator's program, even where the operator lets plans set PATH.
	l.Argv[0], l.Env = "sh", map[string]string{"GIVEN": "${secret:HF_TOKEN}", "PATH": r.plan.Dir}
	r.join(launcher.Member{Secrets: []string{"HF_TOKEN"}, AllowEnv: []string{"PATH"}})
	r.expect(r.ended(r.request(loaded(l))), "", "")
	if seen := string(testenv.Must(os.ReadFile(filepath.Join(r.plan.Dir, "seen")))); seen != "|||for the plans\n" {
		t.Errorf("the child saw %q", seen)
	}
}
