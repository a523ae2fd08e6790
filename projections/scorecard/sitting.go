package scorecard

import (
	"strconv"

	"gainsay/events"
)

// Key names one pass of one configuration through the task.
type Key struct {
	// Variant is empty for the baseline.
	Variant string
	Sitting int
}

// Sitting holds the answers of one pass, over all the attempts that it took.
type Sitting struct {
	Key
	// Items is the number of distinct items. Question q asks item q mod Items.
	Items int
	// Answers is indexed by question, and is nil where none is recorded.
	Answers []*Answer
}

// Answer is a recorded answer with its grade.
type Answer struct {
	*events.ItemAnswered
	Item    int
	Attempt string
	Ref     events.Ref
	// Grade is nil until the answer has been graded.
	Grade *events.Grade
}

// Sheet returns each question's status. An answer without a grade is missing.
func (s *Sitting) Sheet() Sheet {
	sheet := NewSheet(len(s.Answers))
	for q, a := range s.Answers {
		if a != nil && a.Grade != nil {
			sheet[q] = a.Grade.Status
		}
	}
	return sheet
}

// Ungraded returns the recorded answers that have no grade yet, as happens when a run is killed. Once their Grade is
// set, [Sitting.Sheet] counts them.
func (s *Sitting) Ungraded() []*Answer {
	var answers []*Answer
	for _, a := range s.Answers {
		if a != nil && a.Grade == nil {
			answers = append(answers, a)
		}
	}
	return answers
}

// Marks returns, for each of the task's measures, the share of all questions that passed it. Like the score, it is nil
// while an answer is missing or when all errored.
func (s *Sitting) Marks() map[string]float64 {
	if s.Sheet().Card().Score == nil {
		return nil
	}
	shares := map[string]float64{}
	for _, a := range s.Answers {
		for name, earned := range a.Grade.Marks {
			count := shares[name]
			if earned {
				count++
			}
			shares[name] = count
		}
	}
	for name := range shares {
		shares[name] /= float64(len(s.Answers))
	}
	return shares
}

// PassAt maps k to pass@k, for the usual k and for the number of repeats. It is nil without a score.
func (s *Sitting) PassAt() map[string]float64 {
	sheet := s.Sheet()
	if sheet.Card().Score == nil {
		return nil
	}
	shares := map[string]float64{}
	for _, k := range []int{1, 5, 10, 100, len(sheet) / max(s.Items, 1)} {
		if share := sheet.PassAt(k, s.Items); share != nil {
			shares[strconv.Itoa(k)] = *share
		}
	}
	return shares
}
