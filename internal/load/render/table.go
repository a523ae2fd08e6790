// Package render writes a load's result for people, and for the tools that read vLLM's result files.
package render

import (
	"fmt"
	"io"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/load"
	"gainsay/internal/load/metrics"
)

// Table writes the figures, followed by any notes and the reasons why they are invalid.
func Table(w io.Writer, result load.Result) error {
	m := &result.Metrics
	var b strings.Builder
	row := func(name, format string, args ...any) {
		fmt.Fprintf(&b, "%-15s"+format+"\n", append([]any{name}, args...)...)
	}
	row("Requests", "%s completed, %s failed in %s s, at most %s at once", wording.Whole(m.Completed), wording.Whole(m.Failed), wording.Fixed(m.DurationS), wording.Whole(m.PeakConcurrency))
	if m.RequestThroughput != nil {
		cached := ""
		if m.CachedTokens != nil {
			cached = " (" + wording.Whole(m.CachedTokens) + " cached)"
		}
		row("Tokens", "%s in%s, %s out", wording.Whole(m.InputTokens), cached, wording.Whole(m.OutputTokens))
		row("Throughput", "%s output tokens/s, %s total tokens/s, %s requests/s", wording.Fixed(m.OutputThroughput), wording.Fixed(m.TotalThroughput), wording.Fixed(m.RequestThroughput))
		if m.Goodput != nil {
			row("Goodput", "%s requests/s", wording.Fixed(m.Goodput))
		}
		row("Interactivity", "%s tokens/s for a user at the slow p90", wording.Fixed(m.E2ENormIntvtyP90))
		row("Client lag", "%s ms a request", wording.Fixed(m.ClientLagMeanMS))
		b.WriteString("\n" + latencies(m))
	}
	if len(m.Problems)+len(m.Notes)+len(result.Notes) > 0 {
		b.WriteString("\n")
	}
	for _, notes := range [][]string{result.Notes, m.Notes} {
		for _, note := range notes {
			fmt.Fprintf(&b, "Note: %s\n", note)
		}
	}
	for i, problem := range m.Problems {
		fmt.Fprintf(&b, "INVALID (%s): %s\n", m.InvalidReasons[i], problem)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func latencies(m *events.Metrics) string {
	const line = "%-6s%11s%11s%11s%11s\n"
	table := fmt.Sprintf(line, "ms", "mean", "p50", "p90", "p99")
	for _, name := range []string{"TTFT", "TPOT", "ITL", "E2EL", "Queue"} {
		cell := func(statistic string) string {
			return wording.Fixed(metrics.Value(m, strings.ToLower(name)+"_"+statistic+"_ms"))
		}
		table += fmt.Sprintf(line, name, cell("mean"), cell("p50"), cell("p90"), cell("p99"))
	}
	return table
}
