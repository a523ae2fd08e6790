package console

import (
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// sideBySide prints throughput, TTFT, TPOT and end-to-end latency.
func (p *page) sideBySide(s *summary.Document) {
	for _, t := range s.SideBySide() {
		var rows [][]string
		for _, r := range t.Rows {
			if r.Worse {
				r.Change = red.Render(r.Change)
			} else if r.Better {
				r.Change = green.Render(r.Change)
			}
			rows = append(rows, []string{r.Name, r.Anchor, r.Candidate, r.Change, r.Interval})
		}
		header := []string{t.Title, OneLine(t.Anchor), OneLine(t.Candidate), "change", "interval"}
		if t.Candidate == "" {
			header = header[:2]
			for i := range rows {
				rows[i] = rows[i][:2]
			}
		}
		if len(rows) > 0 {
			p.nextTable("lrrrr"[:len(header)], header, rows)
		}
	}
}

// running prints a regression test of running servers: their figures, the checks and the verdict.
func (p *page) running(view *summary.View, s *summary.Document) {
	plan := view.State.Plan()
	servers := [][]string{{summary.BaselineName, OneLine(*plan.Server.URL), OneLine(view.ModelOf(""))}}
	for _, v := range plan.Variants {
		if v.Running != nil {
			servers = append(servers, []string{OneLine(v.Name), OneLine(v.Running.URL), OneLine(view.ModelOf(v.Name))})
		}
	}
	p.line("\n%s", strings.Join(columns("lll", servers), "\n"))
	p.sideBySide(s)
	p.boundBy(s)
	for _, v := range s.Verdicts {
		p.line("")
		label := "Guards    "
		for _, g := range v.Guards {
			p.prose(label, guardLine(g))
			label = "          "
		}
		p.prose("Fidelity  ", answersLine(s, v))
		p.line("Verdict   %s: %s", OneLine(v.Variant), outcomeAndReason(v.Outcome, v.Reason))
		p.prose("          ", wording.Printable(v.Detail))
	}
	// How much load would be sent was said beforehand.
	rest := *s
	rest.Notes = slices.DeleteFunc(slices.Clone(s.Notes), func(n events.NoteRecorded) bool { return strings.HasPrefix(n.Text, "load: ") })
	p.notes(&rest)
}

func guardLine(g events.GuardFinding) string {
	line := fmt.Sprintf("%s, at most %g%% worse: %s", summary.ShortName(g.Metric), g.MaxWorsePct, summary.GuardResult(g))
	if g.IntervalPct != nil {
		line += " (" + wording.Interval(g.IntervalPct) + ")"
	}
	return line
}

// answersLine says how a variant's answers compare with the baseline's.
func answersLine(s *summary.Document, v summary.Verdict) string {
	var parts []string
	if t := v.Fidelity; t != nil && t.Divergence != nil {
		result := "not shown to be within"
		if t.Passed {
			result = "within"
		} else if v.Reason == events.FidelityDrop {
			result = "it fails the check, which has"
		}
		parts = append(parts, fmt.Sprintf("%s nats a token over %s, against the baseline's own %s: %s the margin of %g",
			summary.Nats(t.Divergence), wording.Count(t.Requests, "request"), summary.Nats(t.BaselineDivergence), result, s.Fidelity.MaxDivergence))
	}
	if v.Accuracy != nil && s.Baseline.Accuracy != nil && s.Task != nil {
		parts = append(parts, fmt.Sprintf("it scores %s on %s, against the baseline's %s", wording.Share(v.Accuracy.Score), s.Task.Name, wording.Share(s.Baseline.Accuracy.Score)))
	}
	if parts == nil {
		return "not checked"
	}
	return strings.Join(parts, "; ")
}
