package verify

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load/metrics"
	"gainsay/internal/load/outside"
	"gainsay/projections/evidence"
)

// attemptChecks is what the checks have to remember of one attempt.
type attemptChecks struct {
	// Record holds the events so far. Unlike the gate's, it goes on after a revocation, since what follows is in the log too.
	evidence.Record
	hardware    *string
	timeLimited bool
	// trials counts those that have started.
	trials int
	// tally sums up the load in progress, and indexes holds its requests' numbers.
	tally   *metrics.Tally
	indexes map[int]bool
	// search takes the place of tally in a search for the capacity.
	search *searchChecks
	// timings is a hash of their times, in any order.
	timings uint64

	asked, replied map[int]bool
	// ungraded holds the answers and replies that wait for the scorer, by hash, and answers the index of each of them in the chain.
	ungraded map[string]*events.Event
	answers  []int
}

func (v *verifier) attempt(e *events.Event) *attemptChecks {
	if a := v.attempts[e.Chain.Name]; a != nil {
		return a
	}
	requested := v.state.Attempt(e.Chain.Name)
	if requested == nil {
		v.trust("Events of attempts that the gate never requested, which count for nothing")
		return nil
	}
	request := requested.Request.Data
	a := &attemptChecks{Record: evidence.New(request, evidence.Keep{}), hardware: request.Hardware, timeLimited: request.TimeLimit != nil, asked: map[int]bool{}, replied: map[int]bool{}, ungraded: map[string]*events.Event{}}
	v.attempts[e.Chain.Name] = a
	return a
}

// checkEvidence checks that an attempt did what was requested, and that its figures follow from its records.
func (v *verifier) checkEvidence(ctx context.Context, e *events.Event) (err error) {
	a := v.attempt(e)
	if a == nil || a.Ended.Known() {
		return nil // The gate ignores it too.
	}
	if _, claims := e.Data.(*events.AttemptClaimed); claims != (e.Index == 0) {
		v.disagree(e, "an attempt has one claim, which comes first")
	}
	switch data := e.Data.(type) {
	case *events.AttemptClaimed:
		if want := a.hardware; want != nil && *want != data.Hardware {
			v.disagree(e, "it ran on %q, and the session is pinned to %q", data.Hardware, *want)
		}
	case *events.TrialStarted:
		if data.Trial != a.trials || a.trials >= len(a.Trials) {
			v.disagree(e, "trial %d was not requested next", data.Trial)
			return errGiveUp
		}
		a.trials, a.tally = a.trials+1, nil
		v.checkLaunch(e, a.Trials[data.Trial].Launch, data, false)
	case *events.TrialReady:
		if a.trials == 0 || data.Trial != a.trials-1 {
			v.disagree(e, "trial %d is not running", data.Trial)
		} else {
			v.checkLaunch(e, a.Trials[data.Trial].Launch, a.Trials[data.Trial].Started.Data, true)
		}
	case *events.RequestsRecorded:
		if v.loading(e, a, data.Trial, data.Load) {
			v.addRequests(e, a, data)
		}
	case *events.LoadMeasured:
		if v.loading(e, a, data.Trial, data.Load) {
			err = v.checkLoad(ctx, e, a, data)
			a.tally, a.indexes, a.search = nil, nil, nil
		}
	case *events.ItemAnswered:
		if v.running(e, a, data.Trial) {
			v.checkAnswer(e, a, data)
		}
	case *events.ReplyRecorded:
		if v.running(e, a, data.Trial) {
			v.checkReply(e, a, data)
		}
	case *events.AttemptEnded:
		a.tally, a.indexes, a.asked, a.replied = nil, nil, nil, nil
		if data.Failure == nil && slices.ContainsFunc(a.Trials, func(t evidence.Trial) bool { return len(t.Measured) < len(t.Loads) }) {
			v.disagree(e, "it says that the attempt ran to its end, and some of its measurements are missing")
		} else if data.Failure != nil && !data.Failure.Cause.BlamesLaunch() {
			v.trust("Attempts cut short by their host or an interruption, on their launcher's word")
		}
	}
	_ = a.Apply(e) // The session's own fold reports what is wrong with it.
	if !a.NeedsScoring() {
		a.DropPositions()
	}
	return err
}

func (v *verifier) checkLaunch(e *events.Event, launch events.Launch, started *events.TrialStarted, ready bool) {
	if diff := launchDifference(v.state.Plan().Server, launch, started, ready); diff != "" {
		v.disagree(e, "the trial did not run the launch that was requested: %s", diff)
	}
}

func (v *verifier) running(e *events.Event, a *attemptChecks, trial int) bool {
	if a.trials == 0 || trial != a.trials-1 || !a.Trials[trial].Ready.Known() {
		v.disagree(e, "trial %d is not running", trial)
		return false
	}
	return true
}

func (v *verifier) loading(e *events.Event, a *attemptChecks, trial, load int) bool {
	if !v.running(e, a, trial) {
		return false
	}
	if t := &a.Trials[trial]; load != len(t.Measured) || load >= len(t.Loads) {
		v.disagree(e, "load %d was not requested next", load)
		return false
	}
	if a.tally == nil {
		a.tally, a.indexes, a.timings = metrics.NewTally(v.state.Plan().Workload.Goodput), map[int]bool{}, 0
		a.search = newSearchChecks(a.Trials[trial].Loads[load], v.state.Plan().Workload)
	}
	return true
}

var timingSeed = maphash.MakeSeed()

func (v *verifier) addRequests(e *events.Event, a *attemptChecks, batch *events.RequestsRecorded) {
	requests := batch.Requests
	if a.search != nil && !a.search.add(batch) {
		v.disagree(e, "its requests are not those of the next step of a search for the capacity")
	}
	for i := range requests {
		if a.indexes[requests[i].Index] {
			v.disagree(e, "request %d is recorded twice", requests[i].Index)
		}
		a.indexes[requests[i].Index] = true
		if a.search == nil {
			a.tally.Add(&requests[i])
		}
		a.timings += maphash.Comparable(timingSeed, [2]time.Duration{requests[i].Sent, requests[i].End})
	}
	v.report.Requests += len(requests)
}

func (v *verifier) checkLoad(ctx context.Context, e *events.Event, a *attemptChecks, load *events.LoadMeasured) error {
	plan, trial := v.state.Plan(), &a.Trials[load.Trial]
	want := events.LoadMeasured{Metrics: a.tally.Metrics(), Jobs: a.tally.Jobs()}
	basis, script := "its request records", trial.Launch.Engine == engine.Script
	if load.Metrics.Valid && len(a.indexes) > 0 {
		// No two real loads agree to the nanosecond.
		if earlier := v.loads[a.timings]; earlier != "" {
			v.disagree(e, "its request records are those of the load %s, so that evidence is used twice", earlier)
		}
		v.loads[a.timings] = e.ID
	}
	switch {
	case slices.Contains(load.Metrics.InvalidReasons, metrics.CutOff):
		if asked := trial.Loads[load.Load]; asked.CutOffAfter == nil || len(a.indexes) >= ptr.Value(asked.Requests) || load.Metrics.Valid || !withoutFigures(load.Metrics) {
			v.disagree(e, "it says that the load was cut off, and only an unfinished load with a time limit can be, which then has no figures")
		}
		v.trust("Screens that were cut off, on their launcher's word that the time was up")
		return nil
	case withoutFigures(load.Metrics) && load.Quality == nil:
		v.trust("Loads that gave no figures, on their launcher's word")
		return nil
	case a.search != nil:
		want.Metrics, want.Jobs = a.search.result(load.Metrics.Capacity, a.timeLimited)
	case v.redacted && load.Result != nil:
		v.trust("Loads whose result file is left out, taken as recorded")
		return nil
	case script || plan.Workload.Kind == events.KindCommand:
		var text []byte
		if load.Result != nil && v.blobs[*load.Result] {
			var err error
			if text, err = v.source.Blob(ctx, *load.Result); err != nil {
				return err
			}
		}
		result := outside.Parse(text, script)
		result.HoldTo(plan.Workload, trial.Loads[load.Load])
		outside.HoldToProbe(&result.Metrics, load.Probe)
		want.Metrics, want.Quality, basis = result.Metrics, result.Quality, "its result file"
		v.trust("Loads by a script or an outside client, which have a result file and no request records")
		if want.Metrics.E2ENormIntvtyP90 == nil && load.Metrics.E2ENormIntvtyP90 != nil && outside.IsAIPerf(text) {
			want.Metrics.E2ENormIntvtyP90 = load.Metrics.E2ENormIntvtyP90
			v.trust("Interactivity figures read from AIPerf's own records, which are not stored")
		}
		if d, _ := outside.Describe(text); d.SGLang && load.Metrics.E2ELMeanMS == nil { // A launcher of commit be85cd9 did not read them.
			m := &want.Metrics
			m.E2ELMeanMS, m.E2ELP50MS, m.E2ELP90MS, m.E2ELP99MS = nil, nil, nil, nil
		}
		if withoutFigures(load.Metrics) {
			want.Metrics = load.Metrics
		}
		if want.Quality != nil && load.Quality != nil {
			want.Quality.Detail = load.Quality.Detail
			if load.Quality.Bounds == nil { // A launcher of commit be85cd9 recorded none.
				want.Quality.Bounds = nil
			}
		}
	case plan.Workload.Kind == events.KindSynthetic && load.Metrics.Valid:
		if n := trial.Loads[load.Load].Requests; n != nil && *n != len(a.indexes) {
			v.disagree(e, "it has %d request records, and %d were requested", len(a.indexes), *n)
		}
	}
	// The gauges are the engine's word, and no verdict depends on them or on the diagnosis.
	want.Metrics.Gauges, want.Metrics.Bottleneck = load.Metrics.Gauges, load.Metrics.Bottleneck
	// These are the launcher's sentences. They quote errors with secrets masked, and another version may word them otherwise.
	want.Metrics.Problems = load.Metrics.Problems
	if own, theirs := want.Metrics.OpenLoop, load.Metrics.OpenLoop; own != nil && theirs != nil && (own.Unsteady == nil) == (theirs.Unsteady == nil) {
		own.Unsteady = theirs.Unsteady
	}
	if len(want.Metrics.Notes) == len(load.Metrics.Notes) {
		want.Metrics.Notes = load.Metrics.Notes
	}
	if diff := difference(events.LoadMeasured{Metrics: load.Metrics, Quality: load.Quality, Jobs: load.Jobs}, want); diff != "" {
		v.disagree(e, "it does not follow from %s: %s", basis, diff)
	} else {
		v.report.Loads++
	}
	return nil
}

// withoutFigures reports whether the metrics say only that there was no measurement.
func withoutFigures(m events.Metrics) bool {
	return difference(m, events.Metrics{InvalidReasons: m.InvalidReasons, Problems: m.Problems, Notes: m.Notes, Gauges: m.Gauges, Bottleneck: m.Bottleneck}) == ""
}
