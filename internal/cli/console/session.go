package console

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/projections/grading"
)

// Session prints the result first, then each verdict with its reason, and last the launch line.
func Session(w io.Writer, view *summary.View) error {
	p, s := newPage(w), view.Session()
	p.heading(s)
	p.result(s)
	switch plan := view.State.Plan(); s.Kind {
	case summary.KindImported:
		p.imported(s, s.Imported)
		p.evaluation(s)
		p.notes(s)
	case summary.KindEvaluation:
		p.evaluation(s)
		p.notes(s)
	case summary.KindComparison:
		p.running(view, s)
	default:
		p.answer(s)
		p.curve(s, plan)
		if view.State.Baseline.Known() && (s.Capacity == nil || plan.TriesVariants() || plan.ChecksAnswers()) {
			p.measured(view, s)
			p.sideBySide(s)
			p.boundBy(s)
			p.verdicts(s)
			p.layouts(s)
			p.sweep(s.Sweep)
		} else {
			p.boundBy(s)
		}
		p.notes(s)
		p.recipe(s)
	}
	return p.flush(w)
}

// heading prints the session's name and its state.
func (p *page) heading(s *summary.Document) {
	status := s.StatusWords()
	if s.Imported == nil {
		status += ", " + s.Effort()
	}
	p.line("%s  %s", bold.Render(OneLine(s.Name)), faint.Render(s.Session))
	p.line("%s", OneLine(status))
	switch {
	case s.WaitingFor != nil:
		p.prose("Waiting: ", OneLine(s.Doing()))
	case s.Status == summary.StatusInterrupted:
		p.prose("It stopped at: ", OneLine(s.Doing()))
	case s.Unfinished():
		p.prose("Now: ", OneLine(s.Doing()))
	}
	if s.Resume != nil {
		p.line("To go on: %s", OneLine(*s.Resume))
	}
	p.warnIf(s.Simulated, simulatedWarning)
	p.warnIf(s.Redacted, "Redacted: the text of requests and replies is left out.")
	if s.Detail != nil {
		p.line("")
		p.prose("", wording.Printable(*s.Detail))
	}
}

func (p *page) recipe(s *summary.Document) {
	if s.Best.Recipe != nil {
		p.line("\n%s\n  %s", bold.Render(s.RecipeTitle()+":"), wording.Printable(*s.Best.Recipe))
		p.diff(s.Best)
		p.shares(s.Best.Shares)
		p.noteList(s.Best.Notes)
	}
}

// Diff prints how a recipe differs from the user's line.
func Diff(w io.Writer, best summary.Best) error {
	p := newPage(w)
	if p.diff(best); len(best.Diff) == 0 {
		p.line("%s: none", summary.DiffTitle)
	}
	return p.flush(w)
}

func (p *page) diff(best summary.Best) {
	if len(best.Diff) > 0 {
		p.line("%s", bold.Render(summary.DiffTitle+":"))
	}
	for _, line := range best.DiffLines() {
		style := green
		if line[0] == '-' {
			style = red
		}
		p.line("  %s", style.Render(OneLine(line)))
	}
}

func (p *page) result(s *summary.Document) {
	p.line("")
	p.styledProse(tones[s.Result.Tone], s.Result.Line())
	if s.Result.Basis != "" {
		p.prose("", wording.Printable(s.Result.Basis))
	}
	if b := s.ShortBudget; b != nil {
		p.line("")
		p.shortBudget(b, s.Status == events.StatusRunning)
	}
}

func (p *page) shortBudget(b *summary.ShortBudget, running bool) {
	p.styledProse(yellow, b.Text)
	switch {
	case b.Command == nil:
	case running:
		p.line("To go on with that budget, press Ctrl-C or let this session end, and then:\n  %s", OneLine(*b.Command))
	default:
		p.line("To go on with that budget:\n  %s", OneLine(*b.Command))
	}
}

// measured prints the speed, and what checks the answers.
func (p *page) measured(view *summary.View, s *summary.Document) {
	plan := view.State.Plan()
	p.line("")
	if s.Capacity == nil {
		p.prose("Speed     ", speedLine(s, plan, view.State.Best))
	}
	if s.Fidelity != nil {
		p.prose("Fidelity  ", fidelityLine(s))
	}
	if s.Fidelity == nil || s.Task != nil {
		p.prose("Accuracy  ", accuracyLine(s))
	}
	p.search(s)
}

func speedLine(s *summary.Document, plan *events.Plan, best events.Launch) string {
	metric := grading.Resolve(plan.Grading, nil, nil).Metric()
	if metrics.Value(s.Baseline.Metrics, metric) == nil {
		metric = "output_throughput"
	}
	perGPU, units := plan.Grading.PerGPU && strings.HasSuffix(metric, "put"), unit(metric)
	if perGPU {
		units += " per GPU"
	}
	// The figures behind the gain come before those of a median launch, whose ratio is not quite the gain.
	value := func(paired *float64, m *events.Metrics, l events.Launch) string {
		figure, atMost := grading.ValueOrBound(m, metric)
		figure = cmp.Or(paired, figure)
		if perGPU && figure != nil {
			figure = new(*figure / float64(ptr.Or(l.GPUs, 1)))
		}
		if atMost {
			return "at most " + wording.Figure(figure)
		}
		return wording.Figure(figure)
	}
	speed := value(nil, s.Baseline.Metrics, plan.Server.Baseline) + " " + units
	if v := s.Validation; v.Metrics != nil {
		relation := "against"
		if v.Confirmed && !metrics.LowerIsBetter(metric) {
			relation = "up from"
		}
		before, after := summary.Sides(v.Comparison, metric)
		speed = fmt.Sprintf("%s %s, %s %s", value(after, v.Metrics, best), units, relation, value(before, v.BaselineMetrics, plan.Server.Baseline))
	}
	if noise := s.Baseline.NoisePct; noise != nil {
		speed += "; the baseline varies by " + wording.Percent(noise) + " between launches"
	}
	return speed
}

func fidelityLine(s *summary.Document) string {
	line := "replies are compared on up to " + s.Fidelity.Asks()
	if t := s.Baseline.Fidelity; t != nil && t.Divergence != nil {
		line = fmt.Sprintf("the baseline diverges from itself by %s nats a token, on %s", summary.Nats(t.Divergence), s.Fidelity.Asks())
	}
	return line + fmt.Sprintf("; a variant may add at most %g", s.Fidelity.MaxDivergence)
}

func accuracyLine(s *summary.Document) string {
	card := s.Baseline.Accuracy
	switch {
	case s.Task == nil || card == nil:
		return "not checked"
	case s.Task.Name == events.QualityGate:
		return "the script's own quality_gate"
	}
	line := fmt.Sprintf("the baseline scores %s on %d %s items", wording.Share(card.Score), s.Task.Items, s.Task.Name)
	if card.Correct+card.Wrong < card.Items {
		line += fmt.Sprintf(" (%s of those answered)", wording.Share(card.ScoreAnswered))
	}
	if flips := s.Baseline.FlipPct; flips != nil {
		line += ", and " + wording.Percent(flips) + " flip between launches"
	}
	if slices.Contains(s.Validation.Notes, events.NoteAccuracyUninformative) {
		return line + "; that is too low for a drop to show, so accuracy is not checked"
	}
	return line + fmt.Sprintf("; a KEEP is proven to lose at most %g points", s.Task.MaxDropPct)
}

func (p *page) verdicts(s *summary.Document) {
	if tried := s.Tried(); len(tried) > 0 {
		p.line("")
		p.verdictTable(tried)
	}
	if len(s.Pending) > 0 {
		p.line("")
		p.prose("Undecided: ", OneLine(strings.Join(s.Pending, ", ")))
	}
	remark := s.WhichInterval()
	if len(s.Best.Stack) > 0 && s.Mode != events.ModeRegression && !s.Validation.Reused {
		remark += fmt.Sprintf(" A KEEP's own gain was selected for being large, so quote the headline. Among this many variants, expect at most %.2g false KEEPs.", s.ExpectedFalseKeeps)
	}
	if remark != "" {
		p.line("")
		p.prose("", strings.TrimSpace(remark))
	}
}

func (p *page) verdictTable(verdicts []summary.Verdict) {
	if len(verdicts) == 0 {
		return
	}
	diverges := slices.ContainsFunc(verdicts, func(v summary.Verdict) bool { return v.Fidelity != nil })
	scores := !diverges || slices.ContainsFunc(verdicts, func(v summary.Verdict) bool { return v.Accuracy != nil })
	var rows [][]string
	add := func(row []string, divergence, score, answered string) {
		if diverges {
			row = append(row, divergence)
		}
		if scores {
			row = append(row, score, answered)
		}
		rows = append(rows, row)
	}
	add([]string{"variant", "verdict", "gain", "interval", "pairs"}, "divergence", "score", "answered")
	for _, v := range verdicts {
		score, answered, pairs := wording.Unmeasured, wording.Unmeasured, strconv.Itoa(v.Pairs)
		if v.Accuracy != nil {
			score, answered = wording.Share(v.Accuracy.Score), wording.Share(v.Accuracy.ScoreAnswered)
		}
		if v.Pairs == 0 && v.GainPct != nil {
			pairs = "screen"
		}
		add([]string{OneLine(v.Variant), outcomeAndReason(v.Outcome, v.Reason), wording.Gain(v.GainPct), wording.Interval(v.GainIntervalPct), pairs},
			summary.Nats(ptr.Value(v.Fidelity).Divergence), score, answered)
	}
	for i, line := range columns("llrrrrrr"[:len(rows[0])], rows) {
		if i == 0 {
			p.line("%s", faint.Render(line))
			continue
		}
		p.line("%s", line)
		v := verdicts[i-1]
		detail := v.Detail
		if v.DegradeReason != nil {
			detail += fmt.Sprintf(" Graded on %s: %s.", summary.MeasureOf(*v.GradedOn).Name, *v.DegradeReason)
		}
		if v.Origin == events.FromSearch {
			p.prose("    ", wording.Printable(v.Note))
		}
		p.prose("    ", wording.Printable(detail))
	}
}

func (p *page) sweep(sweep *events.SweepFinished) {
	if sweep == nil {
		return
	}
	p.line("")
	if sweep.Status != events.SweepSucceeded {
		p.prose("", wording.Printable(fmt.Sprintf("Sweep %s. %s", sweep.Status, sweep.Detail)))
		return
	}
	p.line("%s", bold.Render(fmt.Sprintf("Sweep of %s (%s), one launch a side", summary.MeasureOf(sweep.Metric).Name, unit(sweep.Metric))))
	var rows [][]string
	for _, r := range sweep.Pairs {
		remark := ""
		switch {
		case r.GuardHolds == nil:
		case *r.GuardHolds:
			remark = "guard holds "
		default:
			remark = "guard broken "
		}
		if sweep.BestConc != nil && *sweep.BestConc == r.Conc {
			remark += "(largest speedup)"
		}
		rows = append(rows, []string{strconv.Itoa(r.Conc), wording.Figure(r.BaselineValue), wording.Figure(r.OptimizedValue), wording.Speedup(r.Speedup), remark})
	}
	p.table("", "rrrrl", []string{"concurrency", "baseline", "best", "speedup", ""}, rows)
}

func (p *page) notes(s *summary.Document) {
	var notes []string
	coded := map[string]bool{}
	for _, n := range s.Notes {
		coded[n.Code] = true
		notes = append(notes, cmp.Or(n.Text, summary.Spaced(n.Code)))
	}
	for _, n := range s.Validation.Notes {
		if !coded[n] {
			notes = append(notes, n)
		}
	}
	p.noteList(notes)
}

// Sessions prints a list of sessions.
func Sessions(w io.Writer, all []summary.Listing) error {
	var rows [][]string
	for _, l := range all {
		rows = append(rows, []string{
			OneLine(l.Session), OneLine(l.Name), l.StartedAt.Local().Format("2006-01-02 15:04"), string(l.Kind), string(l.Status),
			tones[l.Result.Tone].Render(OneLine(l.Result.Line())), strings.Join(l.Labels(), ", "),
		})
	}
	p := newPage(w)
	for i, line := range columns("lllllll", append([][]string{{"session", "name", "started", "kind", "status", "result", ""}}, rows...)) {
		if i == 0 {
			p.line("%s", faint.Render(line))
			continue
		}
		p.line("%s", line)
		if l := all[i-1]; l.Resume != nil {
			p.line("    %s; to go on: %s", OneLine(l.Doing()), OneLine(*l.Resume))
		} else if l.Unfinished() {
			p.line("    %s", OneLine(l.Doing()))
		}
	}
	return p.flush(w)
}

// Outputs prints what launches wrote, each stream under a heading.
func Outputs(w io.Writer, outputs []sessions.Output) error {
	for _, o := range outputs {
		if _, err := fmt.Fprintf(w, "== %s, attempt %s, %s\n%s\n", OneLine(o.Of), OneLine(o.Attempt), o.Stream, wording.Printable(strings.TrimRight(o.Text, "\r\n"))); err != nil {
			return err
		}
	}
	return nil
}
