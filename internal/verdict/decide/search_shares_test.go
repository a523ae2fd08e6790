package decide_test

import (
	"math"
	"testing"

	"gainsay/internal/dev/decidetest"
	"gainsay/internal/session/summary"
)

// wantShares takes each change with its true factor, the largest first.
func wantShares(t *testing.T, doc *summary.Document, changes []string, factors ...float64) {
	t.Helper()
	if len(doc.Best.Shares) != len(changes) {
		t.Fatalf("the shares are %+v, want those of %v", doc.Best.Shares, changes)
	}
	total := 0.0
	for _, f := range factors {
		total += math.Log(f)
	}
	for i, got := range doc.Best.Shares {
		want, interval := 100*math.Log(factors[i])/total, got.ShareIntervalPct
		if got.Change != changes[i] || math.Abs(got.SharePct-want) > 10 || interval[0] > want+1 || interval[1] < want-1 || math.Abs(got.GainPct-100*(factors[i]-1)) > 10 {
			t.Errorf("got %+v, want %s with %.0f%%", got, changes[i], want)
		}
	}
}

func TestEachKeptVariantHasItsShareOfTheGain(t *testing.T) {
	world := effects{"A": faster(1.1), "B": faster(1.3), "SLOW": faster(0.8)}.world()
	wantShares(t, start(t, decidetest.Plan("A", "SLOW", "B")).finish(t, world), []string{"B", "A"}, 1.3, 1.1)
	wantShares(t, start(t, decidetest.Plan("SLOW")).finish(t, world), nil)
}

func TestSettingsThatWereProvenTogetherEachHaveTheirShare(t *testing.T) {
	plan := searching("A", "B", "IDLE")
	plan.Variants = decidetest.Plan("OWN").Variants
	doc := start(t, plan).finish(t, effects{"A": faster(1.1), "B": faster(1.4), "OWN": faster(1.2)}.world())
	wantShares(t, doc, []string{"B=1", "OWN", "A=1"}, 1.4, 1.2, 1.1)
}

func TestAVariantThatTheSearchTookBackHasNoShare(t *testing.T) {
	plan := searching("B")
	plan.Variants = decidetest.Plan("A").Variants
	world := effects{"A": faster(1.1), "B": func(t *truth) {
		if t.speed > 105 {
			t.speed /= 1.1 * 1.15
		}
		t.speed *= 1.5
	}}
	wantShares(t, start(t, plan).finish(t, world.world()), []string{"B=1"}, 1.5)
}
