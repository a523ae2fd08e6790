package console

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gainsay/internal/english"
	"gainsay/internal/summary"
)

// search sums the probes up, since there are dozens and none of them proves anything.
func (p *page) search(s *summary.Session) {
	if s.Search == nil {
		return
	}
	line := fmt.Sprintf("%s of %s", english.Count(s.Search.Probes, "probe"), english.Count(len(s.Search.Levers), "lever"))
	if s.Search.Cycles > 1 {
		line += " in " + english.Count(s.Search.Cycles, "cycle")
	}
	setbacks := map[string]int{}
	for _, v := range s.Probes() {
		if reason := string(v.Reason); !strings.HasPrefix(reason, "gain_") && reason != "regressed" {
			setbacks[reason]++
		}
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(setbacks)) {
		parts = append(parts, fmt.Sprintf("%d %s", setbacks[reason], reason))
	}
	if parts != nil {
		line += " (" + strings.Join(parts, ", ") + ")"
	}
	p.prose("Search    ", Text(line+". "+*cmp.Or(s.Search.Detail, new(""))))
}

// Proposal prints what became of proposed variants.
func Proposal(w io.Writer, doc *summary.Proposal) error {
	p := newPage(w)
	p.verdictTable(doc.Verdicts)
	if len(doc.Pending) > 0 {
		p.prose("Undecided: ", Word(strings.Join(doc.Pending, ", ")))
	}
	return p.flush(w)
}
