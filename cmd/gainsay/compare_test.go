package main

import (
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/evaluation"
)

func qwythos(t *testing.T) (llama, mlx string) {
	return testenv.SharedData(t, "evals/showdown/qwythos-v2-lcpp"), testenv.SharedData(t, "evals/showdown/qwythos-v2-mlx")
}

func (u *user) wantQwythosFigures(a, b string) {
	u.Helper()
	c := printedAs[evaluation.Comparison](u, "comparison", 0, "compare", a, b)
	all, answered := c.Table, c.Answered
	got := []int{
		c.EmptyA, c.EmptyB, c.EmptyBoth, c.A.Scorecard.Correct, c.B.Scorecard.Correct, len(c.Flipped),
		all.Items, all.Both, all.OnlyA, all.OnlyB, all.Neither, int(math.Round(1000 * *all.McNemarP)),
		answered.Items, answered.Both, answered.OnlyA, answered.OnlyB, answered.Neither, int(math.Round(1000 * *answered.McNemarP)),
	}
	if want := []int{8, 26, 5, 129, 123, 46, 164, 103, 26, 20, 15, 461, 135, 103, 9, 18, 5, 122}; !slices.Equal(got, want) {
		u.Errorf("the counts and 1000 times p, in the order above:\ngot  %v\nwant %v", got, want)
	}
}

func TestImportedQwythosRunsGiveThePublishedFigures(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	llama, mlx := qwythos(t)
	u.wantQwythosFigures(llama, mlx)
	u.wantNoStore()
	a, b := u.session(0, "import", llama), u.session(0, "import", mlx)
	if a.Imported == nil {
		t.Fatal("the session is not marked as imported")
	}
	testenv.Equal(t, "the import carries evidence", a.Imported.Evidence, false)
	testenv.Equal(t, "its objective", a.Grading.Objective, "")
	testenv.Equal(t, "its launches", a.Launches, 0)
	u.wantQwythosFigures(a.Session, b.Name)
	u.wantText("compare", u.run(0, "compare", a.Name, b.Name).stdout.String(), "0.461", "0.122", "The leader changes", "A correct, B empty (17)")
	u.wantText("matrix", u.run(0, "matrix").stdout.String(), "78.7% (8 empty, 0 truncated, imported)", "75.0% (26 empty, 0 truncated, imported)")
	u.wantText("import", u.run(2, "import", filepath.Dir(llama)).stderr.String(), "several runs")
	u.wantText("resume", u.run(2, "resume").stderr.String(), "nothing to resume")
}

// codeRun writes an EvalPlus folder with one sample that passed and one that is empty.
func (u *user) codeRun(folder, stem, solution string) {
	if err := os.Mkdir(u.path(folder), 0o700); err != nil {
		u.Fatal(err)
	}
	u.write(folder+"/"+stem+".raw.jsonl", `{"task_id": "HumanEval/0", "solution": "`+solution+`"}`+"\n"+`{"task_id": "HumanEval/1", "solution": ""}`+"\n")
	u.write(folder+"/"+stem+"_eval_results.json", `{"hash": "00", "eval": {
		"HumanEval/0": [{"solution": "`+solution+`", "base_status": "pass", "plus_status": "pass"}],
		"HumanEval/1": [{"solution": "", "base_status": "fail", "plus_status": "fail"}]}}`)
}

func TestTheSameRunUnderTwoNamesCannotBeComparedWithItself(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.codeRun("run", "a", "pass")
	u.codeRun("copy", "renamed", "pass")
	u.codeRun("other", "a", "return")
	if err := os.Symlink("run", u.path("link")); err != nil {
		t.Fatal(err)
	}
	first := u.session(0, "import", "run", "--model", "m", "--runtime", "x").Session
	second := u.session(0, "import", "run", "--model", "m", "--runtime", "y").Session
	for _, pair := range [][2]string{{"./run", "./link"}, {"./run", "./copy/renamed.raw.jsonl"}, {first, first}, {first, second}, {first, "copy"}} {
		u.wantText("compare", u.run(2, "compare", pair[0], pair[1]).stderr.String(), "are one run")
	}
	u.run(0, "compare", first, "other")
	u.wantText("matrix", u.run(2, "matrix").stderr.String(), "one run cannot fill two cells")
	u.wantText("matrix", u.run(2, "matrix", "--cell", "m@x=./run", "--cell", "m@y=./copy").stderr.String(), "one run cannot fill two cells")

	u.run(2, "withdraw", second)
	withdrawn := u.session(0, "withdraw", second, "--reason", "it ran on x")
	testenv.Equal(t, "the status", withdrawn.Status, "withdrawn")
	testenv.Equal(t, "correct answers that a withdrawn session still shows", withdrawn.Baseline.Accuracy.Correct, 1)
	cells := printedAs[evaluation.Matrix](u, "matrix", 0, "matrix", "-o", "m.md").Tables[0].Rows[0].Cells
	testenv.Equal(t, "the first cell's score", *cells[0].Score, 0.5)
	testenv.Equal(t, "the first cell's empty replies", *cells[0].Empty, 1)
	testenv.Equal(t, "the withdrawn cell's score", cells[1].Score, nil)
	testenv.Equal(t, "the withdrawn cell's reason", *cells[1].Withdrawn, "it ran on x")
	u.wantText("m.md", u.read("m.md"), "| — (withdrawn: it ran on x) |")
	u.wantText("compare", u.run(2, "compare", second, "other").stderr.String(), "withdrawn", "it ran on x")
}

func TestSeparateSessionsCompareEvenWithEqualRepliesButNotAcrossData(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server := u.quiz(3, func(*http.Request, int, int) string { return rightAnswer })
	u.run(0, server.eval("--name", "a")...)
	u.run(0, server.eval("--name", "b")...)
	u.write("quiz.jsonl", "prompt,answer\nquestion 0,answer 0\nquestion 1,answer 1\nquestion 2,another\n")
	u.run(0, server.eval("--name", "c")...)

	c := printedAs[evaluation.Comparison](u, "comparison", 0, "compare", "a", "b", "--baseline-score", "0.1")
	testenv.Equal(t, "items that both got right", c.Both, 3)
	testenv.Equal(t, "McNemar's p", *c.McNemarP, 1)
	testenv.Equal(t, "the comparison with the stated score", c.Reference, nil)
	testenv.Equal(t, "notes", len(c.Notes), 1)
	u.wantText("the note", c.Notes[0], "--baseline-score is ignored")
	if r := printedAs[evaluation.Comparison](u, "comparison", 0, "compare", "a", "--baseline-score", "0.5").Reference; *r.Difference != 0.5 || math.Abs(*r.P-0.25) > 1e-12 {
		t.Errorf("against a stated score the difference is %v and p is %v, want 0.5 and 0.25", *r.Difference, *r.P)
	}
	u.wantText("compare", u.run(2, "compare", "a", "c").stderr.String(), "different data")
	u.wantText("export", u.run(2, "export", "a", "--format", "evalplus", "-o", "a.jsonl").stderr.String(), "holds no code")
}

func TestImportOfAnUnknownKindGivesTheCauseAndStoresNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for text, want := range map[string]string{`{"hello": 1}`: "unknown kind", "{\n\"eval\": {": "result.json:2", "": "empty"} {
		u.write("result.json", text)
		u.wantText("import", u.run(2, "import", "result.json").stderr.String(), want)
	}
	u.wantNoStore()
}
