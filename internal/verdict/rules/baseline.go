package rules

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
	"gainsay/projections/scorecard"
	"gainsay/projections/sharedstate"
)

const (
	// BaselineLaunches is how often the baseline is usually measured before the first variant. That is one launch for
	// each sitting of its answers. The anchor's launches in the pairs then add to what is known of its noise.
	BaselineLaunches = 2
	// thoroughBaseline is how many launches it takes to tell an outlying one, such as a cold first launch, from noise.
	// A baseline gets them when its first two are further apart than farApart, as a log ratio.
	thoroughBaseline, farApart = 4, 0.1
	// baselineTries is how many baseline launches may crash or be invalid before the session fails.
	baselineTries = 2
)

// Baseline is where the measuring of the baseline stands.
type Baseline struct {
	// Conclusion establishes the baseline, or ends the session.
	Conclusion []events.Draft
	// Valid counts the launches with a valid measurement of full size, and Wanted is how many it takes.
	Valid, Wanted int
	// Unanswered lists, for each sitting, the questions that are still to be asked.
	Unanswered [][]events.Range
	// Unreplied holds the requests of the fidelity check to ask next, or is nil. The second sitting waits for the first, which it is compared with.
	Unreplied *events.Questions
	Open      []*sharedstate.Attempt
}

// Baseline reads the evidence on a baseline that is not yet established: its speed, its noise and the reference answers.
func (r *Rules) Baseline() Baseline {
	if r.s.Stopped() {
		return Baseline{Conclusion: end(events.StatusAborted, events.StopByUser)}
	}
	settled, open := split(r.s.OfPurpose(events.ForBaseline))
	// A session that only asks for the capacity makes do with the launches that its budget has paid for.
	enough := r.plan.SeeksCapacity() && !r.plan.TriesVariants() && !r.plan.ChecksAnswers() && r.Pilot() != nil &&
		slices.ContainsFunc(settled, (*sharedstate.Attempt).OutOfTime)
	if failure := r.baselineFailure(settled); failure != nil && !enough {
		return Baseline{Conclusion: failure}
	}
	if ending := r.endIfUncheckable(); ending != nil {
		return Baseline{Conclusion: ending}
	}
	launches := r.History().Anchors()
	readings := ReadValid(grading.Resolve(r.plan.Grading, Measurements(launches), nil), launches)
	b := Baseline{Valid: len(readings), Wanted: BaselineLaunchesWanted(r.plan), Open: open}
	if b.Wanted == BaselineLaunches && (r.s.Rules < 2 || len(readings) > 1 && math.Abs(readings[0].Score-readings[1].Score) > farApart) {
		b.Wanted = thoroughBaseline
	}
	if enough {
		b.Valid = max(b.Valid, b.Wanted)
	}
	complete := len(open) == 0 && (r.plan.Workload == nil || b.Valid >= b.Wanted && !r.NeedsSize())
	sheets := baselineSheets(r.s, r.plan)
	for _, sheet := range sheets {
		missing := sheet.Missing()
		if len(missing) == 0 && sheet.Card().Score == nil {
			failure := end(events.StatusFailed, events.StopBaselineAccuracy, evidenceHeads(settled)...)
			return Baseline{Conclusion: slices.Concat(note(events.NoteEvalInfrastructure), failure)}
		}
		b.Unanswered, complete = append(b.Unanswered, missing), complete && len(missing) == 0
	}
	var replies BaselineReplies
	if r.plan.Fidelity != nil && !r.awaitsSittingSize() {
		if replies = r.BaselineReplies(); replies.NoLogProbs {
			return Baseline{Conclusion: draft(&events.NoteRecorded{Code: events.NoteNoLogProbs}, evidenceHeads(settled)...)}
		}
	}
	if replies.Missing != nil {
		b.Unreplied = &events.Questions{Sitting: replies.Sitting, Ranges: replies.Missing}
	} else if complete {
		b.Conclusion = r.establish(readings, sheets, replies.Own, evidenceHeads(settled))
	}
	return b
}

// ReadBaseline reads the launch of a baseline attempt. The reading is also invalid if no variant could be judged against it.
func (r *Rules) ReadBaseline(a *sharedstate.Attempt) grading.Reading {
	reading, w := Read(grading.Resolve(r.plan.Grading, a.Trials[0].Measured, nil), &a.Trials[0]), r.plan.Workload
	switch {
	case reading.AtMost:
		reading.Invalid = grading.Lacks(reading.Metrics, r.Axis.Metric())
	// Where the gate chooses the size, it makes the load long enough.
	case reading.Unknown && ptr.Value(reading.Metrics.OpenLoop).Unsteady != nil && (w.Requests != nil || w.Duration != nil || w.Kind == events.KindCommand):
		reading.Invalid = strings.Join(reading.Broken, "; ")
	}
	return reading
}

func (r *Rules) baselineFailure(attempts []*sharedstate.Attempt) []events.Draft {
	failures := 0
	for _, a := range attempts {
		switch f := a.LaunchFailure(events.Anchor); {
		case a.OutOfTime():
			return end(events.StatusFailed, events.StopTimeExhausted, a.Ended.Ref)
		case f != nil && f.Cause != events.Crashed:
			failures = baselineTries // Another launch would fail in the same way.
		case f != nil, a.Measured() && r.ReadBaseline(a).Invalid != "", a.Ungraded():
			failures++
		}
		if failures >= baselineTries {
			return end(events.StatusFailed, events.StopBaselineFailed, a.Ended.Ref)
		}
	}
	return nil
}

func (r *Rules) establish(readings []grading.Reading, sheets []scorecard.Sheet, own *events.FidelityTest, causes []events.Ref) []events.Draft {
	baseline := &events.BaselineEstablished{Metrics: median(readings), Launches: len(readings), Fidelity: own}
	if len(readings) > 1 && !anyWithoutRate(readings) {
		baseline.NoisePct = finite(100 * stat.StdDev(scores(readings), nil))
	}
	if len(sheets) > 0 {
		baseline.Accuracy = new(sheets[0].Card())
	}
	if r.plan.HasQualityGate() {
		card, _ := QualityCard(Measurements(r.History().Anchors()))
		baseline.Accuracy = &card
	}
	drafts := draft(baseline, causes...)
	if own != nil && !own.Passed && r.plan.TriesVariants() {
		drafts = append(drafts, note(events.NoteFidelityUnresolvable)...)
	}
	if len(sheets) < 2 {
		return drafts
	}

	spec, flips := r.plan.Accuracy, stats.FlipPct(sheets[0], sheets[1])
	baseline.FlipPct = &flips
	if uninformative(spec, *baseline.Accuracy) && spec.Chance < 1 { // Only an evaluation can have one answer throughout.
		drafts = append(drafts, note(events.NoteAccuracyUninformative)...)
	}
	if stats.ItemsNeeded(spec.MaxDropPct, flips) > spec.Items && r.plan.TriesVariants() {
		drafts = append(drafts, note(events.NoteAccuracyUnresolvable)...)
	}
	return drafts
}
