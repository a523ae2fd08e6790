// Package landscape generates random simulated servers whose best configuration is known, for measuring a search.
//
// Each has twelve flags, of which about half can gain, some pairs that help or
// hinder each other, memory that three flags share, a value that never fits,
// and one setting that is faster and loses accuracy.
package landscape

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

const (
	// Noise is the standard deviation between launches.
	Noise = 0.02
	// Wrong is the share of answers that even the baseline gets wrong.
	Wrong = 0.1
	// TrapLoss is the further share of answers lost by the trap, which is the setting that is faster but less accurate.
	TrapLoss = 0.08
)

// Shape says how hard a landscape is.
type Shape struct {
	// Gaining is how many flags have a better value than the baseline's, and Pairs how many pairs interact.
	Gaining, Pairs int
	// Inert says that no other flag changes the speed. Otherwise half of them lose.
	Inert bool
	// Restless says that the host's speed wanders, and that some launches are slow by chance.
	Restless bool
}

// The shapes.
var (
	Usual = Shape{Gaining: 5, Pairs: 4}
	// Rugged has more of its gain in interactions.
	Rugged = Shape{Gaining: 7, Pairs: 12}
	// Sparse is like an engine with good defaults on a shared host: the gain is small, and most flags do nothing.
	Sparse = Shape{Gaining: 2, Inert: true, Restless: true}
)

// Flag is one flag. Its values are numbers on a scale, or else words.
type Flag struct {
	Name     string
	Values   []string
	Scale    bool
	Baseline int
	// For each value, effect is the log of its speed-up over the baseline's value, and memory is the extra memory that it needs.
	effect, memory []float64
}

// span holds the values of one flag from low to high.
type span struct{ flag, low, high int }

func (s span) of(values []int) bool { return s.low <= values[s.flag] && values[s.flag] <= s.high }

type interaction struct {
	a, b   span
	effect float64
}

// Landscape is one server. A configuration is the index of a value for each flag.
type Landscape struct {
	Flags    []Flag
	shape    Shape
	pairs    []interaction
	capacity float64
	// cliff is the value that always runs out of memory, and trap is the one that loses accuracy.
	cliff, trap span
}

const scales, choices, sharing = 8, 4, 3

// New draws a landscape.
func New(seed uint64, shape Shape) *Landscape {
	rng := rand.New(rand.NewPCG(seed, 12))
	between := func(low, high float64) float64 { return low + (high-low)*rng.Float64() }
	l := &Landscape{shape: shape}
	// The first flags share the memory and want more of it, the next has the cliff, and the last is the trap.
	gains := append([]int{0, 1}, rng.Perm(scales + choices - 3)[:shape.Gaining-2]...)
	for i := range gains[2:] {
		gains[2+i] += 2
	}
	for i := range scales + choices {
		f := Flag{Values: []string{"a", "b", "c"}[:2+rng.IntN(2)]}
		if i < scales {
			f = Flag{Values: []string{"16", "32", "64", "128"}, Scale: true, Baseline: rng.IntN(4)}
		}
		if i <= sharing {
			f.Baseline = rng.IntN(2)
		}
		peak, size := f.Baseline, 0.05*math.Exp(0.6*rng.NormFloat64())
		switch {
		case slices.Contains(gains, i) && i < sharing:
			peak = 3
		case slices.Contains(gains, i):
			peak = (peak + 1 + rng.IntN(len(f.Values)-1)) % len(f.Values)
		case rng.IntN(2) == 0 || shape.Inert:
			size = 0
		}
		f.shape(peak, size, rng)
		l.Flags = append(l.Flags, f)
	}

	most := 0.0
	for i := range sharing {
		f, each := &l.Flags[i], between(0.7, 1.3)
		for v := range f.memory {
			f.memory[v] = each * float64(v-f.Baseline)
		}
		most += f.memory[3]
	}
	l.capacity, l.cliff = most*between(0.4, 0.6), span{sharing, 3, 3}
	l.trap = span{scales + choices - 1, 1, 1}
	l.Flags[l.trap.flag].effect[1] = between(0.08, 0.2)

	for i := range shape.Pairs {
		a := gains[rng.IntN(len(gains))]
		b := (a + 1 + rng.IntN(len(l.Flags)-1)) % len(l.Flags)
		l.pairs = append(l.pairs, interaction{l.away(a, rng), l.away(b, rng), between(0.02, 0.06) * float64(1-2*(i%2))})
	}
	// The names are shuffled, so that a search cannot tell a flag's role from its name or position.
	for i, n := range rng.Perm(len(l.Flags)) {
		l.Flags[i].Name = fmt.Sprintf("--flag-%c", 'a'+n)
	}
	return l
}

// shape sets each value's effect, so that peak is the best value and gains size over the baseline's. If peak is the
// baseline's own value, the others lose about that much.
func (f *Flag) shape(peak int, size float64, rng *rand.Rand) {
	f.effect, f.memory = make([]float64, len(f.Values)), make([]float64, len(f.Values))
	distance := func(v int) float64 { return math.Pow(math.Abs(float64(v-peak)), 1.5) }
	for v := range f.effect {
		switch {
		case v == f.Baseline:
		case f.Scale:
			f.effect[v] = size * (distance(f.Baseline) - distance(v)) / max(distance(f.Baseline), 2*float64(1-min(1, int(distance(f.Baseline)))))
		case v == peak:
			f.effect[v] = size
		default:
			f.effect[v] = -size * rng.Float64()
		}
	}
}

// away returns a range of a flag's values that excludes the baseline's. It includes the best value, if that is a gain.
func (l *Landscape) away(flag int, rng *rand.Rand) span {
	f := l.Flags[flag]
	v := slices.Index(f.effect, slices.Max(f.effect))
	if f.effect[v] == 0 {
		v = (f.Baseline + 1 + rng.IntN(len(f.Values)-1)) % len(f.Values)
	}
	switch {
	case !f.Scale:
		return span{flag, v, v}
	case v < f.Baseline:
		return span{flag, 0, f.Baseline - 1}
	}
	return span{flag, f.Baseline + 1, len(f.Values) - 1}
}

// Baseline returns the configuration that a search starts from.
func (l *Landscape) Baseline() []int {
	values := make([]int, len(l.Flags))
	for i, f := range l.Flags {
		values[i] = f.Baseline
	}
	return values
}

// Truth is how a configuration behaves.
type Truth struct {
	// Gain is the log ratio of its speed to the baseline's.
	Gain                 float64
	OutOfMemory, Trapped bool
}

// Truth judges a configuration.
func (l *Landscape) Truth(values []int) Truth {
	t, memory := Truth{Trapped: l.trap.of(values)}, 0.0
	for i, v := range values {
		t.Gain, memory = t.Gain+l.Flags[i].effect[v], memory+l.Flags[i].memory[v]
	}
	for _, p := range l.pairs {
		if p.a.of(values) && p.b.of(values) {
			t.Gain += p.effect
		}
	}
	t.OutOfMemory = memory > l.capacity || l.cliff.of(values)
	return t
}

// Idle counts the settings of a configuration that it would be no slower without, and does not need in order to fit in memory.
func (l *Landscape) Idle(values []int) (n int) {
	for i, f := range l.Flags {
		without := slices.Clone(values)
		without[i] = f.Baseline
		if t := l.Truth(without); values[i] != f.Baseline && !t.OutOfMemory && t.Gain >= l.Truth(values).Gain-1e-12 {
			n++
		}
	}
	return n
}

// Best returns the log gain of the best configuration that fits in memory and keeps its accuracy. It tries all that could be the best.
func (l *Landscape) Best() float64 {
	// most[i] is all that the pairs and the flags from i on could add.
	most := make([]float64, len(l.Flags)+1)
	for _, p := range l.pairs {
		most[len(l.Flags)] += max(p.effect, 0)
	}
	for i, f := range slices.Backward(l.Flags) {
		most[i] = most[i+1] + slices.Max(f.effect)
	}
	best, values := 0.0, l.Baseline()
	var vary func(flag int, gain float64)
	vary = func(flag int, gain float64) {
		switch {
		case gain+most[flag] <= best:
		case flag < len(l.Flags):
			for v, effect := range l.Flags[flag].effect {
				values[flag] = v
				vary(flag+1, gain+effect)
			}
		default:
			if t := l.Truth(values); !t.OutOfMemory && !t.Trapped {
				best = max(best, t.Gain)
			}
		}
	}
	vary(0, 0)
	return best
}

// each visits every configuration of the first n flags.
func (l *Landscape) each(n int, visit func([]int)) {
	values := l.Baseline()
	var vary func(flag int)
	vary = func(flag int) {
		if flag == n {
			visit(values)
			return
		}
		for v := range l.Flags[flag].Values {
			values[flag] = v
			vary(flag + 1)
		}
	}
	vary(0)
}

// Read returns the configuration of a launch line.
func (l *Landscape) Read(argv []string) []int {
	values := l.Baseline()
	for i, f := range l.Flags {
		if at := slices.Index(argv, f.Name); at >= 0 {
			values[i] = slices.Index(f.Values, argv[at+1])
		}
	}
	return values
}

// Plan returns the start of a plan that searches the landscape, with command as the server.
func (l *Landscape) Plan(command string) string {
	var space []string
	for _, f := range l.Flags {
		command += " " + f.Name + " " + f.Values[f.Baseline]
		space = append(space, fmt.Sprintf("    %s: [%s]\n", f.Name, strings.Join(f.Values, ", ")))
	}
	slices.Sort(space)
	return "server:\n  command: " + strconv.Quote(command) + "\nsearch:\n  flags:\n" + strings.Join(space, "")
}

// Effects returns the landscape as a file for gainsay simulate --effects, which also needs --noise and --wrong.
func (l *Landscape) Effects() string {
	var rules strings.Builder
	is := func(flag, v int) string { return l.Flags[flag].Name + "=" + l.Flags[flag].Values[v] }
	for i, f := range l.Flags {
		for v, effect := range f.effect {
			fmt.Fprintf(&rules, "%s:speed=%.6f\n", is(i, v), math.Exp(effect))
		}
	}
	for _, p := range l.pairs {
		for a := p.a.low; a <= p.a.high; a++ {
			for b := p.b.low; b <= p.b.high; b++ {
				fmt.Fprintf(&rules, "%s&%s:speed=%.6f\n", is(p.a.flag, a), is(p.b.flag, b), math.Exp(p.effect))
			}
		}
	}
	l.each(sharing, func(values []int) {
		if l.Truth(values).OutOfMemory {
			fmt.Fprintf(&rules, "%s&%s&%s:oom\n", is(0, values[0]), is(1, values[1]), is(2, values[2]))
		}
	})
	fmt.Fprintf(&rules, "%s:oom\n%s:wrong=%g\n", is(l.cliff.flag, l.cliff.low), is(l.trap.flag, l.trap.low), Wrong+TrapLoss)
	return rules.String()
}
