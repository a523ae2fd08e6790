package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"gainsay/events"
	"gainsay/internal/launch/argv"
	"gainsay/internal/verdict/layout"
)

// Layouts is what a session knows beyond its [Evidence] when it searches layouts.
//
// The parallelism, the number formats and the batch limits gain or lose whole factors, and each depends on the others, which a sum of
// small effects cannot describe. So they are settled first, as one list of combinations, and the other levers are then searched on the winner.
type Layouts struct {
	*layout.Estimator
	// MostGPUs is the most that one copy of the model may take, or 0 for any number.
	MostGPUs int
	// ProbeNoise is the standard deviation of a probe by its own account. A probe's search for the capacity stops early.
	ProbeNoise float64
	// OutOfMemory lists the points that ran out of it, and OverLimits those that served but did not meet the limits.
	OutOfMemory, OverLimits []Point
}

const (
	// mostCombinations bounds the list. A lever that would take it further is left to the later search.
	mostCombinations = 4096
	// mostLayoutProbes bounds the combinations that are launched, and mostRepeats the launches of each.
	mostLayoutProbes, mostRepeats = 40, 3
	// leastPromise is the expected improvement, as a log ratio, that is worth a launch.
	leastPromise = 0.005
	// provableNoises is about the least gain that a test can prove, in standard deviations between launches.
	provableNoises = 1.5
	// favourites is how many combinations run before any is tried for having been neglected.
	favourites = 3
	// plausible is how far below the best a combination's estimate may be for that.
	plausible = 0.3
	// doubtfulAnswers is the chance of harming answers above which a probe is asked the questions.
	doubtfulAnswers = 0.1
)

// role returns the part of the layout that a lever varies, or 0.
func (s *Space) role(lever int) layout.Role {
	return layout.RoleOf(s.spelling, s.levers[lever])
}

// VariesLayout reports whether a lever changes the parallelism, and so the number of GPUs.
func (s *Space) VariesLayout() bool {
	for lever := range s.levers {
		if s.role(lever) == layout.Split {
			return layout.Known(s.server.Baseline.Engine)
		}
	}
	return false
}

// ChangesLayout returns a test of whether a point has another layout than the stack.
func (s *Space) ChangesLayout(stack Point) func(Point) bool {
	return func(p Point) bool {
		for lever := range p {
			if p[lever] != stack[lever] && s.fixes(lever) {
				return true
			}
		}
		return false
	}
}

// fixes reports whether a lever stays as it is once the layout is settled. The batch limits do not, since other levers can move their best values.
func (s *Space) fixes(lever int) bool {
	role := s.role(lever)
	return role != 0 && role != layout.Tokens && role != layout.Sequences
}

// Wider returns the settings that by themselves take a layout beyond that many GPUs, each as a point of its own.
func (s *Space) Wider(own layout.Layout, gpus int) (points []Point) {
	for lever, l := range s.levers {
		for i, setting := range l.Settings {
			if own.With(s.parse(setting)).GPUs() > max(gpus, own.GPUs()) {
				points = append(points, make(Point, len(s.levers)).with(lever, i+1))
			}
		}
	}
	return points
}

func (s *Space) parse(setting events.Setting) (added, removed []argv.Flag) {
	_, added = s.spelling.Flags(setting.Args)
	_, removed = s.spelling.Flags(setting.Remove)
	return added, removed
}

// combination is the stack with one choice for each of the layout's levers.
type combination struct {
	point Point
	layout.Layout
	// changes counts the levers that it moves from the baseline.
	changes int
	// estimates holds its score under each of the slowdowns, less the best score.
	estimates [len(slowdowns)]float64
	// serves is the chance that it starts and meets the limits, and harmless the chance that its answers pass.
	serves, harmless float64
	launches         int
}

// combinations lists them all, and returns the levers that they vary.
func combinations(e Evidence, own layout.Layout) (all []*combination, levers []int) {
	all = []*combination{{point: e.Stack, Layout: own}}
	for lever, l := range e.Space.levers {
		if e.Space.role(lever) == 0 || len(all)*(len(l.Settings)+1) > mostCombinations {
			continue
		}
		levers = append(levers, lever)
		before := all
		for _, c := range before {
			c.point = c.point.with(lever, 0)
		}
		for i, setting := range l.Settings {
			added, removed := e.Space.parse(setting)
			for _, c := range before {
				all = append(all, &combination{point: c.point.with(lever, i+1), Layout: c.With(added, removed), changes: c.changes + 1})
			}
		}
	}
	return all, levers
}

// AdviseLayout picks the best combination that has been launched, and the one whose launch is expected to improve most on it.
// Probe is nil once no combination promises enough.
func AdviseLayout(e Evidence, known Layouts) Advice {
	all, levers := combinations(e, known.Own)
	byKey := map[string]*combination{}
	for _, c := range all {
		c.Tokens, c.Sequences = known.BatchTokens(c.Layout), known.BatchSequences(c.Layout)
		byKey[c.point.key()] = c
	}
	find := func(p Point) *combination {
		onStack := slices.Clone(e.Stack)
		for _, lever := range levers {
			onStack[lever] = p[lever]
		}
		return byKey[onStack.key()]
	}
	known.assess(e, all, find)
	stack := find(e.Stack)
	surface := fitSurface(e, known, all, levers, find)

	cost := max(e.MinGain/2, surface.noise/5)
	worth := func(c *combination) float64 {
		return surface.mean(c) - surface.mean(stack) - cost*float64(c.changes-stack.changes)
	}
	// A gain that could not be proven is not worth looking for.
	provable := max(e.MinGain, provableNoises*e.Noise.SD)
	best, most, tried := stack, 0.0, 0
	for _, c := range all {
		if c.launches == 0 {
			continue
		}
		tried++
		if w := c.serves * c.harmless * worth(c); w > most && worth(c) > provable && !holds(e.Rejected, c.point) {
			best, most = c, w
		}
	}
	advice := Advice{
		Best: best.point, Gain: surface.mean(best) - surface.mean(stack), GainSD: surface.sdBetween(best, stack),
		Spread: max(e.Noise.SD, leastNoise), Safe: best.serves * best.harmless,
	}
	for _, p := range e.Pending {
		surface.expect(find(p))
	}
	promise := func(c *combination) float64 {
		if c == stack || c.serves*c.harmless == 0 || c.launches >= mostRepeats || c.launches == 0 && tried >= mostLayoutProbes ||
			holds(e.Pending, c.point) || holds(e.Rejected, c.point) {
			return -1
		}
		gain, sd := worth(c)-max(worth(best), provable), surface.sdBetween(c, best)
		value := improvement(gain, sd, surface.noise)
		if c.launches == 0 {
			value += surpriseChance * improvement(gain, surpriseScale*sd, surface.noise)
		}
		return c.serves * c.harmless * value / (1 + e.AnswerCost*indicator(c.doubtful()))
	}
	probe := mostPromising(all, promise, leastPromise)
	// Once the favourites have run, every other probe goes to a format or a parallelism that has not had a fair trial.
	if n := tried + len(e.Pending); probe == nil || n > favourites && n%2 == 0 {
		probe = cmp.Or(mostPromising(otherWeights(all, best, e.Pending), promise, 0), mostPromising(neglected(all, best, e.Pending), promise, 0), probe)
	}
	if probe != nil {
		advice.Probe, advice.Answers = probe.point, probe.doubtful()
	}
	return advice
}

func (c *combination) doubtful() bool { return 1-c.harmless > doubtfulAnswers }

// mostPromising returns the combination that promises most, or nil if none promises more than least.
func mostPromising(all []*combination, promise func(*combination) float64, least float64) (best *combination) {
	for _, c := range all {
		if value := promise(c); value > least {
			best, least = c, value
		}
	}
	return best
}

// otherWeights returns the best with its weights in the other format, unless that format has run on the best's tensor parallelism.
// It may have been tried only on layouts that are poor in any format.
func otherWeights(all []*combination, best *combination, pending []Point) (others []*combination) {
	flipped := best.Layout
	flipped.NarrowWeights = !best.NarrowWeights
	for _, c := range all {
		switch {
		case c.Tensor != best.Tensor || c.NarrowWeights == best.NarrowWeights:
		case c.launches > 0 || holds(pending, c.point):
			return nil
		case c.Layout == flipped && c.serves*c.harmless >= leastChance:
			others = append(others, c)
		}
	}
	return others
}

// neglected returns the plausible combinations whose tensor parallelism has run with only one limit on a batch's tokens, or none, and
// which have another. One poor launch does not condemn a parallelism, since that limit alone can cost most of the capacity.
// Nor do launches with other weights than the best's, since a format without a good kernel is slow on every layout.
func neglected(all []*combination, best *combination, pending []Point) []*combination {
	all = slices.DeleteFunc(slices.Clone(all), func(c *combination) bool { return c.NarrowWeights != best.NarrowWeights })
	top := math.Inf(-1)
	for _, c := range all {
		if c.serves > 0 {
			top = max(top, c.estimates[0])
		}
	}
	tried := map[int][]int{}
	for _, c := range all {
		if (c.launches > 0 || holds(pending, c.point)) && !slices.Contains(tried[c.Tensor], c.Tokens) {
			tried[c.Tensor] = append(tried[c.Tensor], c.Tokens)
		}
	}
	return slices.DeleteFunc(all, func(c *combination) bool {
		return len(tried[c.Tensor]) > 1 || slices.Contains(tried[c.Tensor], c.Tokens) ||
			slices.Max(c.estimates[:]) < top-plausible || c.serves*c.harmless < leastChance
	})
}

// improvement is how much a launch is expected to add, where a point is believed to gain that much over the best, give or take sd.
// Only the part of sd that shows through the noise of one launch counts.
func improvement(gain, sd, noise float64) float64 {
	shown := sd * sd / math.Hypot(sd, noise)
	if shown == 0 {
		return 0
	}
	return gain*distuv.UnitNormal.CDF(gain/shown) + shown*distuv.UnitNormal.Prob(gain/shown)
}

// assess works out each combination's chances. find returns the combination that has a point's layout.
func (known Layouts) assess(e Evidence, all []*combination, find func(Point) *combination) {
	rng := rand.New(rand.NewPCG(e.Seed[0], e.Seed[1]))
	// Too little memory and too little speed are matters of degree, so no setting takes the blame for them.
	crashed := slices.DeleteFunc(slices.Clone(e.Serving.Failed), func(p Point) bool { return holds(known.OutOfMemory, p) || holds(known.OverLimits, p) })
	started := slices.Concat(e.Serving.Passed, known.OverLimits)
	serving, answers := fitFailures(e.Space.levers, Outcomes{crashed, started}, hints{}, servingOdds, rng), failureModel{}
	if e.ChecksAnswers {
		answers = fitFailures(e.Space.levers, e.Answers, hints{}, accuracyOdds, rng)
	}
	var refused []func(Point) bool
	for _, p := range e.RuledOut {
		if beyond := atLeast(e.Space.levers, p); !holds(known.OutOfMemory, p) && !slices.ContainsFunc(started, beyond) {
			refused = append(refused, beyond)
		}
	}
	var overflowed []layout.Layout
	for _, p := range known.OutOfMemory {
		// If a tighter layout has started, it was some other setting that took the memory.
		l := find(p).Layout
		if !slices.ContainsFunc(started, func(q Point) bool { return known.Tighter(find(q).Layout, l) }) {
			overflowed = append(overflowed, l)
		}
	}
	for _, c := range all {
		switch {
		case slices.Equal(c.point, e.Stack):
			c.serves, c.harmless = 1, 1
		case known.MostGPUs > 0 && c.GPUs() > known.MostGPUs, !e.Space.allows(c.point), known.Facts.Indivisible(c.Layout) != "", known.Facts.TooLarge(c.Layout) != "":
		case holds(e.Serving.Failed, c.point), holds(known.OverLimits, c.point):
		case slices.ContainsFunc(refused, func(beyond func(Point) bool) bool { return beyond(c.point) }):
		case slices.ContainsFunc(overflowed, func(l layout.Layout) bool { return known.Tighter(c.Layout, l) }):
		default:
			c.serves, c.harmless = serving.unaffected(c.point).share(), answers.unaffected(c.point).share()
		}
	}
}

// AdviseOnLayout is [Advise] for the levers other than the parallelism and the number formats, which stay as the stack has them.
// Launches of other layouts are left out, since their large differences would drown the small ones that it looks for.
func AdviseOnLayout(e Evidence, known Layouts) Advice {
	var fixed []int
	space := *e.Space
	space.levers, space.clashes = slices.Clone(space.levers), slices.Clone(space.clashes)
	for lever := range space.levers {
		if e.Space.fixes(lever) {
			fixed, space.levers[lever] = append(fixed, lever), events.Lever{Name: space.levers[lever].Name}
		}
	}
	stack, baseline := e.Stack, make(Point, len(e.Stack))
	for i := range space.clashes {
		for j, c := range space.clashes[i] {
			if slices.Contains(fixed, c.lever) && c.level == stack[c.lever] {
				space.clashes[i][j].level = 0
			}
		}
	}
	// as returns p with the fixed levers of another point.
	as := func(p, other Point) Point {
		if p = slices.Clone(p); p != nil {
			for _, lever := range fixed {
				p[lever] = other[lever]
			}
		}
		return p
	}
	on := func(other Point, points []Point) (within []Point) {
		for _, p := range points {
			if slices.Equal(p, as(p, other)) {
				within = append(within, as(p, baseline))
			}
		}
		return within
	}
	launchesOn := func(all []Launch) (launches []Launch) {
		for _, l := range all {
			if slices.Equal(l.Point, as(l.Point, stack)) {
				l.Point = as(l.Point, baseline)
				launches = append(launches, l)
			}
		}
		return launches
	}
	launches := launchesOn(e.Launches)
	e.Earlier.Launches, e.Earlier.Recipe = launchesOn(e.Earlier.Launches), nil
	for _, outcomes := range []*Outcomes{&e.Earlier.Serving, &e.Earlier.Answers} {
		*outcomes = Outcomes{on(stack, outcomes.Failed), on(stack, outcomes.Passed)}
	}
	refused := slices.DeleteFunc(slices.Clone(e.RuledOut), func(p Point) bool { return holds(known.OutOfMemory, p) })
	e.Space, e.Stack, e.Launches = &space, as(stack, baseline), launches
	e.RuledOut, e.Pending, e.Rejected = append(on(stack, e.RuledOut), on(baseline, refused)...), on(stack, e.Pending), on(stack, e.Rejected)
	for _, outcomes := range []*Outcomes{&e.Serving, &e.Answers} {
		*outcomes = Outcomes{on(stack, outcomes.Failed), append(on(stack, outcomes.Passed), e.Stack)}
	}
	if launches == nil { // The stack's own launches have aged out of the evidence.
		e.Launches = []Launch{{Point: e.Stack, RestKey: e.RestKey}}
	}
	advice := Advise(e)
	for _, p := range []*Point{&advice.Best, &advice.Probe, &advice.Untried} {
		*p = as(*p, stack)
	}
	return advice
}
