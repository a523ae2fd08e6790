package metrics

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	// exactLimit is how many values a Sample keeps one by one, which takes 8 MiB.
	exactLimit = 1 << 20
	// Beyond it, values are counted in bins, 2^binBits to each power of two from
	// 1 ns to 2^octaves ns. A bin's middle is within 0.025 % of its values.
	binBits = 11
	octaves = 52
	// sumScale makes the sum a fixed-point number, so that it does not depend on the order of addition.
	sumScale = 1 << 10
)

// Sample holds non-negative times, in nanoseconds, in bounded memory. Its
// answers do not depend on the order of the values. The zero value is empty.
type Sample struct {
	count        int
	sumHi, sumLo uint64
	values       []float64
	sorted       bool
	bins         []uint64
}

// Add adds one value.
func (s *Sample) Add(ns float64) {
	ns = min(max(ns, 0), 1<<octaves-1)
	var carry uint64
	s.sumLo, carry = bits.Add64(s.sumLo, uint64(ns*sumScale), 0)
	s.sumHi += carry
	s.count++
	if s.count <= exactLimit {
		s.values, s.sorted = append(s.values, ns), false
		return
	}
	if s.bins == nil {
		s.bins = make([]uint64, 1+octaves<<binBits)
		for _, v := range s.values {
			s.bins[binOf(v)]++
		}
		s.values = nil
	}
	s.bins[binOf(ns)]++
}

// A float's exponent and leading fraction bits, read as one integer, number the bins.
const (
	binShift = 52 - binBits
	binOfOne = 1023 << binBits
)

func binOf(ns float64) int {
	if ns < 1 {
		return 0
	}
	return int(math.Float64bits(ns)>>binShift) - binOfOne + 1
}

func middleOf(bin int) float64 {
	if bin == 0 {
		return 0
	}
	return math.Float64frombits(uint64(bin-1+binOfOne)<<binShift | 1<<(binShift-1))
}

// Len is the number of values.
func (s *Sample) Len() int { return s.count }

func (s *Sample) sum() float64 {
	return (math.Ldexp(float64(s.sumHi), 64) + float64(s.sumLo)) / sumScale
}

// MeanMS is the mean in milliseconds, or nil for an empty sample.
func (s *Sample) MeanMS() *float64 {
	if s.count == 0 {
		return nil
	}
	return new(s.sum() / float64(s.count) / float64(time.Millisecond))
}

// StdMS is the population's standard deviation in milliseconds, or nil for an empty sample.
func (s *Sample) StdMS() *float64 {
	if s.count == 0 {
		return nil
	}
	s.sort()
	mean, squares := s.sum()/float64(s.count), 0.0
	for _, v := range s.values {
		squares += (v - mean) * (v - mean)
	}
	for bin, n := range s.bins {
		squares += float64(n) * (middleOf(bin) - mean) * (middleOf(bin) - mean)
	}
	return new(math.Sqrt(squares/float64(s.count)) / float64(time.Millisecond))
}

// PercentileMS is percentile p, from 0 to 100, in milliseconds, or nil for an empty sample.
func (s *Sample) PercentileMS(p float64) *float64 {
	if s.count == 0 {
		return nil
	}
	whole, fraction := math.Modf(float64(s.count-1) * p / 100)
	low, high := s.ranked(int(whole)), s.ranked(min(int(whole)+1, s.count-1))
	// The conversion forbids a fused multiply-add, which only some processors would use.
	return new((low + float64((high-low)*fraction)) / float64(time.Millisecond))
}

// figures returns the statistics that Metrics has of a latency.
func (s *Sample) figures() [4]*float64 {
	return [...]*float64{s.MeanMS(), s.PercentileMS(50), s.PercentileMS(90), s.PercentileMS(99)}
}

// ranked returns the value at this index in sorted order.
func (s *Sample) ranked(rank int) float64 {
	below := uint64(0)
	for bin, n := range s.bins {
		if below += n; below > uint64(rank) {
			return middleOf(bin)
		}
	}
	s.sort()
	return s.values[rank]
}

func (s *Sample) sort() {
	if !s.sorted {
		slices.Sort(s.values)
		s.sorted = true
	}
}
