package console

import (
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/projections/sharedstate"
)

// answer prints the figures of the deployment that a session with the objective capacity has found.
func (p *page) answer(s *summary.Document) {
	a := s.Answer()
	if a == nil || ptr.Value(s.Capacity.Problem) == summary.CapacityUnmeasured {
		return
	}
	p.prose("Limits: ", s.Sizing.DescribeLimits())
	if a.Found || len(a.Columns) > 1 {
		for _, row := range a.Rows {
			for i := range row {
				row[i] = OneLine(row[i])
			}
		}
		p.nextTable("lll"[:1+len(a.Columns)], append([]string{""}, a.Columns...), a.Rows)
		p.line("")
	}
	for _, remark := range a.Remarks {
		p.prose("", OneLine(remark))
	}
}

// layouts lists the capacity of each configuration, where there are others than those of the answer.
func (p *page) layouts(s *summary.Document) {
	if !slices.ContainsFunc(s.Layouts, func(l summary.Layout) bool { return !l.Best && l.Outcome != nil }) {
		return
	}
	each := "a server"
	if s.Capacity.GPUsPerReplica != nil {
		each = "a GPU"
	}
	var rows [][]string
	for _, l := range s.Layouts {
		remark := ""
		if l.Best && l.Rate != nil {
			remark = "best"
		}
		rows = append(rows, []string{OneLine(l.Name), OneLine(l.Layout), wording.Figure(ptr.NonZero(l.RatePerGPU())), s.Sizing.Binding(&l.Capacity), remark})
	}
	p.nextTable("llrll", []string{"measured", "layout", "requests/s " + each, "limited by", ""}, rows)
}

// curve prints the loads of a session's only launch, with the figures that are limited.
func (p *page) curve(s *summary.Document, plan *events.Plan) {
	if s.Capacity == nil || s.Launches > 1 || plan.TriesVariants() {
		return
	}
	keys := s.Sizing.Keys()
	var rows [][]string
	for _, point := range s.Capacity.Curve {
		row := []string{wording.Figure(&point.Rate), wording.Whole(&point.Requests)}
		for _, key := range append([]string{"output_throughput"}, keys...) {
			cell := wording.Unmeasured
			if value, ok := point.Figures[key]; ok {
				cell = wording.Figure(&value)
			}
			row = append(row, cell)
		}
		rows = append(rows, append(row, pointRemark(point)))
	}
	p.nextTable(strings.Repeat("r", 3+len(keys))+"l", slices.Concat([]string{"requests/s", "requests", "tokens/s"}, keys, []string{""}), rows)
}

func pointRemark(point events.CurvePoint) string {
	switch {
	case point.ClientBound:
		return "the client fell behind"
	case !point.Stable:
		return "the server fell behind"
	}
	return ""
}

// searchLine gives the result of one launch's search for its capacity, for the progress display.
func searchLine(m *events.Metrics, a *sharedstate.Attempt, trial int) string {
	who := "a launch"
	if a != nil && trial < len(a.Trials) {
		who = OneLine(summary.ConfigurationOf(a.Request.Data, trial))
	}
	c := ptr.Value(m.Capacity)
	switch problem := ptr.Value(c.Problem); {
	case (problem == "" || problem == events.CapacityInvalidLoad) && len(m.Problems) > 0:
		return who + " has no figure: " + OneLine(m.Problems[0])
	case c.Rate == nil || c.RateInterval == nil:
		return who + " has no figure: " + OneLine(summary.Spaced(problem))
	}
	return fmt.Sprintf("%s serves %s requests/s (%s to %s)", who, wording.Figure(c.Rate), wording.Figure(&c.RateInterval[0]), wording.Figure(&c.RateInterval[1]))
}
