package colibricsv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gainsay/internal/accuracy/colibri"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange"
)

const (
	header = "# eval_glm snap=/models/my glm tasks=arc limit=4 seed=7 started=2026-08-01T10:00:00\n" + columns + "\n"
	// Question 0 is right by acc alone, 1 by every measure, 2 by acc_norm alone, and 3 is a tie that the first choice wins.
	first  = "0,arc,0,0,1,4,1,-3.000000,0\n1,arc,0,1,1,2,1,-2.000000,1\n2,arc,0,2,2,8,1,-5.000000,0\n"
	second = "3,arc,1,0,1,2,1,-2.000000,0\n4,arc,1,1,1,2,1,-1.000000,0\n"
	third  = "5,arc,2,0,1,2,1,-2.000000,0\n6,arc,2,1,1,3,1,-3.500000,0\n"
	fourth = "7,arc,3,0,1,2,1,-1.000000,0\n8,arc,3,1,1,2,1,-1.000000,0\n"
	whole  = header + first + second + third + fourth + "# finished: 9/9 in 12s, tokens=10, exit=0\n"
)

func read(t *testing.T, text string, options exchange.Options) (*exchange.Import, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "results.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := exchange.Open(path)
	if err != nil || !Claims([]byte(text)) {
		t.Fatalf("the file is not claimed: %v\n%s", err, text)
	}
	return Read(t.Context(), source, options)
}

// statuses gives the first letter of each answer's status, and then the score.
func statuses(t *testing.T, text string, options exchange.Options) (letters string) {
	t.Helper()
	im, err := read(t, text, options)
	if err != nil {
		return err.Error()
	}
	for _, a := range im.Answers {
		letters += string(a.Status[0])
	}
	if score := im.Evaluation.Scorecard.Score; score != nil {
		letters += fmt.Sprint(" ", *score)
	}
	return letters
}

func TestEachMeasureHasItsOwnDivisor(t *testing.T) {
	for measure, want := range map[string]string{"": "ccww 0.5", "acc_norm": "wccw 0.5", "acc_norm_colibri": "wcww 0.25"} {
		if got := statuses(t, whole, exchange.Options{Measure: measure}); got != want {
			t.Errorf("%q gives %s, want %s", measure, got, want)
		}
	}
}

func TestOnlyAFinishedRunHasAScore(t *testing.T) {
	some := header + first + second
	for name, c := range map[string][2]string{
		"an older trailer":    {strings.Replace(whole, " tokens=10,", "", 1), "ccww 0.5"},
		"after a refused one": {"# INCOMPLETE: 0/0; error=no tasks\n" + whole, "ccww 0.5"},
		"under titles":        {"sep=,\nMy run,,\n" + strings.Replace(whole, "req_idx", "Night 2\n\nReq Idx", 1), "ccww 0.5"},
		"saved in Germany":    {strings.NewReplacer(",", ";", ".", ",").Replace(whole), "ccww 0.5"},
		"nan":                 {strings.Replace(whole, "-3.000000", "-nan", 1), "ecww 0.25"},
		"killed":              {some, "cmmm"},
		"killed at the end":   {some + third + fourth, "ccwm"},
		"older and partial":   {some + "# finished: 5/9 in 3s, exit=-9\n", "cmmm"},
		"partial":             {some + "# finished: 5/9 in 3s, tokens=6, exit=0\n# INCOMPLETE: 5/9 requests scored; engine exit=0\n", "cmmm"},
		"fewer than a limit":  {some + "# finished: 5/6 in 3s, exit=1\n", "cm"},
		"interrupted":         {some + "# INCOMPLETE: evaluator terminated before a complete denominator\n", "cmmm"},
		"refused at the end":  {some + third + fourth + "# INCOMPLETE: 9/9 in 3s, tokens=10, exit=0; error=extra lines\n", "ccwm"},
	} {
		if got := statuses(t, c[0], exchange.Options{}); got != c[1] {
			t.Errorf("%s: got %s, want %s", name, got, c[1])
		}
	}
}

func TestAFileOfSeveralRunsOrTasksNeedsAChoice(t *testing.T) {
	otherRun := whole + strings.ReplaceAll(whole, "arc", "piqa")
	otherTask := header + first + "3,piqa,0,0,1,2,0,-2.5,0\n4,piqa,0,1,1,2,0,-1.5,0\n# finished: 5/5 in 1s, exit=0\n"
	for _, c := range [][3]string{
		{whole + whole, "", "holds 2 runs: arc in the run at line 1, arc in the run at line 13"},
		{whole + whole, "arc", "holds 2 runs"},
		{whole + header, "", "holds 2 runs"},
		{otherRun, "", "holds 2 runs"},
		{otherRun, "piqa", "ccww 0.5"},
		{otherTask, "", "holds several tasks"},
		{otherTask, "piqa", "w 0"},
		{otherTask, "mmlu", `no scores for the task "mmlu"`},
	} {
		if got := statuses(t, c[0], exchange.Options{Task: c[1]}); !strings.Contains(got, c[2]) {
			t.Errorf("--task %q: got %s, want %s", c[1], got, c[2])
		}
	}
}

func TestADamagedFileIsRefusedAtItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{"-3.000000", "1", `:3: logprob is "1"`},
		{"-3.000000", "-3,0", ":3: \"0,arc,0,0,1,4,1,-3,0,0\" is not a row"},
		{"3,arc,1,0,1,2", "3,arc,1,0,0,2", `:6: contlen is "0"`},
		{"3,arc,1,", "3,arc,99999999,", ":6: qi is"},
		{"2,arc,0,2,2,8,1,-5.000000,0\n", "", ":5: request 3 is out of order"},
		{second, second + second, ":8: request 3 is out of order"},
		{second, "", "the trailer counts 9 rows, and the run has 7"},
		{second + third + fourth + "# finished: 9/9", third + "# finished: 5/5", "the rows name more"},
		{"exit=0\n", "exit=0\n" + first, ":13: \"0,arc,0,0,1,4,1,-3.000000,0\" follows the run's trailer"},
		{header, "0,arc,0,0,1,4,1,-3.0,0\n" + header, ":1: the file does not start with"},
		{first, "a note\n" + first, `:3: "a note" is not a row`},
		{header, columns + "\n", ":1: the file does not start with"},
		{whole, "# INCOMPLETE: 0/0; error=no tasks\n", "holds no scores"},
	} {
		if _, err := read(t, strings.Replace(whole, c[0], c[1], 1), exchange.Options{}); !badinput.Is(err) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

func TestAWrittenFileSaysWhetherTheRunIsComplete(t *testing.T) {
	scored := Question{[]string{" é", " blue"}, 1, []colibri.Score{{Text: "-2.5", Tokens: 2}, {Text: "-0.500000", Tokens: 1, Greedy: true}}}
	results := Results{"a,=b\nc", "choice", 7, time.Date(2026, 8, 1, 10, 0, 0, 0, time.UTC), 3 * time.Second, []Question{scored}}
	written := func() string {
		var out strings.Builder
		if err := Write(&out, results); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	want := "# eval_glm snap=a =b c tasks=choice limit=1 seed=7 started=2026-08-01T10:00:00\n" + columns +
		"\n0,choice,0,0,2,2,1,-2.5,0\n1,choice,0,1,1,5,1,-0.500000,1\n# finished: 2/2 in 3s, tokens=3, exit=0\n"
	testenv.Equal(t, "the file", written(), want)
	testenv.Equal(t, "the file read back", statuses(t, written(), exchange.Options{}), "c 1")
	unscored := Question{Choices: scored.Choices}
	results.Questions = []Question{unscored, scored, unscored, scored, unscored}
	got := written()
	testenv.Equal(t, "the trailer with unscored questions", got[strings.Index(got, "\n#")+1:],
		"# INCOMPLETE: 4/10 in 3s, tokens=6, exit=1; error=3 of 5 questions are missing or errored\n")
	testenv.Equal(t, "that file read back", statuses(t, got, exchange.Options{}), "mcmmm")
}
