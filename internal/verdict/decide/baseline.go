package decide

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/grading"
	"gainsay/projections/scorecard"
	"gainsay/projections/sharedstate"
)

// baselineTries is how many baseline launches may crash or be invalid before the session fails.
const baselineTries = 2

// baseline measures the anchor, its noise and the reference answers.
func (d decider) baseline() step {
	if d.s.Baseline.Known() {
		return done
	}
	if d.stopped() {
		return d.end(events.StatusAborted, stopRequested, "It was stopped before the baseline was established.")
	}
	attempts, open := split(d.s.OfPurpose(events.ForBaseline))
	if failure := d.baselineFailure(attempts); !failure.done {
		return failure
	}
	if !d.pinned() {
		// What waits for hardware whose pin has lapsed would hold up the attempt that any host may take.
		tied := slices.DeleteFunc(slices.Clone(open), func(a *sharedstate.Attempt) bool { return a.Request.Data.Hardware == nil })
		if drafts := d.revoke(tied); drafts != nil {
			return step{drafts: drafts}
		}
	}
	if pilot := d.pilot(); pilot != nil && d.needsSize() {
		return d.size(pilot)
	}
	launches := d.wholeHistory().anchors()
	readings := readValid(grading.Resolve(d.plan.Grading, measurements(launches), nil), launches)
	sheets := d.referenceSheets()
	var asks []*events.Questions
	for sitting, sheet := range sheets {
		switch missing := sheet.Missing(); {
		case len(missing) == 0 && sheet.Card().Score == nil:
			return d.noReference(attempts)
		case len(missing) > 0 && !beingAnswered(open, sitting):
			asks = append(asks, questions(sitting, missing))
		}
	}

	var next step
	measure := d.baselineLaunchesToAdd(len(readings), open)
	for i := range max(measure, len(asks)) {
		trial := events.Trial{Side: events.Anchor, Launch: d.plan.Server.Baseline}
		if i < measure {
			trial = d.trial(events.Anchor, trial.Launch, tuningPrompts)
		} else if d.needsSize() {
			break // these answers can share a launch once the size is known
		}
		if i < len(asks) {
			trial.Questions = asks[i]
		}
		next.wants = append(next.wants, &events.TrialRequested{Purpose: events.ForBaseline, Trials: []events.Trial{trial}, TimeLimit: d.timeLeft()})
	}
	if len(next.wants) > 0 || len(open) > 0 {
		return next
	}
	return step{drafts: d.establish(readings, sheets, evidence(attempts))}
}

func (d decider) baselineLaunchesToAdd(valid int, open []*sharedstate.Attempt) int {
	n := stats.BaselineLaunches - valid
	if valid == 0 {
		// Slots that would idle know the noise better, which saves the variants more launches than it costs.
		n = max(n, min(d.width(), 2*stats.BaselineLaunches))
	}
	switch {
	case d.plan.Workload == nil:
		return 0
	case d.needsSize():
		n = 1
	}
	for _, a := range open {
		if len(a.Trials[0].Loads) > 0 && !a.Closed() {
			n--
		}
	}
	return max(n, 0)
}

func measurements(trials []*sharedstate.Trial) []*events.LoadMeasured {
	var all []*events.LoadMeasured
	for _, t := range trials {
		all = append(all, t.Measured...)
	}
	return all
}

func (d decider) readBaseline(a *sharedstate.Attempt) grading.Reading {
	loads := a.Trials[0].Measured
	return grading.Resolve(d.plan.Grading, loads, nil).Read(&a.Trials[0].Launch, loads...)
}

// asksQuestions reports whether accuracy comes from answers, and not from a script's own gate.
func (d decider) asksQuestions() bool { return d.plan.Accuracy != nil && !d.scripted() }

func (d decider) scripted() bool {
	return d.plan.Accuracy != nil && d.plan.Accuracy.Task == events.QualityGate
}

// referenceSheets returns the baseline's sittings. The second serves only to judge variants.
func (d decider) referenceSheets() []scorecard.Sheet {
	if !d.asksQuestions() {
		return nil
	}
	attempts := d.s.OfPurpose(events.ForBaseline)
	sheets := []scorecard.Sheet{d.sheet(attempts, 0)}
	if d.plan.Workload != nil {
		sheets = append(sheets, d.sheet(attempts, 1))
	}
	return sheets
}

func (d decider) baselineFailure(attempts []*sharedstate.Attempt) step {
	faults := 0
	for _, a := range attempts {
		var problem string
		switch f := launchFailure(a, events.Anchor); {
		case outOfTime(a):
			return d.end(events.StatusFailed, stopTimeExhausted, "The budget ran out before the baseline was established.", a.Ended.Ref)
		case f != nil:
			problem = describe(f)
			if f.Cause != events.Crashed {
				faults = baselineTries // another launch would fail the same way
			}
		case a.Measured():
			problem = d.readBaseline(a).Invalid
		}
		if problem == "" && unanswered(a) {
			problem = "it left questions unanswered"
		}
		if problem == "" {
			continue
		}
		if faults++; faults >= baselineTries {
			return d.end(events.StatusFailed, stopBaselineFailed, "The baseline failed: "+problem, a.Ended.Ref)
		}
	}
	return done
}

// unanswered reports whether an attempt ran to its end and yet has questions without a grade.
func unanswered(a *sharedstate.Attempt) bool {
	t := a.Asking()
	return t != nil && a.Admitted && a.Failure() == nil && len(a.Grades) < t.Questions.Count()
}

func (d decider) noReference(attempts []*sharedstate.Attempt) step {
	detail := "Every answer of the baseline errored, so there is no score."
	for _, a := range attempts {
		if len(a.Grades) > 0 && a.Grades[0].Detail != "" {
			detail += " The first: " + a.Grades[0].Detail
			break
		}
	}
	return d.end(events.StatusFailed, stopBaselineAccuracy, detail, evidence(attempts)...).after(suspectInfrastructure())
}

func suspectInfrastructure() events.Draft {
	return note(events.NoteEvalInfrastructure, "No evaluation that mattered got a score. That points at the evaluation, not at the variants: read the errors of the item.answered events.")
}

func (d decider) establish(readings []grading.Reading, sheets []scorecard.Sheet, causes []events.Ref) []events.Draft {
	baseline := &events.BaselineEstablished{Metrics: median(readings), Launches: len(readings)}
	if len(readings) > 1 {
		baseline.NoisePct = finite(100 * stat.StdDev(scores(readings), nil))
	}
	if len(sheets) > 0 {
		baseline.Accuracy = new(sheets[0].Card())
	}
	if d.scripted() {
		card, _ := qualityCard(measurements(d.wholeHistory().anchors()))
		baseline.Accuracy = &card
	}
	drafts := draft(baseline, causes...)
	if len(sheets) < 2 {
		return drafts
	}

	spec, flips := d.plan.Accuracy, stats.FlipPct(sheets[0], sheets[1])
	baseline.FlipPct = &flips
	if uninformative(spec, baseline.Accuracy) {
		drafts = append(drafts, note(events.NoteAccuracyUninformative,
			"The baseline scores %.1f%% on %s, which leaves no room for a drop of %g points to show, so accuracy is not checked. Choose a task that this model can do, or a smaller margin.",
			100**baseline.Accuracy.Score, spec.Task, spec.MaxDropPct))
	}
	if need := stats.ItemsNeeded(spec.MaxDropPct, flips); need > spec.Items && d.plan.TriesVariants() {
		drafts = append(drafts, note(events.NoteAccuracyUnresolvable,
			"%.1f%% of the baseline's answers flip by themselves, so %d items are unlikely to resolve a margin of %g points. Use about %d items, or a margin of %.1f.",
			flips, spec.Items, spec.MaxDropPct, need, stats.AffordableMargin(spec.Items, flips)))
	}
	return drafts
}

func uninformative(spec *events.Accuracy, baseline *events.Scorecard) bool {
	return stats.Uninformative(*baseline.Score, spec.Chance, spec.MaxDropPct)
}
