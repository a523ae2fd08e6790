package calibration

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
)

var seed = flag.Uint64("calibration.seed", 3, "the seed of the calibration benchmark")

func (t target) String() string {
	sign := "≥"
	if t.atMost {
		sign = "≤"
	}
	unit := ""
	if strings.HasSuffix(t.figure.format, "%%") {
		unit = " %"
	}
	return fmt.Sprintf("%s %s %g%s", strings.ToLower(t.figure.name), sign, t.bound, unit)
}

func (t target) check(tb testing.TB, name string, measured tally) {
	tb.Helper()
	got := t.figure.of(measured)
	if met := t.atMost && got <= t.bound || !t.atMost && got >= t.bound; !met {
		tb.Errorf("%s: measured %s, want %s", name, fmt.Sprintf(t.figure.format, got), t)
	}
}

func (t table) markdown(measured []tally) string {
	var b strings.Builder
	line := func(cells ...string) { fmt.Fprintf(&b, "| %s |\n", strings.Join(cells, " | ")) }
	header := []string{t.title}
	for _, f := range t.columns {
		header = append(header, f.name)
	}
	line(append(header, "Target")...)
	fmt.Fprintf(&b, "|---|%s---|\n", strings.Repeat("--:|", len(t.columns)))
	for i, r := range t.rows {
		cells := []string{r.name}
		for _, f := range t.columns {
			cells = append(cells, fmt.Sprintf(f.format, f.of(measured[i])))
		}
		var targets []string
		for _, target := range r.targets {
			targets = append(targets, target.String())
		}
		line(append(cells, strings.Join(targets, ", "))...)
	}
	return b.String()
}

// BenchmarkCalibration prints the published tables, and fails when a row misses a target.
func BenchmarkCalibration(b *testing.B) {
	for n, t := range tables {
		b.Run(t.name, func(b *testing.B) {
			for b.Loop() {
				measured, err := t.measure(*seed<<16 + uint64(n)<<8)
				if err != nil {
					b.Fatal(err)
				}
				fmt.Printf("\n%s\n", t.markdown(measured))
				for i, r := range t.rows {
					for _, target := range r.targets {
						target.check(b, r.name, measured[i])
					}
				}
			}
		})
	}
}

// measure gives each row a seed of its own, so the figures do not depend on the number of cores.
func (t table) measure(seed uint64) ([]tally, error) {
	measured := make([]tally, len(t.rows))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, r := range t.rows {
		group.Go(func() (err error) {
			measured[i], err = play(r.scenario, seed+uint64(i), t.candidates)
			return errors.Wrap(err, r.name)
		})
	}
	return measured, group.Wait()
}

// The samples here are small, so the bounds leave room for sampling error where
// the benchmark's targets are close to the true rates.
func TestSessionsHoldTheirErrorRates(t *testing.T) {
	for _, c := range []struct {
		row
		candidates int
	}{
		{is("twenty no-ops under noise and drift", scenario{noise: 10, drift: 0.5},
			rarelyKept, atLeast(oneRunRerun, 40), atLeast(baselineNoise, 6), atMost(baselineNoise, 11)), 3000},
		{is("slowing the neighbours is no gain", scenario{noise: 2, slots: 4, oneBox: true, hogging: 10, alone: true}, atMost(kept, 1.5)), 400},
		{is("no-ops are cheap", scenario{noise: 2}, rarelyKept, cheap), 2000},
		{is("slow launches of the anchor make no gain", scenario{noise: 0.5, slow: 5}, rarelyKept), 2000},
		{is("a noisier candidate gains little", scenario{noise: 2, noisier: 4}, atMost(kept, 1.2)), 2000},
		{is("a session that finds nothing is short", scenario{noise: 2, alone: true}, atMost(perSession, 5.7)), 1000},
		{is("a session with a large win is short", scenario{noise: 2, gain: 30, alone: true}, atLeast(short, 90), atLeast(covered, 94)), 400},
		{is("a modest gain is found", scenario{noise: 2, gain: 5}, atLeast(kept, 85), atMost(perCandidate, 14)), 400},
		{is("a clear gain is cheap", scenario{noise: 0.5, gain: 3}, atLeast(kept, 99), atMost(perCandidate, 8.5)), 200},
		{is("a slowing host hides no gain", scenario{noise: 0.5, gain: 3, oneIn: 5, drift: -0.2}, atLeast(kept, 88)), 200},
		{is("an outlying launch hides no gain", scenario{noise: 3, gain: 30, alone: true, outlier: true}, atLeast(kept, 99)), 300},
		{is("the validation covers the truth", scenario{noise: 2, gain: 10, alone: true}, atLeast(covered, 92), atMost(covered, 99)), 600},
		{is("harmless flips pass", scenario{noise: 0.5, gain: 30, flips: 4, alone: true}, atLeast(kept, 92)), 100},
		{is("a loss of three points fails", scenario{noise: 0.5, gain: 30, flips: 4, loss: 3, alone: true}, rarelyKept, atLeast(oneRunBest, 90)), 100},
		{is("a loss at the margin does not pass", gate(-2, 0.3, 2), atMost(passed, 2)), 200},
		{is("an unchanged build passes in the end", gate(0, 2, 0), atLeast(passed, 90)), 40},
		{is("no change is no regression", scenario{regression: true, noise: 0.5}, atLeast(passed, 99), atMost(regressed, 1)), 200},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			measured, err := play(c.scenario, 1, c.candidates)
			if err != nil {
				t.Fatal(err)
			}
			for _, target := range c.targets {
				target.check(t, c.name, measured)
			}
		})
	}
}
