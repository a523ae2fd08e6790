package search

import (
	"math"

	"gainsay/events"
)

// The prior of a lever that has any effect, in log ratios. Most do little, and a few do much.
const (
	usualEffect, largeEffect, hugeEffect = 0.045, 0.15, 0.5
	largeChance, hugeChance              = 0.04, 0.003
	// sizeSpread is how far an effect may be from its kind's usual size, and roughness how far each step of a scale may be from its shape, as shares of that size.
	sizeSpread, roughness = 0.6, 0.2
	// A scale's highest value is topOdds times as likely to be the best as any other, since more tends to be better until memory runs out.
	topOdds = 3
	// mostPeaks bounds the places at which a scale is supposed to have its best value.
	mostPeaks = 5
)

// shape is one way in which some settings may change the speed: a normal distribution over their effects.
type shape struct {
	// chance is its prior among the shapes that have an effect.
	chance float64
	mean   []float64
	// The covariance is the sum of the outer products of ways, and cov holds it row by row.
	ways [][]float64
	cov  []float64
}

// idle is the index of the shape that has no effect at all.
const idle = 0

func newShape(chance float64, mean []float64, ways ...[]float64) shape {
	n := len(mean)
	s := shape{chance, mean, ways, make([]float64, n*n)}
	for _, way := range ways {
		for i := range s.cov {
			s.cov[i] += way[i/n] * way[i%n]
		}
	}
	return s
}

// settingShapes are those of a setting that has no neighbours. size scales the usual effect.
func settingShapes(size float64) []shape {
	none := []float64{0}
	return []shape{
		newShape(0, none), newShape(1-largeChance-hugeChance, none, []float64{size * usualEffect}),
		newShape(largeChance, none, []float64{size * largeEffect}), newShape(hugeChance, none, []float64{hugeEffect}),
	}
}

// scaleShapes are those of a numeric lever. It mostly has one best value, with less and less to gain on the way there. Or the
// baseline's value is on a plateau, as a batch limit is once it exceeds the load. A few have no order at all.
func scaleShapes(l events.Lever, size float64) []shape {
	const atBaseline, onPlateau, elsewhere, formless = 0.25, 0.05, 0.65, 0.05
	n, below := len(l.Settings), *l.Below
	each := func(value func(step float64) float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = value(float64(steps(l, i+1)))
		}
		return values
	}
	shapes := []shape{newShape(0, make([]float64, n))}
	// add takes a curve by the steps from the baseline, and how rough the step to each value is.
	add := func(chance, effect float64, curve, rough func(step float64) float64) {
		ways := [][]float64{each(func(step float64) float64 { return sizeSpread * effect * curve(step) })}
		for level := range n {
			from := float64(steps(l, level+1))
			ways = append(ways, each(func(step float64) float64 { return effect * rough(from) * indicator(step/from >= 1) }))
		}
		shapes = append(shapes, newShape(chance, each(func(step float64) float64 { return effect * curve(step) }), ways...))
	}
	flat, even := func(float64) float64 { return 0 }, func(float64) float64 { return 1 }
	usual := 1 - largeChance - hugeChance
	add(usual*formless, size*usualEffect, flat, even)
	add(hugeChance, hugeEffect, flat, even)
	for _, side := range []float64{-1, 1} {
		if below > 0 && below < n {
			add(usual*onPlateau/2, size*usualEffect,
				func(step float64) float64 { return -max(side*step, 0) }, func(step float64) float64 { return sizeSpread * indicator(side*step > 0) })
		}
	}
	peaks := min(n, mostPeaks)
	for _, kind := range [][2]float64{{usual, size * usualEffect}, {largeChance, size * largeEffect}} {
		add(kind[0]*atBaseline, kind[1], func(step float64) float64 { return -0.7 * math.Abs(step) }, func(float64) float64 { return roughness })
		for i := range peaks {
			peak := float64(steps(l, 1+i*(n-1)/max(peaks-1, 1)))
			odds, all := 1.0, float64(peaks)
			if below < n {
				odds, all = 1+(topOdds-1)*indicator(i == peaks-1), all+topOdds-1
			}
			add(kind[0]*elsewhere*odds/all, kind[1], func(step float64) float64 { return hill(step / peak) },
				func(step float64) float64 { return roughness * (1 + indicator(step/peak < 0 || step/peak > 1)) })
		}
	}
	return shapes
}

// hill is 0 at 0 and has its top of 1 at 1. It is a parabola between the two, and falls steadily outside.
func hill(x float64) float64 {
	switch {
	case x < 0:
		return 1.5 * x
	case x > 1:
		return 2 - x
	}
	return x * (2 - x)
}
