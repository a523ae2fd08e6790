package console

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// search sums the probes up, since there are dozens and none of them proves anything.
func (p *page) search(s *summary.Session) {
	if s.Search == nil {
		return
	}
	line := fmt.Sprintf("%s of %s", wording.Count(s.Search.Probes, "probe"), wording.Count(len(s.Search.Levers), "lever"))
	if s.Search.Cycles > 1 {
		line += " in " + wording.Count(s.Search.Cycles, "cycle")
	}
	setbacks := map[string]int{}
	for _, v := range s.Probes() {
		if isSetback(v.Reason) {
			setbacks[string(v.Reason)]++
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

// isSetback reports whether a probe met with more than a speed.
func isSetback(reason events.Reason) bool {
	return !slices.Contains([]events.Reason{events.GainUnproven, events.GainBelowThreshold, events.Regressed}, reason)
}

// probeLine leaves the outcome out, since a probe is a reading and was never up for a KEEP.
func probeLine(v *events.VerdictReached, change string) string {
	var findings []string
	if v.GainPct != nil {
		findings = append(findings, gain(v.GainPct))
	}
	if isSetback(v.Reason) {
		findings = append(findings, yellow.Render(string(v.Reason)))
	}
	return fmt.Sprintf("%s: %s  %s", Word(v.Variant), strings.Join(findings, ", "), faint.Render(Word(change)))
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
