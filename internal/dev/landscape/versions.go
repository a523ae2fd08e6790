package landscape

import (
	"math"
	"math/rand/v2"
	"slices"
)

// OtherVersion returns the same server with a fifth of its effects drawn again, those of flags and of pairs alike, so that each differs.
func (l *Landscape) OtherVersion(seed uint64) *Landscape {
	rng, other := rand.New(rand.NewPCG(seed, 13)), l.clone()
	effects := rng.Perm(len(l.Flags) + len(l.pairs))
	for _, i := range effects[:(len(effects)+2)/5] {
		other.redraw(i, rng)
	}
	return other
}

// Unrelated returns a server with the same flags and nothing else in common. Other flags share its memory, never fit, and lose accuracy.
func (l *Landscape) Unrelated(seed uint64) *Landscape {
	rng, other := rand.New(rand.NewPCG(seed, 14)), l.clone()
	for i := range len(l.Flags) + len(l.pairs) {
		other.redraw(i, rng)
	}
	order, most := rng.Perm(scales), 0.0
	for n, i := range order {
		f := &other.Flags[i]
		for v := range f.memory {
			if f.memory[v] = 0; n < sharing {
				f.memory[v] = float64(v - f.Baseline)
			}
		}
		most += f.memory[3]
	}
	other.capacity = most / 2
	if last := order[scales-1]; other.Flags[last].Baseline < 3 {
		other.cliff = span{last, 3, 3}
	}
	other.trap = span{scales + rng.IntN(choices-1), 1, 1}
	return other
}

// Reversed returns the server on which every gain is a loss, and every loss a gain.
func (l *Landscape) Reversed() *Landscape {
	other := l.clone()
	for _, f := range other.Flags {
		for v := range f.effect {
			f.effect[v] *= -1
		}
	}
	for i := range other.pairs {
		other.pairs[i].effect *= -1
	}
	return other
}

func (l *Landscape) clone() *Landscape {
	other := *l
	other.Flags, other.pairs = slices.Clone(l.Flags), slices.Clone(l.pairs)
	for i := range other.Flags {
		f := &other.Flags[i]
		f.effect, f.memory = slices.Clone(f.effect), slices.Clone(f.memory)
	}
	return &other
}

// redraw changes one effect, counting the flags and then the pairs. A flag comes to gain, to lose or to do nothing, about as often as in [New].
func (l *Landscape) redraw(i int, rng *rand.Rand) {
	if i >= len(l.Flags) {
		a := rng.IntN(len(l.Flags))
		p := &l.pairs[i-len(l.Flags)]
		p.a, p.b = l.away(a, rng), l.away((a+1+rng.IntN(len(l.Flags)-1))%len(l.Flags), rng)
		return
	}
	f := &l.Flags[i]
	for was, memory := f.effect, f.memory; slices.Equal(was, f.effect); f.memory = memory {
		peak, size := f.Baseline, 0.05*math.Exp(0.6*rng.NormFloat64())
		switch {
		case rng.IntN(len(l.Flags)) < l.shape.Gaining:
			peak = (peak + 1 + rng.IntN(len(f.Values)-1)) % len(f.Values)
		case rng.IntN(2) == 0:
			size = 0
		}
		f.shape(peak, size, rng)
	}
}
