package console

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/accuracy/fidelity"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/summary"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/lineage"
)

// shownFlips is how many flipped answers, and how many changed replies, a trial lists without --full.
const shownFlips = 5

// branch is a line of a tree, with those below it.
type branch struct {
	text  string
	below []*branch
}

// add makes a branch below b. It escapes the text, so callers pass it as it was recorded.
func (b *branch) add(event, format string, args ...any) *branch {
	child := &branch{text: OneLine(fmt.Sprintf(format, args...))}
	if event != "" {
		child.text += "  " + faint.Render(OneLine(event))
	}
	b.below = append(b.below, child)
	return child
}

func (p *page) branches(indent string, all []*branch) {
	for i, b := range all {
		fork, stem := "├─ ", "│  "
		if i == len(all)-1 {
			fork, stem = "└─ ", "   "
		}
		p.line("%s%s", faint.Render(indent+fork), b.text)
		p.branches(indent+stem, b.below)
	}
}

func describeSource(s *lineage.Source) string {
	text := "from the plan"
	switch {
	case s.Origin == events.FromProbe:
		text = "a probe of the search, which is never kept"
	case s.Origin == events.FromSearch:
		text = "from the search"
	case s.Origin == events.FromEarlier:
		text = "the earlier session's recipe"
	case s.By != nil:
		text = "proposed by " + *s.By
	}
	if s.Note != "" {
		text += ": " + s.Note
	}
	return text
}

// traceOptions says which metric a trace shows, and whether it lists every request and answer.
type traceOptions struct {
	metric string
	full   bool
}

// Trace prints a decision's evidence as a tree. Each line ends with the id of the event behind it.
func Trace(w io.Writer, t *lineage.Trace, full bool) error {
	p, root := newPage(w), &branch{}
	var comparison events.Comparison
	var ratios []float64
	if v := t.Verdict; v != nil {
		p.line("%s  %s  %s", bold.Render(OneLine(v.Variant)), outcomeAndReason(v.Outcome, v.Reason), faint.Render(OneLine(t.ID)))
		p.prose("", wording.Printable(v.Detail))
		if comparison = v.Comparison; v.Test != nil {
			ratios = v.Test.LogRatios
		}
	} else {
		p.line("%s  %s", bold.Render("Validation of "+OneLine(strings.Join(t.Validation.Stack, " + "))), faint.Render(OneLine(t.ID)))
		comparison, ratios = t.Validation.Comparison, t.Validation.LogRatios
	}
	if session := root.add(t.Session, "session %s", t.Name); t.Earlier != nil {
		session.add(*t.Earlier, "continues an earlier session, which chose what to try and proves nothing here")
	}
	if t.Source != nil {
		root.add(t.Source.Event.ID, "%s", describeSource(t.Source))
	}
	ruleBranch(root, t)
	options := traceOptions{grading.Resolve(t.Rule.Grading, nil, nil).Metric(), full}
	if comparison.GradedOn != nil {
		speed := root.add("", "speed: %s %s, interval %s", wording.Gain(comparison.GainPct), summary.MeasureOf(*comparison.GradedOn).Name, wording.Interval(comparison.GainIntervalPct))
		for i, ratio := range ratios {
			speed.add("", "pair %d: %s", i+1, wording.Gain(new(100*math.Expm1(ratio))))
		}
		if v := t.Verdict; v != nil && v.Test != nil {
			speed.add("", "statistic %s against a boundary of %s", wording.Figure(v.Test.Statistic), wording.Figure(v.Test.Boundary))
			if own := v.Test.OwnSpread; own != nil {
				speed.add("", "on its own spread alone, %s against %s", wording.Figure(&own.Statistic), wording.Figure(&own.Boundary))
			}
		}
		if slices.Contains(metrics.Keys(), *comparison.GradedOn) {
			options.metric = *comparison.GradedOn
		}
	}
	if v := t.Verdict; v != nil && v.AccuracyTest != nil {
		a := v.AccuracyTest
		root.add("", "accuracy: lost %g and won %g of %d, a drop of %.1f points and at most %.1f", a.Lost, a.Won, a.Items, a.DropPct, a.BoundPct)
	}
	if v := t.Verdict; v != nil && v.Fidelity != nil {
		f := v.Fidelity
		b := root.add("", "fidelity: %s of %s nats a token, interval %s, over %s of %s", summary.MethodName(f.Method), summary.Nats(f.Divergence),
			summary.NatsInterval(f.DivergenceInterval), wording.Count(f.Tokens, "token"), wording.Count(f.Requests, "request"))
		b.add("", "the baseline's own is %s, and the excess at most %s", summary.Nats(f.BaselineDivergence), summary.Nats(f.ExtraBound))
		b.add("", "broken replies: %s", summary.DescribeBroken(f))
	}
	for _, a := range slices.Concat(t.Attempts, t.Baseline) {
		options.attempt(root, a)
	}
	p.branches("", root.below)
	return p.flush(w)
}

func ruleBranch(root *branch, t *lineage.Trace) {
	g := t.Rule.Grading
	rule := root.add(t.Rule.Event.ID, "rule, version %d: %s", t.Rule.Version, g.Objective)
	switch {
	case t.Verdict == nil && t.Validation.Reused:
		rule.add("", "the KEEP's own pairs, since its win was too clear to need more; their 95%% interval takes its noise from all launches of each side")
		return
	case t.Verdict == nil:
		rule.add("", "a number of pairs that was fixed beforehand, and their 95%% interval")
		return
	case g.Mode == events.ModeRegression:
		rule.add("", "max_loss_pct %g, false_keep_rate %g, max_pairs %d", g.MaxLossPct, g.FalseKeepRate, g.MaxPairs)
	default:
		rule.add("", "min_gain_pct %g, noise_pct %g, false_keep_rate %g, max_pairs %d", g.MinGainPct, g.NoisePct, g.FalseKeepRate, g.MaxPairs)
	}
	for _, key := range slices.Sorted(maps.Keys(g.Limits)) {
		rule.add("", "limit: %s %g", key, g.Limits[key])
	}
	if margin := t.Rule.MaxDivergence; margin != nil {
		rule.add("", "fidelity, max_divergence %g", *margin)
	}
	if t.Rule.Task != nil {
		rule.add("", "task %s, max_drop_pct %g", *t.Rule.Task, *t.Rule.MaxDropPct)
	}
}

func (d traceOptions) attempt(root *branch, a *lineage.AttemptNode) {
	remark := ""
	if !a.Measured && slices.ContainsFunc(a.Trials, func(t *lineage.TrialNode) bool { return len(t.Loads) > 0 }) {
		remark = ", cut short, so its measurements do not count"
	}
	b := root.add(a.Event.ID, "%s %s%s", a.Purpose, a.Attempt, remark)
	if a.Claim != nil {
		h := a.Claim.Host
		gpus := ""
		if len(h.GPUs) > 0 {
			gpus = fmt.Sprintf(", %d x %s, driver %s", len(h.GPUs), h.GPUs[0].Name, h.GPUs[0].Driver)
		}
		b.add("", "host %s: %s/%s, %s%s", h.Name, h.OS, h.Arch, wording.Count(h.Cores, "core"), gpus)
	}
	for _, t := range a.Trials {
		trial := b.add(t.Event.ID, "%s: %s", t.Side, recipe.Shell(t.Argv, t.Env, nil))
		if r := t.Ready; r != nil {
			model := r.Model.Name + labelled(", sha256 ", r.Model.SHA256) + labelled(", engine ", r.EngineVersion)
			if r.Simulated {
				model += ", SIMULATED"
			}
			trial.add("", "ready in %s: model %s", r.Boot.Round(time.Millisecond), model)
		}
		for _, l := range t.Loads {
			d.load(trial, l)
		}
		d.replies(trial, t.Replies)
		d.answers(trial, t.Answers)
		if t.Ended != nil && t.Ended.Failure != nil {
			trial.add("", "failed: %s: %.300s", summary.ReasonWords(t.Ended.Failure.Cause), t.Ended.Failure.Detail)
		}
	}
}

func labelled(label string, text *string) string {
	if text == nil {
		return ""
	}
	return label + *text
}

func (d traceOptions) load(trial *branch, l *lineage.Load) {
	records, id, value := 0, "", "unfinished"
	for _, batch := range l.Batches {
		records += len(batch.Requests)
	}
	basis := wording.Count(records, "request record")
	if l.Result != nil {
		basis = "the result file " + l.Result.SHA256
	}
	if l.Metrics != nil {
		id, value = l.Event.ID, wording.Figure(metrics.Value(l.Metrics, d.metric))+" "+unit(d.metric)
		if !l.Metrics.Valid {
			value += ", invalid (" + summary.Spaced(strings.Join(l.Metrics.InvalidReasons, ", ")) + ")"
		}
	}
	b := trial.add(id, "load at %s: %s, from %s", l.Requested.Intensity(), value, basis)
	if activity := engine.ActivityOf(l.Counters).String(); activity != "" {
		b.add("", "engine: %s", activity)
	}
	if !d.full {
		return
	}
	for _, batch := range l.Batches {
		for _, r := range batch.Requests {
			first, tokens := wording.Unmeasured, wording.Whole(r.OutputTokens)
			if r.First != nil {
				first = (*r.First - r.Sent).Round(time.Microsecond).String()
			}
			b.add(batch.Event.ID, "request %d: first text in %s, %s tokens in %s%s", r.Index, first, tokens, (r.End - r.Sent).Round(time.Microsecond), labelled(", error: ", r.Error))
		}
	}
}

func (d traceOptions) replies(trial *branch, all []*lineage.Reply) {
	if len(all) == 0 {
		return
	}
	if !slices.ContainsFunc(all, func(r *lineage.Reply) bool { return r.Reference != nil }) && !d.full {
		trial.add("", "%s to the fidelity check, the reference", wording.Count(len(all), "reply"))
		return
	}
	changed := slices.DeleteFunc(slices.Clone(all), func(r *lineage.Reply) bool { return !r.Harm.Visible() })
	slices.SortStableFunc(changed, func(a, b *lineage.Reply) int { return evidence.WorstFirst(a.Harm, b.Harm) })
	b := trial.add("", "%s to the fidelity check: %d differ from the baseline's", wording.Count(len(all), "reply"), len(changed))
	shown := changed[:min(len(changed), shownFlips)]
	if d.full {
		shown = all
	}
	for _, r := range shown {
		what := []string{fmt.Sprintf("request %d", r.Request)}
		for _, fault := range r.Harm.Faults {
			what = append(what, summary.FaultName(fault))
		}
		if r.Harm.Differs {
			what = append(what, fmt.Sprintf("parts at token %d, %s nats", r.Comparison.Tokens, summary.Nats(&r.Harm.Nats)))
		}
		if !r.Harm.Visible() {
			b.add(r.Event.ID, "%s: %.60q", what[0], fidelity.Part(&r.ReplyRecorded, &r.ReplyRecorded).Shared)
			continue
		}
		parting := fidelity.Part(&r.Reference.ReplyRecorded, &r.ReplyRecorded)
		shared := []rune(parting.Shared)
		line := b.add(r.Event.ID, "%s", strings.Join(what, ", "))
		line.add("", "after %q: was %.40q, is %.40q", string(shared[max(len(shared)-30, 0):]), parting.Reference, parting.Reply)
	}
	if len(shown) < len(changed) {
		b.add("", "and %d more, which --full lists", len(changed)-len(shown))
	}
}

func (d traceOptions) answers(trial *branch, all []*lineage.Answer) {
	if len(all) == 0 {
		return
	}
	correct := 0
	var flipped []*lineage.Answer
	for _, a := range all {
		if a.Status != nil && *a.Status == events.Correct {
			correct++
		}
		if a.Flipped() {
			flipped = append(flipped, a)
		}
	}
	b := trial.add("", "%s: %d correct, %d flipped from the baseline's", wording.Count(len(all), "answer"), correct, len(flipped))
	shown := flipped[:min(len(flipped), shownFlips)]
	if d.full {
		shown = all
	}
	for _, a := range shown {
		status, reply := "ungraded", ""
		if a.Status != nil {
			status = string(*a.Status)
		}
		if a.Flipped() {
			status += ", was " + string(*a.BaselineStatus)
		}
		if n := len(a.Tries); n > 0 {
			reply = labelled("", a.Tries[n-1].Text) + labelled("error: ", a.Tries[n-1].Error)
		}
		b.add(a.Event.ID, "%s: %s: %.60q", a.ItemID, status, reply)
	}
	if len(shown) < len(flipped) {
		b.add("", "and %d more, which --full lists", len(flipped)-len(shown))
	}
}
