package page

import (
	"strings"

	"gainsay/internal/session/summary"
)

// onlySizes reports whether a session finds the baseline's capacity and changes nothing, so that there are no answers to check.
func onlySizes(s *summary.Document) bool {
	return s.Sizing != nil && len(s.Verdicts)+len(s.Pending) == 0 && s.Search == nil && s.Task == nil
}

// sizingLines writes the answer as plain text. It may be nil.
func sizingLines(a *summary.Answer) (all []string) {
	if a == nil {
		return nil
	}
	for _, row := range a.Rows {
		var cells []string
		for i, cell := range row[1:] {
			cells = append(cells, cell+" ("+a.Columns[i]+")")
		}
		all = append(all, capital(row[0])+": "+strings.Join(cells, ", "))
	}
	return append(all, a.Remarks...)
}
