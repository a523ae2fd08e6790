package page

import (
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/summary"
)

// recipeLine is the launch line, word by word so that it wraps between flags, and how it differs from the user's.
type recipeLine struct {
	Title, DiffTitle string
	Parts            []linePart
	Diff             []recipe.Change
	Notes            []string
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
	line := &recipeLine{Title: s.RecipeTitle(), DiffTitle: summary.DiffTitle, Diff: s.Best.Diff, Notes: withRemarks(nil, s.Best.Notes...)}
	if s.Mode == events.ModeRegression && len(s.Best.Stack) > 0 {
		line.Title += " (" + s.Best.Stack[0] + ")"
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
