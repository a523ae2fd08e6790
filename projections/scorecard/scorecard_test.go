package scorecard_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/projections/scorecard"
)

// sheet reads one letter a question: Correct, Wrong, Empty, Truncated, X for errored, and a dot for missing.
func sheet(letters string) scorecard.Sheet {
	statuses := map[rune]events.Status{
		'C': events.Correct, 'W': events.Wrong, 'E': events.Empty, 'T': events.Truncated, 'X': events.Errored, '.': events.Missing,
	}
	s := scorecard.NewSheet(len(letters))
	for q, letter := range letters {
		s[q] = statuses[letter]
	}
	return s
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestUnansweredQuestionsAreNotCountedAsWrong(t *testing.T) {
	for letters, want := range map[string]events.Scorecard{
		"CCCWEETX": {Items: 8, Correct: 3, Wrong: 1, Empty: 2, Truncated: 1, Errored: 1, Score: new(0.375), ScoreAnswered: new(0.75), Complete: true},
		"CW.?":     {Items: 4, Correct: 1, Wrong: 1, Missing: 2, ScoreAnswered: new(0.5)},
		"WW":       {Items: 2, Wrong: 2, Score: new(0.0), ScoreAnswered: new(0.0), Complete: true},
		"EX":       {Items: 2, Empty: 1, Errored: 1, Score: new(0.0), Complete: true},
		"XX":       {Items: 2, Errored: 2, Complete: true},
	} {
		t.Run(letters, func(t *testing.T) { same(t, sheet(letters).Card(), want) })
	}
}

func TestMissingGivesInclusiveRanges(t *testing.T) {
	same(t, sheet("..CX.E...").Missing(), []events.Range{{Min: 0, Max: 1}, {Min: 4, Max: 4}, {Min: 6, Max: 8}})
	same(t, sheet("CX").Missing(), nil)
}

func TestPassAtK(t *testing.T) {
	for k, want := range map[int]float64{1: 0.3, 5: 0.916667, 8: 1, 10: 1} {
		if got := sheet("CWWCWEWCTW").PassAt(k, 1); got == nil || math.Abs(*got-want) > 1e-6 {
			t.Errorf("pass@%d of 3 in 10 is %v, want %v", k, got, want)
		}
	}
	same(t, sheet("CWCW").PassAt(2, 2), new(0.5))
	same(t, sheet("CWCW").PassAt(3, 2), nil)
	same(t, sheet("CWC.").PassAt(1, 2), nil)
}

// story is the log of a session with four questions.
type story struct {
	log    []*events.Event
	length map[events.Chain]int
}

func newStory() *story {
	s := &story{length: map[events.Chain]int{}}
	s.add(events.Control("s"), &events.SessionStarted{Plan: events.Plan{Accuracy: &events.Accuracy{Items: 2, Repeats: 2}}})
	return s
}

func (s *story) add(chain events.Chain, data events.Payload) events.Ref {
	e := &events.Event{ID: fmt.Sprint(len(s.log)), Hash: fmt.Sprint(len(s.log)), Chain: chain, Index: s.length[chain], Data: data}
	s.log = append(s.log, e)
	s.length[chain]++
	return e.Ref()
}

func (s *story) request(attempt string, variant *string, side events.Side, sitting int) {
	s.add(events.Decisions("s"), &events.TrialRequested{
		Attempt: attempt, Variant: variant, Trials: []events.Trial{{}, {Side: side, Questions: &events.Questions{Sitting: sitting}}},
	})
}

// answer records an answer, and a grade unless status is empty.
func (s *story) answer(attempt string, q int, status events.Status) {
	ref := s.add(events.Attempt("s", attempt), &events.ItemAnswered{Trial: 1, Question: q})
	if status != "" {
		marks := map[string]bool{"first": q == 0, "never": false}
		s.add(events.Scoring("s", attempt), &events.AnswersGraded{Grades: []events.Grade{{Question: q, Answer: ref, Status: status, Marks: marks}}})
	}
}

func (s *story) book(t *testing.T) *scorecard.Book {
	var b scorecard.Book
	for _, e := range s.log {
		testenv.Check(t, b.Apply(e))
	}
	return &b
}

func TestSittingsAreKeptApart(t *testing.T) {
	s := newStory()
	s.request("a", nil, events.Anchor, 0)
	s.request("b", new("fast"), events.Anchor, 1)
	s.request("c", new("fast"), events.Candidate, 0)
	s.answer("a", 0, events.Correct)
	s.answer("b", 1, events.Wrong)
	s.answer("c", 3, events.Empty)
	s.answer("c", 4, events.Correct)
	b := s.book(t)
	same(t, b.Keys(), []scorecard.Key{{}, {Sitting: 1}, {Variant: "fast"}})
	same(t, b.First("").Sheet(), sheet("C..."))
	same(t, b.Sitting(scorecard.Key{Sitting: 1}).Sheet(), sheet(".W.."))
	same(t, b.First("fast").Sheet(), sheet("...E"))
	same(t, b.First("fast").Answers[3].Item, 1)
	same(t, b.First("other"), nil)
}

func TestAnswersBeyondARevocationNeverShow(t *testing.T) {
	s := newStory()
	s.request("lost", nil, events.Anchor, 0)
	s.answer("lost", 0, events.Correct)
	head := s.add(events.Attempt("s", "lost"), &events.LeaseRenewed{})
	s.answer("lost", 1, events.Correct)
	same(t, s.book(t).First("").Sheet(), sheet("CC.."))

	s.add(events.Decisions("s"), &events.AttemptRevoked{Attempt: "lost", Head: &head})
	s.request("unclaimed", nil, events.Anchor, 0)
	s.add(events.Decisions("s"), &events.AttemptRevoked{Attempt: "unclaimed"})
	s.request("again", nil, events.Anchor, 0)
	s.answer("again", 2, events.Wrong)
	s.answer("lost", 2, events.Correct)
	s.answer("unclaimed", 3, events.Correct)
	same(t, s.book(t).First("").Sheet(), sheet("C.W."))
}

func TestAKilledRunsAnswersCanBeGradedInMemory(t *testing.T) {
	s := newStory()
	s.request("a", nil, events.Anchor, 0)
	for q, status := range []events.Status{events.Correct, events.Wrong, "", ""} {
		s.answer("a", q, status)
	}
	b := s.book(t)
	sitting := b.First("")
	same(t, sitting.Marks(), nil)
	for _, a := range sitting.Ungraded() {
		a.Grade = &events.Grade{Status: events.Empty}
	}
	same(t, sitting.Sheet(), sheet("CWEE"))
	same(t, sitting.Marks(), map[string]float64{"first": 0.25, "never": 0})
	same(t, b.First("").Sheet(), sheet("CW.."))
}
