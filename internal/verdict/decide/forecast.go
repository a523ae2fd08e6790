package decide

import (
	"gainsay/events"
	"gainsay/internal/load/metrics"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/search"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
)

// Typical numbers of launches, from the gate's calibration. Most variants cost one screening launch and perhaps a pair
// or two, and a KEEP costs about three pairs.
const (
	typicalVariant   = 4
	fewestRegression = 4
	quietRegression  = 10
	typicalProof     = 7
	typicalRounds    = 56
	// typicalCycles is more cycles than a search usually takes. Only a budget sets a real bound.
	typicalCycles = 4
)

// ForOneKeep is about the fewest launches in which a search measures the baseline, proves one change and validates it.
const ForOneKeep = rules.BaselineLaunches + 1 + typicalVariant + 2*stats.FullValidation

// Launches is a range of launch counts. Retries after a host's failure come on top.
type Launches struct {
	Fewest  int `json:"fewest"`
	Typical int `json:"typical"`
	Most    int `json:"most"`
}

// PlanLaunches counts the launches of a session that has no budget.
func PlanLaunches(plan *events.Plan) Launches {
	if plan.Workload == nil {
		return Launches{1, 1, 1}
	}
	if n := len(plan.Variants); plan.ComparesRunning() {
		return Launches{1 + 2*n*stats.FewestRoundPairs, 2 + n*min(typicalRounds, 2*plan.Grading.MaxPairs), 2 + 2*n*plan.Grading.MaxPairs}
	}
	base, variants, pairs := rules.BaselineLaunchesWanted(plan), len(plan.Variants), 2*plan.Grading.MaxPairs
	n, validation := Launches{base, base, base}, 2*unstarted(*plan).ReservedPairs()
	if w := plan.Workload; w.Requests == nil && w.Duration == nil && w.Kind != events.KindCommand && !plan.SeeksCapacity() {
		n.Typical, n.Most = base+1, base+1 // one launch finds out how many requests a measurement needs
	}
	answers := 0
	if plan.Accuracy != nil {
		answers = 1
	}
	if plan.Fidelity != nil {
		answers = len(stats.Looks(plan.Fidelity.Requests)) // each look may need a launch of its own
	}
	switch {
	case plan.Grading.Mode == events.ModeRegression:
		n.add(fewestRegression*variants, min(usualRegression(plan), pairs)*variants, (pairs+answers)*variants)
	case variants > 0:
		n.add(variants, typicalVariant*variants+validation, (1+pairs+answers)*variants+pairs)
	}
	if plan.Search != nil {
		round, proof := Round(plan.Search), typicalProof+validation
		probes, forLayout := searchProbes(plan)
		n.add(1, probes+proof, forLayout+typicalCycles*(round+proof))
		variants++
	}
	if plan.Sweep != nil {
		n.add(1, 1+min(variants, 1), 2*(1+min(variants, 1)))
	}
	return n
}

func (n *Launches) add(fewest, typical, most int) {
	n.Fewest, n.Typical, n.Most = n.Fewest+fewest, n.Typical+typical, n.Most+most
}

// usualRegression is how many launches a regression test takes to pass an unchanged variant, where launches vary as much as they usually do.
func usualRegression(plan *events.Plan) int {
	usualNoise := stats.Noise{SD: 0.02, DF: 10}
	return 2 * rules.SpeedTest(plan.Grading, grading.Resolve(plan.Grading, nil, nil)).PairsToDecide(nil, usualNoise)
}

// searchProbes returns about how many probes a plan's search takes, and how many of those, at most, go to settling the layout first.
func searchProbes(plan *events.Plan) (usual, mostForLayout int) {
	if settlesLayoutFirst(plan) {
		usual, mostForLayout = search.NewSpace(plan.Server, plan.Search.Levers).LayoutProbes()
	}
	if usual > 0 {
		usual += typicalProof // The layout is proven before the other levers are tried on it.
	}
	return usual + 2*Round(plan.Search), mostForLayout
}

// settlesLayoutFirst reports whether a search whose levers vary the layout would settle that before the rest. It does where layouts are compared for each GPU.
func settlesLayoutFirst(plan *events.Plan) bool {
	return plan.Grading.PerGPU && !metrics.LowerIsBetter(grading.Resolve(plan.Grading, nil, nil).Metric())
}
