package console

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"gainsay/internal/summary"
)

// evaluation prints the scorecard of a session that only evaluates.
func (p *page) evaluation(view *summary.View, s *summary.Session) {
	card := s.Baseline.Accuracy
	if card == nil || s.Task == nil {
		return
	}
	p.line("")
	if !card.Complete {
		p.line("%s", yellow.Render(fmt.Sprintf("INCOMPLETE: %d of %d answers are missing, so there is no score.", card.Missing, card.Items)))
	}
	row := []string{s.Task.Name}
	for _, n := range []int{card.Items, card.Correct, card.Wrong, card.Empty, card.Truncated, card.Errored, card.Missing} {
		row = append(row, strconv.Itoa(n))
	}
	p.table("", "lrrrrrrrrr",
		[]string{"task", "items", "correct", "wrong", "empty", "truncated", "errored", "missing", "score", "score_answered"},
		[][]string{append(row, Share(card.Score), Share(card.ScoreAnswered))})
	if sitting := view.Answers.First(""); sitting != nil {
		marks := sitting.Marks()
		for _, name := range slices.Sorted(maps.Keys(marks)) {
			p.line("%s: %s", name, Share(new(marks[name])))
		}
	}
}
