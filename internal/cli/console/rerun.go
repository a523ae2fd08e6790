package console

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"gainsay/events"
	"gainsay/internal/audit/rerun"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
	"gainsay/projections/grading"
)

// RerunCommands prints every command that a rerun would start, and the folder that they would run in.
func RerunCommands(w io.Writer, plan *events.Plan) error {
	p := newPage(w)
	if plan.Server.IsRunning() {
		p.line("To measure %s again, load is sent to these running servers:", OneLine(plan.Variants[0].Name))
		for _, launch := range []events.Launch{plan.Server.Baseline, plan.Rerun.Best} {
			at := plan.Server.RunningAt(launch)
			p.line("  %s, with %s", OneLine(at.URL), OneLine(ptr.Or(at.APIKey, "no key")))
		}
		if client := plan.Workload.Command; len(client) > 0 {
			p.line("by this client, in %s:\n  %s", OneLine(plan.Dir), OneLine(recipe.Shell(client, nil, nil)))
		}
		return p.flush(w)
	}
	p.line("To measure %s again, these run in %s:", OneLine(plan.Variants[0].Name), OneLine(plan.Dir))
	for i, launch := range []events.Launch{plan.Server.Baseline, plan.Rerun.Best} {
		argv, env, err := recipe.Preview(plan.Server, launch)
		if err != nil {
			argv, env = slices.Concat(launch.Argv, launch.EnvArgs), launch.Env
		}
		p.line("  %-9s %s", []string{"baseline", "best"}[i], OneLine(recipe.Shell(argv, env, launch.Unset)))
	}
	if client := plan.Workload.Command; len(client) > 0 {
		p.line("  %-9s %s", "client", OneLine(recipe.Shell(client, nil, nil)))
	}
	if stop := plan.Server.StopCommand; len(stop) > 0 {
		p.line("  %-9s %s", "stop", OneLine(recipe.Shell(stop, nil, nil)))
	}
	if url := plan.Server.URL; url != nil {
		p.line("Requests go to %s.", OneLine(*url))
	}
	if key := plan.Server.APIKey; key != nil {
		p.line("They carry the key %s.", OneLine(*key))
	}
	return p.flush(w)
}

// Rerun prints a session's original result beside the result of measuring it again.
func Rerun(w io.Writer, r *rerun.Result, rules events.Grading) error {
	p, c := newPage(w), r.Rerun
	p.line("%s  %s", bold.Render(OneLine(r.Name)), faint.Render(r.Session))
	p.warnIf(r.Simulated, simulatedWarning)
	p.line("")
	switch {
	case c.Confirmed && c.Agrees != nil && !*c.Agrees:
		p.line("%s", yellow.Render("Confirmed, but the two gains differ by more than their noise."))
	case c.Confirmed:
		p.line("%s", green.Render("Confirmed."))
	default:
		p.line("%s", red.Render("Not confirmed."))
	}
	if r.Detail != nil {
		p.prose("", wording.Printable(*r.Detail))
	}
	for _, v := range r.Verdicts {
		p.prose(outcomeAndReason(v.Outcome, v.Reason)+": ", wording.Printable(v.Detail))
	}
	metric := grading.Resolve(rules, nil, nil).Metric()
	rows := [][]string{
		{"gain"}, {"interval"}, {"pairs"}, {fmt.Sprintf("baseline, %s", unit(metric))}, {fmt.Sprintf("best, %s", unit(metric))},
		{"baseline's score"}, {"best's score"}, {"hardware"}, {"engine"}, {"model's sha256"}, {"session"},
	}
	for _, s := range []rerun.Side{c.Original, c.Again} {
		baseline, best := summary.Sides(s.Comparison, metric)
		for i, cell := range []string{
			wording.Gain(s.GainPct), wording.Interval(s.GainIntervalPct), strconv.Itoa(s.Pairs),
			wording.Figure(cmp.Or(baseline, metrics.Value(s.BaselineMetrics, metric))), wording.Figure(cmp.Or(best, metrics.Value(s.Metrics, metric))),
			wording.Share(s.BaselineScore), wording.Share(s.Score), clipped(s.Hardware), clipped(s.EngineVersion), clipped(s.ModelSHA256), OneLine(s.Session),
		} {
			rows[i] = append(rows[i], cell)
		}
	}
	if c.Original.Image != nil {
		rows = slices.Insert(rows, len(rows)-1, []string{"image", clipped(c.Original.Image), clipped(c.Again.Image)})
	}
	p.nextTable("lll", []string{OneLine(summary.MeasureOf(rules.Objective).Name), "original", "again"}, rows)
	p.notes(&r.Document)
	return p.flush(w)
}

// clipped keeps a cell to the width of a session's id.
func clipped(text *string) string { return fmt.Sprintf("%.36s", orDash(text)) }
