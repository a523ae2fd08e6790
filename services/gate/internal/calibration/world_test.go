package calibration

import (
	"math"
	"math/rand/v2"
	"strconv"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/verdict/rules"
	"gainsay/internal/verdict/stats"
)

const (
	sessionVariants = 20
	// quietItems is enough items for identical answers to pass.
	quietItems = 140
	// gsm8kItems is the size of the task in the accuracy scenarios.
	gsm8kItems = 1319
)

// scenario is the truth behind a session. Rates and gains are in percent.
type scenario struct {
	// noise is the standard deviation of a launch's log throughput.
	noise float64
	// noisier multiplies the noise of every candidate, when it is not zero.
	noisier float64
	// drift is the host's change of speed with each launch.
	drift float64
	// slow is the share of launches that are 10 % slow.
	slow float64
	// outlier halves the speed of one launch of the baseline or of the first two pairs.
	outlier bool

	// gain belongs to every variant, or with oneIn set to every oneIn-th. Only those are counted.
	gain  float64
	oneIn int
	// alone gives the session a single variant, which has only the baseline's noise to borrow.
	alone      bool
	regression bool
	// slots is the size of the fleet, when the session has one.
	slots int
	// oneBox puts the slots on one machine. There each neighbour slows a launch by crowding, and by hogging more if it is a candidate.
	oneBox            bool
	crowding, hogging float64

	// flips is the share of answers that differ between two sittings, and loss
	// the points that any variant scores below the baseline.
	flips, loss float64

	// replies, when it is set, takes the place of all that: the scenario is about the fidelity test alone.
	replies *change
}

func (s scenario) variants() int {
	if s.alone {
		return 1
	}
	return sessionVariants
}

func (s scenario) counts(variant int) bool { return (variant+1)%max(s.oneIn, 1) == 0 }

func (s scenario) logGain(variant int) float64 {
	if !s.counts(variant) {
		return 0
	}
	return math.Log1p(s.gain / 100)
}

func (s scenario) items() int {
	if s.flips > 0 {
		return gsm8kItems
	}
	return quietItems
}

func (s scenario) plan(seed int64) events.Plan {
	names := make([]string, s.variants())
	for i := range names {
		names[i] = "V" + strconv.Itoa(i)
	}
	plan := decidetest.Plan(names...)
	plan.Seed, plan.Accuracy = seed, decidetest.Task(s.items())
	if s.regression {
		plan.Grading.Mode, plan.Grading.MaxPairs = events.ModeRegression, stats.MostPairs
	}
	return plan
}

func (s scenario) offer() events.CapacityObserved {
	offer := events.CapacityObserved{Slots: max(s.slots, 1)}
	if s.oneBox {
		offer.Box = &events.Box{GPUs: s.slots, MostSlots: s.slots}
	}
	return offer
}

func (s scenario) crowd(m *events.Metrics, neighbours []events.Side) {
	for _, side := range neighbours {
		*m.OutputThroughput *= 1 - s.crowding/100
		if side == events.Candidate {
			*m.OutputThroughput *= 1 - s.hogging/100
		}
	}
}

// speedOf is the true log gain of a launch over the baseline.
func (s scenario) speedOf(plan events.Plan, launch events.Launch) float64 {
	var sum float64
	for i, v := range plan.Variants {
		if launch.Env[v.Name] != "" {
			sum += s.logGain(i)
		}
	}
	return sum
}

// host draws the measurements of one session.
type host struct {
	scenario
	rng       *rand.Rand
	launches  int
	outlierAt int
}

func newHost(s scenario, rng *rand.Rand) *host {
	h := &host{scenario: s, rng: rng, outlierAt: -1}
	if s.outlier {
		if h.outlierAt = rng.IntN(rules.BaselineLaunches + 4); h.outlierAt >= rules.BaselineLaunches {
			h.outlierAt++ // past the screen
		}
	}
	return h
}

// launch returns the log throughput that the next launch measures.
func (h *host) launch(truth float64, side events.Side) float64 {
	sd := h.noise / 100
	if side == events.Candidate && h.noisier > 0 {
		sd *= h.noisier
	}
	value := truth + sd*h.rng.NormFloat64() + h.drift/100*float64(h.launches)
	if h.rng.Float64() < h.slow/100 {
		value += math.Log(0.9)
	}
	if h.launches == h.outlierAt {
		value += math.Log(0.5)
	}
	h.launches++
	return value
}

// answer grades one question. The model knows four items in five, and each
// answer slips on its own, at the rate that makes two sittings differ by flips.
func (h *host) answer(question int, side events.Side) events.Status {
	slip := (1 - math.Sqrt(1-2*h.flips/100)) / 2
	score := 0.8*(1-slip) + 0.2*slip
	correct := (question%5 > 0) != (h.rng.Float64() < slip)
	if !correct || side == events.Candidate && h.rng.Float64() < h.loss/100/score {
		return events.Wrong
	}
	return events.Correct
}

func (h *host) world(plan events.Plan) decidetest.World {
	return func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		value := h.launch(h.speedOf(plan, trial.Launch), trial.Side)
		return decidetest.Server{
			Measure: func(events.Load) events.Metrics { return decidetest.Throughput(1000 * math.Exp(value)) },
			Answer:  func(question int) events.Status { return h.answer(question, trial.Side) },
		}
	}
}

func (h *host) score(side events.Side) float64 {
	correct := 0
	for question := range h.items() {
		if h.answer(question, side) == events.Correct {
			correct++
		}
	}
	return float64(correct) / float64(h.items())
}

// oneRunKeeps plays a session by the usual rule, and returns how many of the
// counted variants it keeps: one run each, keep at +1 %, accuracy within 5
// points. With rerun the anchor is measured again for each variant. Without it
// the best figure so far stands, so a lucky run raises the bar for the rest.
func (h *host) oneRunKeeps(rerun bool) int {
	kept, truth := 0, 0.0
	anchor, reference := h.launch(truth, events.Anchor), h.score(events.Anchor)
	for i := range h.variants() {
		if rerun && i > 0 {
			anchor = h.launch(truth, events.Anchor)
		}
		value := h.launch(truth+h.logGain(i), events.Candidate)
		if value-anchor < math.Log(1.01) || reference-h.score(events.Candidate) > 0.05 {
			continue
		}
		anchor, truth = value, truth+h.logGain(i)
		if h.counts(i) {
			kept++
		}
	}
	return kept
}
