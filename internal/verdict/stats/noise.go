package stats

import (
	"math"
	"slices"
)

const (
	// maxBorrowedDF caps the weight of earlier noise in a test. More would save
	// next to no launches, and the candidate may be noisier than the anchor.
	maxBorrowedDF = 24
	// recentLaunches is how far back the noise is read; a host's noise changes.
	recentLaunches = 32
	// blockLaunches is the most launches that share a mean, so that a slow drift
	// does not count as noise. A drift barely affects a pair, so it should not widen the test.
	blockLaunches = 6
	// outlierLevel is the chance of taking a normal launch for an outlier.
	outlierLevel = 0.001
)

// Noise is the standard deviation of one launch's log value, and the degrees
// of freedom that a test may credit it with.
type Noise struct{ SD, DF float64 }

// EstimateNoise pools the spread of the anchors' recent launches, leaving out outliers.
// For each configuration that has been the anchor, anchors holds the log value of each launch, both from oldest to newest.
// Rejected candidates play no part, so an erratic one cannot make later tests less sensitive.
// It returns the zero Noise until some anchor has two launches.
func EstimateNoise(anchors [][]float64) Noise {
	blocks := recentBlocks(anchors)
	squares, df := pool(blocks)
	if df == 0 {
		return Noise{}
	}
	// Rosner's procedure: peel off the farthest launches in turn and cut at the
	// last that stands out, so that two outliers cannot hide each other.
	launches := df + float64(len(blocks))
	before := squares
	for range int(launches / 4) {
		peelFarthest(blocks)
		rest, restDF := pool(blocks)
		// Coarsely rounded values tie by chance, which makes no outlier of the others.
		if restDF < 2 || rest < minSD*minSD {
			break
		}
		t := math.Sqrt(max(before-rest, 0) / (rest / restDF))
		if 2*launches*tailT(t, restDF) < outlierLevel {
			squares, df = rest, restDF
		}
		before = rest
	}
	return Noise{SD: math.Sqrt(squares / df), DF: min(df, maxBorrowedDF)}
}

// recentBlocks cuts the latest launches into runs of one anchor and of nearly equal length.
func recentBlocks(anchors [][]float64) [][]float64 {
	var blocks [][]float64
	room := recentLaunches
	for _, series := range slices.Backward(anchors) {
		series = series[max(0, len(series)-room):]
		if len(series) < 2 {
			continue
		}
		room -= len(series)
		n := (len(series) + blockLaunches - 1) / blockLaunches
		for i := range n {
			blocks = append(blocks, series[i*len(series)/n:(i+1)*len(series)/n])
		}
	}
	return blocks
}

// pool sums the blocks' squared deviations and their degrees of freedom.
func pool(blocks [][]float64) (squares, df float64) {
	for _, block := range blocks {
		_, s := spread(block)
		squares += s
		df += float64(len(block) - 1)
	}
	return squares, df
}

// peelFarthest removes the launch that adds most to the squared deviations.
func peelFarthest(blocks [][]float64) {
	most, inBlock, at := -1.0, 0, 0
	for b, block := range blocks {
		if len(block) < 2 {
			continue
		}
		mean, _ := spread(block)
		n := float64(len(block))
		for i, x := range block {
			if adds := (x - mean) * (x - mean) * n / (n - 1); adds > most {
				most, inBlock, at = adds, b, i
			}
		}
	}
	blocks[inBlock] = without(blocks[inBlock], at)
}
