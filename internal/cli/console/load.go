package console

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
)

// LoadProgress keeps one line about a running load up to date. It prints nothing unless it writes to a terminal.
type LoadProgress struct {
	w            io.Writer
	of           string
	done, failed int
}

// StartLoadProgress shows the line on w.
func StartLoadProgress(w io.Writer, l events.Load) *LoadProgress {
	if terminalWidth(w) == 0 {
		w = io.Discard
	}
	p := &LoadProgress{w: w}
	if l.Requests != nil {
		p.of = " of " + strconv.Itoa(*l.Requests)
	}
	fmt.Fprint(w, "Waiting for the first measured replies")
	return p
}

// Add counts requests that have ended.
func (p *LoadProgress) Add(batch []events.Request) {
	var latest time.Duration
	for _, r := range batch {
		p.done++
		if r.Error != nil {
			p.failed++
		}
		latest = max(latest, r.End)
	}
	fmt.Fprintf(p.w, clearLine+"%d%s requests, %d failed, %.0f s", p.done, p.of, p.failed, latest.Seconds())
}

// Close removes the line.
func (p *LoadProgress) Close() { fmt.Fprint(p.w, clearLine) }

// Bench prints a load's figures, followed by any notes and the reasons why they are invalid.
func Bench(w io.Writer, result load.Result, seed int64) error {
	p, m := newPage(w), &result.Metrics
	row := func(name, format string, args ...any) { p.line("%-15s%s", name, fmt.Sprintf(format, args...)) }
	row("Model", "%q, seed %d", result.Model, seed)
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
		row("Interactivity", "%s tokens/s for a user at the slow p90", wording.Fixed(metrics.Value(m, "e2e_norm_intvty_p90")))
		row("Client lag", "%s ms a request", wording.Fixed(m.ClientLagMeanMS))
		p.latencies(m)
		p.bottleneck(m)
	}
	notes := slices.Concat(result.Notes, m.Notes)
	if m.OpenLoop != nil && m.OpenLoop.Unsteady != nil {
		notes = append(notes, "these latencies would not hold at this rate, because "+*m.OpenLoop.Unsteady)
	}
	if len(notes)+len(m.Problems) > 0 {
		p.line("")
	}
	for _, note := range notes {
		p.line("Note: %s", note)
	}
	for i, problem := range m.Problems {
		p.line("INVALID (%s): %s", summary.Spaced(m.InvalidReasons[i]), problem)
	}
	return p.flush(w)
}

func (p *page) latencies(m *events.Metrics) {
	const row = "%-14s%11s%11s%11s%11s"
	p.line("\n"+row, "ms", "mean", "p50", "p90", "p99")
	for i, name := range []string{"TTFT", "TPOT", "ITL", "E2EL", "Client wait"} {
		f := metrics.Latencies(m)[i].Figures
		p.line(row, name, wording.Fixed(*f[0]), wording.Fixed(*f[1]), wording.Fixed(*f[2]), wording.Fixed(*f[3]))
	}
	if m.OpenLoop == nil {
		return
	}
	for _, name := range []string{"TTFT", "E2EL"} {
		cell := func(statistic string) string {
			return wording.Fixed(metrics.Value(m, strings.ToLower(name)+"_"+statistic+"_ms"))
		}
		p.line(row, name+" from due", cell("mean"), cell("p50"), cell("p90"), cell("p99"))
	}
}

// bottleneck prints the engine's gauges and the diagnosis, each as a named row.
func (p *page) bottleneck(m *events.Metrics) {
	row := func(name, text string) { p.prose(fmt.Sprintf("%-15s", name), text) }
	b := m.Bottleneck
	if b == nil {
		return
	}
	p.line("")
	if g := m.Gauges; g != nil && g.RunningMean != nil {
		parts := []string{fmt.Sprintf("running %.1f (peak %.0f), waiting %.1f (peak %.0f)", *g.RunningMean, *g.RunningPeak, *g.WaitingMean, *g.WaitingPeak)}
		if g.KVCacheMeanPct != nil {
			parts = append(parts, fmt.Sprintf("KV cache %.0f %% (peak %.0f %%)", *g.KVCacheMeanPct, *g.KVCachePeakPct))
		}
		if activity := (engine.Activity{CacheHitPct: g.PrefixHitPct, Preemptions: g.Preemptions, AcceptanceLength: g.AcceptanceLength}).String(); activity != "" {
			parts = append(parts, activity)
		}
		row("Engine", strings.Join(parts, ", "))
	}
	row("Bottleneck", summary.BottleneckWords(b.Kind)+": "+b.Evidence)
	row("Advice", b.Advice)
}
