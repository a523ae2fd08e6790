package console

import (
	"cmp"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// boundBy prints the bottleneck of the baseline and that of the best launch, or of each variant in regression mode.
// A baseline that has been improved on gets no advice.
func (p *page) boundBy(s *summary.Document) {
	type side struct {
		name string
		*events.Bottleneck
	}
	var sides []side
	add := func(name string, m *events.Metrics) {
		if b := ptr.Value(m).Bottleneck; b != nil {
			sides = append(sides, side{name, b})
		}
	}
	add("baseline", cmp.Or(s.Validation.BaselineMetrics, s.Baseline.Metrics))
	if s.Mode != events.ModeRegression {
		add("best", s.Validation.Metrics)
	} else {
		for _, v := range s.Verdicts {
			add(OneLine(v.Variant), v.Metrics)
		}
	}
	if len(sides) > 0 {
		p.line("")
	}
	lead := "Bound by  "
	for i, side := range sides {
		text := summary.BottleneckWords(side.Kind)
		if len(sides) > 1 {
			text += " (" + side.name + ")"
		}
		text += ". " + side.Evidence
		if i == len(sides)-1 || s.Mode == events.ModeRegression && side.Advice != sides[i+1].Advice {
			text += " " + side.Advice
		}
		p.prose(lead, wording.Printable(text))
		lead = "          "
	}
}
