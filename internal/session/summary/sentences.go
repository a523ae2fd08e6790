package summary

import (
	"fmt"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
)

// NotChecked stands beside every KEEP that has no check of the answers behind it, and beside its recipe.
const NotChecked = "accuracy was not checked"

// Tally says how many variants were kept out of how many. The document s must be of this view.
func (v *View) Tally(s *Document) string {
	variants := len(s.Tried()) + len(v.Undecided(s))
	tally := fmt.Sprintf("Kept %d of %s", s.Count(events.Keep), wording.Count(variants, "variant"))
	switch {
	case s.Search == nil:
		return tally
	case variants == 0 && s.Search.Probes == 0:
		return "The search tried nothing"
	case variants == 0:
		return "The search found no gain to prove"
	}
	return tally + ", after " + wording.Count(s.Search.Probes, "probe")
}

// Basis says what the validated gain rests on.
func (v Validation) Basis() string {
	if v.Reused {
		return fmt.Sprintf("95%% interval %s, from its own %s of launches against the baseline, since the win was too clear to need more",
			wording.Interval(v.GainIntervalPct), wording.Count(v.Pairs, "pair"))
	}
	return fmt.Sprintf("95%% interval %s, from %s of launches against the baseline", wording.Interval(v.GainIntervalPct), wording.Count(v.Pairs, "fresh pair"))
}

// Effort says how many launches the session made, and how long they took.
func (s *Document) Effort() string {
	return wording.Count(s.Launches, s.Unit()) + " in " + wording.Duration(s.Charged())
}

// RecipeTitle is the heading above the best launch line.
func (s *Document) RecipeTitle() string {
	switch {
	case len(s.Best.Stack) == 0:
		return "Launch line (the baseline)"
	case s.Unconfirmed() && s.KeptUnchecked():
		return "Launch line (unconfirmed; " + NotChecked + ")"
	case s.Unconfirmed():
		return "Launch line (unconfirmed)"
	case s.KeptUnchecked():
		return "Launch line (" + NotChecked + ")"
	}
	return "Launch line"
}

// RecipeCaveats returns what whoever uses the best launch should know.
func (s *Document) RecipeCaveats() (caveats []string) {
	if s.Status == events.StatusWithdrawn {
		caveats = append(caveats, "this session has been withdrawn")
	}
	if s.Unfinished() {
		caveats = append(caveats, "this session has not ended, so this is only its best launch so far")
	}
	if s.Status == events.StatusDegraded {
		caveats = append(caveats, strings.TrimSpace("this session is degraded. "+ptr.Value(s.Detail)))
	}
	if s.Unconfirmed() {
		caveats = append(caveats, "this recipe is unconfirmed: no validation has shown its gain")
	}
	if len(s.Best.Stack) > 0 && !s.Best.AccuracyChecked {
		caveats = append(caveats, "this recipe's accuracy was not checked")
	}
	return caveats
}

// DescribeRegression gives the result of a regression test in one word, and says what that means.
func (s *Document) DescribeRegression(maxLossPct float64) (word, meaning string) {
	noLoss := fmt.Sprintf("no loss of %g%% or more", maxLossPct)
	switch result := s.Regression(); {
	case result == Regressed:
		return "Regressed", "a variant is worse than the baseline, or it failed"
	case s.CheckWasVoid():
		return "Inconclusive", NotChecked + ", since the baseline scores too low for a drop to show"
	case result == Inconclusive:
		return "Inconclusive", "a loss is neither shown nor ruled out"
	case s.KeptUnchecked():
		return "Passed", noLoss + " in speed, and " + NotChecked
	}
	return "Passed", noLoss
}

// Describe says how much the search has tried, then the remark, and then why it paused or stopped.
func (s *Search) Describe(remark string) string {
	text := wording.Count(s.Probes, "probe") + " of " + wording.Count(len(s.Levers), "lever")
	if s.Cycles > 1 {
		text += " in " + wording.Count(s.Cycles, "cycle")
	}
	return text + remark + ". " + ptr.Value(s.Detail)
}

// Measure is the name and unit under which people read a metric or an objective.
type Measure struct{ Name, Unit string }

var latencyNames = map[string]string{
	"ttft": "time to first token", "tpot": "time per output token", "itl": "time between chunks",
	"e2el": "time to a whole reply", "queue": "client wait",
}

// MeasureOf describes an objective or a key of [events.Metrics]. An import may bring a key that
// Gainsay does not know, which is taken for a throughput unless it ends in _ms.
func MeasureOf(key string) Measure {
	latency, statistic, _ := strings.Cut(strings.TrimSuffix(key, "_ms"), "_")
	spaced := strings.ReplaceAll(key, "_", " ")
	switch {
	case latencyNames[latency] != "":
		return Measure{latencyNames[latency] + " (" + statistic + ")", "ms"}
	case strings.HasSuffix(key, "_ms"):
		return Measure{key, "ms"}
	case key == "request_throughput" || key == "goodput" || key == events.ObjectiveCapacity:
		return Measure{spaced, "requests/s"}
	case key == "throughput_at_limits":
		return Measure{"throughput within the limits", "tokens/s"}
	case strings.HasPrefix(key, "e2e_norm_intvty_"):
		return Measure{"interactivity (" + strings.TrimPrefix(key, "e2e_norm_intvty_") + ")", "tokens/s a user"}
	}
	return Measure{spaced, "tokens/s"}
}
