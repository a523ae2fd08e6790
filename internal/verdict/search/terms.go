package search

import "gainsay/events"

// maxDirections bounds the directions whose pairs get a term.
const maxDirections = 28

// terms numbers the weights of the model of speed, whose sum is a launch's score. There is one for each setting, one for each pair of
// directions, and last the level that a launch without settings would have now. A direction is a setting, or all of a scale's on one side of the baseline.
type terms struct {
	// first is the weight of each lever's first setting.
	first []int
	// direction holds that of each lever's levels, or -1, and leverOf the lever of each direction.
	direction [][]int
	leverOf   []int
	firstPair int
	level     int
}

func newTerms(levers []events.Lever) *terms {
	t := &terms{}
	for lever, l := range levers {
		t.first, t.firstPair = append(t.first, t.firstPair), t.firstPair+len(l.Settings)
		directions := []int{-1}
		for i := range l.Settings {
			switch {
			case i > 0 && l.Below != nil && i != *l.Below:
				directions = append(directions, directions[i])
			case len(t.leverOf) == maxDirections:
				directions = append(directions, -1)
			default:
				directions, t.leverOf = append(directions, len(t.leverOf)), append(t.leverOf, lever)
			}
		}
		t.direction = append(t.direction, directions)
	}
	t.level = t.pair(len(t.leverOf), 0)
	return t
}

func (t *terms) count() int { return t.level + 1 }

func (t *terms) pair(a, b int) int {
	if a < b {
		a, b = b, a
	}
	return t.firstPair + a*(a-1)/2 + b
}

// of lists the weights of a point's settings and their pairs.
func (t *terms) of(p Point) []int {
	var seen [maxDirections]int
	weights, directions := make([]int, 0, 4*len(p)), seen[:0]
	for lever, level := range p {
		if level > 0 {
			weights = append(weights, t.first[lever]+level-1)
		}
		if d := t.direction[lever][level]; d >= 0 {
			for _, other := range directions {
				weights = append(weights, t.pair(d, other))
			}
			directions = append(directions, d)
		}
	}
	return weights
}

// part is what one lever at that level adds to the other settings of a point.
func (t *terms) part(weights []float64, p Point, lever, level int) float64 {
	if level == 0 {
		return 0
	}
	total := weights[t.first[lever]+level-1]
	if d := t.direction[lever][level]; d >= 0 {
		for other, at := range p {
			if e := t.direction[other][at]; e >= 0 && other != lever {
				total += weights[t.pair(d, e)]
			}
		}
	}
	return total
}

// contrast is the difference between two points, as the weights that only the first has and those that only the second has.
type contrast struct{ plus, minus []int }

func (t *terms) contrast(p, from Point) contrast {
	var c contrast
	ours, theirs, has := t.of(p), t.of(from), make([]bool, t.count())
	for _, w := range theirs {
		has[w] = true
	}
	for _, w := range ours {
		if !has[w] {
			c.plus = append(c.plus, w)
		}
		has[w] = false
	}
	for _, w := range theirs {
		if has[w] {
			c.minus = append(c.minus, w)
		}
	}
	return c
}

func (c contrast) under(weights []float64) float64 {
	return sum(weights, c.plus) - sum(weights, c.minus)
}

func sum(values []float64, at []int) (total float64) {
	for _, i := range at {
		total += values[i]
	}
	return total
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
