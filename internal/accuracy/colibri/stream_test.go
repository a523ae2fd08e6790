package colibri

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
)

const (
	startup = bannerLine + "\n" + loadedLine + "\n"
	itemA   = "-1.000000 1 1\n-2.5 1 0\n"
	itemB   = "-3.000000 2 0\n-0.250000 1 1\n"
)

// read feeds stdout to the stream of both items, in pieces of that size.
func read(t *testing.T, stdout string, size int) (answers []*events.ItemAnswered, refusal error) {
	s := batchOf(t, events.Range{Max: 1}).Stream()
	for piece := range slices.Chunk([]byte(stdout), size) {
		if n, err := s.Write(piece); n != len(piece) || err != nil {
			t.Fatalf("wrote %d of %d bytes: %v", n, len(piece), err)
		}
	}
	s.Close()
	for step := range s.Steps() {
		if refusal != nil {
			t.Fatalf("%+v follows the refusal", step)
		}
		refusal = step.Refusal
		if step.Answer != nil {
			answers = append(answers, step.Answer)
		}
	}
	return answers, refusal
}

func TestScoresBecomeAnswersHoweverTheyArrive(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n"} {
		for _, size := range []int{1, 7, 1 << 16} {
			answers, err := read(t, strings.ReplaceAll(startup+itemA+itemB, "\n", ending), size)
			got := ""
			for _, a := range answers {
				got += fmt.Sprintln(a.Question, a.ItemID, a.Tries[0].LogProbs, Scores(a.Tries[0]))
			}
			if want := "0 a [-1 -2.5] [-1.000000 1 1 -2.5 1 0]\n1 b [-3 -0.25] [-3.000000 2 0 -0.250000 1 1]\n"; got != want || err != nil {
				t.Errorf("in pieces of %d: %v\n%s", size, err, got)
			}
		}
	}
}

func TestAScoreThatIsNotFiniteMarksOnlyItsItemErrored(t *testing.T) {
	for _, text := range []string{"nan", "-nan", "inf", "-inf"} {
		answers, err := read(t, startup+edit(itemA, "-2.5", text)+itemB, 64)
		if err != nil || len(answers) != 2 {
			t.Fatalf("%s: %d answers, %v", text, len(answers), err)
		}
		first, detail, _ := colours(t).Grade(t.Context(), 0, answers[0].Tries)
		second, _, _ := colours(t).Grade(t.Context(), 1, answers[1].Tries)
		switch {
		case first != events.Errored:
			t.Errorf("%s: the first item is %s, want errored", text, first)
		case detail != "colibri scored choice 1 as "+text:
			t.Errorf("the detail is %q, want it to name choice 1 and %s", detail, text)
		case second != events.Correct:
			t.Errorf("%s: the second item is %s, want correct", text, second)
		}
	}
}

func TestAnUnexpectedLineEndsTheStreamAndKeepsEarlierAnswers(t *testing.T) {
	for _, c := range []struct {
		stdout  string
		answers int
		want    string
	}{
		{startup + itemA + "1 1 1\n" + itemB, 1, `line 5 of colibri's stdout, "1 1 1", is refused: the log-likelihood 1 is positive`},
		{itemA, 0, "it is a score, where a banner belongs"},
		{bannerLine + "\n" + itemA, 0, "it is a score, where a load record belongs"},
		{startup + itemA + startup, 1, "it is a banner, where a score belongs"},
		{startup + loadedLine + "\n", 0, "it is a load record, where a score belongs"},
		{startup + "\n" + itemA, 0, "line 3"},
		{startup + itemA + itemA, 1, "it scores 1 tokens, but choice 0 of item b has 2"},
		{startup + itemA + itemB + itemA, 2, "all 4 requests already have their scores"},
		{startup + itemA + strings.TrimSpace(itemB), 1, "without a line feed"},
		{startup + strings.Repeat("\x1b", 1<<16), 0, "over 4096 bytes"},
	} {
		answers, err := read(t, c.stdout, 100)
		switch {
		case len(answers) != c.answers || err == nil || !strings.Contains(err.Error(), c.want):
			t.Errorf("%d answers and %v; want %d and %q", len(answers), err, c.answers, c.want)
		case len(err.Error()) > 800:
			t.Errorf("the error is %d bytes long, want at most 800", len(err.Error()))
		}
	}
}
