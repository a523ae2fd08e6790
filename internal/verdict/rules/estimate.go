package rules

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"gainsay/events"
)

// figure reads a positive number from a load, or nil.
type figure func(*events.LoadMeasured) *float64

// estimate is a figure's log ratio, candidate over anchor, with its standard error and degrees of freedom.
type estimate struct {
	known                bool
	change, err, freedom float64
}

func (e estimate) margin(confidence float64) float64 {
	if e.err == 0 {
		return 0
	}
	return e.err * distuv.StudentsT{Sigma: 1, Nu: e.freedom}.Quantile(confidence)
}

// chance is how large a fall the variation between launches can explain, in all but one comparison of 2,000.
func (e estimate) chance() float64 { return e.margin(0.9995) }

// low is the change's lower bound, at 95 %.
func (e estimate) low() float64 { return e.change - e.margin(0.95) }

// change estimates how a figure differs between the sides. The estimate is zero if a side lacks the figure.
// It goes by the pairs alone where that is more exact, as it is for a figure that follows from the prompts.
func (w *loadSides) change(f figure) estimate {
	anchors, own := logs(w.anchors, f), logs(w.own, f)
	if len(anchors) == 0 || len(own) == 0 {
		return estimate{}
	}
	a, n := float64(len(anchors)), float64(len(own))
	all := estimate{known: true, change: stat.Mean(own, nil) - stat.Mean(anchors, nil), freedom: a + n - 2}
	if all.freedom > 0 {
		all.err = math.Sqrt((squares(anchors) + squares(own)) / all.freedom * (1/a + 1/n))
	}
	if n < FewestPairs || a < n {
		return all
	}
	for i, anchor := range anchors[len(anchors)-len(own):] {
		own[i] -= anchor
	}
	if paired := (estimate{true, stat.Mean(own, nil), math.Sqrt(squares(own) / (n - 1) / n), n - 1}); paired.chance() < all.chance() {
		return paired
	}
	return all
}

// squares sums the squared distances from the mean.
func squares(values []float64) float64 { return float64(len(values)) * stat.Moment(2, values, nil) }

func logs(loads []*events.LoadMeasured, f figure) (values []float64) {
	for _, l := range loads {
		if v := f(l); v != nil && *v > 0 {
			values = append(values, math.Log(*v))
		}
	}
	return values
}

// typical is a figure's geometric mean over the loads.
func typical(loads []*events.LoadMeasured, f figure) float64 {
	return math.Exp(stat.Mean(logs(loads, f), nil))
}
