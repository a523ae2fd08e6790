package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
)

// colibriUser has a plan for four questions on a stand-in that prints colibri's real lines.
// It prefers the earliest letter, so the items q0, q1 and q3 come out right. The second
// choice of q2 ends in token 37, and is the one that gets the fault.
func colibriUser(t *testing.T, fault, accuracy string) *user {
	u := newUser(t)
	if err := os.CopyFS(u.dir, os.DirFS("../../internal/accuracy/colibri/testdata")); err != nil {
		t.Fatal(err)
	}
	var items strings.Builder
	for i, choices := range []string{`" A", " B"`, `" C", " D"`, `" E", " F"`, `" G", " H"`} {
		fmt.Fprintf(&items, `{"id": "q%d", "ctx": "Answer:", "choices": [%s], "gold": %d}`+"\n", i, choices, map[int]int{2: 1}[i])
	}
	u.write("items.jsonl", items.String())
	if fault != "" {
		fault = fmt.Sprintf(", FAULT_AT: '37', FAULT: %q", fault)
	}
	u.write("plan.yaml", fmt.Sprintf(`server:
  engine: colibri
  command: ./stand-in.sh 64
  env: {SNAP: model, JOURNAL: journal.txt%s}
accuracy: {task: choice, data: items.jsonl%s}`, fault, accuracy))
	return u
}

func (u *user) wantColibriCard(s *summary.Document, correct, wrong, errored, missing int) {
	u.Helper()
	u.wantCard(s, correct, wrong, 0, 0, errored, missing)
	testenv.Equal(u, "the scorecard has a score", s.Baseline.Accuracy.Score != nil, missing == 0)
}

func TestColibriScoresAFileOfChoices(t *testing.T) {
	t.Parallel()
	u := colibriUser(t, "", "")
	u.env = append(u.env, "TOPK=4")
	s := u.session(0, "eval", "plan.yaml")
	u.wantColibriCard(s, 3, 1, 0, 0)
	journal := u.textOf("journal.txt")
	u.wantText("the journal", journal, " TOPK=4\nscore 4 2 298 299 296 25 220 32\n")
	requests, _, _ := strings.Cut(strings.TrimPrefix(journal, "launch "), " TOPK")
	if _, err := os.Stat(requests); requests == "" || !os.IsNotExist(err) {
		t.Errorf("the request file %q is missing from the journal or was not removed: %v", requests, err)
	}
	for _, e := range u.events() {
		if started, ok := e.Data.(*events.TrialStarted); ok && started.Env["TOPK"] != "4" {
			t.Errorf("a variable that changes scores is not on record: %v", started.Env)
		}
	}

	u.run(0, "export", "--format", "colibri", "-o", "out.csv")
	u.wantText("the export", u.textOf("out.csv"), "\n5,choice,2,1,2,2,1,-0.370000,0\n", "\n# finished: 8/8 in ", "s, tokens=16, exit=0\n")
	u.wantColibriCard(u.session(0, "import", "out.csv"), 3, 1, 0, 0)
	u.wantText("the refusal", u.run(2, "export", "--format", "colibri", "-o", "again.csv").stderr.String(), "did not run colibri")
}

func TestAColibriThatGoesWrongFailsTheSessionAndKeepsEarlierRows(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault, accuracy, want string
		launches              int
	}{
		"prints nonsense": {"1 1 1", "", `bad output: line 8 of colibri's stdout, "1 1 1", is refused: the log-likelihood 1 is positive`, 1},
		"exits":           {"exit", "", "colibri exited with status 1 after 1 of 4 scores: [MTP] absent (draft=0) | pread: Input/output error", 2},
		"hangs":           {"hang", ", request_timeout: 2s", "colibri printed nothing for 2s", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := colibriUser(t, c.fault, c.accuracy)
			s := u.session(1, "eval", "plan.yaml")
			testenv.Equal(t, "the status", s.Status, events.StatusFailed)
			testenv.Equal(t, "launches", strings.Count(u.textOf("journal.txt"), "launch"), c.launches)
			u.wantText("the detail", *s.Detail, c.want)
			u.wantColibriCard(s, 2, 0, 0, 2)
			u.run(0, "export", "--format", "colibri", "-o", "out.csv")
			u.wantText("the export", u.textOf("out.csv"), "-0.350000,0\n# INCOMPLETE: 4/8 in ")
			u.wantColibriCard(u.session(0, "import", "out.csv"), 1, 0, 0, 3)
		})
	}
}

func TestANaNFromColibriMarksOnlyThatItemAsErrored(t *testing.T) {
	t.Parallel()
	u := colibriUser(t, "nan", "")
	u.wantColibriCard(u.session(0, "eval", "plan.yaml"), 3, 0, 1, 0)
	u.run(0, "export", "--format", "colibri", "-o", "out.csv")
	u.wantText("the export", u.textOf("out.csv"), "\n6,choice,3,0,", "# INCOMPLETE: 6/8 in ")
}

func TestAKilledColibriEvaluationResumesWithTheRest(t *testing.T) {
	t.Parallel()
	u := colibriUser(t, "hang", "")
	p := u.start("eval", "plan.yaml")
	u.until("two answers are on record", func() bool {
		return strings.Count(u.textOf("journal.txt"), "\nscore ") == 5 && strings.Count(u.run(0, "events").stdout.String(), "item.answered") == 2
	})
	p.kill()
	u.wantText("the table", u.run(0, "show").stdout.String(), "INCOMPLETE")
	u.write("cured", "")
	u.write("journal.txt", "")
	// The session was planned without it, so it must not change the remaining scores.
	u.env = append(u.env, "TOPK=4")
	u.wantColibriCard(u.session(0, "resume"), 3, 1, 0, 0)
	journal := u.textOf("journal.txt")
	testenv.Equal(t, "choices that the resume scored", strings.Count(journal, "\nscore "), 4)
	u.wantText("the journal", journal, " TOPK=\nscore 4 2 298 299 296 25 220 36\n")
}

func TestADryRunOfColibriNeedsNoVocabulary(t *testing.T) {
	t.Parallel()
	u := colibriUser(t, "", "")
	u.write("model/config.json", `{"model_type": "glm"}`)
	u.wantText("the dry run", u.run(0, "eval", "plan.yaml", "--dry").stdout.String(), "4 2 298 299 296 25 220 32\n")
	u.wantText("the refusal", u.run(2, "eval", "plan.yaml").stderr.String(), "vocab_size is missing")
	if err := os.RemoveAll(u.path("model")); err != nil {
		t.Fatal(err)
	}
	u.wantText("the dry run", u.run(0, "eval", "plan.yaml", "--dry").stdout.String(), `" A"`)
	u.wantText("the refusal", u.run(2, "eval", "plan.yaml").stderr.String(), "there is no tokenizer.json", "Set SNAP")
	if journal := u.textOf("journal.txt"); journal != "" {
		t.Errorf("it launched: %s", journal)
	}
}

func TestAPlanThatColibriCannotRunIsRefused(t *testing.T) {
	t.Parallel()
	u := colibriUser(t, "", "")
	good := u.textOf("plan.yaml")
	for _, c := range [][3]string{
		{"task: choice", "task: qa", "generates no text"},
		{"SNAP: model, ", "", "colibri has no model"},
		{"JOURNAL", "ABLATE_SCORE", "ablation mode is not supported"},
		{"JOURNAL", "SCORE", "request file itself"},
	} {
		u.write("plan.yaml", strings.Replace(good, c[0], c[1], 1))
		u.wantText("the refusal", u.run(2, "eval", "plan.yaml").stderr.String(), c[2])
	}
}
