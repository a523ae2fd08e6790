package replay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/audit"
	"gainsay/internal/audit/replay"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/decidetest"
)

type record struct {
	audit.Source
	events []*events.Event
}

func (r *record) Events(_ context.Context, fn func(*events.Event) error) error {
	for _, e := range r.events {
		if err := fn(e); err != nil {
			return err
		}
	}
	return nil
}

// session keeps small (+5 %) and big (+50 %, with half the TTFT). slow loses half, with a quarter
// of the TTFT, and trap gains 30 % and loses 10 points.
func session(t *testing.T) *record {
	t.Helper()
	plan := decidetest.Plan("small", "slow", "big", "trap")
	plan.Accuracy = decidetest.Task(200)
	r, launches := &record{}, 0
	s := decidetest.Session{OnEvent: func(e *events.Event) { r.events = append(r.events, e) }}
	s.Start(plan)
	err := s.Finish(func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		launches++
		wobble := 1 + 0.002*float64(launches*7%3-1)
		speed, ttft := 100*wobble, 100/wobble
		for name, by := range map[string][2]float64{"small": {1.05, 1}, "slow": {0.5, 0.25}, "big": {1.5, 0.5}, "trap": {1.3, 1}} {
			if trial.Launch.Env[name] != "" {
				speed, ttft = speed*by[0], ttft*by[1]
			}
		}
		return decidetest.Server{
			Measure: func(events.Load) events.Metrics {
				return events.Metrics{Valid: true, OutputThroughput: &speed, TotalThroughput: new(2 * speed), TTFTP99MS: &ttft}
			},
			Answer: func(q int) events.Status {
				return map[bool]events.Status{true: events.Wrong, false: events.Correct}[trial.Launch.Env["trap"] != "" && q < 20]
			},
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestOtherRulesChangeVerdictsAndClaimOnlyWhatWasMeasured(t *testing.T) {
	moment, err := replay.At(t.Context(), session(t), "")
	if err != nil {
		t.Fatal(err)
	}
	before, _ := json.Marshal(moment.View.Session())
	for setting, want := range map[string]struct {
		summary, runsOut string
		headline         float64
	}{
		"min_gain_pct=1":                    {"changed [] best [small big] pending []", "", 57.5},
		"objective=total_throughput":        {"changed [] best [small big] pending []", "", 57.5},
		"grading.min_gain_pct=10":           {"changed [small] best [] pending []", "big was measured on baseline + small,", 0},
		"accuracy.max_drop_pct=15":          {"changed [trap] best [small big trap] pending []", "baseline + small + big + trap was never validated", 0},
		"objective=ttft_p99_ms":             {"changed [small slow trap] best [] pending [slow]", "slow is undecided: it needs more pairs", 0},
		"limits.total_throughput=1":         {"changed [] best [small big] pending []", "", 57.5},
		"grading.limits.ttft_p99_ms = 0.01": {"changed [small big trap] best [] pending []", "never on what these rules", 0},
	} {
		r, err := moment.Judge([]string{setting})
		if err != nil {
			t.Fatal(err)
		}
		runsOut, headline := strings.Join(r.Replay.RunsOut, " "), 0.0
		if r.Validation.GainPct != nil {
			if headline = *r.Validation.GainPct; *r.Validation.GradedOn != r.Grading.Objective {
				t.Errorf("%s: the headline is on %s", setting, *r.Validation.GradedOn)
			}
		}
		got := fmt.Sprintf("changed %v best %v pending %v", r.Replay.Changed, r.Best.Stack, r.Pending)
		if got != want.summary || !strings.Contains(runsOut, want.runsOut) || (runsOut == "") != (want.runsOut == "") || math.Abs(headline-want.headline) > 1 {
			t.Errorf("%s: %s, headline %g, %q; want %+v", setting, got, headline, runsOut, want)
		}
	}
	for _, setting := range []string{
		"min_gain_pct", "speed=1", "accuracy.min_gain_pct=1", "min_gain_pct=NaN", "min_gain_pct=-1", "max_pairs=2.5",
		"false_keep_rate=0.5", "objective=queue_p50_ms", "objective=throughput_at_limits", "limits.speed=1", "limits.ttft_p99_ms=soon",
	} {
		if _, err := moment.Judge([]string{setting}); !badinput.Is(err) {
			t.Errorf("%s: %v", setting, err)
		}
	}
	if after, _ := json.Marshal(moment.View.Session()); string(after) != string(before) {
		t.Errorf("judging changed the session from\n%s\nto\n%s", before, after)
	}
}

func TestAMomentIsNamedByIDNumberOrTime(t *testing.T) {
	r, start := session(t), time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	r.events = r.events[:200] // none of these cites another by id
	for i, e := range r.events {
		e.ID, e.Time = fmt.Sprintf("0%04d-x", i+1), start.Add(time.Duration(i)*time.Second)
	}
	for name, want := range map[string]int{
		"": len(r.events), "7": 7, "00012-x": 12, "00012": 12, "0s": 1, "90.5s": 91, "2026-03-01T13:00:09+01:00": 10, "2100-01-01": len(r.events),
	} {
		if m, err := replay.At(t.Context(), r, name); err != nil || m.At.Number != want || m.Events != len(r.events) {
			t.Errorf("%q: %+v, %v; want event %d", name, m, err, want)
		}
	}
	for _, name := range []string{"0", "-1", "99999", "0001", "yesterday", "2020-01-01", "-5s"} {
		if _, err := replay.At(t.Context(), r, name); !badinput.Is(err) {
			t.Errorf("%q: %v", name, err)
		}
	}
}
