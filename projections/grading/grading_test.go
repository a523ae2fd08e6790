package grading_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/projections/grading"
)

const interactivity = "e2e_norm_intvty_p90"

// load is a valid measurement, whose total throughput is five times its output.
func load(throughput, ttft float64) *events.LoadMeasured {
	return &events.LoadMeasured{Metrics: events.Metrics{
		Valid: true, OutputThroughput: &throughput, TotalThroughput: new(5 * throughput), TTFTP99MS: &ttft, E2ENormIntvtyP90: new(20.0),
	}}
}

func invalid(reason string) *events.LoadMeasured {
	return &events.LoadMeasured{Metrics: events.Metrics{InvalidReasons: []string{reason}, TTFTP99MS: new(1.0)}}
}

func loads(all ...*events.LoadMeasured) []*events.LoadMeasured { return all }

func TestOnlyAValidMeasurementWithoutInteractivityFallsBack(t *testing.T) {
	whole, blind := load(100, 1), load(100, 1)
	blind.Metrics.E2ENormIntvtyP90 = nil
	for name, c := range map[string]struct {
		anchor, candidate []*events.LoadMeasured
		reason            string
	}{
		"nothing measured yet":   {},
		"every figure":           {anchor: loads(whole), candidate: loads(whole)},
		"an invalid launch":      {anchor: loads(whole), candidate: loads(invalid("failed_requests"))},
		"one blind candidate":    {loads(whole), loads(whole, blind), "candidate_axes_missing"},
		"the anchor comes first": {loads(blind), loads(blind), "current_best_axes_missing"},
	} {
		axis := grading.Resolve(events.Grading{Objective: interactivity, MinGainPct: 1}, c.anchor, c.candidate)
		objective, guarded, minGain := interactivity, true, 2.0
		if c.reason != "" {
			objective, guarded, minGain = "output_throughput", false, 1
		}
		switch {
		case axis.DegradeReason != c.reason:
			t.Errorf("%s: axis.DegradeReason is %v, want %v", name, axis.DegradeReason, c.reason)
		case axis.Objective != objective:
			t.Errorf("%s: axis.Objective is %v, want %v", name, axis.Objective, objective)
		case axis.Guarded != guarded:
			t.Errorf("%s: axis.Guarded is %v, want %v", name, axis.Guarded, guarded)
		case axis.MinGainPct != minGain:
			t.Errorf("%s: axis.MinGainPct is %v, want %v", name, axis.MinGainPct, minGain)
		}
	}
}

func TestOnlyThroughputsAreDividedByDevices(t *testing.T) {
	for objective, want := range map[string]struct{ value, score float64 }{
		"output_throughput": {25, math.Log(25)},
		"ttft_p99_ms":       {80, -math.Log(80)},
		interactivity:       {20, math.Log(20)},
	} {
		r := grading.Resolve(events.Grading{Objective: objective, PerGPU: true}, nil, nil).Read(&events.Launch{GPUs: new(4)}, load(100, 80))
		switch {
		case r.Value != want.value:
			t.Errorf("%s: r.Value is %v, want %v", objective, r.Value, want.value)
		case math.Abs(r.Score-want.score) > 1e-12:
			t.Errorf("%s: math.Abs(r.Score-want.score) is %v, want at most 1e-12", objective, math.Abs(r.Score-want.score))
		case (r.Guard != nil && *r.Guard == 125) != (objective == interactivity):
			t.Errorf("%s: (r.Guard != nil && *r.Guard == 125) is %v, want %v", objective, (r.Guard != nil && *r.Guard == 125), (objective == interactivity))
		}
	}
}

func TestALadderIsReadAtItsBestRungWithinTheLimits(t *testing.T) {
	axis := grading.Resolve(events.Grading{Objective: "throughput_at_limits", Limits: map[string]float64{"ttft_p99_ms": 100}}, nil, nil)
	for name, c := range map[string]struct {
		rungs   []*events.LoadMeasured
		value   float64
		broken  bool
		invalid string
	}{
		"the limit itself is met":            {rungs: loads(load(10, 50), load(20, 100), load(40, 101)), value: 20},
		"throughput that peaks early":        {rungs: loads(load(10, 50), load(30, 60), load(20, 70)), value: 30},
		"no rung meets it":                   {rungs: loads(load(10, 200), load(20, 300)), value: 10, broken: true},
		"an invalid rung":                    {rungs: loads(invalid("failed_requests"), load(20, 50)), value: 20},
		"a client that gives out first":      {rungs: loads(load(10, 50), invalid("client_bound")), invalid: "client_bound"},
		"a client that gives out afterwards": {rungs: loads(load(10, 50), load(20, 200), invalid("client_bound")), value: 10},
		"no rung":                            {invalid: "nothing was measured"},
	} {
		r := axis.Read(&events.Launch{}, c.rungs...)
		switch {
		case r.Value != c.value:
			t.Errorf("%s: r.Value is %v, want %v", name, r.Value, c.value)
		case (r.Broken != nil) != c.broken:
			t.Errorf("%s: (r.Broken != nil) is %v, want %v", name, (r.Broken != nil), c.broken)
		case !strings.Contains(r.Invalid, c.invalid):
			t.Errorf("%s: r.Invalid is %q, want it to hold %q", name, r.Invalid, c.invalid)
		case (r.Invalid == "") != (c.invalid == ""):
			t.Errorf("%s: (r.Invalid == \"\") is %v, want %v", name, (r.Invalid == ""), (c.invalid == ""))
		}
	}
}

func TestLimitsCutBothWaysAndWhatIsUnmeasuredMeetsNone(t *testing.T) {
	limits := map[string]float64{"output_throughput": 200, "total_throughput": 500, "ttft_p99_ms": 50, "tpot_p99_ms": 1e9}
	want := []string{"output_throughput is 100 against a limit of 200", "tpot_p99_ms was not measured", "ttft_p99_ms is 80 against a limit of 50"}
	if got, _ := grading.Resolve(events.Grading{Limits: limits}, nil, nil).Broken(&load(100, 80).Metrics); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAFallOfExactlyTheBandHolds(t *testing.T) {
	axis := grading.Resolve(events.Grading{NoisePct: 5}, nil, nil)
	if !axis.Holds(math.Log(95)-math.Log(100)) || axis.Holds(math.Log(0.9499)) {
		t.Error("the band does not end at a fall of 5 %")
	}
}

func TestTheRecordCountsFallbacksAndKeepsWhatWasAsked(t *testing.T) {
	var r grading.Record
	fellBack := &events.VerdictReached{DegradeReason: new("candidate_axes_missing")}
	for _, data := range []events.Payload{
		&events.SessionStarted{Plan: events.Plan{Grading: events.Grading{Objective: interactivity}}}, fellBack, &events.VerdictReached{}, nil, fellBack,
	} {
		r.Apply(&events.Event{Data: data})
	}
	want := []string{"2 comparison(s) fell back from e2e_norm_intvty_p90 to output_throughput: candidate_axes_missing"}
	if got := r.Notes(); !slices.Equal(got, want) || r.Asked.Objective != interactivity {
		t.Errorf("asked for %s, with the notes %q", r.Asked.Objective, got)
	}
}
