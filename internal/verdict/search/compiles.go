package search

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"gainsay/internal/launch/engine"
)

// compiler knows which points have to be compiled before they serve. An engine keeps what it has compiled, by the values of some of its flags.
type compiler struct {
	// levers are those that change such a flag, and done holds a point for each combination of their levels that has been launched.
	levers []int
	done   []Point
	// cost is how much longer a boot has taken when its combination was new, in launches.
	cost float64
}

// recompiledBy lists, for each engine that is known to compile at boot, the flags that are part of the key of what it keeps.
var recompiledBy = map[string][]string{
	engine.VLLM: {"--max-num-batched-tokens", "--max-num-seqs", "--max-model-len", "--performance-mode"},
}

func newCompiler(e Evidence) *compiler {
	c := &compiler{}
	recompiles := func(setting change) bool {
		return slices.ContainsFunc(recompiledBy[e.Space.server.Baseline.Engine], func(flag string) bool { _, sets := setting[flag]; return sets })
	}
	for lever, settings := range e.Space.changes {
		if slices.ContainsFunc(settings, recompiles) {
			c.levers = append(c.levers, lever)
		}
	}
	var cold, warm []float64
	for i, l := range e.Launches {
		switch {
		case c.knows(l.Point):
			warm = append(warm, l.Boot)
			continue
		case i > 0: // The first boot may also have downloaded the model.
			cold = append(cold, l.Boot)
		}
		c.done = append(c.done, l.Point)
	}
	if len(cold) > 0 && len(warm) > 0 {
		c.cost = max(median(cold)-median(warm), 0)
	}
	return c
}

func median(values []float64) float64 {
	slices.Sort(values)
	return stat.Quantile(0.5, stat.Empirical, values, nil)
}

func (c *compiler) knows(p Point) bool {
	return slices.ContainsFunc(c.done, func(q Point) bool {
		return !slices.ContainsFunc(c.levers, func(lever int) bool { return p[lever] != q[lever] })
	})
}

// extra is what compiling would add to a launch of p, in launches.
func (c *compiler) extra(p Point) float64 {
	if c.cost == 0 || c.knows(p) {
		return 0
	}
	return c.cost
}

// near returns p with each combination that needs no compiling, where that saves time.
func (c *compiler) near(p Point) (all []Point) {
	for _, q := range c.done {
		if p = slices.Clone(p); c.cost > 0 {
			for _, lever := range c.levers {
				p[lever] = q[lever]
			}
			all = append(all, p)
		}
	}
	return all
}
