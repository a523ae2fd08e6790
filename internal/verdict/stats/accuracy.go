package stats

import (
	"math"
	"sort"

	"gainsay/events"
)

const (
	// MaxItems is the most items worth suggesting. ItemsNeeded returns it when no fewer would do.
	MaxItems = 10_000_000
	// minHeadroom is the least share of the way from chance to a full score that
	// a baseline must cover. Below it, right answers are mostly luck, and a
	// damaged model can score higher than a sound one.
	minHeadroom = 0.2
	// boundSteps bisections find a bound to the last few bits.
	boundSteps = 48
)

// AccuracyResult is a paired comparison of answers. When it is neither Passed
// nor Dropped, it is unproven.
type AccuracyResult struct {
	events.AccuracyTest
	// Passed says that the bound is within the margin; Dropped, that the estimate is beyond it.
	Passed, Dropped bool
}

// CompareAnswers bounds the candidate's drop against the baseline's sittings.
// Question q asks item q mod items, and each side of an item counts with its
// mean. The baseline's errored and missing answers are left out, and so is an
// item that has no other. All of the candidate's answers count.
func CompareAnswers(baseline [][]events.Status, candidate []events.Status, items int, marginPct float64) AccuracyResult {
	var r AccuracyResult
	var squares float64
	for item := range items {
		var before, after tally
		for _, sitting := range baseline {
			for q := item; q < len(sitting); q += items {
				if answered(sitting[q]) {
					before.add(sitting[q])
				}
			}
		}
		if before.asked == 0 {
			continue
		}
		for q := item; q < len(candidate); q += items {
			after.add(candidate[q])
		}
		drop := before.score() - after.score()
		r.Items++
		r.Lost += max(drop, 0)
		r.Won += max(-drop, 0)
		squares += drop * drop
	}
	if r.Items == 0 {
		r.BoundPct = 100
		return r
	}

	// Tango's interval takes whole flips. Means of several answers enter as the
	// share of flips that has their mean and variance, which for single answers
	// is the plain count.
	n := float64(r.Items)
	drop := (r.Lost - r.Won) / n
	flips := max(squares/n, math.Abs(drop))
	r.DropPct = 100 * drop
	r.BoundPct = 100 * dropBound(drop, flips, n)
	r.Passed = r.BoundPct <= marginPct
	r.Dropped = !r.Passed && r.DropPct > marginPct+rounding
	if !r.Passed && !r.Dropped {
		needed := fewestItems(func(n float64) bool { return 100*dropBound(drop, flips, n) <= marginPct })
		if needed < MaxItems {
			r.MoreItems = new(needed - r.Items)
		}
	}
	return r
}

type tally struct{ correct, asked float64 }

func (t *tally) add(s events.Status) {
	t.asked++
	if s == events.Correct {
		t.correct++
	}
}

func (t tally) score() float64 { return t.correct / max(t.asked, 1) }

func answered(s events.Status) bool { return s != events.Errored && s != events.Missing }

// dropBound is Tango's one-sided 95 % score bound on a paired drop, given the
// observed drop and share of flips among n items.
func dropBound(drop, flips, n float64) float64 {
	return bisect(boundSteps, drop, 1, func(bound float64) bool {
		return bound-drop >= z95*math.Sqrt(varianceAt(bound, drop, flips)/n)
	})
}

// varianceAt is the variance of one item's drop, at the likeliest rates of lost
// and won answers whose difference is bound.
func varianceAt(bound, drop, flips float64) float64 {
	b := (2-drop)*bound - flips
	c := -(flips - drop) / 2 * bound * (1 - bound)
	won := (math.Sqrt(max(b*b-8*c, 0)) - b) / 4
	return max(2*won+bound*(1-bound), 0)
}

// FlipPct is the share of questions, among those answered in both sittings,
// that are correct in just one.
func FlipPct(a, b []events.Status) float64 {
	var both, flips float64
	for q := range min(len(a), len(b)) {
		if answered(a[q]) && answered(b[q]) {
			both++
			if (a[q] == events.Correct) != (b[q] == events.Correct) {
				flips++
			}
		}
	}
	return 100 * flips / max(both, 1)
}

// ItemsNeeded is how many items let a harmless variant pass 19 times in 20.
// With no flips it is the count below which identical answers cannot pass.
func ItemsNeeded(marginPct, flipPct float64) int {
	return fewestItems(func(n float64) bool { return resolves(marginPct/100, flipPct/100, n) })
}

// AffordableMargin is the smallest margin, in points, for which items are enough.
func AffordableMargin(items int, flipPct float64) float64 {
	return 100 * bisect(boundSteps, 0, 1, func(margin float64) bool { return resolves(margin, flipPct/100, float64(items)) })
}

// resolves says whether the margin has room for the bound's width on top of a
// drop that flips alone exceed one time in twenty.
func resolves(margin, flips, n float64) bool {
	return margin > 0 && margin*math.Sqrt(n) >= z95*(math.Sqrt(flips)+math.Sqrt(varianceAt(margin, 0, flips)))
}

func fewestItems(enough func(n float64) bool) int {
	return 1 + sort.Search(MaxItems-1, func(i int) bool { return enough(float64(i + 1)) })
}

// Uninformative says whether a baseline scores too near chance for a drop to
// show. The score and chance run from 0 to 1.
func Uninformative(score, chance, marginPct float64) bool {
	return score-chance < max(minHeadroom*(1-chance), 2*marginPct/100)
}
