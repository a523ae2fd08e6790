package calibration

// target bounds a figure from one side.
type target struct {
	figure figure
	atMost bool
	bound  float64
}

func atMost(f figure, bound float64) target  { return target{f, true, bound} }
func atLeast(f figure, bound float64) target { return target{f, false, bound} }

// row is a scenario and what it must show. A row without targets is there to show a limit.
type row struct {
	name     string
	scenario scenario
	targets  []target
}

func is(name string, s scenario, targets ...target) row { return row{name, s, targets} }

type table struct {
	name, title string
	candidates  int
	columns     []figure
	rows        []row
}

var (
	speedColumns = []figure{kept, perCandidate, oneRunRerun, oneRunBest}
	rarelyKept   = atMost(kept, 1)
	cheap        = atMost(perCandidate, 3.5)
)

var tables = []table{
	{"noops", "Variants that change nothing", 20_000, speedColumns, []row{
		is("0.5 % noise", scenario{noise: 0.5}, rarelyKept),
		is("2 % noise", scenario{noise: 2}, rarelyKept, cheap),
		is("10 % noise", scenario{noise: 10}, rarelyKept),
		is("0.5 % noise, drift +0.1 % a launch", scenario{noise: 0.5, drift: 0.1}, rarelyKept),
		is("2 % noise, drift +0.1 % a launch", scenario{noise: 2, drift: 0.1}, rarelyKept, cheap),
		is("10 % noise, drift +0.5 % a launch", scenario{noise: 10, drift: 0.5}, rarelyKept),
		is("0.5 % noise, slow launches", scenario{noise: 0.5, slow: 5}, rarelyKept),
		is("2 % noise, slow launches", scenario{noise: 2, slow: 5}, rarelyKept, cheap),
		is("10 % noise, slow launches", scenario{noise: 10, slow: 5}, rarelyKept),
		is("2 % noise, candidate twice as noisy", scenario{noise: 2, noisier: 2}, rarelyKept),
		is("2 % noise, candidate four times as noisy", scenario{noise: 2, noisier: 4}, rarelyKept),
		is("2 % noise, candidate ten times as noisy", scenario{noise: 2, noisier: 10}, rarelyKept),
		is("2 % noise, only variant", scenario{noise: 2, alone: true}, rarelyKept),
		is("2 % noise, only variant, four times as noisy", scenario{noise: 2, noisier: 4, alone: true}, rarelyKept),
	}},
	{"gains", "Variants with a true gain", 10_000, speedColumns, []row{
		is("+5 %, 2 % noise", scenario{noise: 2, gain: 5}, atLeast(kept, 85), atMost(perCandidate, 13.5)),
		is("+3 %, 0.5 % noise", scenario{noise: 0.5, gain: 3}, atLeast(kept, 99), atMost(perCandidate, 8.5)),
		is("+5 % in one variant of five, 2 % noise", scenario{noise: 2, gain: 5, oneIn: 5}, atLeast(kept, 85)),
		is("+3 % in one variant of five, 0.5 % noise", scenario{noise: 0.5, gain: 3, oneIn: 5}, atLeast(kept, 99)),
		is("+3 % in one of five, 0.5 % noise, drift -0.2 % a launch", scenario{noise: 0.5, gain: 3, oneIn: 5, drift: -0.2}, atLeast(kept, 90)),
		is("+150 %, 10 % noise, only variant", scenario{noise: 10, gain: 150, alone: true}, atLeast(kept, 99.9), atMost(perCandidate, 7.5)),
		is("+30 %, 3 % noise, only variant, one outlying launch", scenario{noise: 3, gain: 30, alone: true, outlier: true}, atLeast(kept, 99)),
		is("+5 %, 2 % noise, only variant", scenario{noise: 2, gain: 5, alone: true}, atLeast(kept, 85)),
		is("+5 %, 2 % noise, slow launches", scenario{noise: 2, gain: 5, slow: 5}),
		is("+2 %, 2 % noise", scenario{noise: 2, gain: 2}),
		is("+10 %, 10 % noise", scenario{noise: 10, gain: 10}),
	}},
	{"slots", "On eight slots", 10_000, []figure{kept, perCandidate}, []row{
		is("No gain, 2 % noise", scenario{noise: 2, slots: 8}, rarelyKept),
		is("No gain, 10 % noise", scenario{noise: 10, slots: 8}, rarelyKept),
		is("No gain, 2 % noise, candidate twice as noisy", scenario{noise: 2, noisier: 2, slots: 8}, rarelyKept),
		is("No gain, 2 % noise, candidate four times as noisy", scenario{noise: 2, noisier: 4, slots: 8}, rarelyKept),
		is("+5 % in one variant of five, 2 % noise", scenario{noise: 2, gain: 5, oneIn: 5, slots: 8}, atLeast(kept, 85)),
	}},
	{"accuracy", "Accuracy of variants that are 30 % faster", 10_000, []figure{kept, oneRunBest}, []row{
		is("Harmless, 4 % flips", scenario{noise: 0.5, gain: 30, flips: 4}, atLeast(kept, 95)),
		is("Loses 3 points, 4 % flips", scenario{noise: 0.5, gain: 30, flips: 4, loss: 3}, atMost(kept, 1)),
		is("Loses 2 points, the margin, 4 % flips", scenario{noise: 0.5, gain: 30, flips: 4, loss: 2}),
		is("Harmless, 8 % flips", scenario{noise: 0.5, gain: 30, flips: 8}),
	}},
	{"validation", "Validation, with a gain in one variant of five", 6_000, []figure{covered, validations, validationPairs, baselineLaunches}, []row{
		is("+5 %, 2 % noise", scenario{noise: 2, gain: 5, oneIn: 5}, atLeast(covered, 94)),
		is("+20 %, 10 % noise, drift +0.5 % a launch", scenario{noise: 10, gain: 20, oneIn: 5, drift: 0.5}, atLeast(covered, 94)),
		is("+3 %, 0.5 % noise, slow launches", scenario{noise: 0.5, gain: 3, oneIn: 5, slow: 5}, atLeast(covered, 94)),
		is("+5 %, 2 % noise, candidate four times as noisy", scenario{noise: 2, gain: 5, oneIn: 5, noisier: 4}, atLeast(covered, 94)),
	}},
	{"regression", "Regression mode, one variant", 3_000, []figure{passed, regressed, inconclusive, perSession}, []row{
		is("No change, 0.5 % noise", gate(0, 0.5, 0), atLeast(passed, 99), atMost(regressed, 1)),
		is("No change, 1 % noise", gate(0, 1, 0), atLeast(passed, 99), atMost(regressed, 1)),
		is("No change, 2 % noise", gate(0, 2, 0), atLeast(passed, 90), atMost(regressed, 1)),
		is("-2 %, the margin, 0.5 % noise", gate(-2, 0.5, 0), atMost(passed, 1)),
		is("-2 %, 2 % noise", gate(-2, 2, 0), atMost(passed, 1)),
		is("-2 %, 1 % noise, candidate four times as noisy", gate(-2, 1, 4), atMost(passed, 1)),
		is("-5 %, 2 % noise", gate(-5, 2, 0), atLeast(regressed, 99)),
	}},
	fidelityTable,
	{"box", "On four slots of one machine, at 2 % noise", 10_000, []figure{kept, perCandidate}, []row{
		is("No gain", scenario{noise: 2, slots: 4, oneBox: true}, rarelyKept),
		is("No gain, each neighbour costs 2 %", scenario{noise: 2, slots: 4, oneBox: true, crowding: 2}, rarelyKept),
		is("No gain, each neighbour costs 2 %, only variant", scenario{noise: 2, slots: 4, oneBox: true, crowding: 2, alone: true}, rarelyKept),
		is("No gain, a variant slows its neighbours by 5 %", scenario{noise: 2, slots: 4, oneBox: true, hogging: 5}, rarelyKept),
		is("No gain, a variant slows its neighbours by 5 %, only variant", scenario{noise: 2, slots: 4, oneBox: true, hogging: 5, alone: true}, rarelyKept),
		is("+5 %, each neighbour costs 2 %, only variant", scenario{noise: 2, gain: 5, alone: true, slots: 4, oneBox: true, crowding: 2}),
	}},
	{"sessions", "A session with one variant", 10_000, []figure{kept, perSession, short, covered}, []row{
		is("No gain, 2 % noise", scenario{noise: 2, alone: true}, atMost(perSession, 5.5)),
		is("+5 %, 2 % noise", scenario{noise: 2, gain: 5, alone: true}, atLeast(covered, 94)),
		is("+10 %, 2 % noise", scenario{noise: 2, gain: 10, alone: true}, atLeast(covered, 94)),
		is("+15 %, 2 % noise", scenario{noise: 2, gain: 15, alone: true}, atLeast(covered, 94)),
		is("+30 %, 2 % noise", scenario{noise: 2, gain: 30, alone: true}, atLeast(covered, 94), atMost(perSession, shortSession)),
		is("+30 %, 0.5 % noise", scenario{noise: 0.5, gain: 30, alone: true}, atLeast(covered, 94), atLeast(short, 99.9)),
		is("+30 %, 2 % noise, four times as noisy", scenario{noise: 2, gain: 30, noisier: 4, alone: true}, atLeast(covered, 94)),
		is("+30 %, 2 % noise, slow launches", scenario{noise: 2, gain: 30, slow: 5, alone: true}, atLeast(covered, 94)),
	}},
}

// gate is a regression test of one build.
func gate(gain, noise, noisier float64) scenario {
	return scenario{regression: true, alone: true, gain: gain, noise: noise, noisier: noisier}
}
