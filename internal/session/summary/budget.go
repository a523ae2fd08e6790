package summary

import (
	"fmt"
	"strings"
	"time"

	"gainsay/internal/base/wording"
	"gainsay/internal/verdict/decide"
)

// ShortBudget says that a session's budget is too small, or was.
type ShortBudget struct {
	// EnoughS is a budget that would pay for the whole plan. If no launch got as far as a measurement, it is only a lower bound.
	EnoughS float64 `json:"enough_s"`
	// Text says what the budget does not pay for, and how to go on.
	Text string `json:"text"`
	// Command starts a session that goes on from this one with that budget. It is null where the session's own command has to be given again.
	Command *string `json:"command"`
}

func (v *View) shortBudget(short *decide.Shortfall) *ShortBudget {
	if short == nil {
		return nil
	}
	plan, verb := v.State.Plan(), "will probably run out"
	if v.State.Ended.Known() || v.State.WindDown.Known() {
		verb = "ran out"
	}
	var before string
	switch {
	case plan.Workload == nil:
		before = "every question is answered"
	case short.Baseline:
		before = "the baseline is measured"
	case short.Variants > 0:
		before = fmt.Sprintf("%s can be judged", wording.Count(short.Variants, "variant"))
	default:
		before = "the search can try anything"
	}
	if verb == "ran out" {
		before = strings.NewReplacer(" is ", " was ", " can ", " could ").Replace(before)
	}
	enough := asTyped(short.Enough)
	text := fmt.Sprintf("The budget of %s %s before %s.", asTyped(*plan.Budget), verb, before)
	if spent := v.State.Charged; v.State.Ended.Known() && spent < *plan.Budget/2 {
		text += fmt.Sprintf(" The session stopped after %s, since the next step would not have fitted.", roughly(spent))
	}
	if !short.Baseline && !plan.TestsRegression() {
		text += " A variant starts only if there is time to prove it and to validate the result."
	}
	switch launch := wording.Duration(max(short.Launch, time.Second)); {
	case short.CutShort:
		text += fmt.Sprintf(" Not even one launch finished, so it takes at least %s.", enough)
	case plan.SeeksCapacity() && short.Baseline && v.State.Ended.Known():
		text += fmt.Sprintf(" A search for the capacity that is cut short does not show how long it needs, so try %s or more.", enough)
	case plan.Workload == nil || plan.Server.IsRunning():
		text += fmt.Sprintf(" A budget of %s would do.", enough)
	case short.FirstBoot:
		text += fmt.Sprintf(" If launches take %s, as the first did, a budget of %s would do. They will be quicker if that one had to download or compile.", launch, enough)
	default:
		text += fmt.Sprintf(" A launch takes about %s, so a budget of %s would do, and only what is needed is spent.", launch, enough)
	}
	if costly := v.CostlyFidelity(); costly != "" {
		text += " " + costly
	}
	b := &ShortBudget{EnoughS: short.Enough.Seconds(), Text: text}
	if plan.Workload != nil && plan.Rerun == nil {
		b.Command = new(v.command("run", "--from", ShortID(v.State.Session), "--budget", enough))
	}
	return b
}

// CostlyFidelity says that the fidelity check takes over a third of the budget, and how to shorten it. It is otherwise empty.
func (v *View) CostlyFidelity() string {
	// With fewer requests than this, a harmless variant seldom passes.
	const smallCheck = 48
	if !v.State.Started.Known() || v.State.Plan().Budget == nil {
		return ""
	}
	budget := v.State.Plan().Budget
	requests, cost := decide.FidelityCost(&v.State)
	if cost <= *budget/3 {
		return ""
	}
	text := fmt.Sprintf("The fidelity check needs about %s of the budget of %s, since the baseline answers its %s twice and then a variant answers.",
		roughly(cost), asTyped(*budget), wording.Count(requests, "request"))
	if requests > smallCheck {
		text += fmt.Sprintf(" To shorten it, set fidelity.limit in the plan, to as few as %d.", smallCheck)
	}
	return text
}

// asTyped writes a budget as a person would type it, such as 45m or 1h30m.
func asTyped(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
