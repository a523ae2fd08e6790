package wording

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Unmeasured is written in place of a nil number, so that it is never mistaken for zero.
const Unmeasured = "-"

// Gain writes a change in percent with its sign: "+12.3%".
func Gain(pct *float64) string { return optional("%+.1f%%", pct) }

// Interval writes the bounds of a gain: "-1.0% to +4.2%". Very few pairs can give bounds that are many times apart, which it puts in words.
func Interval(pct *[2]float64) string {
	const widestRatio, doubled, halved = 5, 100, -50
	if pct == nil {
		return Unmeasured
	}
	switch low, high := pct[0], pct[1]; {
	case high <= doubled || 100+high <= widestRatio*(100+low):
		return Gain(&low) + " to " + Gain(&high)
	case low > halved:
		return Gain(&low) + " or more"
	}
	return "too wide to tell"
}

// Percent writes a number that is already in percent: "12.3%".
func Percent(pct *float64) string { return optional("%.1f%%", pct) }

// Share writes a fraction from 0 to 1 as a percentage.
func Share(fraction *float64) string {
	if fraction == nil {
		return Unmeasured
	}
	return Percent(new(100 * *fraction))
}

// Speedup writes a ratio: "1.25x".
func Speedup(ratio *float64) string { return optional("%.2fx", ratio) }

// Whole writes a count.
func Whole(n *int) string { return optional("%d", n) }

// Fixed writes a measurement with two decimals, for columns whose decimal points should line up.
func Fixed(v *float64) string { return optional("%.2f", v) }

// Figure writes a measurement with four significant digits, but keeps every digit before the
// decimal point and at most four after it.
func Figure(v *float64) string {
	if v == nil {
		return Unmeasured
	}
	decimals := 0
	if *v != 0 {
		decimals = min(max(3-int(math.Floor(math.Log10(math.Abs(*v)))), 0), 4)
	}
	return strconv.FormatFloat(*v, 'f', decimals, 64)
}

// PValue writes a p-value, in scientific notation where three decimals would show zero.
func PValue(p float64) string {
	if p < 0.001 {
		return fmt.Sprintf("%.1e", p)
	}
	return fmt.Sprintf("%.3f", p)
}

// Duration writes d to the second, or to the minute once it reaches an hour.
func Duration(d time.Duration) string {
	if d >= time.Hour {
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return d.Round(time.Second).String()
}

// Grouped puts commas between the thousands of a number written by [Figure] or [Whole].
func Grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for at := len(whole) - 3; at > 0 && number[at-1] != '-'; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

func optional[T any](format string, v *T) string {
	if v == nil {
		return Unmeasured
	}
	return fmt.Sprintf(format, *v)
}
