package console

import (
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/sessionstest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/summary"
)

func TestAClearWinSaysWhichIntervalToQuoteAndGivesOneSpeed(t *testing.T) {
	var screen strings.Builder
	view, progress := &summary.View{}, NewProgress(&screen)
	s := decidetest.Session{OnEvent: func(e *events.Event) {
		testenv.Check(t, view.Apply(e))
		progress.Event(e, &view.State)
	}}
	s.Start(decidetest.Plan("a"))
	testenv.Check(t, s.Finish(sessionstest.Speeds(1e6, map[string]float64{"a": 1.3})))
	testenv.Check(t, Session(&screen, view))
	row := view.Session().SideBySide()[0].Rows[0]
	wantText(t, screen.String(), "no validation is needed", "Quote the headline's 95% interval", "Speed "+row.Candidate+" tokens/s, up from "+row.Anchor)
}

func TestTheTableOfARegressionTestHasTheIntervalThatDecided(t *testing.T) {
	for metric, want := range map[string]string{"output_throughput": "-20.0% to +25.0%", "tpot_p50_ms": "-20.0% to +25.0%", "goodput": "-1.0% to +1.0%"} {
		v := summary.Verdict{}
		v.GradedOn, v.GainPct, v.GainIntervalPct = &metric, new(0.0), &[2]float64{-20, 25}
		v.Figures = []events.Figure{{Metric: strings.Replace(metric, "goodput", "ttft_p50_ms", 1), Anchor: new(1.0), ChangePct: new(0.0), IntervalPct: &[2]float64{-1, 1}}}
		s := summary.Document{Mode: events.ModeRegression, Verdicts: []summary.Verdict{v}}
		testenv.Equal(t, "the interval when graded on "+metric, s.SideBySide()[0].Rows[0].Interval, want)
		testenv.Equal(t, "the recorded interval", wording.Interval(v.Figures[0].IntervalPct), "-1.0% to +1.0%")
	}
}
