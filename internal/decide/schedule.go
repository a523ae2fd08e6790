package decide

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/english"
	"gainsay/internal/rules"
	"gainsay/internal/search"
)

const (
	// cheapestProof is a screen and the fewest pairs.
	cheapestProof = 1 + 2*fewestPairs
	// borrowedLaunches is what a proof may take from the validation's reserve, since all that the probes cost rests on it.
	borrowedLaunches = reservedPairs
	// A round is so many probes for each lever.
	roundPerLever, leastRound = 4, 12
	// earlyPairs is the most that is held back for a proof within the first round, when more probes are likely to find a larger gain.
	earlyPairs = 3
	// caution is how many standard deviations a gain may fall short by and still find the pairs that it needs.
	caution = 1.5
	// A proof needs leastSafe as its chance to launch and answer well. Under surelySafe it leaves room for another.
	leastSafe, surelySafe = 0.25, 0.9
	// maxFailedProofs bounds the chances of a false KEEP that a search takes on one stack.
	maxFailedProofs = 4
)

// Round is how many probes it takes to get to know a space.
func Round(s *events.Search) int { return max(roundPerLever*len(s.Levers), leastRound) }

// move is a probe, a pause, or else a proof.
type move struct {
	probe   search.Point
	answers bool
	pause   *events.SearchPaused
}

var prove = move{}

func pause(reason, format string, args ...any) move {
	return move{pause: &events.SearchPaused{StopReason: &reason, Detail: fmt.Sprintf(format, args...)}}
}

// schedule shares the launches out between probes, proofs and validations.
//
// It proves late. Small gains can be proven together and not one by one, so
// whatever is found after a KEEP has to be large enough to stand by itself.
func (v *survey) schedule(advice search.Advice) move {
	round, maxPairs := Round(v.plan.Search), v.plan.Grading.MaxPairs
	left := v.launchesForSearch() - math.Ceil(float64(len(v.Pending))/float64(v.width()))
	provable := func(gain float64, pairs int) bool { return v.pairsToProve(gain, v.Noise, advice.Noise) <= pairs }

	// left, proof and cycle count launches, and affordable counts pairs.
	affordable := 0
	if left >= cheapestProof+v.AnswerCost {
		affordable = int(min(float64(maxPairs), (left+borrowedLaunches-1-v.AnswerCost)/2))
	}
	worthwhile := advice.Gain > advice.Doubt && advice.Safe > leastSafe && v.failedProofs < maxFailedProofs && provable(advice.Gain+advice.Noise/2, affordable)
	pairs := min(v.pairsToProve(advice.Gain-caution*math.Hypot(advice.Doubt, advice.Noise), v.Noise, advice.Noise), maxPairs)
	if v.sinceKeep < round {
		pairs = min(pairs, earlyPairs)
	}
	proof := 1 + v.AnswerCost + 2*float64(pairs)
	if advice.Safe < surelySafe {
		proof += 1 + v.AnswerCost // a failed launch or wrong answers would end it at its screen, and there should be room for another
	}
	cycle := float64(round)/2 + cheapestProof + 2*reservedPairs + v.sweepLaunches()

	// The search is settled when more probes promise too little, and ripe when a whole cycle could still follow a proof.
	settled := advice.Probe == nil || advice.Regret < max(logRatio(v.axis.MinGainPct), advice.Noise/2)/4 ||
		v.sinceKeep+len(v.s.Stack)*round >= round && !provable(2*(advice.Gain+advice.Regret), maxPairs)
	ripe := v.sinceProof >= round/4 && left-proof >= cycle && v.sinceKeep >= 2*round
	patience := 2 * round
	if v.plan.Budget != nil {
		patience *= 2 // the time has been set aside
	}
	switch stopping := v.s.Stop.Known(); {
	case stopping && worthwhile && v.sinceProof > 0:
		return prove
	case stopping:
		return pause(stopRequested, "It was asked to stop.")
	case v.justKept && !settled && left >= cycle:
		return move{pause: &events.SearchPaused{Detail: "A gain was kept, and there may be more."}}
	case settled && advice.Untried != nil && left >= proof+1:
		return move{probe: advice.Untried}
	case worthwhile && (settled || ripe || left < proof+1+v.AnswerCost):
		return prove
	case settled:
		return pause(stopConverged, "No other setting is likely to gain enough to be proven.")
	case left < cheapestProof+1+v.AnswerCost:
		return pause(stopTimeExhausted, "The budget could not pay for another proof.")
	case v.sinceKeep >= patience && !worthwhile:
		return pause(stopConverged, "The last %s found no gain that could be proven.", english.Count(v.sinceKeep, "probe"))
	}
	return move{probe: advice.Probe, answers: advice.Answers}
}

// pairsToProve is how many pairs the test takes to prove a gain that launches show with the usual spread, or more than it may have.
func (d decider) pairsToProve(gain float64, borrowed rules.Noise, spread float64) int {
	var ratios []float64
	for n := 1; n <= d.plan.Grading.MaxPairs; n++ {
		ratios = append(ratios, gain+spread*math.Sqrt2*float64(2*(n%2)-1))
		centred := slices.Clone(ratios)
		floats.AddConst(gain-stat.Mean(ratios, nil), centred)
		if d.test().Judge(centred, borrowed).Decision == rules.Proven {
			return n
		}
	}
	return d.plan.Grading.MaxPairs + 1
}

// launchesForSearch is how many launches the budget holds, one after another, beside the validation and the sweep.
func (d decider) launchesForSearch() float64 {
	spare := d.spare()
	if spare.time == nil {
		return math.Inf(1)
	}
	return float64(*spare.time)/float64(max(spare.launch, leastTime)) - d.sweepLaunches()
}

func (d decider) sweepLaunches() float64 {
	if d.plan.Sweep == nil || d.s.SweepFailures >= sweepFailureLimit {
		return 0
	}
	return 2 * float64(len(d.plan.Sweep.Concurrency))
}
