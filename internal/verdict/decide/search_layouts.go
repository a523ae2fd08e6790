package decide

import (
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/verdict/layout"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/search"
	"gainsay/projections/grading"
)

// advise returns the search's advice and what to do about it. Where layouts are compared for each GPU, they are settled first.
func (v *survey) advise() (search.Advice, move) {
	if !v.Space.VariesLayout() {
		advice := search.Advise(v.Evidence)
		return advice, v.nextMove(advice)
	}
	known := v.layouts()
	if known.MostGPUs > 0 {
		v.RuledOut = append(v.RuledOut, v.Space.Wider(known.Own, known.MostGPUs)...)
	}
	if !settlesLayoutFirst(v.plan) {
		advice := search.Advise(v.Evidence)
		return advice, v.nextMove(advice)
	}
	advice := search.AdviseLayout(v.Evidence, known)
	// A layout's gain is large if there is one, so only a short proof is held back, as in a first round.
	o := outlook{v, advice, math.MaxInt, v.launchesForSearch() - math.Ceil(float64(len(v.Pending))/float64(v.slots()))}
	worthwhile, stopping, proof := o.worthProving(), v.s.Stop.Known(), o.proofCost()
	if len(v.s.Stack) == 0 && rules.BrokenLimits(rules.ReadValid(v.axis, v.BaselineLaunches())) != nil {
		proof = max(proof, 1+v.AnswerCost+2*earlyPairs) // To meet limits that the baseline breaks takes more pairs, however large the gain.
	}
	switch {
	case advice.Probe != nil && !stopping && o.left >= proof+1+v.AnswerCost:
		return advice, move{probe: advice.Probe, answers: advice.Answers}
	case worthwhile && (!stopping || v.sinceProof > 0), slices.ContainsFunc(v.Pending, v.Space.ChangesLayout(v.Stack)):
		return advice, prove // The caller first waits for the probes that are running.
	}
	advice = search.AdviseOnLayout(v.Evidence, known)
	return advice, v.nextMove(advice)
}

// layouts gathers what the log says about the model, the GPUs, the traffic, and the launches that could not serve it.
func (v *survey) layouts() search.Layouts {
	var host events.Host
	for _, a := range v.s.OfPurpose(events.ForBaseline) {
		if a.Measured() && len(a.Claim.Data.Host.GPUs) >= len(host.GPUs) {
			host = a.Claim.Data.Host
		}
	}
	setup := layout.NewSetup(v.plan.Server, v.rest, v.plan.Model, append(slices.Clip(host.GPUs), events.GPU{})[0])
	baseline := rules.ReadValid(v.axis, v.BaselineLaunches())
	known := search.Layouts{Estimator: layout.NewEstimator(setup, v.traffic(baseline))}
	// Data parallelism takes a multiple of a layout's GPUs.
	copies := max(ptr.Or(v.s.Best.GPUs, 1)/layout.Of(recipe.Flags(v.plan.Server, v.s.Best)).GPUs(), 1)
	if most := v.mostGPUs(host); most > 0 {
		known.MostGPUs = max(most/copies, 1)
	}
	known.OutOfMemory, known.OverLimits = v.earlierWith(events.Reason(events.OutOfMemory)), v.earlierWith(events.LimitExceeded)
	if rules.BrokenLimits(baseline) != nil {
		point, _ := v.Space.Locate(v.plan.Server.Baseline)
		known.OverLimits = append(known.OverLimits, point)
	}
	var noises []float64
	for _, verdict := range v.s.Verdicts {
		switch d, found := verdict.Data, ptr.Value(ptr.Value(verdict.Data.Metrics).Capacity); {
		case d.Launch == nil:
		case events.Cause(d.Reason) == events.OutOfMemory:
			point, _ := v.Space.Locate(*d.Launch)
			known.OutOfMemory = append(known.OutOfMemory, point)
		case d.Reason == events.LimitExceeded:
			point, _ := v.Space.Locate(*d.Launch)
			known.OverLimits = append(known.OverLimits, point)
		case d.Pairs == 0 && found.RateInterval != nil && found.RateInterval[0] > 0:
			noises = append(noises, math.Log(found.RateInterval[1]/found.RateInterval[0])/4) // The interval spans about four of them.
		}
	}
	if slices.Sort(noises); noises != nil {
		known.ProbeNoise = noises[len(noises)/2]
	}
	return known
}

// mostGPUs is how many GPUs one launch can get, or 0 if any number can start, as on a host that has none to run out of.
func (v *survey) mostGPUs(host events.Host) int {
	switch offer := ptr.Value(v.s.Capacity.Data); {
	case len(host.GPUs) == 0:
		return 0
	case offer.Box != nil:
		return offer.Box.GPUs
	case offer.MostGPUs > 0:
		return offer.MostGPUs
	}
	return len(host.GPUs)
}

func (v *survey) traffic(baseline []grading.Reading) layout.Traffic {
	const usualPrompt, usualReply = 1024, 256
	w := v.plan.Workload
	t := layout.Traffic{Prompt: usualPrompt, Reply: usualReply, Limits: v.plan.Grading.Limits}
	if len(baseline) > 0 {
		m := baseline[0].Metrics
		if requests := float64(ptr.Value(m.Completed)); requests > 0 && ptr.Value(m.InputTokens) > 0 && ptr.Value(m.OutputTokens) > 0 {
			t.Prompt, t.Reply = float64(*m.InputTokens)/requests, float64(*m.OutputTokens)/requests
		}
	}
	if !w.Uncapped {
		t.InFlight = float64(slices.Max(append([]int{w.Concurrency}, v.plan.Grading.Ladder...))) / float64(ptr.Or(v.plan.Server.Baseline.GPUs, 1))
	}
	return t
}
