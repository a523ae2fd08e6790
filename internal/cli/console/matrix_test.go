package console

import (
	"io"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/session/evaluation"
)

func run(model, runtime, data string, score float64) *evaluation.Run {
	return &evaluation.Run{Items: 10, Data: data, RunSummary: evaluation.RunSummary{
		Name: "run", Model: model, Runtime: runtime, Task: "qa", Itemised: true,
		Scorecard: events.Scorecard{Items: 10, Empty: 2, Truncated: 1, Score: &score, Complete: true},
	}}
}

func rendered(t *testing.T, render func(io.Writer, *evaluation.Matrix) error, runs ...*evaluation.Run) string {
	t.Helper()
	var out strings.Builder
	m, err := evaluation.NewMatrix(runs)
	if err == nil {
		err = render(&out, m)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestOtherDataGetsATableOfItsOwnAndTheLastRunFillsACell(t *testing.T) {
	totals := run("b", "y", "1", 0.6)
	totals.Itemised = false
	got := rendered(t, MatrixMarkdown, run("a", "x", "1", 0.7), run("a", "x", "1", 0.5), totals, run("a", "y", "2", 0.1))
	want := `## qa, 10 items, data 1

| model | x | y |
|---|---|---|
| b | — | 60.0% (? empty, ? truncated) |
| a | 50.0% (2 empty, 1 truncated) | — |

A later run replaces "a" on "x" (run).

## qa, 10 items, data 2

| model | y |
|---|---|
| a | 10.0% (2 empty, 1 truncated) |

`
	if !strings.HasPrefix(got, want) {
		t.Errorf("got:\n%s\nwant it to start with:\n%s", got, want)
	}
}

func TestEveryMatrixFormatEscapesUsersTextAndHidesAWithdrawnScore(t *testing.T) {
	const text = "<b>a|b</b>\n\x1b[31m"
	withdrawn := run(text, text, "1", 0.875)
	withdrawn.Withdrawn = new(text)
	for name, c := range map[string]struct {
		render func(io.Writer, *evaluation.Matrix) error
		banned string
	}{"text": {MatrixText, "\x1b"}, "markdown": {MatrixMarkdown, "a|b"}, "html": {MatrixHTML, "<b>a"}} {
		got := rendered(t, c.render, withdrawn, run("m", "r", "1", 0.5))
		for _, unwanted := range []string{c.banned, "87.5"} {
			if strings.Contains(got, unwanted) {
				t.Errorf("%s: want no %q in:\n%s", name, unwanted, got)
			}
		}
		wantText(t, got, "withdrawn: ", "2 empty, 1 truncated")
	}
}
