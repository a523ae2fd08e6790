package decide

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/verdict/search"
	"gainsay/internal/verdict/stats"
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

// outlook sets the search's advice against the budget. Its costs are counted in launches.
type outlook struct {
	*survey
	search.Advice
	round int
	left  float64
}

// schedule shares the launches out between probes, proofs and validations.
//
// It proves late. Small gains can be proven together and not one by one, so
// whatever is found after a KEEP has to be large enough to stand by itself.
func (v *survey) schedule(advice search.Advice) move {
	running := math.Ceil(float64(len(v.Pending)) / float64(v.width()))
	o := outlook{v, advice, Round(v.plan.Search), v.launchesForSearch() - running}
	worthwhile, settled, proof := o.worthProving(), o.settled(), o.proofCost()
	probe := 1 + v.AnswerCost
	cycle := float64(o.round)/2 + cheapestProof + 2*reservedPairs + v.sweepLaunches()
	// A long search is put to the proof now and then, while a whole cycle could still follow.
	overdue := v.sinceKeep >= 2*o.round && v.sinceProof >= o.round/4 && o.left >= proof+cycle

	switch stopping := v.s.Stop.Known(); {
	case stopping && worthwhile && v.sinceProof > 0:
		return prove
	case stopping:
		return pause(stopRequested, "It was asked to stop.")
	case v.justKept && !settled && o.left >= cycle:
		return move{pause: &events.SearchPaused{Detail: "A gain was kept, and there may be more."}}
	case settled && advice.Untried != nil && o.left >= proof+1:
		return move{probe: advice.Untried}
	case worthwhile && (settled || overdue || o.left < proof+probe):
		return prove
	case settled:
		return pause(stopConverged, "No other setting is likely to gain enough to be proven.")
	case o.left < cheapestProof+probe:
		return pause(stopTimeExhausted, "The budget could not pay for another proof.")
	case v.sinceKeep >= o.patience() && !worthwhile:
		return pause(stopConverged, "The last %s found no gain that could be proven.", wording.Count(v.sinceKeep, "probe"))
	}
	return move{probe: advice.Probe, answers: advice.Answers}
}

func (o outlook) pairsFor(gain float64) int {
	return o.pairsToProve(gain, o.Noise, o.Spread)
}

// worthProving reports whether the best point is likely to gain, and could be proven with a little luck in the pairs that are left.
func (o outlook) worthProving() bool {
	if o.left < cheapestProof+o.AnswerCost || o.failedProofs >= maxFailedProofs {
		return false
	}
	affordable := min(float64(o.plan.Grading.MaxPairs), (o.left+borrowedLaunches-1-o.AnswerCost)/2)
	return o.Gain > o.Doubt && o.Safe > leastSafe && o.pairsFor(o.Gain+o.Spread/2) <= int(affordable)
}

// proofCost is what to hold back for proving the best point.
func (o outlook) proofCost() float64 {
	pairs := min(o.pairsFor(o.Gain-caution*math.Hypot(o.Doubt, o.Spread)), o.plan.Grading.MaxPairs)
	if o.sinceKeep < o.round {
		pairs = min(pairs, earlyPairs)
	}
	screen := 1 + o.AnswerCost
	cost := screen + 2*float64(pairs)
	if o.Safe < surelySafe {
		cost += screen // a failed launch or wrong answers would end it there, and there should be room for another
	}
	return cost
}

// settled reports whether more probes promise too little: next to nothing over the best
// point, or, once the space is known, not even half of what could be proven.
func (o outlook) settled() bool {
	negligible := max(o.MinGain, o.Spread/2) / 4
	known := o.sinceKeep >= o.round || len(o.s.Stack) > 0
	return o.Probe == nil || o.Regret < negligible || known && o.pairsFor(2*(o.Gain+o.Regret)) > o.plan.Grading.MaxPairs
}

// patience is how many probes may find nothing. A budget says that the time has been set aside.
func (o outlook) patience() int {
	if o.plan.Budget != nil {
		return 4 * o.round
	}
	return 2 * o.round
}

// pairsToProve is how many pairs the test takes to prove a gain that launches show with the usual spread, or more than it may have.
func (d decider) pairsToProve(gain float64, borrowed stats.Noise, spread float64) int {
	var ratios []float64
	for n := 1; n <= d.plan.Grading.MaxPairs; n++ {
		ratios = append(ratios, gain+spread*math.Sqrt2*float64(2*(n%2)-1))
		centred := slices.Clone(ratios)
		floats.AddConst(gain-stat.Mean(ratios, nil), centred)
		if d.test().Judge(centred, borrowed).Decision == stats.Proven {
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
