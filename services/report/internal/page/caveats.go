package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// caveat is something that a reader must know before quoting the result.
type caveat struct{ Tone, Title, Text string }

var simulatedCaveat = caveat{warn, "Simulated", "These figures come from the simulator, not from a real engine."}

func statusCaveats(view *summary.View, s *summary.Document) []caveat {
	var all []caveat
	if s.Status == events.StatusWithdrawn {
		all = append(all, caveat{bad, "Withdrawn", "Do not use these figures. The reason given: " + *s.Detail})
	}
	if ended := view.State.Ended.Data; ended != nil && ended.Status != events.StatusCompleted {
		c := caveat{warn, capital(string(ended.Status)), cmp.Or(ended.Detail, capital(summary.StopWords(ended.StopReason))+".")}
		if s.Result.Tone == summary.Bad {
			c.Tone = bad
		}
		all = append(all, c)
	}
	return all
}

// privacyCaveats says what a file holds, since a file gets passed on.
func privacyCaveats(p *sessionPage) []caveat {
	switch {
	case p.Redacted:
		return []caveat{{"running", "Redacted", "The text of requests and replies is left out, and so are the errors and logs that could quote it."}}
	case p.Private && !p.Served:
		return []caveat{{"running", "Holds real requests", "This file quotes the session’s own requests and replies to them. ‘gainsay report --redact’ leaves them out."}}
	}
	return nil
}

func measurementCaveats(view *summary.View, s *summary.Document) []caveat {
	var all []caveat
	if rerun := view.State.Plan().Rerun; rerun != nil {
		all = append(all, caveat{"running", "A rerun", fmt.Sprintf("Session %s claimed %s (%s), and this measures it again.",
			rerun.Session, wording.Gain(rerun.Claim.GainPct), wording.Interval(rerun.Claim.GainIntervalPct))})
	}
	if borrowed := s.Earlier.Sentences(); borrowed != nil {
		// What was not carried over can be a long list, which is left to the notes.
		all = append(all, caveat{"running", "A head start", strings.Join(borrowed[:len(borrowed)-len(s.Earlier.LeftOut)], " ")})
	}
	if s.Simulated {
		all = append(all, simulatedCaveat)
	}
	if s.Unconfirmed() && (s.Status != events.StatusRunning || view.State.Validation.Known()) {
		text := "The recipe as a whole has not been measured against the baseline."
		if validation := view.State.Validation.Data; validation != nil && validation.Problem != nil {
			text = "The validation ended early: " + *validation.Problem + "."
		} else if validation != nil {
			text = "The validation’s interval does not lie above zero."
		}
		all = append(all, caveat{warn, "Unconfirmed", text})
	}
	if view.State.Plan().Workload != nil && view.State.Baseline.Known() && !s.Best.AccuracyChecked && !onlySizes(s) {
		text := "Nothing in this session could have shown a drop in the answers."
		if slices.ContainsFunc(s.Tried(), func(v summary.Verdict) bool { return v.AccuracyChecked }) {
			text = "The recipe holds a change whose answers were not compared with the baseline’s."
		}
		all = append(all, caveat{warn, "Accuracy was not checked", text})
	}
	for _, n := range s.Notes {
		if n.Code == events.NoteEvalInfrastructure {
			all = append(all, caveat{warn, "The evaluation may be at fault", n.Text})
		}
	}
	for _, text := range view.Grading.Notes() {
		all = append(all, caveat{warn, "Mixed axes", text})
	}
	return all
}
