package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gainsay/events"
	"gainsay/internal/verdict/stats"
)

// Evidence is what a session knows of a space.
type Evidence struct {
	Space *Space
	// Stack and RestKey describe the best configuration so far.
	Stack   Point
	RestKey string
	// Launches are in the order in which they ran. There must be one.
	Launches []Launch
	Noise    stats.Noise
	// MinGain is the least that is worth keeping.
	MinGain float64
	// Serving tells which points failed or broke a limit, and Answers which lost accuracy.
	Serving, Answers Outcomes
	// RuledOut lists points that ran out of memory or that the engine refused. No point whose settings go as far on every lever is tried again.
	RuledOut []Point
	// RecentFailures counts the failures among the last few launches.
	RecentFailures int
	// Pending points are being probed, and Rejected ones have failed their test on this stack.
	Pending, Rejected []Point
	// AnswerCost is what the questions add to a launch, in launches.
	AnswerCost float64
	// ChecksAnswers says that a loss of accuracy would stop a KEEP.
	ChecksAnswers bool
	Earlier       Earlier
	// Thorough asks for a longer computation, before a step that is not taken back.
	Thorough bool
	Seed     [2]uint64
}

// Launch is one valid measurement.
type Launch struct {
	Point Point
	// RestKey identifies everything about the launch but the levers. See [Space.RestKey].
	RestKey string
	// Score is the logarithm of the objective.
	Score float64
	// Doubt is the standard deviation of its error beyond the noise.
	Doubt float64
	// Boot is how long the server took to be ready, in launches.
	Boot float64
	// Bottleneck is empty when the launch has no diagnosis.
	Bottleneck events.BottleneckKind
}

// Advice is what to do next. Gains are log ratios over the stack.
type Advice struct {
	// Best is the point most worth proving, with its expected gain, and GainSD is that gain's standard deviation.
	Best         Point
	Gain, GainSD float64
	// Spread is the standard deviation between launches, estimated from all of them.
	Spread float64
	// Safe is the chance that Best serves and answers as well as the baseline.
	Safe float64
	// Regret is how much better than Best the best point of all is expected to be, or what Best's doubtful settings may cost.
	Regret float64
	// Probe is the point most worth a screen, or nil. Answers says that it should answer the questions too.
	Probe   Point
	Answers bool
	// Untried is a point to launch before the search gives up, because the model may be far out on it. It may be nil.
	Untried Point
	// Compiling is what compiling would add to a launch of Probe and one of Best, in launches.
	Compiling float64
}

const (
	// rivalDraws is for how many of the drawn sets of weights the best point is found. Each becomes an option.
	rivalDraws = 32
	// largeLoss is a loss, as a log ratio, that could hide another setting's gain.
	largeLoss = 0.1
)

// option is a point, with what the models predict for it.
type option struct {
	point Point
	gain  float64
	// serves holds the samples in which it launches, and keeps those in which it could also be kept.
	serves, keeps samples
}

type adviser struct {
	Evidence
	speed            *speed
	compiler         *compiler
	serving, answers failureModel
	// outdated holds the samples in which the earlier session's failures no longer count.
	outdated samples
	options  []*option
	known    map[string]*option
}

// Advise fits the models to the evidence, and picks the best point and the next probe.
func Advise(e Evidence) Advice {
	rng := e.random()
	a := &adviser{Evidence: e, speed: fitSpeed(e, rng), compiler: newCompiler(e), known: map[string]*option{}}
	a.outdated = someSamples(doubt(a.speed.changed), rng)
	a.serving = fitFailures(e.Space.levers, e.Serving, hints{e.Earlier.Serving, a.outdated}, servingOdds, rng)
	for _, p := range e.RuledOut {
		if beyond := atLeast(e.Space.levers, p); !slices.ContainsFunc(e.Serving.Passed, beyond) {
			a.serving = append(a.serving, &cause{of: beyond, holds: everySample})
		}
	}
	if e.ChecksAnswers {
		a.answers = fitFailures(e.Space.levers, e.Answers, hints{e.Earlier.Answers, a.outdated}, accuracyOdds, rng)
	}
	stack := a.option(e.Stack)
	stack.serves, stack.keeps = everySample, everySample

	rivals := a.rivals(rng)
	fastest := a.best()
	best := a.earned(fastest)
	advice := Advice{Best: best.point, Gain: best.gain, Safe: best.keeps.share(), Spread: a.speed.noise, Regret: -fastest.gain * fastest.keeps.share()}
	advice.GainSD = math.Sqrt(a.speed.variance(a.speed.contrast(best.point, e.Stack)))
	stakes, undecided := a.stakes(best), 0.0
	for _, s := range stakes {
		undecided += s.loss
	}
	for _, r := range rivals {
		advice.Regret += a.speed.contrast(r.point, e.Stack).under(r.weights) / rivalDraws
		if ahead := a.speed.contrast(r.point, best.point); ahead.under(r.weights) > 0 {
			stakes = append(stakes, stake{ahead, rivalShare * ahead.under(r.weights) / rivalDraws})
		}
	}
	advice.Regret = max(advice.Regret, undecided)
	if advice.Probe = a.earlierRecipe(); advice.Probe == nil {
		advice.Probe = a.pointed(best.point)
	}
	if advice.Probe == nil {
		advice.Probe, advice.Answers = a.probe(best, stakes, rng)
	}
	if advice.Compiling = a.compiler.extra(best.point); advice.Probe != nil {
		advice.Compiling += a.compiler.extra(advice.Probe)
	}
	if advice.Untried = a.untried(); advice.Untried == nil {
		advice.Untried = a.withoutAdopted(best.point)
	}
	if advice.Untried == nil {
		advice.Untried = a.disbelieved(best)
	}
	return advice
}

func (e Evidence) random() *rand.Rand { return rand.New(rand.NewPCG(e.Seed[0], e.Seed[1])) }

// rival is the best point under one draw of the weights and of the causes of failure.
type rival struct {
	point   Point
	weights []float64
}

func (a *adviser) rivals(rng *rand.Rand) (all []rival) {
	for i := range rivalDraws {
		sample := i * sampleCount / rivalDraws
		causes := append(a.serving.in(sample), a.answers.in(sample)...)
		usable := func(p Point) bool {
			return a.Space.allows(p) && !slices.ContainsFunc(causes, func(c *cause) bool { return c.of(p) })
		}
		weights := a.speed.draws[sample]
		all = append(all, rival{a.option(a.bestUnder(weights, usable, rng)).point, weights})
		if i%2 == 0 {
			a.option(a.bestUnder(a.speed.mean, usable, rng))
		}
	}
	return all
}

// untried guards against effects far larger than the prior allows for. A setting has had its
// chance once it has run alone, or in a launch that no other setting dragged down.
func (a *adviser) untried() Point {
	fair := a.Launches[0].Score - max(largeLoss, 3*min(a.speed.noise, a.Noise.SD)) // The model may have taken such effects for noise.
	for lever, options := range a.neighbours(a.Stack) {
		for _, o := range options {
			has := func(p Point) bool { return p[lever] == o.point[lever] }
			fairly := func(l Launch) bool { return has(l.Point) && l.Score > fair }
			alone := holds(a.Serving.Passed, o.point) || holds(a.Serving.Passed, make(Point, len(o.point)).with(lever, o.point[lever]))
			serves := o.serves
			if len(a.Earlier.Serving.Failed) > 0 && 2*serves.and(a.outdated).share() > a.outdated.share() {
				serves = everySample // Only the earlier session stands against it, and that may be out of date.
			}
			if a.mayProbe(o.point, serves) && !alone && !slices.ContainsFunc(a.Pending, has) && !slices.ContainsFunc(a.Launches, fairly) && !a.Earlier.showed(has) {
				return o.point
			}
		}
	}
	return nil
}

// disbelieved returns a point that ran far faster than the best is expected to, until it has run a few times.
// A few effects far beyond the prior can pass for a very noisy host, and only launches of the same point tell the two apart.
func (a *adviser) disbelieved(best *option) Point {
	const mostLaunches = 3
	scores := func(p Point) (all []float64) {
		for _, l := range a.Launches {
			if l.RestKey == a.RestKey && slices.Equal(l.Point, p) {
				all = append(all, l.Score)
			}
		}
		return all
	}
	stack := scores(a.Stack)
	for _, l := range a.Launches {
		if own := scores(l.Point); stack != nil && own != nil && len(own) < mostLaunches && slices.Min(own)-median(stack) > best.gain+largeLoss {
			if o := a.option(l.Point); o.keeps.share() > leastChance && a.mayProbe(o.point, o.serves) {
				return o.point
			}
		}
	}
	return nil
}

// withoutAdopted returns a point without one of the variants that were kept before the search, if that has not been launched.
// Such a variant is in every probe until then, so the launches cannot tell whether it has come to hurt.
func (a *adviser) withoutAdopted(p Point) Point {
	for lever := len(p) - a.Space.adopted; lever < len(p); lever++ {
		if q := p.with(lever, 0); p[lever] > 0 && !holds(a.Serving.Passed, q) && a.mayProbe(q, a.serves(q)) {
			return q
		}
	}
	return nil
}

// serves returns the samples in which a point launches.
func (a *adviser) serves(p Point) samples {
	if o := a.known[p.key()]; o != nil {
		return o.serves
	}
	if !a.Space.allows(p) {
		return samples{}
	}
	return a.serving.unaffected(p)
}

func (a *adviser) option(p Point) *option {
	key := p.key()
	if o := a.known[key]; o != nil {
		return o
	}
	o := &option{point: p, serves: a.serves(p), gain: sum(a.speed.mean, a.speed.of(p)) - sum(a.speed.mean, a.speed.of(a.Stack))}
	if !holds(a.Rejected, p) {
		o.keeps = o.serves.and(a.answers.unaffected(p))
	}
	a.known[key], a.options = o, append(a.options, o)
	return o
}

func holds(points []Point, p Point) bool {
	return slices.ContainsFunc(points, func(q Point) bool { return slices.Equal(p, q) })
}

// bestUnder returns the best usable point that it finds under those weights. It goes uphill from the stack, one lever at a time.
// Levers that share memory make several peaks, so where a step up is not usable it looks for a second change that makes room.
func (a *adviser) bestUnder(weights []float64, usable func(Point) bool, rng *rand.Rand) Point {
	const least = 1e-12
	p, order, cost := slices.Clone(a.Stack), rng.Perm(len(a.Stack)), a.settingCost()
	worth := func(lever, level int) float64 {
		return a.speed.part(weights, p, lever, level) - cost*indicator(level > 0)
	}
	// step moves a lever to its best usable level that rises by more than that. A climb also notes the levels that were better and not usable.
	var blocked []choice
	step := func(lever int, above float64) (moved bool) {
		was := p[lever]
		to, most := was, worth(lever, was)+above
		for level := range len(a.Space.levers[lever].Settings) + 1 {
			if w := worth(lever, level); w > most && level != was {
				if p[lever] = level; usable(p) {
					to, most = level, w
				} else if above > 0 {
					blocked = append(blocked, choice{lever, level})
				}
			}
		}
		p[lever] = to
		return to != was
	}
	trade := func(c choice) bool {
		was := p[c.lever]
		rise := worth(c.lever, c.level) - worth(c.lever, was)
		if p[c.lever] = c.level; rise > 2*least && slices.ContainsFunc(order, func(lever int) bool { return lever != c.lever && step(lever, least-rise) }) {
			return true
		}
		p[c.lever] = was
		return false
	}
	for moved := true; moved; {
		moved, blocked = false, blocked[:0]
		for _, lever := range order {
			moved = step(lever, least) || moved
		}
		moved = moved || slices.ContainsFunc(blocked, trade)
	}
	return p
}

// neighbours returns, for each lever, the options that differ from p in that lever alone.
func (a *adviser) neighbours(p Point) [][]*option {
	all := make([][]*option, len(p))
	for lever, l := range a.Space.levers {
		for level := range len(l.Settings) + 1 {
			if level != p[lever] {
				all[lever] = append(all[lever], a.option(p.with(lever, level)))
			}
		}
	}
	return all
}

// best returns the option with the most expected gain, allowing for its chance to fail. Settings that gain nothing are left out, even those that the stack has.
func (a *adviser) best() *option {
	worth := func(o *option) float64 {
		settings := 0.0
		for _, level := range o.point {
			settings += indicator(level > 0)
		}
		return o.keeps.share()*o.gain - a.settingCost()*settings
	}
	best := a.option(a.Stack)
	most := worth(best)
	for seen := 0; ; {
		for _, o := range a.options[seen:] {
			if w := worth(o); w > most && o.keeps != (samples{}) {
				best, most = o, w
			}
		}
		seen = len(a.options)
		if a.neighbours(best.point); seen == len(a.options) {
			return best
		}
	}
}
