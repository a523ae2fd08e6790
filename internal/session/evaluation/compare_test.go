package evaluation

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
)

// run makes an import with an item for each status, given by its first letter, and x for errored.
func run(name, letters string) *Run {
	statuses := map[rune]events.Status{'c': events.Correct, 'w': events.Wrong, 'e': events.Empty, 't': events.Truncated, 'x': events.Errored, 'm': events.Missing}
	var answers []events.GradedAnswer
	for i, letter := range letters {
		answers = append(answers, events.GradedAnswer{ItemID: fmt.Sprint(i), Status: statuses[letter], Text: new(fmt.Sprint(name, i))})
	}
	var im exchange.Import
	im.Name = name
	im.SetAnswers(events.ImportedEvaluation{Task: "qa", Items: len(answers), DataHash: new("md5:0")}, answers)
	return FromImport(&im.SessionImported, answers)
}

func TestItemsArePairedByIDAndSilenceIsTreatedBothWays(t *testing.T) {
	a, b := run("a", "ccwwcccemc"), run("b", "cwcwetxecm")
	slices.Reverse(b.Answers)
	c, err := Pair(a, b, nil)
	if err != nil {
		t.Fatal(err)
	}
	all, answered := c.Table, c.Answered
	all.McNemarP, answered.McNemarP = nil, nil
	if all != (Table{8, 1, 4, 1, 2, nil}) || answered != (Table{4, 1, 1, 1, 1, nil}) {
		t.Errorf("all %+v, answered %+v", all, answered)
	}
	if c.Complete || c.Unpaired != 2 || c.EmptyA != 1 || c.EmptyB != 2 || !slices.Equal(c.EmptyBothItems, []string{"7"}) || c.Flipped[2] != (Flip{"4", events.Correct, events.Empty}) {
		t.Errorf("%+v", c)
	}
}

func TestFalseComparisonsAreRefused(t *testing.T) {
	for want, change := range map[string]func(a, b *Run){
		"every reply is the same": func(a, b *Run) { b.Answers, b.GradedHere = a.Answers, true },
		"one has the data":        func(_, b *Run) { b.Data = "md5:1" },
		"one is qa":               func(_, b *Run) { b.Task = "gsm8k" },
		"3 items and the other 2": func(_, b *Run) { b.Items = 2 },
		"have the same id":        func(_, b *Run) { b.Answers[0].ItemID = "other" },
		"nothing shows":           func(_, b *Run) { b.Data = "" },
		"another question":        func(a, b *Run) { a.Answers[1].ItemSHA256, b.Answers[1].ItemSHA256 = new("1"), new("2") },
		"only totals":             func(_, b *Run) { b.Answers = nil },
		"withdrawn":               func(a, _ *Run) { a.Withdrawn = new("wrong model") },
		"no answered item":        func(_, b *Run) { *b = *run("b", "mmm") },
	} {
		a, b := run("a", "ccw"), run("b", "cww")
		change(a, b)
		if _, err := Pair(a, b, nil); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
