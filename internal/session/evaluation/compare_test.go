package evaluation

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange"
)

func run(name, letters string) *Run {
	im := importOf(name, letters)
	return FromImport(&im.SessionImported, im.Answers)
}

// importOf makes an import with an item for each status, given by its first letter, and x for errored.
func importOf(name, letters string) *exchange.Import {
	statuses := map[rune]events.Status{'c': events.Correct, 'w': events.Wrong, 'e': events.Empty, 't': events.Truncated, 'x': events.Errored, 'm': events.Missing}
	var answers []events.GradedAnswer
	for i, letter := range letters {
		answers = append(answers, events.GradedAnswer{ItemID: fmt.Sprint(i), Status: statuses[letter], Text: new(fmt.Sprint(name, i))})
	}
	var im exchange.Import
	im.Name = name
	im.SetAnswers(events.ImportedEvaluation{Task: "qa", Items: len(answers), DataHash: new("md5:0")}, answers)
	return &im
}

func TestItemsArePairedByIDAndUnansweredOnesAreCountedBothWays(t *testing.T) {
	a, b := run("a", "ccwwcccemc"), run("b", "cwcwetxecm")
	slices.Reverse(b.Answers)
	c, err := Compare(a, b, nil)
	if err != nil {
		t.Fatal(err)
	}
	all, answered := c.Table, c.Answered
	all.McNemarP, answered.McNemarP = nil, nil
	testenv.Equal(t, "all items", all, Table{Items: 8, Both: 1, OnlyA: 4, OnlyB: 1, Neither: 2})
	testenv.Equal(t, "the items that both answered", answered, Table{Items: 4, Both: 1, OnlyA: 1, OnlyB: 1, Neither: 1})
	testenv.Equal(t, "complete", c.Complete, false)
	testenv.Equal(t, "unpaired", c.Unpaired, 2)
	testenv.Equal(t, "empty in A and in B", [2]int{c.EmptyA, c.EmptyB}, [2]int{1, 2})
	testenv.Equal(t, "the items empty in both", strings.Join(c.EmptyBothItems, " "), "7")
	testenv.Equal(t, "the third flip", c.Flipped[2], Flip{"4", events.Correct, events.Empty})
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
		if _, err := Compare(a, b, nil); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
