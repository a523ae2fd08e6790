package search_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/landscape"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/plan"
	"gainsay/internal/verdict/earlier"
	"gainsay/projections/sharedstate"
)

// launchTime is that of a large model, of which a night holds 60. The answers take 100 s more, from the same budget.
const launchTime = 8 * time.Minute

// resolve reads a plan as a user would write it. Its answers are checked by recall.
func resolve(t testing.TB, text string) events.Plan {
	t.Helper()
	resolved, err := plan.Parse(context.Background(), []byte(text+"workload: {requests: 64}\nfidelity: off\n"), "plan.yaml", ".", plan.Options{Elsewhere: true})
	if err != nil {
		t.Fatal(err)
	}
	return resolved.Plan
}

// world serves a landscape. A tenth of its answers are wrong, and one in a hundred flips by itself.
func world(l *landscape.Landscape, seed uint64) decidetest.World {
	rng := rand.New(rand.NewPCG(seed, 1))
	luck := l.Host(rand.New(rand.NewPCG(seed, 3)))
	return func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		truth := l.Truth(l.Read(trial.Launch.Argv))
		if truth.OutOfMemory {
			return decidetest.Server{Boot: launchTime, Failure: &events.Failure{Cause: events.OutOfMemory}}
		}
		speed := 1000 * math.Exp(truth.Gain+luck())
		return decidetest.Server{
			Boot:    launchTime - 10*time.Second,
			Measure: func(events.Load) events.Metrics { return decidetest.Throughput(speed) },
			Answer: func(question int) events.Status {
				place := float64(question%100) / 100
				wrong := place < landscape.Wrong || truth.Trapped && place < landscape.Wrong+landscape.TrapLoss
				if wrong != (rng.Float64() < 0.01) {
					return events.Wrong
				}
				return events.Correct
			},
		}
	}
}

// night is one session on a landscape.
type night struct {
	*landscape.Landscape
	seed     uint64
	launches int
	// version is the engine's, and from the session to start from, if any.
	version string
	from    *sharedstate.State
}

// play runs it through the real gate.
func (n night) play(t testing.TB) *sharedstate.State {
	t.Helper()
	p := resolve(t, n.Plan("server --port {port}")+fmt.Sprintf("seed: %d\nbudget: %s\n", n.seed, time.Duration(n.launches)*launchTime))
	if n.from != nil {
		p = earlier.Borrow(n.from, p)
	}
	return finish(t, p, n.version, world(n.Landscape, n.seed))
}

func finish(t testing.TB, p events.Plan, version string, w decidetest.World) *sharedstate.State {
	t.Helper()
	s := decidetest.Session{EngineVersion: version}
	s.Start(p)
	testenv.Check(t, s.Finish(w))
	if p.Budget != nil && s.State.Charged > *p.Budget {
		t.Fatalf("%s spent of a budget of %s", s.State.Charged, *p.Budget)
	}
	return &s.State
}

// tally sums up some sessions.
type tally struct {
	// shares are those of the best possible gain.
	shares []float64
	// The counts are of launches, and of the recipes that lose accuracy, carry an idle setting, and have no confirmed gain.
	launches, unsound, cluttered, unconfirmed int
}

func (c *tally) add(l *landscape.Landscape, s *sharedstate.State) {
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	recipe := l.Read(s.Best.Argv)
	c.shares, c.launches = append(c.shares, share(l.Truth(recipe), l.Best())), c.launches+s.Launches
	count(&c.unsound, l.Truth(recipe).Trapped)
	count(&c.cluttered, l.Idle(recipe) > 0)
	count(&c.unconfirmed, len(s.Stack) > 0 && (!s.Validation.Known() || !s.Validation.Data.Confirmed))
}

func (c *tally) quantile(q float64) float64 {
	slices.Sort(c.shares)
	return stat.Quantile(q, stat.Empirical, c.shares, nil)
}

func (c *tally) median() float64 { return c.quantile(0.5) }

// figure is the median with the tenth percentile.
func (c *tally) figure() string {
	return fmt.Sprintf("%.1f %% (%.0f)", 100*c.median(), 100*c.quantile(0.1))
}

func (c *tally) String() string {
	n := len(c.shares)
	return fmt.Sprintf("%s, mean %.1f %%, in %.1f launches; of %d recipes, %d have an idle setting, %d are unconfirmed and %d lose accuracy",
		c.figure(), 100*stat.Mean(c.shares, nil), float64(c.launches)/float64(n), n, c.cluttered, c.unconfirmed, c.unsound)
}

// share is how much of the best possible gain a configuration has, both in per cent. An unsound one has none.
func share(truth landscape.Truth, best float64) float64 {
	if truth.OutOfMemory || truth.Trapped {
		return 0
	}
	return math.Expm1(truth.Gain) / math.Expm1(best)
}
