package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// search prints one line for all the probes, since there are dozens and none of them proves anything.
func (p *page) search(s *summary.Document) {
	if s.Search == nil {
		return
	}
	setbacks := map[events.Reason]int{}
	for _, v := range s.Probes() {
		if summary.IsSetback(v.Reason) {
			setbacks[v.Reason]++
		}
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(setbacks)) {
		parts = append(parts, fmt.Sprintf("%s: %d", summary.ReasonWords(reason), setbacks[reason]))
	}
	remark := ""
	if parts != nil {
		remark = " (" + strings.Join(parts, ", ") + ")"
	}
	p.prose("Search    ", wording.Printable(s.Search.Describe(remark)))
}

// probeLine leaves the outcome out, since a probe only guides the search and could never be kept.
func probeLine(v *events.VerdictReached, change string) string {
	var findings []string
	if v.GainPct != nil {
		findings = append(findings, wording.Gain(v.GainPct))
	}
	if summary.IsSetback(v.Reason) {
		findings = append(findings, yellow.Render(summary.ReasonWords(v.Reason)))
	}
	return fmt.Sprintf("%s: %s  %s", OneLine(v.Variant), strings.Join(findings, ", "), faint.Render(OneLine(change)))
}

// Proposal prints what became of proposed variants.
func Proposal(w io.Writer, doc *summary.Proposal) error {
	p := newPage(w)
	p.verdictTable(doc.Verdicts)
	if len(doc.Pending) > 0 {
		p.prose("Undecided: ", OneLine(strings.Join(doc.Pending, ", ")))
	}
	return p.flush(w)
}
