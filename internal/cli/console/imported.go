package console

import (
	"gainsay/internal/base/wording"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
)

// imported prints where an import came from, and any speeds and verdicts that it holds.
func (p *page) imported(s *summary.Document, source *summary.Imported) {
	claim := "These figures are the source's own, and carry no evidence that Gainsay can verify."
	if source.Rescored {
		claim = "Gainsay graded the replies again, but the import carries no evidence of how they were made."
	}
	p.line("\n%s from %s (%s)\n%s", yellow.Render("IMPORTED"), OneLine(source.Path), OneLine(source.Kind), claim)
	if m := s.Baseline.Metrics; m != nil {
		var rows [][]string
		for _, key := range metrics.Keys() {
			if value := metrics.Value(m, key); value != nil {
				rows = append(rows, []string{key, wording.Figure(value), unit(key)})
			}
		}
		p.line("")
		if len(rows) > 0 {
			p.table("", "lrl", []string{"baseline", "value", ""}, rows)
		}
		for _, problem := range m.Problems {
			p.prose(red.Render("invalid: "), wording.Printable(problem))
		}
	}
	var rows [][]string
	for _, v := range s.Verdicts {
		axis := wording.Unmeasured
		if v.GradedOn != nil {
			axis = OneLine(summary.MeasureOf(*v.GradedOn).Name)
		}
		rows = append(rows, []string{OneLine(v.Variant), OneLine(string(v.Outcome) + " (" + summary.ReasonWords(v.Reason) + ")"), wording.Gain(v.GainPct), axis})
	}
	p.nextTable("llrl", []string{"variant", "verdict", "gain", "graded on"}, rows)
	p.sweep(s.Sweep)
}
