package page

import (
	"fmt"

	"gainsay/internal/base/wording"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
)

// importedAnswer repeats what another tool claimed. Its tone is plain, because nothing here has proven it.
func importedAnswer(s *summary.Session, event string) answer {
	a := answer{Figure: "No figures", Tone: plain, Event: event, Basis: "As " + s.Imported.Kind + " reports it."}
	throughput := metrics.Value(s.Baseline.Metrics, "output_throughput")
	switch v, card := s.Validation, s.Baseline.Accuracy; {
	case v.GainPct != nil:
		a.Figure, a.Of = wording.Gain(v.GainPct), "on an axis that was not recorded"
		if v.GradedOn != nil {
			a.Of = summary.MeasureOf(*v.GradedOn).Name
		}
	case card != nil && card.Score != nil:
		a.Figure, a.Of = wording.Share(card.Score), "score on "+s.Task.Name
		if s.Imported.Rescored {
			a.Basis = "The replies were graded again by Gainsay."
		}
	case card != nil:
		a.Figure, a.Of, a.Basis = "No score", "on "+s.Task.Name, fmt.Sprintf("%d of %s are missing.", card.Missing, count(card.Items, "answer"))
	case throughput != nil:
		a.Figure, a.Of = figure(throughput), "output tokens/s"
	}
	return a
}
