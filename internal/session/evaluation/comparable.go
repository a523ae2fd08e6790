package evaluation

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// SameEvidence says why two runs are really the same run, or returns "".
//
// Two sessions that Gainsay ran are separate runs even when every reply agrees, as greedy replies do. Nothing shows
// that two sets of files came from separate runs, so for imports equal replies mean a copy.
func SameEvidence(a, b *Run) string {
	switch {
	case a.Session != nil && b.Session != nil && *a.Session == *b.Session && ptr.Value(a.Variant) == ptr.Value(b.Variant):
		return "both are session " + *a.Session
	case !a.Imported && !b.Imported || a.Task != b.Task:
		return ""
	case len(a.files) > 0 && slices.Equal(hashes(a.files), hashes(b.files)):
		return "their files have the same content"
	case sameReplies(a, b):
		return "every reply is the same in both"
	}
	return ""
}

func hashes(files []events.SourceFile) (all []string) {
	for _, f := range files {
		all = append(all, f.SHA256)
	}
	slices.Sort(all)
	return all
}

// minEqualReplies is how many equal replies show that a partial run is a copy. A few can agree by chance.
const minEqualReplies = 20

// sameReplies also finds a copy that has lost some of its files or answers, or has been graded again.
func sameReplies(a, b *Run) bool {
	sameGrader := !a.GradedHere && !b.GradedHere && a.Scoring == b.Scoring
	shared := 0
	for x, y := range pairedAnswers(a, b) {
		if x.Status == events.Missing || y.Status == events.Missing {
			continue
		}
		same := ptr.Value(x.Text) == ptr.Value(y.Text) && slices.Equal(x.LogProbs, y.LogProbs)
		if (x.Text == nil || y.Text == nil) && (x.Solution != nil || y.Solution != nil) {
			same = ptr.Value(x.Solution) == ptr.Value(y.Solution)
		}
		if !same || sameGrader && (x.Status == events.Correct) != (y.Status == events.Correct) {
			return false
		}
		if ptr.Value(x.Text) != "" || ptr.Value(x.Solution) != "" || len(x.LogProbs) > 0 {
			shared++
		}
	}
	return shared > 0 && (a.Scorecard.Complete && b.Scorecard.Complete || shared >= minEqualReplies)
}

// pairedAnswers yields each item's first answer in both runs, in a's order. Items that only one run names are left out.
func pairedAnswers(a, b *Run) iter.Seq2[*events.GradedAnswer, *events.GradedAnswer] {
	return func(yield func(x, y *events.GradedAnswer) bool) {
		inB := map[string]*events.GradedAnswer{}
		for i := range min(b.Items, len(b.Answers)) {
			inB[b.Answers[i].ItemID] = &b.Answers[i]
		}
		for i := range min(a.Items, len(a.Answers)) {
			x := &a.Answers[i]
			if y := inB[x.ItemID]; x.ItemID != "" && y != nil && !yield(x, y) {
				return
			}
		}
	}
}

// DifferentData says how the items of two runs differ, or returns "". Runs count as different unless something shows
// that they share their items. For a run that has only totals, the same task and count are enough.
func DifferentData(a, b *Run) string {
	var named, paired, rows, prompts int
	for x, y := range pairedAnswers(a, b) {
		paired++
		switch {
		case x.ItemSHA256 != nil && y.ItemSHA256 != nil:
			rows++
			if *x.ItemSHA256 != *y.ItemSHA256 {
				return fmt.Sprintf("item %s is another question in each", x.ItemID)
			}
		case x.PromptSHA256 != nil && y.PromptSHA256 != nil && *x.PromptSHA256 == *y.PromptSHA256:
			prompts++
		}
	}
	for _, x := range a.Answers[:min(a.Items, len(a.Answers))] {
		if x.ItemID != "" {
			named++
		}
	}
	bothNamed := a.Data != "" && b.Data != ""
	switch {
	case a.Task != b.Task && (bothNamed || paired == 0 || prompts < paired):
		return fmt.Sprintf("one is %s and the other %s", a.Task, b.Task)
	case a.Items != b.Items:
		return fmt.Sprintf("one has %d items and the other %d", a.Items, b.Items)
	case bothNamed && a.Data != b.Data:
		return fmt.Sprintf("one has the data %s and the other %s", a.Data, b.Data)
	case a.Answers == nil || b.Answers == nil:
		return ""
	case paired < named && a.Scorecard.Complete && b.Scorecard.Complete:
		return fmt.Sprintf("only %d of their %d items have the same id", paired, a.Items)
	case !bothNamed && rows+prompts < paired:
		return fmt.Sprintf("nothing shows that their items are the same (data %s and %s)", cmp.Or(a.Data, unknown), cmp.Or(b.Data, unknown))
	}
	return ""
}
