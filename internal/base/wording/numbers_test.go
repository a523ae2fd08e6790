package wording

import (
	"testing"
	"time"
)

func TestNumbers(t *testing.T) {
	for _, c := range []struct{ name, got, want string }{
		{"a gain has its sign", Gain(new(12.34)), "+12.3%"},
		{"a loss has its sign", Gain(new(-0.56)), "-0.6%"},
		{"an interval", Interval(&[2]float64{-1, 4.2}), "-1.0% to +4.2%"},
		{"a narrow interval of a huge gain", Interval(&[2]float64{900, 1100}), "+900.0% to +1100.0%"},
		{"an interval that says nothing", Interval(&[2]float64{-85.2, 2100.9}), "too wide to tell"},
		{"an interval with one useful end", Interval(&[2]float64{20, 9000}), "+20.0% or more"},
		{"a wide interval of a proven loss", Interval(&[2]float64{-95, -10}), "-95.0% to -10.0%"},
		{"a percentage", Percent(new(2.5)), "2.5%"},
		{"a share", Share(new(0.875)), "87.5%"},
		{"a speed-up", Speedup(new(1.254)), "1.25x"},
		{"two decimals", Fixed(new(1234.5)), "1234.50"},
		{"a measured zero", Figure(new(0.0)), "0"},
		{"four significant digits", Figure(new(12.3456)), "12.35"},
		{"four significant digits of a negative figure", Figure(new(-0.12345678)), "-0.1235"},
		{"a large figure keeps its whole part", Figure(new(123456.7)), "123457"},
		{"a small figure stops at four decimals", Figure(new(0.000123)), "0.0001"},
		{"a p-value", PValue(0.0312), "0.031"},
		{"a tiny p-value is not zero", PValue(0.000042), "4.2e-05"},
		{"minutes keep their seconds", Duration(90500 * time.Millisecond), "1m31s"},
		{"hours drop their seconds", Duration(2*time.Hour + 10*time.Minute + 20*time.Second), "2h10m"},
		{"thousands", Grouped(Whole(new(1234567))), "1,234,567"},
		{"decimals are not grouped", Grouped("1234.5678"), "1,234.5678"},
		{"no comma follows a minus", Grouped("-123456"), "-123,456"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, c.got, c.want)
		}
	}
}

func TestWhatWasNotMeasuredIsNeverWrittenAsZero(t *testing.T) {
	for name, got := range map[string]string{
		"Gain": Gain(nil), "Interval": Interval(nil), "Percent": Percent(nil), "Share": Share(nil), "Speedup": Speedup(nil),
		"Whole": Whole(nil), "Fixed": Fixed(nil), "Figure": Figure(nil), "Grouped": Grouped(Figure(nil)),
	} {
		if got != Unmeasured {
			t.Errorf("%s of nil: got %q, want %q", name, got, Unmeasured)
		}
	}
}
