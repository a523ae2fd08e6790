package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/audit/replay"
	"gainsay/internal/audit/rerun"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
	"gainsay/internal/sim"
	"gainsay/projections/lineage"
)

// auditedPlan writes a plan with a variant of each kind, none of whose verdicts hangs on a close race. The answers are
// checked whatever the speed, and the one gain outlasts any stall of a busy machine.
func (u *user) auditedPlan(flags string) {
	u.simPlan(flags, fewItems+`variants:
  - {name: fast, extra_args: --speed 4}
  - {name: wrong, extra_args: --speed 8 --wrong 0.5}
  - {name: broken, extra_args: --oom}
`)
	u.editPlan("max_drop_pct: 8", "max_drop_pct: 8, when: always")
	u.editPlan("output_tokens: 8", "output_tokens: 32")
}

// audited is a finished session that was killed and resumed, with its bundles and its store's key.
type audited struct {
	*user
	final *summary.Document
	key   string
	// live holds the session's document after each event, as a reader saw it while the session ran.
	live [][]byte
}

func newAudited(t *testing.T) *audited {
	t.Helper()
	a := &audited{user: newUser(t)}
	a.auditedPlan("--answer-delay 10ms")
	store := storetest.OpenDir(t, a.path(".gainsay"))
	reader, view := store.Log().Reader(eventlog.Filter{}), &summary.View{}
	follow := func() {
		err := reader.Read(t.Context(), func(e *events.Event) error {
			err := view.Apply(e)
			a.live = append(a.live, testenv.Must(json.Marshal(view.Session())))
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	p := a.start("run", "plan.yaml")
	a.until("the baseline is answering", func() bool { follow(); return p.ended() || len(a.live) > 15 })
	p.kill()
	a.run(0, "export", "--format", "bundle", "-o", "unfinished.tar")
	p = a.start("resume", "--json")
	a.until("the session ends", func() bool { follow(); return p.ended() })
	follow()
	a.final = a.printed(a.wait(p, 0))
	a.wantVerdicts(a.final, "fast KEEP gain_proven", "wrong REVERT accuracy_drop", "broken FAILED")
	a.run(0, "export", "--format", "bundle", "-o", "whole.tar")
	a.key = strings.TrimSpace(a.run(0, "verify", "--print-key").stdout.String())
	return a
}

// One real session serves every check, since running it is most of their cost.
func TestAuditOfARealSession(t *testing.T) {
	t.Parallel()
	shared := newAudited(t)
	for name, check := range map[string]func(*audited){
		"it verifies, in the store and offline":        (*audited).verifies,
		"rebuilt state is live state at every event":   (*audited).replaysEveryEvent,
		"other rules are judged and nothing is stored": (*audited).judgesOtherRules,
		"a trace reaches requests and answers":         (*audited).traces,
		"any tampering fails":                          (*audited).resistsTampering,
		"a forgery fails with every hash redone":       (*audited).resistsForgery,
		"a bundle imports whole and never runs":        (*audited).importsWhole,
		"a bad bundle imports nothing":                 (*audited).refusesBadBundles,
		"a bundle's claim is measured again":           (*audited).reruns,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := *shared
			a.user = &user{T: t, dir: shared.dir, env: shared.env}
			check(&a)
		})
	}
}

func (a *audited) verifies() {
	stored := a.verified(0)
	switch {
	case !stored.OK:
		a.Error("stored.OK is false")
	case stored.Events != len(a.live):
		a.Errorf("stored.Events is %v, want %v", stored.Events, len(a.live))
	case stored.Verdicts != 3:
		a.Errorf("stored.Verdicts is %v, want 3", stored.Verdicts)
	case stored.Grades < 160:
		a.Errorf("stored.Grades is %v, want at least 160", stored.Grades)
	case stored.Loads < 8:
		a.Errorf("stored.Loads is %v, want at least 8", stored.Loads)
	case stored.SignerChecked:
		a.Error("stored.SignerChecked is true")
	}
	a.wantText("verify", a.run(0, "verify").stdout.String(), "Verified", "The signer is unchecked")
	switch pinned := a.verified(0, "--key", a.key); {
	case !pinned.SignerChecked:
		a.Error("pinned.SignerChecked is false")
	case *pinned.Signer != a.key:
		a.Errorf("pinned.Signer is %v, want %v", *pinned.Signer, a.key)
	}

	auditor := newUser(a.T)
	auditor.write("team.key", "\ufeff"+a.key+"\r\n")
	switch offline := auditor.verified(0, a.path("whole.tar"), "--key", "team.key"); {
	case offline.SignedEvents != stored.Events:
		a.Errorf("offline.SignedEvents is %v, want %v", offline.SignedEvents, stored.Events)
	case offline.Decisions != stored.Decisions:
		a.Errorf("offline.Decisions is %v, want %v", offline.Decisions, stored.Decisions)
	}
	auditor.wantText("an unfinished session", auditor.run(0, "verify", a.path("unfinished.tar")).stdout.String(), "has not ended")
	stranger := auditor.verified(1, a.path("whole.tar"), "--key", newKey(a.T).Public())
	auditor.wantText("another key", stranger.Problems[0], "not among the keys given")
	auditor.wantText("a bad key", auditor.run(2, "verify", a.path("whole.tar"), "--key", "a+b+c").stderr.String(), "--print-key")
	auditor.wantText("no file", auditor.run(2, "verify", "gone.tar").stderr.String(), "no such file")
	auditor.wantNoStore()
}

func (a *audited) replaysEveryEvent() {
	source := a.record("whole.tar")
	for i, live := range a.live {
		moment, err := replay.At(a.Context(), source, source.events[i].ID)
		testenv.Check(a, err)
		if rebuilt := testenv.Must(json.Marshal(moment.View.Session())); !bytes.Equal(rebuilt, live) {
			a.Fatalf("at event %d the state was\n%s\nand is rebuilt as\n%s", i+1, live, rebuilt)
		}
	}
	if printed := testenv.Must(json.Marshal(a.final)); !bytes.Equal(printed, a.live[len(a.live)-1]) {
		a.Errorf("the run printed\n%s\nand its log gives\n%s", printed, a.live[len(a.live)-1])
	}
	at := printedAs[replay.Result](a.user, "replay", 0, "replay", "--at", a.final.Verdicts[0].ID)
	switch {
	case len(at.Verdicts) != 1:
		a.Errorf("at the first verdict: len(at.Verdicts) is %v, want 1", len(at.Verdicts))
	case at.Status != events.StatusRunning:
		a.Errorf("at the first verdict: at.Status is %v, want %v", at.Status, events.StatusRunning)
	case at.Validation.ID != nil:
		a.Errorf("at the first verdict: at.Validation.ID is %v, want none", at.Validation.ID)
	}
}

func (a *audited) judgesOtherRules() {
	a.wantVerdicts(a.session(0, "replay", "--set", "grading.min_gain_pct=30"), "fast KEEP", "wrong REVERT accuracy_drop", "broken FAILED")
	strict := a.session(0, "replay", "whole.tar", "--set", "min_gain_pct=9000")
	switch {
	case strict.Verdicts[0].Outcome != events.Revert:
		a.Errorf("strict.Verdicts[0].Outcome is %v, want %v", strict.Verdicts[0].Outcome, events.Revert)
	case len(strict.Best.Stack) > 0:
		a.Fatalf("len(strict.Best.Stack) is %v, want 0", len(strict.Best.Stack))
	case strict.Validation.GainPct != nil:
		a.Errorf("strict.Validation.GainPct is %v, want none", strict.Validation.GainPct)
	}
	a.wantText("replay", a.run(0, "replay", "--set", "min_gain_pct=9000").stdout.String(), "changed", "Where the evidence runs out", "baseline + fast")
	a.wantText("a wrong key", a.run(2, "replay", "--set", "speed=1").stderr.String(), "min_gain_pct")
	if n := len(a.events()); n != len(a.live) {
		a.Errorf("%d events after the replays, and %d before", n, len(a.live))
	}
}

func (a *audited) traces() {
	verdict := a.final.Verdicts[1]
	trace := printedAs[lineage.Trace](a.user, "trace", 0, "trace", verdict.ID[:30])
	flipped := 0
	for _, attempt := range trace.Attempts {
		for _, trial := range attempt.Trials {
			if slices.Contains(trial.Argv, "--wrong") != (trial.Side == events.Candidate) || len(trial.Loads) > 0 && len(trial.Loads[0].Batches) == 0 {
				a.Errorf("%+v", trial)
			}
			flipped += len(slices.DeleteFunc(trial.Answers, func(answer *lineage.Answer) bool { return !answer.Flipped() }))
		}
	}
	if trace.ID != verdict.ID || float64(flipped) != verdict.AccuracyTest.Lost || len(trace.Baseline) == 0 {
		a.Errorf("%s has %d flipped answers, and the verdict lost %g", trace.ID, flipped, verdict.AccuracyTest.Lost)
	}
	validation := printedAs[lineage.Trace](a.user, "trace", 0, "trace", *a.final.Validation.ID, "whole.tar")
	switch {
	case validation.Verdict != nil:
		a.Errorf("validation.Verdict is %v, want none", validation.Verdict)
	case len(validation.Attempts) < a.final.Validation.Pairs:
		a.Fatalf("len(validation.Attempts) is %v, want at least %v", len(validation.Attempts), a.final.Validation.Pairs)
	case (validation.Attempts[0].Purpose == events.ForPair) != validation.Validation.Reused:
		a.Errorf("validation.Attempts[0].Purpose is %v, and Reused is %v", validation.Attempts[0].Purpose, validation.Validation.Reused)
	}
	a.wantText("the tree", a.run(0, "trace", "wrong", "--full").stdout.String(), "loses accuracy", "max_drop_pct 8", "host ", "--wrong 0.5", "request 3:", "wrong, was correct")
	a.wantText("a prefix of several", a.run(2, "trace", verdict.ID[:4]).stderr.String(), "start with")
	a.wantText("no verdict", a.run(2, "trace", "nothing").stderr.String(), "no verdict")
}

func (a *audited) importsWhole() {
	u := newUser(a.T)
	u.env = append(u.env, "GAINSAY_STORE="+u.path("theirs"))
	before := len(a.journal(sim.Launch))
	switch s := u.session(0, "import", a.path("unfinished.tar")); {
	case s.Session != a.final.Session:
		a.Fatalf("s.Session is %v, want %v", s.Session, a.final.Session)
	case s.Status != events.StatusRunning:
		a.Fatalf("s.Status is %v, want %v", s.Status, events.StatusRunning)
	}
	// Services find work only through these, so they have none.
	log := storetest.OpenDir(a.T, u.path("theirs")).Log()
	switch ids, head := testenv.Must(log.Sessions(a.Context())), testenv.Must(log.Head(a.Context(), events.Decisions(a.final.Session))); {
	case len(ids) > 0:
		a.Errorf("len(ids) is %v, want 0", len(ids))
	case head != nil:
		a.Errorf("head is %v, want none", head)
	}
	for _, command := range []string{"resume", "stop"} {
		u.wantText(command, u.run(2, command, a.final.Session).stderr.String(), "was imported")
	}
	for _, name := range []string{"whole.tar", "whole.tar", "unfinished.tar"} {
		u.run(0, "import", a.path(name))
	}
	u.run(0, "report", "-o", "report.html")
	if got, want := u.run(0, "events").stdout.String(), a.run(0, "events").stdout.String(); got != want {
		a.Errorf("the imported events differ: %d bytes against %d", len(got), len(want))
	}
	switch all := printedAs[[]summary.Listing](u, "sessions", 0, "sessions"); {
	case len(all) != 1:
		a.Fatalf("len(all) is %v, want 1", len(all))
	case all[0].Kept != 1:
		a.Errorf("all[0].Kept is %v, want 1", all[0].Kept)
	}
	u.verified(0, "--key", a.key)
	if u.run(0, "export", "--format", "bundle", "-o", "again.tar"); u.read("again.tar") != a.read("whole.tar") {
		a.Error("the bundle changed on its way through another store")
	}

	forged := a.record("whole.tar").forge(a.T, func(e *events.Event) bool { return edit(e, func(s *events.SessionStarted) { s.Owner = "another" }) })
	u.write("forged.tar", string(forged))
	u.wantText("another history", u.run(2, "import", "forged.tar").stderr.String(), "differ at event 1")

	u.run(0, "withdraw", a.final.Session, "--reason", "wrong driver")
	u.run(0, "export", "--format", "bundle", "-o", "withdrawn.tar")
	switch s := u.session(0, "import", "withdrawn.tar", "--store", "third"); {
	case s.Status != events.StatusWithdrawn:
		a.Errorf("s.Status is %v, want %v", s.Status, events.StatusWithdrawn)
	case len(testenv.Must(log.Sessions(a.Context()))) > 0:
		a.Errorf("len(testenv.Must(log.Sessions(a.Context()))) is %v, want 0", len(testenv.Must(log.Sessions(a.Context()))))
	}
	if a.run(0, "import", "whole.tar"); len(a.events()) != len(a.live) || len(a.journal(sim.Launch)) != before {
		a.Error("an import added events to the session's own store, or launched a server")
	}
}

func (a *audited) refusesBadBundles() {
	u, whole := newUser(a.T), a.read("whole.tar")
	escaping := append(a.entries("whole.tar"), entry{"../escaped", []byte("x")})
	for cause, content := range map[string]string{
		"truncated":       whole[:len(whole)/2],
		"escapes":         string(packed(a.T, escaping)),
		"does not verify": strings.Replace(whole, `"outcome":"KEEP"`, `"outcome":"KEPT"`, 1),
	} {
		u.write("bad.tar", content)
		u.wantText("import", u.run(2, "import", "bad.tar").stderr.String(), cause)
		u.wantText("verify", u.run(1, "verify", "bad.tar").stdout.String(), "NOT VERIFIED")
	}
	u.wantNoStore()
	if _, err := os.Stat(u.path("../escaped")); err == nil {
		a.Error("a file escaped")
	}
}

func (a *audited) reruns() {
	u := newUser(a.T)
	u.wantText("a dry run", u.run(0, "rerun", a.path("whole.tar"), "--dry").stderr.String(), "gainsay simulate", "--speed 4", a.dir)
	u.wantText("a rerun that nobody agreed to", u.run(2, "rerun", a.path("whole.tar"), "--dir", ".").stderr.String(), "gainsay simulate", "nothing was run", "--yes")
	u.wantNoStore()
	u.run(0, "import", a.path("whole.tar"))
	u.wantText("a rerun of the imported session", u.run(2, "rerun", "--dir", ".").stderr.String(), "nothing was run")
	testenv.Equal(a.T, "launches without consent", len(u.journal(sim.Launch)), 0)
	r := printedAs[rerun.Result](u, "rerun", 0, "rerun", a.path("whole.tar"), "--dir", ".", "--yes")
	u.wantVerdicts(&r.Document, "fast KEEP gain_proven")
	if c := r.Rerun; r.Session == a.final.Session || *c.Original.GainPct != *a.final.Validation.GainPct || *c.Again.GainPct != *r.Validation.GainPct || !c.Confirmed || c.Again.Score == nil {
		a.Errorf("%+v", c)
	}
	if len(u.journal(sim.Launch)) != r.Launches {
		a.Errorf("%d launches ran in --dir, of %d", len(u.journal(sim.Launch)), r.Launches)
	}
	u.verified(0)
}

func TestAScriptsFiguresAreCheckedAgainstItsResultFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("bench.sh", `echo '{"output_throughput": 100, "quality_gate": {"passed": true}}' > "$RESULT_FILE"`)
	u.write("plan.yaml", "server: {engine: script, command: sh bench.sh}\n")
	u.run(0, "run", "plan.yaml")
	u.run(0, "export", "--format", "bundle", "-o", "script.tar")
	switch r := u.verified(0, "script.tar"); {
	case r.Loads == 0:
		t.Errorf("r.Loads is %v, want anything but 0", r.Loads)
	case r.Requests > 0:
		t.Errorf("r.Requests is %v, want 0", r.Requests)
	}
	u.wantText("rerun", u.run(2, "rerun").stderr.String(), "kept no variant")
	u.wantForgeriesFound("script.tar", map[string]func(*events.Event) bool{
		"metrics.output_throughput is 101": forging(func(l *events.LoadMeasured) { *l.Metrics.OutputThroughput++ }),
		"quality.passed is false":          forging(func(l *events.LoadMeasured) { *l.Quality.Passed = false }),
	})
}

func TestCodeIsRunAgainOnlyOnRequest(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	u := newUser(t)
	u.env = append(u.env, "GAINSAY_CACHE="+t.TempDir())
	u.write("problems.jsonl", `{"task_id": "Made/0", "prompt": "def f(x):\n", "entry_point": "f", "canonical_solution": "    return x", "test": "def check(f):\n    assert f(1) == 1"}`)
	u.write("plan.yaml", "server: {engine: openai, command: 'gainsay simulate --port {port} --gap 0s'}\naccuracy: {task: humaneval, data: problems.jsonl}\n")
	u.run(0, "eval", "plan.yaml", "--no-sandbox")
	u.run(0, "export", "--format", "bundle", "-o", "code.tar")
	switch r := u.verified(0, "code.tar"); {
	case r.Grades != 0:
		t.Errorf("r.Grades is %v, want 0", r.Grades)
	case !strings.Contains(fmt.Sprint(r.Notes), "--run-code"):
		t.Errorf("fmt.Sprint(r.Notes) is %q, want it to hold %q", fmt.Sprint(r.Notes), "--run-code")
	}
	if r := u.verified(0, "code.tar", "--run-code", "--no-sandbox"); r.Grades != 1 {
		t.Errorf("%+v", r)
	}
	u.write("forged.tar", string(u.record("code.tar").forge(t, forging(func(g *events.AnswersGraded) { g.Grades[0].Status = events.Correct }))))
	u.wantText("a forged grade", u.verified(1, "forged.tar", "--run-code", "--no-sandbox").Problems[0], "does not follow from the answer")
}
