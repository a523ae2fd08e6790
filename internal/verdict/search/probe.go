package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// A probe is designed one lever at a time, in so many passes, from the best point and from the most useful of the promising ones.
	passes = 2
	// leastChance is the lowest chance of starting that a probe may have. It rises by cautionPerFailure
	// with each recent failure, since those show that the model has the causes wrong.
	leastChance, cautionPerFailure = 0.3, 0.1
	// riskWeight counts what a probe teaches about failures against what it teaches about speed, which the stakes overrate.
	riskWeight = 1.5
	// boldness is how many more times the noise counts against a probe. Looking one launch ahead, a probe of a few levers seems
	// as good as one of many. Over a whole search the second kind is better, because each launch then averages the noise of every lever.
	boldness = 3
	// rivalShare discounts the stakes of whole points, which the stakes of single changes partly count already.
	rivalShare = 0.3
)

// stake is a comparison with the best point that may turn out either way.
type stake struct {
	contrast
	// loss is what it is expected to cost if it stays undecided.
	loss float64
}

// stakes returns one for each single change to a point that could be better than it.
func (a *adviser) stakes(best *option) (all []stake) {
	for lever, options := range a.neighbours(best.point) {
		losses, level := make([]float64, len(options)), best.point[lever]
		for sample, weights := range a.speed.draws {
			worth := func(level int) float64 {
				if level == 0 {
					return 0
				}
				return a.net(a.speed.part(weights, best.point, lever, level))
			}
			here, winner, most := worth(level), 0, 0.0
			for i, o := range options {
				if o.keeps.has(sample) {
					if gain := worth(o.point[lever]) - here; gain > most {
						winner, most = i, gain
					}
				}
			}
			if most > 0 {
				losses[winner] += most / sampleCount
			}
		}
		for i, loss := range losses {
			if loss > 0 {
				all = append(all, stake{a.speed.contrast(options[i].point, best.point), loss})
			}
		}
	}
	return all
}

// design values launches by what they would teach.
type design struct {
	*adviser
	forecast
	// sensitivity has a row for each weight, with its covariance with each stake. The stakes are scaled so that their variance is their loss.
	sensitivity [][]float64
	moved       []float64
	// now is the gain that the choice is expected to have without another launch.
	now    float64
	values map[string]probeValue
}

type probeValue struct {
	point   Point
	answers bool
	value   float64
}

// probe picks the launch that is expected to settle most of what is at stake, for the time that it takes.
// It changes many levers at once, as a screening design does, and more of those whose best value is still open.
func (a *adviser) probe(best *option, stakes []stake, rng *rand.Rand) (point Point, answers bool) {
	d := design{adviser: a, moved: make([]float64, len(stakes)), values: map[string]probeValue{}}
	d.forecast = forecast{best: best, near: a.neighbours(best.point), rivals: slices.DeleteFunc(slices.Clone(a.options), func(o *option) bool { return o.gain <= 0 })}
	d.now = d.choice(everySample)
	scales := make([]float64, len(stakes))
	for i, s := range stakes {
		scales[i] = math.Sqrt(s.loss / max(a.speed.variance(s.contrast), 1e-12))
	}
	for _, p := range a.Pending {
		a.speed.expect(p)
	}
	d.sensitivity = slices.Collect(slices.Chunk(make([]float64, a.speed.count()*max(len(stakes), 1)), max(len(stakes), 1)))
	for i, s := range stakes {
		for w, cov := range a.speed.covariances(s.contrast) {
			d.sensitivity[w][i] = cov * scales[i]
		}
	}

	top := probeValue{value: math.Inf(-1)}
	for _, o := range a.options {
		if v := d.of(o.point); v.value > top.value {
			top = v
		}
	}
	if top.point == nil {
		return nil, false
	}
	starts, compiled := []Point{top.point, a.Stack}, a.compiler.near(top.point)
	if compiled != nil {
		starts = append(starts, slices.MaxFunc(compiled, func(p, q Point) int { return cmp.Compare(d.of(p).value, d.of(q).value) }))
	}
	for _, start := range starts {
		if v := d.improve(start, rng); v.value > top.value {
			top = v
		}
	}
	return top.point, top.answers
}

// improve gives each lever in turn the level that makes the probe most useful.
func (d *design) improve(p Point, rng *rand.Rand) probeValue {
	top := d.of(p)
	for range passes {
		for _, lever := range rng.Perm(len(p)) {
			for level := range len(d.Space.levers[lever].Settings) + 1 {
				if v := d.of(p.with(lever, level)); v.value > top.value {
					top, p = v, v.point
				}
			}
		}
	}
	return top
}

// of values a probe of p. The value is minus infinity if p may not be probed.
func (d *design) of(p Point) probeValue {
	key := p.key()
	v, known := d.values[key]
	if !known {
		v = d.value(p)
		d.values[key] = v
	}
	return v
}

func (d *design) value(p Point) probeValue {
	serves := d.serves(p)
	if !d.mayProbe(p, serves) {
		return probeValue{value: math.Inf(-1)}
	}
	weights := d.speed.launch(p)
	clear(d.moved)
	for _, w := range weights {
		floats.Add(d.moved, d.sensitivity[w][:len(d.moved)])
	}
	// Each stake falls by the share of its variance that the launch explains.
	speed := serves.share() * dot(d.moved, d.moved) / (d.speed.surprise(weights) + boldness*squared(d.speed.noise))
	failing := d.choice(serves.not()) - d.now
	time := 1 + d.compiler.extra(p)
	v := probeValue{p, false, (speed + riskWeight*(failing+d.choice(serves))) / time}
	if harmless := d.answers.unaffected(p); harmless != everySample {
		risk := failing + d.choice(serves.and(harmless)) + d.choice(serves.and(harmless.not()))
		if value := (speed + riskWeight*risk) / (time + d.AnswerCost); value > v.value {
			v = probeValue{p, true, value}
		}
	}
	return v
}

func (a *adviser) mayProbe(p Point, serves samples) bool {
	return serves.share() >= min(leastChance+cautionPerFailure*float64(a.RecentFailures), 0.9) &&
		!holds(a.Pending, p) && !holds(a.Serving.Failed, p) && !slices.Equal(p, a.Stack)
}

// forecast looks ahead to the choice that would be made on learning more about failures.
type forecast struct {
	best   *option
	near   [][]*option
	rivals []*option
}

// choice is the expected gain of the option that would be picked on learning that the truth is among these samples, weighted by their share.
func (f forecast) choice(among samples) float64 {
	if among == (samples{}) {
		return 0
	}
	of := func(o *option) float64 { return o.keeps.and(among).share() * o.gain }
	share := among.share()
	top := func(most float64, options []*option) float64 {
		for _, o := range options {
			if o.gain*share > most {
				most = max(most, of(o))
			}
		}
		return most
	}
	picked := 0.0
	// The rivals are too few to hold every combination, so add up what each lever could gain by itself.
	if f.best.keeps.and(among).share() > 0.7*among.share() {
		centre := of(f.best)
		picked = centre
		for _, options := range f.near {
			picked += top(centre, options) - centre
		}
	}
	return top(max(picked, 0), f.rivals)
}
