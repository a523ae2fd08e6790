package calibration

import (
	"math"
	"math/rand/v2"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/projections/sharedstate"
)

// shortSession is the launches that a session with one large win should take at most.
const shortSession = 11

// tally sums up the sessions of a scenario.
type tally struct {
	sessions, baselineLaunches, baselineNoise float64
	sessionLaunches, shortSessions            float64

	candidates, launches, requests   float64
	kept, regressed                  float64
	keptRerunning, keptAgainstBest   float64
	validations, covered, validPairs float64
}

// play runs whole sessions until that many candidates are counted.
func play(s scenario, seed uint64, candidates int) (tally, error) {
	if s.replies != nil {
		return playReplies(*s.replies, seed, candidates), nil
	}
	var t tally
	for session := uint64(0); t.candidates < float64(candidates); session++ {
		rng := rand.New(rand.NewPCG(seed, session))
		plan := s.plan(rng.Int64N(1 << 32))
		played := &decidetest.Session{}
		played.Start(plan)
		if err := played.FinishBeside(s.offer(), newHost(s, rng).world(plan), s.crowd); err != nil {
			return t, errors.Wrapf(err, "seed %d, session %d", seed, session)
		}
		if state := &played.State; state.Status() != events.StatusCompleted || len(state.Verdicts) != s.variants() {
			return t, errors.Newf("seed %d, session %d ended with %d verdicts as %+v", seed, session, len(state.Verdicts), state.Ended.Data)
		}
		t.add(s, &played.State)
		t.keptRerunning += float64(newHost(s, rng).oneRunKeeps(true))
		t.keptAgainstBest += float64(newHost(s, rng).oneRunKeeps(false))
	}
	return t, nil
}

func (t *tally) add(s scenario, state *sharedstate.State) {
	t.sessions++
	t.baselineLaunches += launches(state.OfPurpose(events.ForBaseline))
	all := launches(state.Attempts)
	if t.sessionLaunches += all; all <= shortSession {
		t.shortSessions++
	}
	t.baselineNoise += *state.Baseline.Data.NoisePct
	for i, verdict := range state.Verdicts {
		if !s.counts(i) {
			continue
		}
		t.candidates++
		t.launches += launches(state.OfVariant(verdict.Data.Variant))
		if verdict.Data.Outcome == events.Keep {
			t.kept++
		}
		if verdict.Data.Reason == events.Regressed {
			t.regressed++
		}
	}
	if v := state.Validation.Data; v != nil {
		t.validations++
		t.validPairs += float64(v.Pairs)
		truth := 100 * math.Expm1(s.speedOf(*state.Plan(), state.Best))
		if v.GainIntervalPct != nil && v.GainIntervalPct[0] <= truth && truth <= v.GainIntervalPct[1] {
			t.covered++
		}
	}
}

func launches(attempts []*sharedstate.Attempt) float64 {
	n := 0
	for _, a := range attempts {
		n += len(a.Trials)
	}
	return float64(n)
}

// figure is one measured column.
type figure struct {
	name   string
	format string
	of     func(tally) float64
}

var (
	kept             = figure{"Kept", "%.2f %%", func(t tally) float64 { return 100 * t.kept / t.candidates }}
	passed           = figure{"Passed", kept.format, kept.of}
	regressed        = figure{"Regressed", "%.2f %%", func(t tally) float64 { return 100 * t.regressed / t.candidates }}
	inconclusive     = figure{"Inconclusive", "%.2f %%", func(t tally) float64 { return 100 * (t.candidates - t.kept - t.regressed) / t.candidates }}
	perCandidate     = figure{"Launches", "%.2f", func(t tally) float64 { return t.launches / t.candidates }}
	perSession       = figure{"Launches in all", "%.2f", func(t tally) float64 { return t.sessionLaunches / t.sessions }}
	short            = figure{"In 11 or fewer", "%.1f %%", func(t tally) float64 { return 100 * t.shortSessions / t.sessions }}
	requestsSpent    = figure{"Requests", "%.0f", func(t tally) float64 { return t.requests / t.candidates }}
	oneRunRerun      = figure{"One run, anchor rerun", "%.1f %%", func(t tally) float64 { return 100 * t.keptRerunning / t.candidates }}
	oneRunBest       = figure{"One run, best so far", "%.1f %%", func(t tally) float64 { return 100 * t.keptAgainstBest / t.candidates }}
	covered          = figure{"Covered", "%.1f %%", func(t tally) float64 { return 100 * t.covered / t.validations }}
	validations      = figure{"Validations", "%.0f", func(t tally) float64 { return t.validations }}
	validationPairs  = figure{"Pairs", "%.1f", func(t tally) float64 { return t.validPairs / t.validations }}
	baselineNoise    = figure{"Noise shown", "%.1f %%", func(t tally) float64 { return t.baselineNoise / t.sessions }}
	baselineLaunches = figure{"Baseline launches", "%.0f", func(t tally) float64 { return t.baselineLaunches / t.sessions }}
)
