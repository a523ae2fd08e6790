package search_test

import (
	"fmt"
	"testing"

	"gainsay/internal/dev/landscape"
	"gainsay/projections/sharedstate"
)

const (
	// oneNight is the budget, in launches, that the targets are set for.
	oneNight = 45
	// The search's constants were chosen on landscapes 1 to 40. Keep those from heldOut on out of any tuning.
	heldOut, setSize = 9001, 31
)

var rivals = []struct {
	name string
	pick func(testing.TB, *bench) []int
}{{"one flag at a time", oneFlagAtATime}, {"random", atRandom}, {"TPE", byTPE}}

type freshKey struct {
	shape landscape.Shape
	seed  uint64
}

// played holds the fresh sessions of one night, which several benchmarks need.
var played = map[freshKey]*sharedstate.State{}

func fresh(t testing.TB, shape landscape.Shape, seed uint64) (*landscape.Landscape, *sharedstate.State) {
	l, key := landscape.New(seed, shape), freshKey{shape, seed}
	if played[key] == nil {
		played[key] = night{Landscape: l, seed: seed, launches: oneNight, version: "1"}.play(t)
	}
	return l, played[key]
}

func searchSet(t testing.TB, shape landscape.Shape, first uint64, n int) *tally {
	var c tally
	for i := range uint64(n) {
		c.add(fresh(t, shape, first+i))
	}
	return &c
}

func rivalSet(t testing.TB, pick func(testing.TB, *bench) []int, shape landscape.Shape, first uint64, n int) *tally {
	var c tally
	for i := range uint64(n) {
		l := landscape.New(first+i, shape)
		c.shares = append(c.shares, share(l.Truth(pick(t, newBench(l, oneNight, first+i))), l.Best()))
	}
	return &c
}

func TestOneNightsSearchFindsMostOfTheGainAndBeatsRandomSearch(t *testing.T) {
	ours, random := searchSet(t, landscape.Usual, 1, 5), rivalSet(t, atRandom, landscape.Usual, 1, 5)
	if ours.median() < 0.7 || ours.median() <= random.median() || ours.unsound+ours.unconfirmed > 0 || ours.cluttered > 2 {
		t.Errorf("the search has %s, and random search %s", ours, random.figure())
	}
}

// BenchmarkLandscapes prints the search's share of the best gain beside that of other methods, and fails when a target is missed.
func BenchmarkLandscapes(b *testing.B) {
	for _, set := range []struct {
		name  string
		shape landscape.Shape
		first uint64
		goal  float64
	}{
		{"TunedOn", landscape.Usual, 1, 0}, {"HeldOut", landscape.Usual, heldOut, 0.9},
		{"Rugged", landscape.Rugged, heldOut + 1000, 0}, {"Sparse", landscape.Sparse, heldOut + 2000, 0},
	} {
		b.Run(set.name, func(b *testing.B) {
			ours := searchSet(b, set.shape, set.first, setSize)
			fmt.Printf("%s: %s\n", set.name, ours)
			if ours.median() < set.goal || 5*ours.cluttered > setSize || ours.unsound > 0 {
				b.Errorf("the median is under %.0f %%, over a fifth of the recipes have an idle setting, or one loses accuracy", 100*set.goal)
			}
			for _, rival := range rivals {
				theirs := rivalSet(b, rival.pick, set.shape, set.first, setSize)
				if fmt.Printf("  %s: %s\n", rival.name, theirs.figure()); theirs.median() >= ours.median() {
					b.Errorf("%s does as well", rival.name)
				}
			}
		})
	}
}
