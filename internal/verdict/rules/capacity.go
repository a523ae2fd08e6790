package rules

import (
	"math"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/projections/grading"
)

// capacityLoad returns the one load of a launch that is searched for its capacity.
func (r *Rules) capacityLoad(purpose events.Purpose, launch events.Launch) events.Load {
	w, share := r.plan.Workload, r.gpuShare(launch)
	scaled := func(n int) int { return int(math.Ceil(float64(n) * share)) }
	search := &events.CapacitySearch{Limits: r.plan.Grading.Limits, Share: SearchShare(r.plan)}
	if BaselineLaunchesWanted(r.plan) == 1 {
		search.PrecisionPct = events.CapacityFinePct // No other launch will narrow its interval.
	}
	// Every launch starts from the same rate for each GPU. A guess from a variant's own screen, which was
	// selected for being high, could carry that luck into the pairs that are meant to test it.
	if pilot := r.Pilot(); pilot != nil {
		if rate := pilot.Trials[0].Measured[0].Metrics.Capacity.Rate; rate != nil {
			search.StartRate = new(*rate * share)
		}
	}
	return events.Load{
		Concurrency: scaled(w.Concurrency), Uncapped: w.Uncapped, WarmupRequests: scaled(w.WarmupRequests),
		SizedBy: r.promptSizing(purpose), Capacity: search,
	}
}

// SearchShare is the time that one search for the capacity should take so that the budget lasts, or nil without a budget.
func SearchShare(plan *events.Plan) *time.Duration {
	// The launches that a variant, a search and a validation usually take, and the share of each that is left once it has booted and answered.
	const ofVariant, ofSearch, ofValidation, measuring = 5, 32, 8, 0.6
	launches := BaselineLaunchesWanted(plan) + ofVariant*len(plan.Variants)
	if plan.Search != nil || plan.AwaitProposals {
		launches += ofSearch
	}
	switch {
	case plan.Budget == nil || launches == 1:
		return plan.Budget
	case plan.TriesVariants():
		launches += ofValidation
	}
	return new(time.Duration(measuring * float64(*plan.Budget) / float64(launches)))
}

// BaselineLaunchesWanted is how many measured launches establish a plan's baseline. Where the plan only asks
// for the capacity of a server that is already running, there is no other launch to measure. A comparison of such servers borrows no noise.
func BaselineLaunchesWanted(plan *events.Plan) int {
	if plan.ComparesRunning() || plan.SeeksCapacity() && plan.Server.IsRunning() {
		return 1
	}
	if plan.SeeksCapacity() {
		return thoroughBaseline // These launches also give the interval of the baseline's capacity.
	}
	return BaselineLaunches
}

// anyWithoutRate reports whether one of the launches met the limits at no rate, which leaves a comparison without a gain to state.
func anyWithoutRate(sides ...[]grading.Reading) bool {
	return slices.ContainsFunc(slices.Concat(sides...), func(r grading.Reading) bool { return r.NoRate })
}

// gpuShare is a launch's GPUs over the baseline's, where each GPU is to get the load that it gets in the baseline.
func (r *Rules) gpuShare(launch events.Launch) float64 {
	base := r.plan.Server.Baseline.GPUs
	if !r.plan.Grading.PerGPU || base == nil {
		return 1
	}
	return float64(ptr.Or(launch.GPUs, *base)) / float64(*base)
}
