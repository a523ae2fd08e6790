package summary_test

import (
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
)

func wantResult(t *testing.T, doc *summary.Document, kind summary.Kind, tone summary.Tone, line string) {
	t.Helper()
	if doc.Kind != kind || doc.Result.Tone != tone || !strings.Contains(doc.Result.Line(), line) {
		t.Errorf("got a %s with %+v, want a %s that is %s and says %q", doc.Kind, doc.Result, kind, tone, line)
	}
	if row := doc.Listing(); row.Result.Line() != doc.Result.Line() || row.Result.Tone != tone || row.Status != doc.Status {
		t.Errorf("the list says %+v, and the session %+v", row, doc.Result)
	}
}

func TestEachKindOfSessionHasItsOwnResult(t *testing.T) {
	regression := func(p *events.Plan) { p.Grading.Mode = events.ModeRegression }
	for _, c := range []struct {
		variant string
		edit    func(*events.Plan)
		kind    summary.Kind
		tone    summary.Tone
		line    string
	}{
		{"faster", func(*events.Plan) {}, summary.KindTuning, summary.Good, "% output throughput"},
		{"slower", func(*events.Plan) {}, summary.KindTuning, summary.Neutral, "No change: the baseline stands"},
		{"faster", func(p *events.Plan) { p.Budget = new(8 * time.Minute) }, summary.KindTuning, summary.Warn, "the budget ran out"},
		{"faster", func(p *events.Plan) { p.Server.Baseline.Env = map[string]string{"crash": "1"} }, summary.KindTuning, summary.Bad, "No result"},
		{"faster", regression, summary.KindRegression, summary.Good, "Passed"},
		{"slower", regression, summary.KindRegression, summary.Bad, "Regressed: slower is worse than the baseline"},
		{"slower", func(p *events.Plan) { p.Workload, p.Variants = nil, nil }, summary.KindEvaluation, summary.Neutral, "100.0% score on qa"},
	} {
		plan := checkedPlan(c.variant)
		c.edit(&plan)
		wantResult(t, sessionstest.Play(t, plan, world()).Session(), c.kind, c.tone, c.line)
	}
}

func TestASearchThatHardlyBeganDoesNotSayThatTheBaselineStands(t *testing.T) {
	plan := checkedPlan()
	plan.Search = &events.Search{}
	for _, name := range strings.Split("abcdefghijkl", "") {
		plan.Search.Levers = append(plan.Search.Levers, events.Lever{Name: name, Settings: []events.Setting{{Label: "1", Env: map[string]string{name: "1"}}}})
	}
	for budget := 10 * time.Minute; budget < time.Hour; budget += 3 * time.Minute {
		plan.Budget = &budget
		if doc := sessionstest.Play(t, plan, world()).Session(); doc.Search.Probes > 0 {
			wantResult(t, doc, summary.KindTuning, summary.Warn, "No change: the budget ran out early in the search")
			return
		}
	}
	t.Error("no budget paid for a probe")
}

func TestAServerThatWasNotComparedIsNotCalledWorse(t *testing.T) {
	s, view := start(t, decidetest.RunningPlan("B"))
	playUntil(s, func() bool { return s.State.Baseline.Known() })
	s.Append(events.Control("s"), &events.StopRequested{})
	testenv.Check(t, s.Finish(world()))
	wantResult(t, view.Session(), summary.KindComparison, summary.Warn, "Inconclusive: B was not compared with A")
}

func TestACapacityThatWasNotFoundInTimePromisesNoBudget(t *testing.T) {
	plan := decidetest.CapacityPlan(1)
	plan.Budget = new(10 * time.Minute)
	doc := sessionstest.Play(t, plan, func(*events.TrialRequested, events.Trial) decidetest.Server {
		return decidetest.Server{Measure: func(load events.Load) events.Metrics {
			m := decidetest.Capacity(10)(load)
			m.Capacity.Rate, m.Capacity.RateInterval, m.Capacity.Problem = nil, nil, new(events.CapacityOutOfTime)
			return m
		}}
	}).Session()
	wantResult(t, doc, summary.KindCapacity, summary.Bad, "No result: the capacity was not found in time")
	if b := doc.ShortBudget; b == nil || !strings.Contains(b.Text, "or more") {
		t.Errorf("got %+v, want only a lower bound", b)
	}
}

func TestAWithdrawnSessionShowsNoGain(t *testing.T) {
	s, view := start(t, checkedPlan("faster"))
	testenv.Check(t, s.Finish(world()))
	s.Append(events.Control("s"), &events.SessionWithdrawn{Reason: "wrong model"})
	wantResult(t, view.Session(), summary.KindTuning, summary.Bad, "Withdrawn")
	if row := view.Session().Listing(); row.GainPct != nil || row.Score != nil {
		t.Errorf("its row is %+v, want no gain and no score", row)
	}
}

func TestAnImportedGainKeepsItsOwnAxis(t *testing.T) {
	var view summary.View
	imported := &events.SessionImported{Name: "theirs", Status: events.StatusCompleted, Validation: &events.ImportedValidation{}}
	imported.Grading.Objective = new("e2e_norm_intvty_p90")
	imported.Validation.GainPct, imported.Validation.GradedOn = new(12.0), new("e2e_norm_intvty_p50")
	testenv.Check(t, view.Apply(&events.Event{Chain: events.Control("s"), Data: imported}))
	wantResult(t, view.Session(), summary.KindImported, summary.Neutral, "+12.0% interactivity (p50)")
}

func TestASessionThatHasNotEndedSaysWhereItIs(t *testing.T) {
	s, view := start(t, decidetest.Plan("faster", "other"))
	servers := sessionstest.Speeds(100, map[string]float64{"faster": 1.2, "other": 1.2})
	for s.Decide(); s.State.Open().Request.Data.Purpose != events.ForValidation; s.Decide() {
		s.Play(servers)
	}
	doc := view.Session()
	wantResult(t, doc, summary.KindTuning, summary.Neutral, "Validating: 2 of 2 variants kept")
	testenv.Equal(t, "the time left", *doc.TimeLeftS, float64(2*s.State.ValidationPlan.Data.Pairs*70))
	if !strings.HasPrefix(*doc.Step, "validation, pair 1 of") || doc.Resume != nil {
		t.Errorf("got %+v, want the validation's first pair", doc.Progress)
	}

	view.Presence = summary.Presence{Interrupted: true}
	wantResult(t, view.Session(), summary.KindTuning, summary.Warn, "Interrupted: 2 of 2 variants kept, and not validated yet")
	testenv.Equal(t, "the command", *view.Session().Resume, "gainsay resume s")
	view.Presence.Record = true
	testenv.Equal(t, "a bundle's session can be resumed", view.Session().Resume != nil, false)

	view.Presence = summary.Presence{HoldUp: "no launcher is running"}
	testenv.Equal(t, "the status", view.Session().Status, summary.StatusWaiting)
	testenv.Equal(t, "the cause", view.Session().Doing(), "no launcher is running")
}

func TestASessionThatAwaitsProposalsIsWaiting(t *testing.T) {
	plan := decidetest.Plan()
	plan.AwaitProposals = true
	s, view := start(t, plan)
	for s.Decide(); s.State.Open() != nil; s.Decide() {
		s.Play(world())
	}
	if p := view.Progress(); p.Status != summary.StatusWaiting || !strings.Contains(p.Doing(), "awaits proposals") || p.TimeLeftS != nil {
		t.Errorf("got %+v, want it to await proposals", p)
	}
}

func TestARegressionTestSaysHowManyPairsItNeeds(t *testing.T) {
	plan := decidetest.Plan("same")
	plan.Grading.Mode = events.ModeRegression
	afterANoisyBaseline := func() summary.Progress {
		s, view := start(t, plan)
		for _, speed := range []float64{100, 106} {
			s.Decide()
			s.Play(sessionstest.Speeds(speed, nil))
		}
		s.Decide()
		return view.Progress()
	}
	if p := afterANoisyBaseline(); *p.PairsLeft < 30 || *p.TimeLeftS != float64(2*plan.Grading.MaxPairs*70) || !strings.Contains(p.Doing(), "more than max_pairs allows") {
		t.Errorf("got %q, want many pairs, and the time of those that are allowed", p.Doing())
	}
	plan.Budget = new(15 * time.Minute)
	if b := afterANoisyBaseline().ShortBudget; b == nil || !strings.Contains(b.Text, "a larger grading.max_loss_pct") {
		t.Errorf("got %+v, want it to say that a larger budget is not enough", b)
	}
}

func TestASessionThatLeavesMostOfItsBudgetSaysWhy(t *testing.T) {
	plan := decidetest.Plan("faster")
	plan.Budget = new(8 * time.Minute)
	if b := sessionstest.Play(t, plan, world()).Session().ShortBudget; b == nil || !strings.Contains(b.Text, "The session stopped after 2m20s") {
		t.Errorf("got %+v, want the time of the baseline's two launches", b)
	}
}
