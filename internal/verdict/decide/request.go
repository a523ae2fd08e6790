package decide

import (
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/stats"
)

// The prompt sets of a session. Every screen and pair sends the same prompts, so
// that launches compare across the session; the validation sends fresh ones.
const (
	tuningPrompts = iota
	validationPrompts
	sweepPrompts
)

// A load's seed has room for the set of prompts below the session's seed, and for the rung below that.
const (
	seedsPerSession = 1_000_003
	seedsPerSet     = 1000
)

// inOrder puts a pair's trials in their seeded order.
func (d decider) inOrder(comparison string, pair int, anchor, candidate events.Trial) []events.Trial {
	if stats.CandidateFirst(d.plan.Seed, comparison, pair) {
		return []events.Trial{candidate, anchor}
	}
	return []events.Trial{anchor, candidate}
}

func (d decider) trial(side events.Side, launch events.Launch, prompts int) events.Trial {
	ladder := []int{d.plan.Workload.Concurrency}
	if d.axis.Ladder() {
		ladder = d.plan.Grading.Ladder
	}
	return events.Trial{Side: side, Launch: launch, Loads: d.loads(launch, ladder, prompts)}
}

// loads scales the workload to each concurrency, so that every rung lasts about
// as long. Each has its own prompts, so that none gains from an earlier one's cache.
func (d decider) loads(launch events.Launch, ladder []int, prompts int) []events.Load {
	share := 1.0
	if base := d.plan.Server.Baseline.GPUs; d.plan.Grading.PerGPU && base != nil && launch.GPUs != nil {
		share = float64(*launch.GPUs) / float64(*base) // each device gets the load that it gets in the baseline
	}
	w := d.plan.Workload
	loads := make([]events.Load, len(ladder))
	for i, concurrency := range ladder {
		concurrency = max(1, int(math.Round(float64(concurrency)*share)))
		scale := float64(concurrency) / float64(w.Concurrency)
		scaled := func(n int) int { return int(math.Ceil(float64(n) * scale)) }
		load := events.Load{
			Seed:        d.plan.Seed*seedsPerSession + int64(prompts)*seedsPerSet + int64(i),
			Concurrency: concurrency, Duration: w.Duration, WarmupRequests: scaled(w.WarmupRequests),
		}
		if w.Rate != nil {
			load.Rate = new(*w.Rate * scale)
		}
		if w.Duration == nil {
			load.Requests = new(max(scaled(d.requests()), min(d.requests(), 2*concurrency)))
		}
		loads[i] = load
	}
	// A server's first requests are slow however light the load is.
	loads[0].WarmupRequests = max(loads[0].WarmupRequests, int(float64(w.WarmupRequests)*share))
	return loads
}

// requests is the size of a measurement at the workload's own concurrency.
func (d decider) requests() int {
	switch {
	case d.plan.Workload.Requests != nil:
		return *d.plan.Workload.Requests
	case d.s.Size.Known():
		return d.s.Size.Data.Requests
	}
	return d.pilotRequests()
}

func (d decider) pilotRequests() int { return max(8, 2*d.plan.Workload.Concurrency) }

func questions(sitting int, missing []events.Range) *events.Questions {
	return &events.Questions{Sitting: sitting, Ranges: slices.Clone(missing)}
}
