package stats

import (
	"fmt"
	"slices"
	"testing"

	"gainsay/events"
)

func times(n int, s events.Status) []events.Status { return slices.Repeat([]events.Status{s}, n) }

// flipped returns two sittings of n items, of which the second lost and won that many.
func flipped(lost, won, n int) (baseline [][]events.Status, candidate []events.Status) {
	same := times(n-lost-won, events.Correct)
	return [][]events.Status{slices.Concat(times(lost, events.Correct), times(won, events.Wrong), same)},
		slices.Concat(times(lost, events.Wrong), times(won, events.Correct), same)
}

// The bounds are SciPy's, from maximising the trinomial likelihood numerically.
func TestBoundIsTangosScoreInterval(t *testing.T) {
	for _, c := range []struct {
		lost, won, items int
		bound            float64
		passed, dropped  bool
		more             int
	}{
		{0, 0, 133, 1.993686761, true, false, 0},
		{0, 0, 132, 2.008487093, false, false, 1},
		{29, 13, 160, 16.68787158, false, true, 0},
		{37, 7, 160, 25.31974747, false, true, 0},
		{26, 26, 1319, 0.920466968, true, false, 0},
		{5, 20, 200, -3.596003476, true, false, 0},
		{12, 4, 500, 3.1027289, false, false, 5230},
	} {
		t.Run(fmt.Sprintf("lost %d won %d of %d", c.lost, c.won, c.items), func(t *testing.T) {
			baseline, candidate := flipped(c.lost, c.won, c.items)
			r := CompareAnswers(baseline, candidate, c.items, 2)
			near(t, "bound", r.BoundPct, c.bound)
			near(t, "drop", r.DropPct, 100*float64(c.lost-c.won)/float64(c.items))
			more := 0
			if r.MoreItems != nil {
				more = *r.MoreItems
			}
			switch {
			case r.Passed != c.passed:
				t.Errorf("r.Passed is %v, want %v", r.Passed, c.passed)
			case r.Dropped != c.dropped:
				t.Errorf("r.Dropped is %v, want %v", r.Dropped, c.dropped)
			case more != c.more:
				t.Errorf("more is %v, want %v", more, c.more)
			case r.Lost != float64(c.lost):
				t.Errorf("r.Lost is %v, want %v", r.Lost, float64(c.lost))
			case r.Won != float64(c.won):
				t.Errorf("r.Won is %v, want %v", r.Won, float64(c.won))
			}
		})
	}
}

func TestExtremesHaveAVerdict(t *testing.T) {
	baseline, candidate := flipped(50, 0, 50)
	switch r := CompareAnswers(baseline, candidate, 50, 2); {
	case !r.Dropped:
		t.Error("all lost: r.Dropped is false")
	case r.BoundPct != 100:
		t.Errorf("all lost: r.BoundPct is %v, want 100", r.BoundPct)
	}
	baseline, candidate = flipped(0, 50, 50)
	switch r := CompareAnswers(baseline, candidate, 50, 2); {
	case !r.Passed:
		t.Error("all won: r.Passed is false")
	case r.BoundPct > -80:
		t.Errorf("all won: r.BoundPct is %v, want at most -80", r.BoundPct)
	}
	baseline, candidate = flipped(7, 0, 100)
	switch r := CompareAnswers(baseline, candidate, 100, 7); {
	case r.Passed:
		t.Error("a drop of just the margin: r.Passed is true")
	case r.Dropped:
		t.Error("a drop of just the margin: r.Dropped is true")
	case r.MoreItems != nil:
		t.Errorf("a drop of just the margin: r.MoreItems is %v, want none", r.MoreItems)
	}
	switch r := CompareAnswers([][]events.Status{times(200, events.Errored)}, times(200, events.Correct), 200, 2); {
	case r.Passed:
		t.Error("no reference: r.Passed is true")
	case r.Items != 0:
		t.Errorf("no reference: r.Items is %v, want 0", r.Items)
	}
}

func TestItemsCountWithTheirMeans(t *testing.T) {
	const right, wrong, errored = events.Correct, events.Wrong, events.Errored
	r := CompareAnswers([][]events.Status{
		{right, right, errored, errored, right, right},
		{right, wrong, errored, right, right, wrong},
	}, []events.Status{errored, wrong, wrong, events.Empty, right, right}, 6, 2)
	switch {
	case r.Items != 5:
		t.Errorf("two sittings: r.Items is %v, want 5", r.Items)
	case r.Lost != 2.5:
		t.Errorf("two sittings: r.Lost is %v, want 2.5", r.Lost)
	case r.Won != 0.5:
		t.Errorf("two sittings: r.Won is %v, want 0.5", r.Won)
	}

	// Asking an item again does not make it another item.
	r = CompareAnswers([][]events.Status{times(200, right)}, slices.Concat(times(1, wrong), times(199, right)), 100, 2)
	switch {
	case r.Items != 100:
		t.Errorf("two repeats: r.Items is %v, want 100", r.Items)
	case r.Lost != 0.5:
		t.Errorf("two repeats: r.Lost is %v, want 0.5", r.Lost)
	case r.Passed:
		t.Error("two repeats: r.Passed is true")
	}
}

func TestFlipsAreChangesOfCorrectness(t *testing.T) {
	a := []events.Status{events.Correct, events.Wrong, events.Wrong, events.Correct, events.Errored}
	b := []events.Status{events.Truncated, events.Empty, events.Wrong, events.Correct, events.Correct}
	near(t, "flips", FlipPct(a, b), 25)
	near(t, "flips of nothing", FlipPct(nil, nil), 0)
}

func TestItemsAndMarginAgree(t *testing.T) {
	if none, some := ItemsNeeded(2, 0), ItemsNeeded(2, 4); none != 133 || some < 1000 || some > 1319 {
		t.Errorf("a margin of 2 needs %d items with no flips, and %d with 4 %%", none, some)
	}
	if got := ItemsNeeded(0, 0); got != MaxItems {
		t.Errorf("a margin of 0 needs %d items", got)
	}
	for _, items := range []int{10, 133, 1319} {
		for _, flips := range []float64{0, 4, 30} {
			if got := ItemsNeeded(AffordableMargin(items, flips)+1e-9, flips); got != items {
				t.Errorf("the margin that %d items afford at %g %% flips needs %d", items, flips, got)
			}
		}
	}
}

func TestABaselineNearChanceIsUninformative(t *testing.T) {
	for _, c := range []struct {
		score, chance, margin float64
		want                  bool
	}{
		{0.12, 0, 2, true}, {0.7, 0, 2, false}, {0.7, 1. / 3, 2, false}, {0.3, 0.25, 2, true}, {0.3, 0, 2, false}, {0.3, 0, 20, true},
	} {
		if got := Uninformative(c.score, c.chance, c.margin); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
