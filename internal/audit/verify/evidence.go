package verify

import (
	"context"
	"slices"

	"gainsay/events"
	"gainsay/internal/launch/engine"
	"gainsay/internal/load/metrics"
	"gainsay/internal/load/outside"
	"gainsay/projections/sharedstate"
)

// attempt is what the checks have to remember of one attempt's chain.
type attempt struct {
	request *events.TrialRequested
	ended   bool
	// The trial in progress: how it started, whether it is ready, and how many of its loads are measured.
	started *events.TrialStarted
	ready   bool
	loads   int
	// tally sums up the load in progress, and indexes holds its requests' numbers.
	tally   *metrics.Tally
	indexes map[int]bool

	asked map[int]bool
	// ungraded holds the answers that wait for a grade, by hash.
	ungraded map[string]*events.Event
	// places gives the index of each event, and answers those of the answers, until the scoring is closed.
	places  map[events.Ref]int
	answers []int
}

func (v *verifier) attempt(e *events.Event) *attempt {
	if a := v.attempts[e.Chain.Name]; a != nil {
		return a
	}
	for _, granted := range slices.Backward(v.state.Attempts) {
		if granted.Request.Data.Attempt == e.Chain.Name {
			v.attempts[e.Chain.Name] = newAttempt(granted)
			return v.attempts[e.Chain.Name]
		}
	}
	v.trust("Events of attempts that the gate never requested, which count for nothing")
	return nil
}

func newAttempt(granted *sharedstate.Attempt) *attempt {
	a := &attempt{request: granted.Request.Data}
	if granted.Asking() != nil {
		a.asked, a.ungraded, a.places = map[int]bool{}, map[string]*events.Event{}, map[events.Ref]int{}
	}
	return a
}

// checkEvidence checks that an attempt did what was requested, and that its figures follow from its records.
func (v *verifier) checkEvidence(ctx context.Context, e *events.Event) error {
	a := v.attempt(e)
	if a == nil || a.ended {
		return nil // the fold ignores it too
	}
	if a.places != nil {
		a.places[e.Ref()] = e.Index
	}
	if _, claims := e.Data.(*events.AttemptClaimed); claims != (e.Index == 0) {
		v.disagree(e, "an attempt has one claim, which comes first")
	}
	switch data := e.Data.(type) {
	case *events.AttemptClaimed:
		if want := a.request.Hardware; want != nil && *want != data.Hardware {
			v.disagree(e, "it ran on %q, and the session is pinned to %q", data.Hardware, *want)
		}
	case *events.TrialStarted:
		if next := a.nextTrial(); data.Trial != next || next >= len(a.request.Trials) {
			v.disagree(e, "trial %d was not requested next", data.Trial)
			return errGiveUp
		}
		a.started, a.ready, a.loads, a.tally = data, false, 0, nil
		v.checkLaunch(e, a)
	case *events.TrialReady:
		a.ready = true
		if v.running(e, a, data.Trial) {
			v.checkLaunch(e, a)
		}
	case *events.RequestsRecorded:
		if v.loading(e, a, data.Trial, data.Load) {
			v.addRequests(e, a, data.Requests)
		}
	case *events.LoadMeasured:
		if v.loading(e, a, data.Trial, data.Load) {
			err := v.checkLoad(ctx, e, a, data)
			a.loads, a.tally, a.indexes = a.loads+1, nil, nil
			return err
		}
	case *events.ItemAnswered:
		if v.running(e, a, data.Trial) {
			v.checkAnswer(e, a, data)
		}
	case *events.AttemptEnded:
		a.ended, a.tally, a.indexes, a.asked = true, nil, nil, nil
		if data.Failure != nil && !data.Failure.Cause.BlamesLaunch() {
			v.trust("Attempts cut short by their host or an interruption, on their launcher's word")
		}
	}
	return nil
}

func (v *verifier) checkLaunch(e *events.Event, a *attempt) {
	if diff := launchDifference(v.state.Plan().Server, a.request.Trials[a.started.Trial].Launch, a.started, a.ready); diff != "" {
		v.disagree(e, "the trial did not run the launch that was requested: %s", diff)
	}
	if a.started.Container != nil {
		// That line numbers the devices as their host does, which the log does not record.
		v.trust("Container lines as they ran, with their labels and devices, on their launcher's word")
	}
}

func (a *attempt) nextTrial() int {
	if a.started == nil {
		return 0
	}
	return a.started.Trial + 1
}

func (v *verifier) running(e *events.Event, a *attempt, trial int) bool {
	if a.started == nil || a.started.Trial != trial || !a.ready {
		v.disagree(e, "trial %d is not running", trial)
		return false
	}
	return true
}

func (v *verifier) loading(e *events.Event, a *attempt, trial, load int) bool {
	if !v.running(e, a, trial) {
		return false
	}
	if load != a.loads || load >= len(a.request.Trials[trial].Loads) {
		v.disagree(e, "load %d was not requested next", load)
		return false
	}
	if a.tally == nil {
		a.tally, a.indexes = metrics.NewTally(v.state.Plan().Workload.Goodput), map[int]bool{}
	}
	return true
}

func (v *verifier) addRequests(e *events.Event, a *attempt, requests []events.Request) {
	for i := range requests {
		if a.indexes[requests[i].Index] {
			v.disagree(e, "request %d is recorded twice", requests[i].Index)
		}
		a.indexes[requests[i].Index] = true
		a.tally.Add(&requests[i])
	}
	v.report.Requests += len(requests)
}

func (v *verifier) checkLoad(ctx context.Context, e *events.Event, a *attempt, load *events.LoadMeasured) error {
	plan, trial := v.state.Plan(), a.request.Trials[load.Trial]
	want := events.LoadMeasured{Metrics: a.tally.Metrics()}
	basis, script := "its request records", trial.Launch.Engine == engine.Script
	switch {
	case figureless(load.Metrics) && load.Quality == nil:
		v.trust("Loads that gave no figures, on their launcher's word")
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
		want.Metrics, want.Quality, basis = result.Metrics, result.Quality, "its result file"
		v.trust("Loads by a script or an outside client, which have a result file and no request records")
		if want.Metrics.E2ENormIntvtyP90 == nil && load.Metrics.E2ENormIntvtyP90 != nil && outside.IsAIPerf(text) {
			want.Metrics.E2ENormIntvtyP90 = load.Metrics.E2ENormIntvtyP90
			v.trust("Interactivity figures read from AIPerf's own records, which are not stored")
		}
		if figureless(load.Metrics) {
			want.Metrics = load.Metrics
		}
		if want.Quality != nil && load.Quality != nil {
			want.Quality.Detail = load.Quality.Detail
		}
	case plan.Workload.Kind == events.KindSynthetic && load.Metrics.Valid:
		if n := trial.Loads[load.Load].Requests; n != nil && *n != len(a.indexes) {
			v.disagree(e, "it has %d request records, and %d were requested", len(a.indexes), *n)
		}
	}
	want.Metrics.Problems = load.Metrics.Problems // these quote errors, with secrets scrubbed
	if diff := difference(events.LoadMeasured{Metrics: load.Metrics, Quality: load.Quality}, want); diff != "" {
		v.disagree(e, "it does not follow from %s: %s", basis, diff)
	} else {
		v.report.Loads++
	}
	return nil
}

// figureless reports whether the metrics say only that there was no measurement.
func figureless(m events.Metrics) bool {
	return difference(m, events.Metrics{InvalidReasons: m.InvalidReasons, Problems: m.Problems, Notes: m.Notes}) == ""
}
