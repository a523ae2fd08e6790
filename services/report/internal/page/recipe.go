package page

import (
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/plot"
)

// recipeLine is the launch line, word by word so that it wraps between flags, and how it differs from the user's.
type recipeLine struct {
	Title, DiffTitle, SharesTitle string
	Parts                         []linePart
	Diff                          []recipe.Change
	Notes                         []string
	// Shares is empty unless there are several changes to compare.
	Shares []shareRow
	// Leads says that it is the answer, and so comes before the figures.
	Leads bool
}

// shareRow is one change's share of the gain, over an axis from none to all of it.
type shareRow struct {
	summary.Share
	Bar, Interval plot.Span
}

type linePart struct {
	Text string
	// Added says that it belongs to one of the changes.
	Added bool
}

func recipeOf(view *summary.View, s *summary.Document) *recipeLine {
	if s.Best.Recipe == nil || view.State.Plan().Workload == nil {
		return nil
	}
	line := &recipeLine{
		Title: s.RecipeTitle(), DiffTitle: summary.DiffTitle, SharesTitle: summary.SharesTitle,
		Diff: s.Best.Diff, Notes: withRemarks(nil, s.Best.Notes...),
	}
	line.Leads = s.Mode != events.ModeRegression && len(s.Best.Stack) > 0
	if s.Mode == events.ModeRegression && len(s.Best.Stack) > 0 {
		line.Title += " (" + s.Best.Stack[0] + ")"
	}
	if shares := s.Best.Shares; len(shares) > 1 {
		scale := plot.Linear(0, 100)
		for _, share := range shares {
			line.Shares = append(line.Shares, shareRow{share, scale.Span(0, share.SharePct), scale.Span(share.ShareIntervalPct[0], share.ShareIntervalPct[1])})
		}
	}
	added, at := addedBytes(*s.Best.Recipe, s.Best.Diff), 0
	for word := range strings.SplitAfterSeq(*s.Best.Recipe, " ") {
		line.Parts, at = append(line.Parts, linePart{word, added[at]}), at+len(word)
	}
	return line
}

// addedBytes returns the places in a line that the changes have added. A change whose words are there twice is left to the diff.
func addedBytes(line string, diff []recipe.Change) map[int]bool {
	added, padded := map[int]bool{}, " "+line+" "
	for _, c := range diff {
		if c.After == nil {
			continue
		}
		words := " " + *c.After + " "
		if at := strings.Index(padded, words); at >= 0 && at == strings.LastIndex(padded, words) {
			for i := range len(*c.After) {
				added[at+i] = true
			}
		}
	}
	return added
}
