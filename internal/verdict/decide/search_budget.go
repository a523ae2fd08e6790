package decide

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/search"
	"gainsay/internal/verdict/stats"
)

const (
	// cheapestProof is the launches of a screen and of the fewest pairs.
	cheapestProof = 1 + 2*rules.FewestPairs
	// borrowedLaunches is what the test of the search's best may take from the validation's reserve. Without that test, the probes were wasted.
	borrowedLaunches = reservedPairs
	// A round of the search is this many probes for each lever, and no fewer than leastRound.
	roundPerLever, leastRound = 4, 12
	// earlyPairs is the most pairs that are reserved for a test during the first round, when more probes are likely to find a larger gain.
	earlyPairs = 3
	// caution reserves enough pairs for a gain that is this many standard deviations below its estimate.
	caution = 1.5
	// A configuration is tested only if its chance to launch and answer well is above leastSafe. Below surelySafe, a second screen is reserved.
	leastSafe, surelySafe = 0.25, 0.9
	// maxFailedProofs bounds the chances of a false KEEP that a search takes on one stack.
	maxFailedProofs = 4
)

// Round is about how many probes it takes to learn what each lever does.
func Round(s *events.Search) int { return max(roundPerLever*len(s.Levers), leastRound) }

// move is the search's next step: a probe, a pause, or else the test of its best configuration.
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

// nextMove divides the budget's launches between probes, tests and validations.
//
// It puts off the test for as long as it can. Small gains can be proven together but not one by
// one, so whatever is found after a KEEP has to be large enough to be proven by itself.
func (v *survey) nextMove(advice search.Advice) move {
	running := math.Ceil(float64(len(v.Pending)) / float64(v.slots()))
	o := outlook{v, advice, Round(v.plan.Search), v.launchesForSearch() - running}
	worthwhile, settled, proof := o.worthProving(), o.settled(), o.proofCost()
	probe := 1 + v.AnswerCost
	cycle := float64(o.round)/2 + cheapestProof + 2*reservedPairs + v.sweepLaunches()
	// A long search tests its best now and then, as long as the budget would pay for a whole cycle afterwards.
	overdue := v.sinceKeep >= 2*o.round && v.sinceProof >= o.round/4 && o.left >= proof+cycle
	mayProbePlain := advice.Plain != nil && o.left >= proof+1 && v.sinceKeep < 2*o.patience()

	switch stopping := v.s.Stop.Known(); {
	case stopping && worthwhile && v.sinceProof > 0:
		return prove
	case stopping:
		return pause(events.StopByUser, "It was asked to stop.")
	case v.justKept && !settled && o.left >= cycle:
		return move{pause: &events.SearchPaused{Detail: "A gain was kept, and there may be more."}}
	case settled && advice.Untried != nil && o.left >= proof+1:
		return move{probe: advice.Untried}
	case worthwhile && mayProbePlain && (settled || overdue || o.left < proof+probe+search.PlainProbes):
		return move{probe: advice.Plain}
	case worthwhile && (settled || overdue || o.left < proof+probe):
		return prove
	case settled:
		return pause(events.StopConverged, "No other setting is likely to gain enough to be proven.")
	case o.left < cheapestProof+probe:
		return pause(events.StopTimeExhausted, "The budget could not pay for another proof.")
	case v.sinceKeep >= o.patience() && !worthwhile:
		return pause(events.StopConverged, "The last %s found no gain that could be proven.", wording.Count(v.sinceKeep, "probe"))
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
	return o.Gain > o.GainSD && o.Safe > leastSafe && o.pairsFor(o.Gain+o.Spread/2) <= int(affordable)
}

// proofCost is what to hold back for proving the best point.
func (o outlook) proofCost() float64 {
	pairs := min(o.pairsFor(o.Gain-caution*math.Hypot(o.GainSD, o.Spread)), o.plan.Grading.MaxPairs)
	if o.sinceKeep < o.round {
		pairs = min(pairs, earlyPairs)
	}
	screen := 1 + o.AnswerCost
	cost := screen + 2*float64(pairs)
	if o.Safe < surelySafe {
		cost += screen // A failed launch or wrong answers would end the test at its screen, and there should be room for another.
	}
	return cost
}

// settled reports whether more probes promise too little to go on. Either they would add almost nothing
// to the best point or, after a full round, even twice the gain in sight could not be proven.
func (o outlook) settled() bool {
	negligible := max(o.MinGain, o.Spread/2) / 4
	known := o.sinceKeep >= o.round || len(o.s.Stack) > 0
	return o.Probe == nil || o.Regret < negligible || known && o.pairsFor(2*(o.Gain+o.Regret)) > o.plan.Grading.MaxPairs
}

// patience is how many probes in a row may find nothing. It is higher with a budget, since the user has set that time aside.
func (o outlook) patience() int {
	if o.plan.Budget != nil {
		return 4 * o.round
	}
	return 2 * o.round
}

// pairsToProve is how many pairs the test takes to prove a gain when launches vary by spread. It is max_pairs + 1 when the test cannot.
func (v *survey) pairsToProve(gain float64, borrowed stats.Noise, spread float64) int {
	var ratios []float64
	for n := 1; n <= v.plan.Grading.MaxPairs; n++ {
		ratios = append(ratios, gain+spread*math.Sqrt2*float64(2*(n%2)-1))
		centred := slices.Clone(ratios)
		floats.AddConst(gain-stat.Mean(ratios, nil), centred)
		if rules.SpeedTest(v.plan.Grading, v.axis).Judge(centred, borrowed).Decision == stats.Proven {
			return n
		}
	}
	return v.plan.Grading.MaxPairs + 1
}

// launchesForSearch is how many launches the budget holds, one after another, beside the validation and the sweep.
func (d scheduler) launchesForSearch() float64 {
	spare := d.spare()
	if spare.time == nil {
		return math.Inf(1)
	}
	return float64(*spare.time)/float64(max(spare.launch, rules.LeastTime)) - d.sweepLaunches()
}

func (d scheduler) sweepLaunches() float64 {
	if d.plan.Sweep == nil || d.s.SweepFailures >= rules.SweepFailureLimit {
		return 0
	}
	return 2 * float64(len(d.plan.Sweep.Concurrency))
}
