package page

import (
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/console"
	"gainsay/internal/metrics"
	"gainsay/internal/summary"
	"gainsay/projections/grading"
)

// answer is what the session found, in the words that open its page.
type answer struct {
	// Figure is the largest thing on the page, and Of says what it is a figure of.
	Figure, Of, Basis, Tone string
	// Event is the id of the event that states it.
	Event string
}

// caveat is something that a reader must know before quoting the answer.
type caveat struct{ Tone, Title, Text string }

// tile is one figure beside the answer.
type tile struct{ Title, Figure, Unit, Text, Event string }

func answerOf(view *summary.View, s *summary.Session) answer {
	plan, v := view.State.Plan(), s.Validation
	kept, variants := s.Count(events.Keep), len(s.Tried())+len(undecided(view, s))
	tally, ahead := fmt.Sprintf("Kept %d of %s", kept, count(variants, "variant")), count(variants, "variant")+" to try"
	switch {
	case s.Search != nil && variants == 0:
		tally, ahead = "The search found nothing worth a proof in "+count(s.Search.Probes, "probe"), count(len(s.Search.Levers), "lever")+" to search"
	case s.Search != nil:
		tally, ahead = tally+", with "+count(s.Search.Probes, "probe"), ahead+", and then the search"
	}
	a := answer{Tone: plain, Event: view.State.Ended.Ref.ID}
	switch running := !view.State.Ended.Known(); {
	case s.Imported != nil:
		a = importedAnswer(s, view.State.Started.Ref.ID)
	case plan.Workload == nil:
		a = scoreAnswer(view, s)
	case !view.State.Baseline.Known() && running:
		a.Figure, a.Of, a.Basis = "Measuring", "the baseline", ahead+"."
	case !view.State.Baseline.Known():
		a.Figure, a.Of, a.Tone = "No result", "the baseline was never measured", bad
	case s.Mode == events.ModeRegression && running:
		a.Figure, a.Of = fmt.Sprintf("%d of %d", len(s.Verdicts), variants), "variants checked so far"
	case s.Mode == events.ModeRegression:
		a = []answer{
			summary.Passed:       {Figure: "Passed", Of: fmt.Sprintf("no loss of %g%% or more", plan.Grading.MaxLossPct), Tone: good},
			summary.Inconclusive: {Figure: "Inconclusive", Of: "a loss is neither shown nor ruled out", Tone: warn},
			summary.Regressed:    {Figure: "Regressed", Of: "a variant is worse than the baseline", Tone: bad},
		}[s.Regression()]
		a.Basis = fmt.Sprintf("%s against the baseline, on %s.", count(variants, "variant"), measureOf(s.Grading.Objective).Name)
		a.Event = view.State.Ended.Ref.ID
		for _, v := range s.Verdicts[:min(len(s.Verdicts), 5)] {
			a.Basis += fmt.Sprintf(" %s: %s.", v.Variant, reason(v.Reason))
		}
	case v.GainPct != nil && v.GradedOn != nil:
		a = answer{Figure: gain(v.GainPct), Of: measureOf(*v.GradedOn).Name, Tone: good, Event: *v.ID}
		if metrics.LowerIsBetter(*v.GradedOn) {
			a.Of = "speed-up in " + a.Of
		} else if plan.Grading.PerGPU {
			a.Of += " per GPU"
		}
		a.Basis = fmt.Sprintf("95%% interval %s, from %s of launches against the baseline. %s.", interval(v.GainIntervalPct), count(v.Pairs, "fresh pair"), tally)
		if !v.Confirmed {
			a.Of, a.Tone = a.Of+", unconfirmed", warn
		}
		if plan.Rerun != nil && kept == 0 && len(s.Verdicts) > 0 {
			// A rerun measures the gain whatever its verdict, which may be against it for another reason.
			a.Of, a.Tone = a.Of+", not kept: "+reason(s.Verdicts[0].Reason), bad
		}
	case running && s.Search != nil && s.Search.Detail == nil && len(undecided(view, s)) == 0:
		a.Figure, a.Of = "Searching", fmt.Sprintf("%s so far, %d kept", count(s.Search.Probes, "probe"), kept)
		a.Basis = "The gain is measured at the end, on fresh launches."
	case running:
		a.Figure, a.Of = fmt.Sprintf("%d of %d", len(s.Tried()), variants), fmt.Sprintf("variants decided, %d kept", kept)
		a.Basis = "The gain is measured at the end, on fresh launches."
	case kept > 0:
		a.Figure, a.Of, a.Basis, a.Tone = "Unconfirmed", "the recipe has no validated gain", tally+".", warn
	default:
		a.Figure, a.Of, a.Basis = "No change", "the baseline stands", tally+"."
	}
	if s.Status == events.StatusWithdrawn {
		a.Tone = "void"
	}
	return a
}

func scoreAnswer(view *summary.View, s *summary.Session) answer {
	card := s.Baseline.Accuracy
	switch {
	case card == nil || s.Task == nil:
		return answer{Figure: "No score", Of: "nothing has been answered", Tone: plain}
	case !card.Complete:
		return answer{Figure: "Incomplete", Of: "no score on " + s.Task.Name, Tone: warn,
			Basis: fmt.Sprintf("%d of %s are missing.", card.Missing, count(card.Items, "answer"))}
	case card.Score == nil:
		return answer{Figure: "No score", Of: "every request failed", Tone: bad, Event: view.State.Baseline.Ref.ID}
	}
	return answer{Figure: console.Share(card.Score), Of: "score on " + s.Task.Name, Tone: good, Event: view.State.Baseline.Ref.ID,
		Basis: fmt.Sprintf("%d of %s are correct, which is %s of those answered (score_answered).", card.Correct, count(card.Items, "answer"), console.Share(card.ScoreAnswered))}
}

func caveatsOf(view *summary.View, s *summary.Session) []caveat {
	var all []caveat
	if s.Status == events.StatusWithdrawn {
		all = append(all, caveat{bad, "Withdrawn", "Do not use these figures. The reason given: " + *s.Detail})
	}
	if ended := view.State.Ended.Data; ended != nil && ended.Status != events.StatusCompleted {
		all = append(all, caveat{bad, capital(string(ended.Status)), strings.TrimSpace(ended.Detail + " (" + ended.StopReason + ")")})
	}
	if s.Imported != nil {
		return append(all, caveat{warn, "Imported", "Another tool measured these figures. They carry no evidence: the log holds no request or launch behind them."})
	}
	if rerun := view.State.Plan().Rerun; rerun != nil {
		all = append(all, caveat{"running", "A rerun", fmt.Sprintf("Session %s claimed %s (%s), and this measures it again.",
			rerun.Session, gain(rerun.Claim.GainPct), interval(rerun.Claim.GainIntervalPct))})
	}
	if s.Simulated {
		all = append(all, caveat{warn, "Simulated", "These figures come from the simulator, not from a real engine."})
	}
	if len(s.Best.Stack) > 0 && s.Mode != events.ModeRegression && !s.Validation.Confirmed {
		text := "The recipe as a whole has not been measured against the baseline."
		if validation := view.State.Validation.Data; validation != nil && validation.Problem != nil {
			text = "The validation ended early: " + *validation.Problem + "."
		} else if validation != nil {
			text = "The validation’s interval does not lie above zero."
		}
		all = append(all, caveat{warn, "Unconfirmed", text})
	}
	if view.State.Plan().Workload != nil && view.State.Baseline.Known() && !s.Best.AccuracyChecked {
		text := "Nothing in this session could have shown a drop in the answers."
		if slices.ContainsFunc(s.Tried(), func(v summary.Verdict) bool { return v.AccuracyChecked }) {
			text = "The recipe holds a change whose answers were not compared with the baseline’s."
		}
		all = append(all, caveat{warn, "Accuracy was not checked", text})
	}
	for _, n := range view.State.Notes {
		if n.Code == events.NoteEvalInfrastructure {
			all = append(all, caveat{warn, "The evaluation may be at fault", n.Text})
		}
	}
	for _, text := range view.Grading.Notes() {
		all = append(all, caveat{warn, "Mixed axes", text})
	}
	return all
}

// axisOf returns the axis that the baseline can be read on.
func axisOf(view *summary.View) grading.Axis {
	var anchor []*events.LoadMeasured
	if baseline := view.State.Baseline.Data; baseline != nil && baseline.Metrics != nil {
		anchor = append(anchor, &events.LoadMeasured{Metrics: *baseline.Metrics})
	}
	return grading.Resolve(view.Grading.Asked, anchor, nil)
}

func tilesOf(view *summary.View, s *summary.Session) []tile {
	if s.Baseline.Metrics == nil || s.Imported != nil {
		return nil
	}
	key, v, baseline := axisOf(view).Metric(), s.Validation, view.State.Baseline.Ref.ID
	if v.GradedOn != nil && metrics.Value(v.Metrics, *v.GradedOn) != nil {
		key = *v.GradedOn
	}
	m := measureOf(key)
	speed := tile{capital(m.Name), figure(metrics.Value(s.Baseline.Metrics, key)), m.Unit, "The baseline’s median launch.", baseline}
	if v.Metrics != nil {
		speed.Figure, speed.Event = figure(metrics.Value(v.Metrics, key)), *v.ID
		speed.Text = "Against " + figure(metrics.Value(v.BaselineMetrics, key)) + " for the baseline. Each is its side’s median launch."
	}
	noise := tile{"Baseline noise", percent(s.Baseline.NoisePct), "",
		"Standard deviation over " + count(view.State.Baseline.Data.Launches, "launch") + " of the baseline.", baseline}
	return []tile{speed, accuracyTile(s, baseline), noise}
}

func accuracyTile(s *summary.Session, baseline string) tile {
	card := s.Baseline.Accuracy
	switch {
	case s.Task != nil && s.Task.Name == "quality_gate":
		return tile{"Accuracy", "quality_gate", "", "The script judges its own output.", baseline}
	case s.Task == nil || card == nil:
		return tile{"Accuracy", "Not checked", "", "No answers were compared.", ""}
	}
	t := tile{Title: "Accuracy on " + s.Task.Name, Event: baseline, Text: "The baseline, on " + count(s.Task.Items, "item") + "."}
	for _, v := range s.Verdicts {
		if n := len(s.Best.Stack); n == 0 || v.Variant != s.Best.Stack[n-1] || v.Accuracy == nil {
			continue
		}
		t.Text = fmt.Sprintf("Against %s for the baseline, on %s.", console.Share(s.Baseline.Accuracy.Score), count(s.Task.Items, "item"))
		if v.AccuracyChecked {
			t.Text += fmt.Sprintf(" Proven to lose at most %g points.", s.Task.MaxDropPct)
		}
		if s.Mode == events.ModeRegression {
			t.Title += ", " + v.Variant
		}
		card, t.Event = v.Accuracy, v.ID
	}
	t.Figure, t.Unit = console.Share(card.Score), "score · "+console.Share(card.ScoreAnswered)+" of answered"
	return t
}
