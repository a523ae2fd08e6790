package decide_test

import (
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
)

func reporting(edit func(*events.Metrics)) func(*truth) {
	return func(t *truth) {
		earlier := t.edit
		t.edit = func(l events.Load, m *events.Metrics) {
			if earlier != nil {
				earlier(l, m)
			}
			edit(m)
		}
	}
}

// outsideResult is what a client such as vLLM's reports of a thousand requests. It has no E2EL.
var outsideResult = reporting(func(m *events.Metrics) {
	m.Completed, m.Failed, m.InputTokens, m.OutputTokens = new(1000), new(0), new(1000*6000), new(1000*41)
	m.TTFTMeanMS, m.TPOTMeanMS, m.TPOTP50MS = new(100.0), new(2000 / *m.OutputThroughput), new(2000 / *m.OutputThroughput)
})

func outsidePlan(variants ...string) events.Plan {
	plan := decidetest.Plan(variants...)
	plan.Workload.Kind, plan.Workload.Command = events.KindCommand, []string{"client"}
	return plan
}

func wantDetail(t *testing.T, s *summary.Document, want string) {
	t.Helper()
	if got := s.Verdicts[0].Detail; !strings.Contains(got, want) {
		t.Errorf("the detail is %q, want %q in it", got, want)
	}
}

func TestAnOutsideResultIsHeldToTheAnchors(t *testing.T) {
	for want, edit := range map[string]func(*events.Metrics){
		"65.8% fewer prompt tokens":   func(m *events.Metrics) { m.InputTokens = new(1000 * 2050) },
		"3.0% fewer prompt tokens":    func(m *events.Metrics) { m.InputTokens = new(1000 * 5820) },
		"no count of prompt tokens":   func(m *events.Metrics) { m.InputTokens = nil },
		"no count of output tokens":   func(m *events.Metrics) { m.OutputTokens = new(0) },
		"no count of failed requests": func(m *events.Metrics) { m.Failed = nil },
		"no count of completed":       func(m *events.Metrics) { m.Completed = nil },
		"0.5% fewer requests":         func(m *events.Metrics) { m.Completed = new(995) },
		"5 of its 1000 requests":      func(m *events.Metrics) { m.Completed, m.Failed = new(995), new(5) },
		"replies are 51.2% shorter":   func(m *events.Metrics) { m.OutputTokens = new(1000 * 20) },
	} {
		for _, mode := range []events.Mode{events.ModeTune, events.ModeRegression} {
			t.Run(want+"/"+string(mode), func(t *testing.T) {
				plan := outsidePlan("V")
				plan.Grading.Mode = mode
				s := run(t, plan, effects{baseline: outsideResult, "V": both(faster(2), reporting(edit))})
				wantVerdicts(t, s, "V FAILED invalid_measurement")
				wantDetail(t, s, want)
			})
		}
	}
}

func TestOneLaunchMayLoseARequestByChance(t *testing.T) {
	launches := 0
	s := run(t, outsidePlan("V"), effects{baseline: outsideResult, "V": func(t *truth) {
		if t.speed, launches = 2*t.speed, launches+1; launches == 2 {
			reporting(func(m *events.Metrics) { m.Completed, m.Failed = new(999), new(1) })(t)
		}
	}})
	wantVerdicts(t, s, "V KEEP gain_proven")

	refusesTwo := reporting(func(m *events.Metrics) { m.Completed, m.Failed = new(998), new(2) })
	wantVerdicts(t, run(t, outsidePlan("V"), effects{baseline: both(outsideResult, refusesTwo), "V": faster(2)}), "V KEEP gain_proven")
}

func TestRepliesMayVaryAsMuchAsTheAnchorsOwn(t *testing.T) {
	plan := decidetest.Plan("V")
	plan.Workload.OutputTokens = nil
	launches := 0
	s := run(t, plan, effects{
		baseline: func(t *truth) { launches++; t.replyTokens = []int{85, 115, 95, 105, 110}[launches%5] },
		"V":      func(t *truth) { t.speed, t.replyTokens = 2*t.speed, 90 },
	})
	wantVerdicts(t, s, "V KEEP gain_proven")
	wantNear(t, "the headline", s.Validation.GainPct, 100, 2)
}

func TestALatencyIsNotBoughtWithTimeElsewhere(t *testing.T) {
	for _, c := range []struct {
		objective       string
		ttft, tpot      float64
		verdict, detail string
	}{
		{"tpot_p50_ms", 100, 15, "KEEP gain_proven", "Proven better"},
		{"tpot_p50_ms", 800, 4.6, "RECORDED tradeoff", "take 9.3% longer from end to end"},
		{"tpot_p50_ms", 700, 5, "RECORDED tradeoff", "the first comes later"},
		{"tpot_p50_ms", 124, 19.4, "REVERT gain_unproven", "sends its tokens later, or in bursts. That could explain a gain of"},
		{"ttft_mean_ms", 50, 20, "KEEP gain_proven", "Proven better"},
		{"ttft_mean_ms", 50, 21.7, "RECORDED tradeoff", "take 2.0% longer from end to end"},
	} {
		plan := outsidePlan("V")
		plan.Grading.Objective = c.objective
		timed := func(ttft, tpot float64) func(*truth) {
			return reporting(func(m *events.Metrics) { m.TTFTMeanMS, m.TPOTMeanMS, m.TPOTP50MS = &ttft, &tpot, &tpot })
		}
		s := run(t, plan, effects{baseline: both(outsideResult, timed(100, 20)), "V": timed(c.ttft, c.tpot)})
		wantVerdicts(t, s, "V "+c.verdict)
		wantDetail(t, s, c.detail)
	}
}

func TestAValidationOnLessWorkHasNoGain(t *testing.T) {
	s := start(t, outsidePlan("U", "V"))
	s.playUntil(t, effects{baseline: outsideResult, "U": faster(2), "V": faster(2)}.world(), purpose(events.ForValidation))
	cuts := reporting(func(m *events.Metrics) { m.InputTokens = new(1000 * 2050) })
	doc := s.finish(t, effects{baseline: outsideResult, "V": both(faster(2), cuts)}.world())
	wantEnd(t, doc, events.StatusDegraded, "global_converged")
	if doc.Validation.GainPct != nil || !hasNote(doc, "less work") {
		t.Errorf("the validation has the gain %v and the notes %q", doc.Validation.GainPct, doc.Validation.Notes)
	}
}

func TestAnOpenLoopLastsLongEnoughToShowAQueue(t *testing.T) {
	plan := decidetest.Plan()
	plan.Workload.Requests, plan.Workload.Rate, plan.Workload.Uncapped = nil, new(10.0), true
	plan.Grading.Limits = map[string]float64{"ttft_mean_ms": 500}
	s := start(t, plan)
	doc := s.finish(t, effects{baseline: func(t *truth) {
		t.edit = func(l events.Load, m *events.Metrics) {
			m.E2ELP50MS, m.TTFTMeanMS, m.OpenLoop = new(8000.0), new(100.0), &events.OpenLoop{}
			if !l.Uncapped || *l.Requests < 80 {
				m.OpenLoop.Unsteady = new("it was too short")
			}
		}
	}}.world())
	wantEnd(t, doc, events.StatusCompleted, "global_converged")
	if got := s.State.Size.Data.Requests; got != 320 {
		t.Errorf("%d requests, want 320", got)
	}
}

func TestALoadThatCannotTellStopsAtTheBaseline(t *testing.T) {
	plan := decidetest.Plan("V")
	plan.Workload.Rate, plan.Grading.Limits = new(20.0), map[string]float64{"ttft_p99_ms": 800}
	tooShort := reporting(func(m *events.Metrics) {
		m.OpenLoop = &events.OpenLoop{Unsteady: new(metrics.TooShort(750*time.Millisecond, 880*time.Millisecond, 20))}
	})
	s := run(t, plan, effects{baseline: tooShort, "V": faster(2)})
	wantEnd(t, s, events.StatusFailed, events.StopBaselineFailed)
	if !strings.Contains(*s.Detail, "71 requests") {
		t.Errorf("the detail is %q, and should say how many requests would do", *s.Detail)
	}

	s = run(t, plan, effects{"V": both(faster(2), tooShort)})
	wantVerdicts(t, s, "V REVERT limit_exceeded")
	wantDetail(t, s, "It is not shown to meet a limit")
}

func TestAKeepSaysWhichWorkWasNotCompared(t *testing.T) {
	s := run(t, outsidePlan("V"), effects{"V": faster(2)})
	wantDetail(t, s, "how much of each prompt it read could not be compared")
	s = run(t, outsidePlan("V"), effects{baseline: reporting(func(m *events.Metrics) { m.OutputTokens = nil }), "V": faster(2)})
	wantDetail(t, s, "nor the length of its replies")
	if s = run(t, outsidePlan("V"), effects{baseline: outsideResult, "V": faster(2)}); strings.Contains(s.Verdicts[0].Detail, "compared") {
		t.Errorf("with every count, the detail is %q", s.Verdicts[0].Detail)
	}
}

func TestABoundOnTPOTProvesOnlyItsOwnGain(t *testing.T) {
	plan := decidetest.Plan("A", "B", "C")
	plan.Grading.Objective = "tpot_p50_ms"
	paced := func(ms float64) func(*truth) {
		return reporting(func(m *events.Metrics) { m.TPOTP50MS, m.Work = &ms, &events.Work{} })
	}
	atMost := func(ms float64) func(*truth) {
		return reporting(func(m *events.Metrics) {
			m.TPOTP50MS, m.Work = nil, &events.Work{TPOTAtMost: map[string]float64{"tpot_p50_ms": ms}}
		})
	}
	s := run(t, plan, effects{baseline: paced(10), "A": atMost(11), "B": both(faster(2), atMost(5)), "C": paced(4)})
	wantVerdicts(t, s, "A FAILED invalid_measurement", "B KEEP gain_proven", "C REVERT gain_unproven")
	wantDetail(t, s, "because its replies came all at once")

	s = run(t, plan, effects{baseline: atMost(10)})
	wantEnd(t, s, events.StatusFailed, events.StopBaselineFailed)
	if !strings.Contains(*s.Detail, "came all at once") {
		t.Errorf("the detail is %q", *s.Detail)
	}
}

func TestAnOutsideClientsVaryingPromptsMustBeShownEqual(t *testing.T) {
	for share, want := range map[float64]string{1: "V KEEP gain_proven", 0.7: "V REVERT gain_unproven"} {
		launches := 0
		varies := reporting(func(m *events.Metrics) {
			launches++
			m.InputTokens = new(1000 * []int{4800, 7200, 6000, 5100, 6900}[launches%5])
		})
		cuts := reporting(func(m *events.Metrics) { m.InputTokens = new(int(share * float64(*m.InputTokens))) })
		plan := outsidePlan("V")
		plan.Grading.MaxPairs = 3
		wantVerdicts(t, run(t, plan, effects{baseline: both(outsideResult, varies), "V": both(faster(3), cuts)}), want)
	}
}
