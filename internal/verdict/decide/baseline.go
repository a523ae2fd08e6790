package decide

import (
	"gainsay/events"
	"gainsay/internal/verdict/rules"
)

// mostBaselineLaunches is how many idle slots may measure the baseline at once.
const mostBaselineLaunches = 8

// baseline asks for the launches and the answers that the baseline lacks. They share a launch where they can.
func (d scheduler) baseline() []events.Draft {
	if sized := d.size(); sized != nil {
		return sized
	}
	b := d.Baseline()
	var questions []*events.Questions
	for sitting, missing := range b.Unanswered {
		if len(missing) > 0 && !beingAnswered(b.Open, sitting) {
			questions = append(questions, &events.Questions{Sitting: sitting, Ranges: missing})
		}
	}

	var wanted []*events.TrialRequested
	measure, ask := d.baselineLaunchesToAdd(b), len(questions)
	reply := b.Unreplied != nil && !beingReplied(b.Open)
	if reply {
		ask = max(ask, 1)
	} else if b.Unreplied != nil && b.Unreplied.Sitting == 0 {
		measure-- // One launch waits for the reference, so that the second sitting can share it.
	}
	for i := range max(measure, ask) {
		trial := events.Trial{Side: events.Anchor, Launch: d.plan.Server.Baseline}
		if i < measure {
			trial = d.trial(events.ForBaseline, events.Anchor, trial.Launch)
		} else if d.NeedsSize() {
			break // These answers can share a launch once the size is known.
		}
		if i < len(questions) {
			trial.Questions = questions[i]
		}
		if i == 0 && reply {
			trial.Fidelity = d.FidelityRequests(trial, *b.Unreplied)
		}
		wanted = append(wanted, &events.TrialRequested{Purpose: events.ForBaseline, Trials: []events.Trial{trial}, TimeLimit: d.TimeLeft()})
	}
	return d.request(wanted)
}

func (d scheduler) baselineLaunchesToAdd(b rules.Baseline) int {
	n := b.Wanted - b.Valid
	switch {
	case d.plan.Workload == nil:
		return 0
	case d.NeedsSize():
		n = 1
	case b.Valid == 0 && b.Wanted > 1:
		// Slots that would be idle add launches. A better estimate of the noise saves the variants more launches than that costs.
		n = max(n, min(d.slots(), mostBaselineLaunches))
	}
	for _, a := range b.Open {
		if len(a.Trials[0].Loads) > 0 && !a.Closed() {
			n--
		}
	}
	return max(n, 0)
}
