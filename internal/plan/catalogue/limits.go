package catalogue

import (
	"slices"
	"strings"
)

// isLimit reports whether an entry sets how much the server can accept or hold, such as its context or its number of sequences.
// A workload seldom needs all of that, so no measurement would show what a lower value costs in service.
func (nw *narrower) isLimit(e entry) bool { return slices.ContainsFunc(e.Limit, nw.holds) }

// limitsNote names the limits that the search will not lower, or is empty if there are none.
func (nw *narrower) limitsNote(entries []entry) string {
	var names []string
	for _, e := range entries {
		listed := nw.Listed != nil && nw.Listed(e.flagOrVariable())
		if nw.isLimit(e) && !listed && (len(e.Values) == 0 || nw.all(e.When)) {
			names = append(names, e.flagOrVariable())
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "left alone, or only raised, so that the server accepts and holds as much as with your line: " + strings.Join(slices.Compact(names), ", ") +
		". To try lower values, list them in search.flags or search.env"
}
