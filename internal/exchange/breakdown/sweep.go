package breakdown

import (
	"cmp"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

func (x *exporter) addSweep() {
	sweep := x.doc.Sweep
	if sweep == nil {
		return
	}
	ext := sweepExt{SchemaVersion: "1.0", Comparison: []pair{}, Result: summarise(sweep)}
	c, w := x.Metadata.TaskConfig, &ext.Workload
	w.SessionID = x.doc.Session
	w.ISL = c.ISL
	w.OSL = c.OSL
	w.TP = c.TP
	w.BenchmarkMode = x.Metadata.Grading.BenchmarkMode
	ext.Plan.ConcsRequested = []int{}
	if x.doc.Grading.TputGuard.Enabled {
		ext.Result.GuardAxis = "total_throughput"
	}
	base := arm{Arm: "baseline", Status: "skipped", change: change{ExtraEnvs: envs{}}, Points: []point{}}
	tuned := arm{Arm: "optimized", Status: "skipped", change: x.difference(x.plan.Server.Baseline, x.best).change, Points: []point{}}
	for _, r := range sweep.Pairs {
		p := pair{
			Conc: r.Conc, BaselineValue: r.BaselineValue, OptimizedValue: r.OptimizedValue, Speedup: r.Speedup,
			BaselineGuard: r.BaselineGuard, OptimizedGuard: r.OptimizedGuard, GuardHolds: r.GuardHolds,
			BaselineStatus: base.add(r.Conc, r.BaselineValue, r.BaselineMetrics), OptimizedStatus: "skipped",
		}
		if len(x.stack) > 0 {
			p.OptimizedStatus = tuned.add(r.Conc, r.OptimizedValue, r.OptimizedMetrics)
		}
		if r.Speedup != nil {
			p.DeltaPct = new((*r.Speedup - 1) * 100)
		}
		ext.Comparison = append(ext.Comparison, p)
		ext.Plan.ConcsRequested = append(ext.Plan.ConcsRequested, r.Conc)
	}
	ext.Arms = map[string]arm{base.Arm: base, tuned.Arm: tuned}
	to := cmp.Or(x.state.Sweep.Time, x.doc.StartedAt)
	from := to
	if attempts := x.state.OfPurpose(events.ForSweep); len(attempts) > 0 {
		from = attempts[0].Request.Time
	}
	x.add("conc_sweep", "sweep:0:conc_sweep", string(sweep.Status), from, to, ext)
}

// add records the measurement at one concurrency, and returns its status.
func (a *arm) add(conc int, figure *float64, measured *events.Metrics) string {
	p := point{Arm: a.Arm, Conc: conc, Status: "failed"}
	if m := ptr.Value(measured); figure != nil {
		p = point{
			Arm: a.Arm, Conc: conc, Status: "succeeded", DurationS: m.DurationS, Completed: m.Completed,
			OutputThroughput: m.OutputThroughput, RequestThroughput: m.RequestThroughput,
			TotalThroughput: m.TotalThroughput, InputThroughput: m.InputThroughput,
			Interactivity: m.E2ENormIntvtyP90, TPOTP90MS: m.TPOTP90MS, TTFTMeanMS: m.TTFTMeanMS, E2ELMeanMS: m.E2ELMeanMS,
		}
	}
	a.Points = append(a.Points, p)
	if a.Status != "succeeded" {
		a.Status = p.Status
	}
	return p.Status
}

func summarise(sweep *events.SweepFinished) sweepResult {
	r := sweepResult{Status: string(sweep.Status), Metric: sweep.Metric, BestConc: sweep.BestConc, BestConcGuardHolds: sweep.BestConcGuardHolds}
	if sweep.Status == events.SweepSkipped {
		r.WasSkipped, r.SkipReason = true, sweep.Detail
	}
	var speedups []float64
	sum := 0.0
	for _, rung := range sweep.Pairs {
		if rung.Speedup != nil {
			speedups, sum = append(speedups, *rung.Speedup), sum+*rung.Speedup
		}
	}
	n := len(speedups)
	r.SuccessfulPairs, r.FailedPairs = n, len(sweep.Pairs)-n
	if n > 0 {
		slices.Sort(speedups)
		r.BestSpeedup = round(speedups[n-1], 4)
		r.MedianSpeedup = round((speedups[(n-1)/2]+speedups[n/2])/2, 4)
		r.MeanSpeedup = round(sum/float64(n), 4)
	}
	return r
}

// reportedSweep is the part of a sweep that is read, from an event, the flat layout's summary or state.json.
type reportedSweep struct {
	Status     string      `json:"status"`
	SkipReason string      `json:"skip_reason"`
	Comparison []pair      `json:"comparison"`
	Result     sweepResult `json:"result"`
	Summary    sweepResult `json:"summary"`
}

func (s *reportedSweep) read() *events.SweepFinished {
	result := cmp.Or(s.Result, s.Summary)
	out := &events.SweepFinished{
		Status: events.SweepStatus(cmp.Or(result.Status, s.Status)), Detail: prose(cmp.Or(result.SkipReason, s.SkipReason)),
		Metric: cmp.Or(result.Metric, "unknown"), BestConc: result.BestConc, BestConcGuardHolds: result.BestConcGuardHolds, Pairs: []events.Rung{},
	}
	if out.Status == "" && len(s.Comparison) == 0 {
		return nil
	}
	for _, p := range s.Comparison {
		out.Pairs = append(out.Pairs, events.Rung{
			Conc: p.Conc, Speedup: positive(p.Speedup), BaselineGuard: p.BaselineGuard, OptimizedGuard: p.OptimizedGuard, GuardHolds: p.GuardHolds,
			BaselineValue:  positive(cmp.Or(p.BaselineValue, p.BaselineTput, p.BaselineThroughput)),
			OptimizedValue: positive(cmp.Or(p.OptimizedValue, p.OptimizedTput, p.OptimizedThroughput)),
		})
	}
	switch {
	case out.Status == events.SweepSucceeded || out.Status == events.SweepSkipped:
	case slices.ContainsFunc(out.Pairs, func(r events.Rung) bool { return r.Speedup != nil }):
		out.Status = events.SweepSucceeded
	default:
		out.Status = events.SweepFailed
	}
	return out
}
