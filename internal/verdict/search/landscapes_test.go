package search_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"gainsay/internal/dev/landscape"
)

var methods = []struct {
	name string
	pick func(testing.TB, *bench) []int
}{{"search", nil}, {"one flag at a time", oneFlagAtATime}, {"random", atRandom}, {"TPE", byTPE}}

// contest is how each method did on some landscapes, as sorted shares of the best possible gain.
type contest struct {
	shares map[string][]float64
	// launches is the search's mean, and unsound counts its sessions that kept the trap.
	launches float64
	unsound  int
}

func (c contest) quantile(method string, q float64) float64 {
	return stat.Quantile(q, stat.Empirical, c.shares[method], nil)
}

func compete(t testing.TB, shape landscape.Shape, first uint64, n, launches int) contest {
	c := contest{shares: map[string][]float64{}}
	for seed := first; seed < first+uint64(n); seed++ {
		l := landscape.New(seed, shape)
		best := l.Best()
		for _, m := range methods {
			var pick []int
			if m.pick != nil {
				pick = m.pick(t, newBench(l, launches, seed))
			} else {
				s := searchWithin(t, l, launches, seed)
				pick, c.launches = l.Read(s.Best.Argv), c.launches+float64(s.Launches)/float64(n)
				if l.Truth(pick).Trapped {
					c.unsound++
				}
			}
			c.shares[m.name] = append(c.shares[m.name], share(l.Truth(pick), best))
		}
	}
	for _, shares := range c.shares {
		slices.Sort(shares)
	}
	return c
}

func TestOneNightsSearchFindsMostOfTheGainAndBeatsRandomSearch(t *testing.T) {
	c := compete(t, landscape.Usual, 1, 5, 60)
	if ours, random := c.quantile("search", 0.5), c.quantile("random", 0.5); ours < 0.7 || ours <= random || c.unsound > 0 {
		t.Errorf("the shares of the best gain are %v, and %d sessions kept the trap", c.shares, c.unsound)
	}
}

// BenchmarkLandscapes prints the table of docs/benchmarks.md, and fails when a target is missed.
// The search's constants were chosen on the usual landscapes 1 to 48. Keep the others out of any tuning.
func BenchmarkLandscapes(b *testing.B) {
	const n = 31
	for _, set := range []struct {
		name  string
		shape landscape.Shape
		first uint64
	}{{"Tuned on", landscape.Usual, 1}, {"Held out", landscape.Usual, 1001}, {"Held out, rugged", landscape.Rugged, 2001}} {
		for _, goal := range []struct {
			launches int
			share    float64
		}{{60, 0.8}, {120, 0.9}} {
			c := compete(b, set.shape, set.first, n, goal.launches)
			row := fmt.Sprintf("| %s | %d (%.0f) |", set.name, goal.launches, c.launches)
			for _, m := range methods {
				row += fmt.Sprintf(" %.0f %% (%.0f) |", 100*c.quantile(m.name, 0.5), 100*c.quantile(m.name, 0.1))
			}
			fmt.Println(row)
			ours := c.quantile("search", 0.5)
			if set.shape == landscape.Usual && ours < goal.share || ours <= c.quantile("one flag at a time", 0.5) || ours <= c.quantile("random", 0.5) || c.unsound > 0 {
				b.Errorf("%s, %d launches: a target is missed, or the trap was kept (%d times)", set.name, goal.launches, c.unsound)
			}
		}
	}
}
