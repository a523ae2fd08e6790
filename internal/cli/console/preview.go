package console

import (
	"fmt"
	"io"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/forecast"
	"gainsay/internal/session/summary"
)

// Preview prints what a plan would run, and what it would cost.
func Preview(w io.Writer, v *forecast.Preview) error {
	p := newPage(w)
	if len(v.Missing) == 0 {
		p.line("%s is a valid plan.\n", bold.Render(OneLine(v.Name)))
	} else {
		p.line("%s is a valid plan, as far as can be checked here. This machine is not ready to run it:", bold.Render(OneLine(v.Name)))
		for _, what := range v.Missing {
			p.prose("  - ", OneLine(what))
		}
		p.line("")
	}
	for _, c := range append([]forecast.Command{v.Baseline}, v.Variants...) {
		title := bold.Render(OneLine(c.Name))
		if c.DuplicateOf != nil {
			title += " (the same launch as " + OneLine(*c.DuplicateOf) + ")"
		}
		if c.URL != nil {
			c.Line = "already running at " + *c.URL
		}
		p.line("%s\n  %s", title, wording.Printable(c.Line))
	}
	if v.Levers != nil {
		p.line("%s", bold.Render("search"))
		var rows [][]string
		for _, l := range v.Levers {
			var labels []string
			for _, s := range l.Settings {
				labels = append(labels, s.Label)
			}
			rows = append(rows, []string{OneLine(l.Name), OneLine(strings.Join(labels, ", "))})
		}
		for _, line := range columns("ll", rows) {
			p.line("  %s", line)
		}
	}
	p.line("")
	if v.Model != nil {
		p.prose("Model      ", describeModel(v.Model))
	}
	p.prose("Objective  ", fmt.Sprintf("%s, in %s mode", summary.MeasureOf(v.Grading.Objective).Name, v.Mode))
	if v.Sizing != nil {
		p.prose("Limits     ", v.Sizing.DescribeLimits()+". Each launch is searched for the highest rate that meets them.")
	}
	if f := v.Fidelity; f != nil {
		p.prose("Fidelity   ", fmt.Sprintf("up to %s, with a margin of %g nats a token", f.Asks(), f.MaxDivergence))
	}
	switch {
	case v.Task == nil && v.Fidelity != nil:
	case v.Task == nil:
		p.prose("Accuracy   ", "not checked")
	case v.Task.Name == events.QualityGate:
		p.prose("Accuracy   ", "the script's own quality_gate")
	default:
		p.prose("Accuracy   ", fmt.Sprintf("%d %s items, with a margin of %g points", v.Task.Items, v.Task.Name, v.Task.MaxDropPct))
	}
	if len(v.Downloads) > 0 {
		p.prose("Downloads  ", describeDownloads(v.Downloads))
	}
	unit := "Launches   "
	if v.Baseline.URL != nil {
		unit = "Rounds     "
	}
	p.prose(unit, fmt.Sprintf("about %d (from %d to %d)", v.Launches.Typical, v.Launches.Fewest, v.Launches.Most))
	p.prose("Time       ", describeTime(v))
	if v.Budget != nil {
		p.prose("Budget     ", describeBudget(v))
	}
	for _, n := range v.Notes {
		p.prose(yellow.Render("note: "), wording.Printable(n))
	}
	return p.flush(w)
}
