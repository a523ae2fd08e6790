package page

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/audit/replay"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
)

// maxRunsOut bounds the lines that say what a scenario would need more measurements to decide.
const maxRunsOut = 6

// whatIf is the session's evidence, judged under other rules.
type whatIf struct {
	Scenarios []scenario
	// The rest is the form, which only a served page has.
	Query               url.Values
	Numbers             []fact
	Objectives, Metrics []string
}

type scenario struct {
	Anchor, Title string
	Settings      []string
	// Asked is set for the reader's own settings, and Problem when they are bad.
	Asked   bool
	Problem string
	Result  *replay.Result
	Recipe  string
	RunsOut []string
	Rows    []scenarioRow
}

type scenarioRow struct {
	replay.Variant
	Anchor string
}

func (b *builder) whatIf(query url.Values) *whatIf {
	plan := b.State.Plan()
	if len(b.page.Tried()) == 0 || plan.Workload == nil || plan.Rerun != nil {
		return nil
	}
	w := &whatIf{Query: query, Objectives: replay.Objectives(plan), Metrics: metrics.Keys()}
	rule := func(key string, value float64) {
		w.Numbers = append(w.Numbers, fact{Name: key, Value: fmt.Sprint(value)})
	}
	preset := func(key string, value any, title string) {
		w.Scenarios = append(w.Scenarios, scenario{Anchor: fmt.Sprintf("whatif-%d", len(w.Scenarios)+1), Title: title, Settings: []string{fmt.Sprintf("%s=%v", key, value)}})
	}
	g := plan.Grading
	if g.Mode == events.ModeRegression {
		rule("max_loss_pct", g.MaxLossPct)
		preset("max_loss_pct", g.MaxLossPct/2, fmt.Sprintf("A loss of %g%% were too much", g.MaxLossPct/2))
	} else {
		rule("min_gain_pct", g.MinGainPct)
		for _, least := range []float64{5, 20} {
			if least > g.MinGainPct {
				preset("min_gain_pct", least, fmt.Sprintf("A gain had to reach %g%%", least))
			}
		}
	}
	rule("false_keep_rate", g.FalseKeepRate)
	rule("noise_pct", g.NoisePct)
	if g.FalseKeepRate > 0.001 {
		preset("false_keep_rate", 0.001, "Only one useless variant in 1,000 could be kept")
	}
	if a := plan.Accuracy; a != nil && a.Task != "quality_gate" {
		rule("max_drop_pct", a.MaxDropPct)
		for _, margin := range []float64{a.MaxDropPct / 2, min(a.MaxDropPct+10, 100)} {
			preset("max_drop_pct", margin, fmt.Sprintf("The accuracy margin were %g points", margin))
		}
	}
	if f := plan.Fidelity; f != nil {
		rule("max_divergence", f.MaxDivergence)
		for _, margin := range []float64{f.MaxDivergence / 2, f.MaxDivergence * 5} {
			preset("max_divergence", margin, fmt.Sprintf("The fidelity margin were %g nats a token", margin))
		}
	}
	for _, objective := range []string{"output_throughput", "e2e_norm_intvty_p90", "ttft_p50_ms"} {
		if objective != g.Objective && slices.Contains(w.Objectives, objective) && metrics.Value(b.page.Baseline.Metrics, objective) != nil {
			preset("objective", objective, "The objective were "+summary.MeasureOf(objective).Name)
		}
	}
	if settings := w.asked(); len(settings) > 0 {
		w.Scenarios = append(w.Scenarios, scenario{Anchor: "whatif-asked", Title: "Your settings", Settings: settings, Asked: true})
	}
	for i := range w.Scenarios {
		b.judge(&w.Scenarios[i])
	}
	return w
}

// asked returns the settings that the form was sent with.
func (w *whatIf) asked() []string {
	var settings []string
	for _, field := range append([]fact{{Name: "objective"}}, w.Numbers...) {
		if value := w.Query.Get(field.Name); value != "" {
			settings = append(settings, field.Name+"="+value)
		}
	}
	if value := w.Query.Get("limit"); value != "" {
		settings = append(settings, "limits."+w.Query.Get("limit_on")+"="+value)
	}
	return settings
}

func (b *builder) judge(s *scenario) {
	result, err := (&replay.Moment{View: &b.View}).Judge(s.Settings)
	if err != nil {
		s.Problem = strings.TrimSpace(capital(err.Error()) + ". " + errors.FlattenHints(err))
		return
	}
	s.Result, s.Recipe = result, stackWords(result.Best.Stack)
	if s.RunsOut = result.Replay.RunsOut; len(s.RunsOut) > maxRunsOut {
		s.RunsOut = append(s.RunsOut[:maxRunsOut-1], fmt.Sprintf("The command below lists %d more.", len(s.RunsOut)-maxRunsOut+1))
	}
	for _, v := range result.Replay.Variants {
		if v.Changed() || v.OffPath || s.Asked {
			s.Rows = append(s.Rows, scenarioRow{v, verdictAnchor(b.verdictOf(v.Variant))})
		}
	}
}
