package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load/metrics"
	"gainsay/internal/verdict/stats"
)

const (
	outputThroughput   = "output_throughput"
	interactivity      = "e2e_norm_intvty_p90"
	throughputAtLimits = "throughput_at_limits"
	goodput            = "goodput"

	defaultNoisePct = 5
	maxConcurrency  = 100_000
)

// objectives lists the metrics that can be optimised. Those that depend on the load and not on the server are left out.
func objectives() []string {
	keys := slices.DeleteFunc(metrics.Keys(), func(key string) bool {
		return key == "input_throughput" || strings.HasPrefix(key, "queue_")
	})
	return append(keys, throughputAtLimits, events.ObjectiveCapacity)
}

// grading resolves the objective and the thresholds of the verdicts. givenKind is workload.kind as written, or "".
func (r *resolver) grading(g Grading, givenKind string, w events.Workload) (err error) {
	out := events.Grading{
		Mode:          events.Mode(cmp.Or(g.Mode, string(events.ModeTune))),
		BenchmarkMode: r.benchmarkMode(givenKind),
		MinGainPct:    ptr.Or(g.MinGainPct, 1),
		MaxLossPct:    ptr.Or(g.MaxLossPct, 2),
		NoisePct:      r.noisePct(g.NoisePct),
		FalseKeepRate: ptr.Or(g.FalseKeepRate, 0.01),
		MaxPairs:      ptr.Or(g.MaxPairs, stats.UsualPairs),
		PerGPU:        g.PerGPU,
		Ladder:        []int{},
	}
	if out.Mode == events.ModeRegression {
		out.MaxPairs = ptr.Or(g.MaxPairs, stats.MostPairs) // A gate has to decide.
	}
	if g.PerGPU && r.Plan.Server.Baseline.GPUs == nil {
		return atKey("grading.per_gpu", gpusHint, "the baseline does not say how many GPUs it takes")
	}
	out.Objective = r.objective(g.Objective, out.BenchmarkMode)
	if err := oneOf("grading.objective", "objective", out.Objective, objectives()); err != nil {
		return err
	}
	if out.Objective == events.ObjectiveCapacity {
		out.PerGPU = r.Plan.Server.Baseline.GPUs != nil
	} else if r.engine.Name == engine.Script && out.Objective != outputThroughput {
		r.notef("a script is always graded on output_throughput, so %s does not apply", out.Objective)
		out.Objective, g.Ladder = outputThroughput, nil
	}
	if out.Limits, err = thresholds("grading.limits", g.Limits, metrics.Keys()); err != nil {
		return err
	}
	if _, limited := out.Limits[goodput]; (limited || out.Objective == goodput) && len(w.Goodput) == 0 && w.Kind != events.KindCommand {
		return atKey("grading", "Say what a good request is, such as workload.goodput: {ttft_ms: 500}.", "goodput cannot be measured without workload.goodput")
	}
	switch c := w.Concurrency; {
	case out.Objective == events.ObjectiveCapacity && len(g.Ladder) > 0:
		return atKey("grading.ladder", "Remove it.", "the search for the capacity chooses its own loads")
	case out.Objective != throughputAtLimits && len(g.Ladder) > 0:
		return atKey("grading.ladder", "Set that objective, or use sweep to compare concurrencies.", "only throughput_at_limits has a ladder")
	case out.Objective != throughputAtLimits:
	case len(out.Limits) == 0:
		return atKey("grading.objective", "Add limits, such as limits: {ttft_p99_ms: 500}.", "throughput_at_limits needs limits")
	case len(g.Ladder) == 0:
		out.Ladder = slices.Compact([]int{max(c/4, 1), max(c/2, 1), c, min(2*c, maxConcurrency), min(4*c, maxConcurrency)})
	default:
		out.Ladder, err = ladder("grading.ladder", g.Ladder)
	}
	r.Plan.Grading = out
	return err
}

// benchmarkMode follows HYPERLOOM_AGENTX unless the plan itself says what the traffic is.
func (r *resolver) benchmarkMode(givenKind string) string {
	if givenKind == events.KindAgentX {
		return events.KindAgentX
	}
	truthy := slices.Contains([]string{"1", "true", "yes", "on"}, r.setting("HYPERLOOM_AGENTX"))
	if truthy && (givenKind == "" || givenKind == events.KindCommand) {
		r.notef("HYPERLOOM_AGENTX sets the benchmark mode to agentx")
		return events.KindAgentX
	}
	return events.KindSynthetic
}

func (r *resolver) objective(given, benchmarkMode string) string {
	if given != "" {
		return given
	}
	objective, metric := outputThroughput, r.setting("HYPERLOOM_PERF_METRIC")
	if metric == "intvty_v1" || metric == "" && benchmarkMode == events.KindAgentX {
		objective = interactivity
	}
	if metric != "" {
		r.notef("HYPERLOOM_PERF_METRIC asks for the objective %s", objective)
	}
	return objective
}

func (r *resolver) noisePct(given *float64) float64 {
	text := r.setting("HYPERLOOM_PERF_NOISE_PCT")
	if given != nil || text == "" {
		return ptr.Or(given, defaultNoisePct)
	}
	if pct, err := strconv.ParseFloat(text, 64); err == nil && pct >= 0 && pct < 100 {
		r.notef("HYPERLOOM_PERF_NOISE_PCT sets noise_pct to %g", pct)
		return pct
	}
	r.notef("HYPERLOOM_PERF_NOISE_PCT is not a number from 0 to below 100, so noise_pct stays %d", defaultNoisePct)
	return defaultNoisePct
}

func (r *resolver) setting(name string) string {
	return strings.ToLower(strings.TrimSpace(r.environ[name]))
}

func (r *resolver) sweep(s *Sweep) error {
	if s == nil {
		return nil
	}
	if len(s.Concurrency) == 0 {
		return atKey("sweep.concurrency", "List the rungs, such as concurrency: [1, 4, 16].", "the sweep has no concurrencies")
	}
	rungs, err := ladder("sweep.concurrency", s.Concurrency)
	r.Plan.Sweep = &events.Sweep{Concurrency: rungs}
	return err
}

// ladder returns concurrencies in ascending order, each once.
func ladder(key string, rungs []int) ([]int, error) {
	for i, c := range rungs {
		if c < 1 || c > maxConcurrency {
			return nil, atKey(fmt.Sprintf("%s[%d]", key, i), "A rung is the most requests in flight.", "must be from 1 to %d, not %d", maxConcurrency, c)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(rungs))), nil
}
