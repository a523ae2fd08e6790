package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/load/metrics"
)

// Tone says how a result should be taken, so that it can be coloured.
type Tone string

// The tones.
const (
	Good Tone = "good"
	// Warn is for a result that is in doubt or incomplete.
	Warn    Tone = "warn"
	Bad     Tone = "bad"
	Neutral Tone = "neutral"
)

// Result answers the question that the session was run for, as far as it has come. It is written for people, and its wording may change.
type Result struct {
	// Figure is the answer in a number or a word or two, Of says what that measures or means, and Basis what it rests on.
	Figure string `json:"figure"`
	Of     string `json:"of"`
	Basis  string `json:"basis"`
	// Tone is good, warn, bad or neutral.
	Tone Tone `json:"tone"`
	// Event is the id of the event that states the result, and is empty when none does.
	Event string `json:"-"`
}

// Line writes the figure and what it measures as one line.
func (r Result) Line() string {
	if strings.ContainsAny(r.Figure, "0123456789") || r.Figure == "Measuring" || r.Of == "" {
		return strings.TrimSpace(r.Figure + " " + r.Of)
	}
	return r.Figure + ": " + r.Of
}

// Kind is the job that a session was run for.
type Kind string

// The kinds of session.
const (
	KindTuning     Kind = "tuning"
	KindCapacity   Kind = "capacity"
	KindComparison Kind = "comparison"
	KindRegression Kind = "regression"
	KindEvaluation Kind = "evaluation"
	KindImported   Kind = "imported"
)

func (v *View) kind() Kind {
	switch plan := v.State.Plan(); {
	case v.State.Imported.Known():
		return KindImported
	case plan.Workload == nil:
		return KindEvaluation
	case plan.TestsRegression() && plan.Server.IsRunning():
		return KindComparison
	case plan.TestsRegression():
		return KindRegression
	case plan.SeeksCapacity():
		return KindCapacity
	}
	return KindTuning
}

func count(n int, noun string) string {
	return wording.Grouped(wording.Whole(&n)) + " " + wording.Plural(n, noun)
}

func figure(v *float64) string { return wording.Grouped(wording.Figure(v)) }

// Result works out the result of a document of this view, from its other fields. The session's state overrides what its figures alone would say.
func (v *View) Result(s *Document) Result {
	switch {
	case s.Status == events.StatusWithdrawn:
		return Result{Figure: "Withdrawn", Of: "its figures should not be used", Tone: Bad, Event: v.State.Withdrawn.Ref.ID}
	case s.Unfinished():
		return v.resultSoFar(s)
	}
	r := v.finalResult(s)
	switch {
	case s.Status == events.StatusFailed:
		r.Tone = Bad
	case s.Status != events.StatusCompleted && r.Tone != Bad:
		r.Tone = Warn
	}
	return r
}

func (v *View) finalResult(s *Document) Result {
	r, tally := Result{Tone: Neutral, Event: v.State.Ended.Ref.ID}, v.Tally(s)
	switch {
	case s.Kind == KindImported:
		return importedResult(s, v.State.Started.Ref.ID)
	case s.Kind == KindEvaluation:
		return v.scoreResult(s)
	case !v.State.Baseline.Known():
		r.Figure, r.Of = "No result", "the baseline was never measured"
		if s.Kind == KindCapacity && ptr.Value(s.StopReason) == events.StopTimeExhausted {
			r.Of = "the capacity was not found in time"
		}
		return r
	case s.Mode == events.ModeRegression:
		return v.regressionResult(s)
	case s.Validation.GainPct != nil && s.Validation.GradedOn != nil:
		r = v.validatedResult(s)
	case s.Validation.Confirmed:
		r.Figure, r.Of, r.Basis, r.Tone = "Within the limits", OnlyBestMeetsLimits, tally+".", Good
	case s.Count(events.Keep) > 0:
		r.Figure, r.Of, r.Basis, r.Tone = "Unconfirmed", "the recipe has no validated gain", tally+".", Warn
	case s.Status == events.StatusFailed:
		r.Figure, r.Of, r.Basis = "No result", StopWords(*s.StopReason), tally+"."
	case ptr.Value(s.StopReason) == events.StopTimeExhausted && slices.ContainsFunc(s.Tried(), func(v Verdict) bool { return v.Reason == events.OutOfBudget }):
		r.Figure, r.Of, r.Basis, r.Tone = "No change", "the budget ran out before every variant was judged", tally+".", Warn
	case ptr.Value(s.StopReason) == events.StopTimeExhausted && s.Search != nil && s.Search.Probes > 0 && s.Search.Probes < len(s.Search.Levers):
		r.Figure, r.Of, r.Tone = "No change", "the budget ran out early in the search", Warn
		r.Basis = fmt.Sprintf("It paid for %s of %s, so there may well be a gain. With a larger budget, 'gainsay run --from' goes on from here.",
			count(s.Search.Probes, "probe"), count(len(s.Search.Levers), "lever"))
	default:
		r.Figure, r.Of, r.Basis = "No change", "the baseline stands", tally+"."
	}
	if s.Capacity != nil {
		return v.capacityResult(s, r)
	}
	return r
}

// resultSoFar says how much a session that has not ended has found.
func (v *View) resultSoFar(s *Document) Result {
	kept, undecided := s.Count(events.Keep), len(v.Undecided(s))
	variants := len(s.Tried()) + undecided
	r := Result{Basis: "The gain is stated at the end, once it has been validated.", Tone: Neutral}
	switch card := s.Baseline.Accuracy; {
	case s.Kind == KindEvaluation && s.Task != nil:
		all, graded := s.Task.Items*max(s.Task.Repeats, 1), 0
		if card != nil {
			all, graded = card.Items, card.Items-card.Missing
		}
		r.Figure, r.Of, r.Basis = fmt.Sprintf("%d of %d", graded, all), "answers graded on "+s.Task.Name, "There is a score only once all of them are."
	case !v.State.Baseline.Known():
		r.Figure, r.Of, r.Basis = "Measuring", "the baseline", workAhead(s, variants)
	case s.Mode == events.ModeRegression:
		r.Figure, r.Of, r.Basis = fmt.Sprintf("%d of %d", len(s.Verdicts), variants), "variants checked so far", ""
	case s.Validation.GainPct != nil && s.Validation.GradedOn != nil:
		r = v.validatedResult(s)
	case v.State.ValidationPlan.Known() && !v.State.Validation.Known() && kept > 0:
		r.Figure, r.Of = "Validating", fmt.Sprintf("%d of %s kept", kept, count(variants, "variant"))
	case s.Search != nil && s.Search.Detail == nil && undecided == 0:
		r.Figure, r.Of = "Searching", fmt.Sprintf("%s so far, %d kept", count(s.Search.Probes, "probe"), kept)
	default:
		r.Figure, r.Of = fmt.Sprintf("%d of %d", len(s.Tried()), variants), fmt.Sprintf("variants decided, %d kept", kept)
	}
	if s.Status == events.StatusRunning {
		return r
	}
	switch r.Figure {
	case "Measuring":
		r.Of = "the baseline is not measured yet"
	case "Validating":
		r.Of += ", and not validated yet"
	case "Searching":
	default:
		r.Of = r.Line()
	}
	if r.Figure = "Waiting"; s.Status == StatusInterrupted {
		r.Figure, r.Tone = "Interrupted", Warn
	}
	return r
}

func workAhead(s *Document, variants int) string {
	switch {
	case s.Search != nil && variants == 0:
		return count(len(s.Search.Levers), "lever") + " to search."
	case s.Search != nil:
		return count(variants, "variant") + " to try, and then the search."
	case variants == 0:
		return ""
	}
	return count(variants, "variant") + " to try."
}

func (v *View) validatedResult(s *Document) Result {
	plan, validation := v.State.Plan(), s.Validation
	r := Result{Figure: wording.Gain(validation.GainPct), Of: MeasureOf(*validation.GradedOn).Name, Tone: Good, Event: *validation.ID}
	if metrics.LowerIsBetter(*validation.GradedOn) {
		r.Of = "speed-up in " + r.Of
	} else if plan.Grading.PerGPU && (plan.SeeksCapacity() || strings.HasSuffix(*validation.GradedOn, "put")) {
		r.Of += " per GPU"
	}
	r.Basis = validation.Basis() + ". " + v.Tally(s) + "."
	if !validation.Confirmed {
		r.Of, r.Tone = r.Of+", unconfirmed", Warn
	}
	if s.CheckWasVoid() {
		r.Of, r.Tone = r.Of+", but "+NotChecked, Warn
	}
	if plan.Rerun != nil && s.Count(events.Keep) == 0 && len(s.Verdicts) > 0 {
		// A rerun measures the gain even when the verdict rejects the change for another reason, such as lost accuracy.
		r.Of, r.Tone = r.Of+", not kept: "+ReasonWords(s.Verdicts[0].Reason), Bad
	}
	return r
}

// capacityResult says what to deploy. gain is the result that the session would otherwise have.
func (v *View) capacityResult(s *Document, gain Result) Result {
	c, r := s.Capacity, Result{Tone: Good, Event: gain.Event}
	switch {
	case c.Rate == nil:
		r.Figure, r.Of, r.Basis, r.Tone = "No figure", "the capacity is not known", s.Sizing.NoFigure(c), Warn
		if ptr.Value(c.Problem) == events.CapacityNoRate {
			r.Figure, r.Of, r.Tone = "No capacity", "no rate meets the limits", Bad
		}
		return r
	case c.GPUs != nil:
		r.Figure, r.Of = count(*c.GPUs, "GPU"), fmt.Sprintf("for %g requests/s", *s.Sizing.TargetRate)
	case c.Replicas != nil:
		r.Figure, r.Of = count(*c.Replicas, "replica"), fmt.Sprintf("for %g requests/s", *s.Sizing.TargetRate)
	default:
		r.Figure, r.Of = figure(c.Rate), "requests/s for a replica"
	}
	r.Basis = fmt.Sprintf("One replica (%s) serves %s requests/s within the limits", c.Layout, figure(c.Rate))
	// The price of tokens is that of a full replica, and those of the deployment are not full.
	switch tokens := ", at " + Dollars(c.USDPerMillionOutputTokens) + " a million output tokens"; {
	case c.USDPerMillionOutputTokens == nil:
	case c.USDPerHour == nil:
		r.Of += tokens
	default:
		r.Of, r.Basis = r.Of+", at "+Dollars(c.USDPerHour)+" an hour", r.Basis+tokens
	}
	r.Basis += "."
	if c.Replicas != nil && c.RateInterval != nil {
		r.Basis += fmt.Sprintf(" The count allows for the low end of its 95%% interval, %s requests/s.", figure(&c.RateInterval[0]))
	}
	if s.Validation.GainPct != nil && len(s.Best.Stack) > 0 {
		r.Basis += " " + gain.Line() + ": " + gain.Basis
	} else if s.Validation.Confirmed {
		r.Basis += " " + v.Tally(s) + ": " + OnlyBestMeetsLimits + "."
	} else if len(s.Tried()) > 0 || s.Search != nil {
		r.Basis += " " + v.Tally(s) + "."
	}
	if s.Unconfirmed() || s.CheckWasVoid() {
		r.Tone = Warn
	}
	return r
}

func (v *View) scoreResult(s *Document) Result {
	card, event := s.Baseline.Accuracy, v.State.Baseline.Ref.ID
	switch {
	case card == nil || s.Task == nil:
		return Result{Figure: "No score", Of: "nothing has been answered", Tone: Neutral}
	case !card.Complete:
		return Result{Figure: "Incomplete", Of: "no score on " + s.Task.Name, Tone: Warn, Basis: missingAnswers(card)}
	case card.Score == nil:
		return Result{Figure: "No score", Of: "every request failed", Tone: Bad, Event: event}
	}
	// A score is a measurement, which is neither good nor bad until it is compared with another.
	return Result{Figure: wording.Share(card.Score), Of: "score on " + s.Task.Name, Tone: Neutral, Event: event,
		Basis: fmt.Sprintf("%d of %s are correct, which is %s of those answered.", card.Correct, count(card.Items, "answer"), wording.Share(card.ScoreAnswered))}
}

func missingAnswers(card *events.Scorecard) string {
	return fmt.Sprintf("%d of %s are missing.", card.Missing, count(card.Items, "answer"))
}

// importedResult repeats what another tool claimed. Its tone is neutral, because nothing here has proven it.
func importedResult(s *Document, event string) Result {
	r := Result{Figure: "No figures", Tone: Neutral, Event: event, Basis: "As " + s.Imported.Kind + " reports it."}
	throughput := metrics.Value(s.Baseline.Metrics, "output_throughput")
	switch v, card := s.Validation, s.Baseline.Accuracy; {
	case v.GainPct != nil:
		r.Figure, r.Of = wording.Gain(v.GainPct), "on an axis that was not recorded"
		if v.GradedOn != nil {
			r.Of = MeasureOf(*v.GradedOn).Name
		}
	case card != nil && card.Score != nil:
		r.Figure, r.Of = wording.Share(card.Score), "score on "+s.Task.Name
		if s.Imported.Rescored {
			r.Basis = "The replies were graded again by Gainsay."
		}
	case card != nil:
		r.Figure, r.Of, r.Basis = "Incomplete", "no score on "+s.Task.Name, missingAnswers(card)
	case throughput != nil:
		r.Figure, r.Of = figure(throughput), "output tokens/s"
	}
	return r
}

// Weightiest returns the verdicts on variants, with those that decide the session's result first.
func (s *Document) Weightiest() []Verdict {
	weight := func(v Verdict) int {
		if s.Mode == events.ModeRegression {
			return int(v.Regression())
		} else if v.Outcome == events.Keep {
			return 1
		}
		return 0
	}
	tried := s.Tried()
	slices.SortStableFunc(tried, func(a, b Verdict) int { return cmp.Compare(weight(b), weight(a)) })
	return tried
}
