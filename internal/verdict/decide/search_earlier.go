package decide

import (
	"slices"
	"strconv"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/search"
)

const (
	// earlierDepth bounds the earlier session's launches that the search learns from.
	earlierDepth = 120
	// staleDoubt is the error, as a log ratio, of a launch from before a change, beside launches from after it.
	staleDoubt = 0.03
	// widestRatio bounds an earlier launch's log ratio, which may come from anyone's bundle.
	widestRatio = 5
)

// borrow tells the search what an earlier session found. A failure that still holds counts like one of this session's. All else is a prior.
func (v *survey) borrow() {
	from := v.plan.Earlier
	if from == nil {
		return
	}
	like := v.s.LikeEarlier()
	launches := from.Launches[max(0, len(from.Launches)-earlierDepth):]
	current := slices.ContainsFunc(launches, func(l events.EarlierLaunch) bool { return !l.Stale })
	for _, l := range launches {
		launch := search.Launch{Point: v.Space.Point(l.Settings), RestKey: strconv.Itoa(l.Group), Score: min(max(l.LogRatio, -widestRatio), widestRatio)}
		if l.Stale && current {
			launch.Doubt = staleDoubt
		}
		v.Earlier.Launches = append(v.Earlier.Launches, launch)
	}
	v.Earlier.Alike = like && current
	if settings := search.EarlierRecipe(from); settings != nil {
		v.Earlier.Recipe = v.Space.Point(settings)
	}
	for _, verdict := range from.Verdicts {
		if verdict.Settings == nil {
			continue
		}
		p, stands := v.Space.Point(verdict.Settings), like && !verdict.Stale
		serving, answers := &v.Earlier.Serving, &v.Earlier.Answers
		if stands {
			serving, answers = &v.Serving, &v.Answers
		}
		if ruledOut := v.noteServing(serving, p, verdict.Outcome, verdict.Reason, ptr.Value(verdict.Failure).Detail); stands {
			v.RuledOut = append(v.RuledOut, ruledOut...)
		}
		if held := verdict.AnswersHeld; held != nil {
			answers.Note(p, *held)
		}
	}
}

// earlierWith returns the points that were refused for that reason in the earlier session, where it still holds.
func (v *survey) earlierWith(reason events.Reason) (points []search.Point) {
	for _, verdict := range ptr.Value(v.plan.Earlier).Verdicts {
		if verdict.Reason == reason && verdict.Settings != nil && !verdict.Stale && v.s.LikeEarlier() {
			points = append(points, v.Space.Point(verdict.Settings))
		}
	}
	return points
}
