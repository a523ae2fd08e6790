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
	// A first KEEP that gains overwhelmingGain times the noise seldom needs launches for its validation.
	overwhelmingGain = 5
	// A round of the search is this many probes for each lever, and no fewer than leastRound.
	roundPerLever, leastRound = 4, 12
	// earlyPairs is the most pairs that are reserved for a test beside a full validation during the first round, when more probes are likely to find a larger gain.
	earlyPairs = 3
	// surePairs is the fewest that are reserved where there may be no validation to borrow from. Even a large gain often needs a fourth.
	surePairs = 4
	// Enough pairs are reserved for a proof whose launches happen to vary unluckySpread times as much as usual.
	unluckySpread = 1.5
	// A configuration is tested only if its chance to launch and answer well is above leastSafe. Below surelySafe, a second screen is reserved.
	leastSafe, surelySafe = 0.25, 0.9
	// lastShare is the part of the gain in sight that is not worth more probes, unless a budget has set the time aside.
	lastShare = 0.03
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

// forSearch is what probes and the proof may plan on. That includes the validation's reserve if the gain in sight is so large that the
// proof's pairs will give the headline too. The proof then holds back a pair to spare, so its launches need no margin of their own.
func (o outlook) forSearch() float64 {
	if !o.mayReusePairs() || o.Gain+o.Regret < overwhelmingGain*o.Spread {
		return o.left
	}
	return (o.left+2*float64(o.ReservedPairs()))*costMargin - 2*(costMargin-1)
}

// mayReusePairs reports whether the next KEEP could be validated by its own pairs.
func (d scheduler) mayReusePairs() bool {
	return len(d.s.Stack) == 0 && d.ReservedPairs() < stats.FullValidation
}

// spareForSearch returns what one of the search's variants may use, where another variant may use spare. The search plans
// without the validation's reserve unless it expects to need no validation. But if its proof cannot finish, the probes were wasted.
func (d scheduler) spareForSearch(c *rules.Candidate, spare allowance) allowance {
	held := 2 * d.ReservedPairs()
	switch {
	case d.mayReusePairs():
		held = 0
	case c.Needs == events.ForPair:
		held /= 2
	}
	if own := d.left().plus(-held); own.time != nil && *own.time > *spare.time {
		return own
	}
	return spare
}

// nextMove divides the budget's launches between probes, tests and validations.
//
// It puts off the test for as long as it can. Small gains can be proven together but not one by
// one, so whatever is found after a KEEP has to be large enough to be proven by itself.
func (v *survey) nextMove(advice search.Advice) move {
	running := math.Ceil(float64(len(v.Pending)) / float64(v.slots()))
	o := outlook{v, advice, Round(v.plan.Search), v.launchesForSearch() - running}
	worthwhile, settled, proof, left := o.worthProving(), o.settled(), o.proofCost(), o.forSearch()
	probe := 1 + advice.Compiling
	if advice.Answers {
		probe += v.AnswerCost
	}
	cycle := float64(o.round)/2 + cheapestProof + 2*stats.FullValidation + v.sweepLaunches()
	// A long search tests its best now and then, as long as the budget would pay for a whole cycle afterwards.
	overdue := v.sinceKeep >= 2*o.round && v.sinceProof >= o.round/4 && left >= proof+cycle

	switch stopping := v.s.Stop.Known(); {
	case stopping && worthwhile && v.sinceProof > 0:
		return prove
	case stopping:
		return pause(events.StopByUser, "It was asked to stop.")
	case v.justKept && !settled && left >= cycle:
		return move{pause: &events.SearchPaused{Detail: "A gain was kept, and there may be more."}}
	case settled && advice.Untried != nil && left >= proof+probe:
		return move{probe: advice.Untried}
	case worthwhile && (settled || overdue || left < proof+probe):
		return prove
	case settled:
		return pause(events.StopConverged, "No other setting is likely to gain enough to be proven.")
	case left < cheapestProof+probe:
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
	left, borrowed := o.left, float64(o.ReservedPairs())
	if o.mayReusePairs() {
		left, borrowed = left+2*borrowed, 2 // Nothing else would use the time, so even a proof that may not finish is worth it.
	}
	if left < cheapestProof+o.AnswerCost || o.failedProofs >= maxFailedProofs {
		return false
	}
	affordable := min(float64(o.plan.Grading.MaxPairs), math.Round(left+borrowed-1-o.AnswerCost)/2)
	return o.Gain > o.GainSD && o.Safe > leastSafe && o.pairsFor(o.Gain+o.Spread/2) <= int(affordable)
}

// proofCost is what to hold back for proving the best point.
func (o outlook) proofCost() float64 {
	pairs := min(o.pairsToProve(o.Gain-o.GainSD/2, o.Noise, unluckySpread*o.Spread), o.plan.Grading.MaxPairs)
	if o.sinceKeep < o.round {
		pairs = min(pairs, earlyPairs+stats.FullValidation-o.ReservedPairs())
	}
	if o.mayReusePairs() {
		pairs = max(pairs, min(surePairs, o.plan.Grading.MaxPairs))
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
	if o.plan.Budget == nil {
		negligible = max(negligible, lastShare*o.Gain)
	}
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
	test := rules.SpeedTest(v.plan.Grading, v.axis)
	test.Screened = &gain
	for n := 1; n <= v.plan.Grading.MaxPairs; n++ {
		ratios = append(ratios, gain+spread*math.Sqrt2*float64(2*(n%2)-1))
		centred := slices.Clone(ratios)
		floats.AddConst(gain-stat.Mean(ratios, nil), centred)
		if test.Judge(centred, borrowed).Decision == stats.Proven {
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
