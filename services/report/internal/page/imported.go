package page

import (
	"slices"
	"strings"

	"gainsay/internal/base/ptr"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/dossier"
)

func (b *builder) fillImportedAnswer(source *summary.Imported) {
	p, s, event := b.page, b.page.Document, b.State.Started.Ref.ID
	link := b.cite(event)
	p.Caveats = append(p.Caveats, caveat{warn, "Imported", "Another tool measured these figures. They carry no evidence: the log holds no request or launch behind them."})
	p.Facts = slices.DeleteFunc([]fact{
		{"Model", ptr.Value(source.Model).Name, link}, {"Engine", ptr.Value(source.Runtime), link}, {"Source", strings.TrimSuffix(source.Kind+", "+source.Path, ", "), link},
	}, func(f fact) bool { return f.Value == "" })
	if s.Simulated {
		p.Caveats = append(p.Caveats, simulatedCaveat)
	}
}

// fillImported adds the sections that another tool's figures can fill. They have no launches, requests or history.
func (b *builder) fillImported() {
	p, s, link := b.page, b.page.Document, b.cite(b.State.Started.Ref.ID)
	p.Gains = b.gains(gainRules{caption: "The verdicts and gains are the source’s own."})
	p.Remarks, p.Decisions = withRemarks(p.Remarks, s.Validation.Notes...), b.decisions()
	if card := s.Baseline.Accuracy; card != nil {
		p.Sittings = []sittingRow{{Name: "Imported", Link: link, Contrast: dossier.Contrast{Card: *card}}}
	}
}
