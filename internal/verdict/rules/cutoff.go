package rules

import (
	"math"
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/metrics"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
)

// A throughput is work over time, and a load of a fixed number of requests holds only so much work. So once the load has lasted
// long enough, its throughput is bounded whatever happens next. A screen is cut off when that bound alone would be called
// regressed, and so gets the verdict that the whole load would have got.

const (
	// A screen is cut off no sooner than when it is leastSlowdown times slower than the anchor. Each slowdownStep beyond that is
	// tried until the noise allows a verdict, up to mostSlowdown.
	leastSlowdown, slowdownStep, mostSlowdown = 1.5, 1.1, 20
	// leastOverrun is the least time by which it outlasts the anchor's load. Less is not worth the loss of its figures.
	leastOverrun = 5 * time.Second
	// mostCutOffInARow screens are followed by a whole one, which shows whether the host has slowed.
	mostCutOffInARow = 2
)

// CutOffAfter returns how long the load of a candidate's screen may last, or nil if it has to run to its end.
func (r *Rules) CutOffAfter(c *Candidate) *time.Duration {
	if r.s.Rules < 2 || r.plan.TestsRegression() || c.checksAlways() || len(c.CutOffScreens()) > 0 {
		return nil
	}
	loads := r.Loads(events.ForScreen, c.Launch)
	work, bounded := mostWork(r.plan, r.Axis, r.BaselineLaunches(), events.Trial{Launch: c.Launch, Loads: loads})
	// Without a full warm-up, the measurement may include a first compilation.
	if !bounded || loads[0].WarmupRequests < loads[0].Concurrency {
		return nil
	}
	past := r.history(c.Index, c.Stack.Names, math.MaxInt)
	anchors, earlier := ReadValid(r.Axis, past.Anchors()), past.screenScores(r.Axis)
	if len(anchors) == 0 || BrokenLimits(anchors) != nil || cutOffInARow(past.screens()) >= mostCutOffInARow {
		return nil
	}
	test, noise, anchor := SpeedTest(r.plan.Grading, r.Axis), past.Noise(r.Axis), median(anchors)
	level := test.Screen(scores(anchors), 0, stats.Noise{}).Gain // That is minus the score which a screen is set against.
	for slowdown := leastSlowdown; slowdown <= mostSlowdown; slowdown *= slowdownStep {
		if score := -level - math.Log(slowdown); test.Screen(scores(anchors), score, noise, earlier...).Regressed {
			seconds := max(work/math.Exp(score), ptr.Value(anchor.DurationS)+leastOverrun.Seconds())
			return new(time.Duration(math.Ceil(seconds*10)) * time.Second / 10)
		}
	}
	return nil
}

// mostWork returns the most that a trial's load can add up to on a throughput's axis, which is the objective times the seconds
// that it takes. It reads that from a launch of the baseline with the same requests, and lets every reply run to its limit.
// It reports false where the duration of a load bounds nothing.
func mostWork(plan *events.Plan, axis grading.Axis, baseline []*evidence.Trial, t events.Trial) (float64, bool) {
	// A slower launch may be kept for its rung of a ladder, and a latency has no bound.
	if !strings.HasSuffix(axis.Objective, "put") || len(t.Loads) != 1 || t.Loads[0].Requests == nil {
		return 0, false
	}
	for _, b := range baseline {
		r := Read(axis, b)
		sameGPUs := !plan.Grading.PerGPU || ptr.Or(b.Launch.GPUs, 1) == ptr.Or(t.Launch.GPUs, 1)
		if r.Invalid != "" || !sameGPUs || ptr.Value(r.Metrics.Completed) != *t.Loads[0].Requests {
			continue
		}
		m := r.Metrics
		allowed, tokens := ptr.Value(m.Work).AllowedTokens, ptr.Value(m.OutputTokens)
		if allowed == 0 || tokens == 0 || m.DurationS == nil {
			continue
		}
		work := r.Value * *m.DurationS * max(float64(allowed)/float64(tokens), 1)
		if axis.Objective == "goodput" {
			work *= *m.RequestThroughput / *metrics.Value(m, "goodput") // Every request may be good.
		}
		return work, true
	}
	return 0, false
}

// wasCutOff reports whether a trial's load was cut off as its request allowed.
func wasCutOff(t *evidence.Trial) bool {
	return t != nil && len(t.Measured) == 1 && t.Loads[0].CutOffAfter != nil && slices.Contains(t.Measured[0].Metrics.InvalidReasons, metrics.CutOff)
}

// ScoreAtMost returns the best score that a screen which was cut off could still have reached. It reports false for any other trial.
func (r *Rules) ScoreAtMost(axis grading.Axis, t *evidence.Trial) (float64, bool) {
	if !wasCutOff(t) {
		return 0, false
	}
	return scoreAtMost(r.plan, axis, r.BaselineLaunches(), t)
}

func scoreAtMost(plan *events.Plan, axis grading.Axis, baseline []*evidence.Trial, t *evidence.Trial) (float64, bool) {
	work, bounded := mostWork(plan, axis, baseline, t.Trial)
	if !bounded || slices.Contains(t.Measured[0].Metrics.InvalidReasons, metrics.ClientBound) {
		return 0, false
	}
	return math.Log(work / t.Loads[0].CutOffAfter.Seconds()), true
}

// CutOffScreens returns the candidate's screens that were cut off.
func (c *Candidate) CutOffScreens() (cut []*evidence.Trial) {
	for _, a := range c.Settled {
		if t := a.Side(events.Candidate); a.Measured() && wasCutOff(t) {
			cut = append(cut, t)
		}
	}
	return cut
}

// CutOffLossPct returns the least that a screen which was cut off loses against the anchor, or nil if that does not make it a clear
// loser. That happens when the anchor has changed since, when the client was to blame, and in a replay under other rules.
func (c *Candidate) CutOffLossPct(t *evidence.Trial) *float64 {
	score, bounded := scoreAtMost(c.plan, c.Axis, trials(c.past.baseline, events.ForBaseline, nil, events.Anchor), t)
	if !bounded || c.plan.TestsRegression() || len(c.anchors) == 0 || BrokenLimits(c.anchors) != nil {
		return nil
	}
	if screening := c.test().Screen(scores(c.anchors), score, c.past.Noise(c.Axis)); screening.Regressed {
		return new(-pct(screening.Gain))
	}
	return nil
}

// judgeCutOff reports whether a screen that was cut off settles the matter, and then concludes. Otherwise the candidate gets a whole one.
func (c *Candidate) judgeCutOff(t *evidence.Trial) bool {
	if len(c.Open) > 0 || c.Settled[len(c.Settled)-1].Side(events.Candidate) != t || c.CutOffLossPct(t) == nil {
		return false
	}
	c.Verdict.GradedOn = &c.Axis.Objective
	c.conclude(ruling{events.Revert, events.Regressed})
	return true
}

// cutOffInARow counts the screens at the end that were cut off.
func cutOffInARow(screens []*evidence.Trial) (n int) {
	for n < len(screens) && wasCutOff(screens[len(screens)-1-n]) {
		n++
	}
	return n
}

// screenScores returns the scores of the earlier screens against the stack, which show how the host has drifted.
// One that was cut off counts as below the anchor, and never sets the bar.
func (h History) screenScores(axis grading.Axis) (scores []float64) {
	screens := h.screens()
	for i, t := range screens {
		if r := Read(axis, t); r.Invalid == "" {
			scores = append(scores, r.Score)
		} else if wasCutOff(t) && cutOffInARow(screens[:i]) < mostCutOffInARow {
			scores = append(scores, math.Inf(-1))
		}
	}
	return scores
}
