package lineage

import (
	"cmp"
	"slices"

	"gainsay/events"
	"gainsay/projections/sharedstate"
)

// Tracer fills in a [Trace] from a second reading of the session, so that it keeps only the records that matter.
type Tracer struct {
	Trace
	// open holds the attempts whose heads have not been reached.
	open      map[string]*followed
	grades    map[events.Ref]events.Grade
	reference map[int]events.Status
}

type followed struct {
	*Attempt
	requested []events.Trial
}

// New starts the trace of a verdict's or a validation's event, given its whole session's state.
func New(s *sharedstate.State, decision *events.Event) *Tracer {
	plan := s.Plan()
	t := &Tracer{
		Trace: Trace{
			Session: s.Session, Name: plan.Name, ID: decision.ID, Event: decision.Ref(), Time: decision.Time,
			Rule:     Rule{Event: s.Started.Ref, Version: s.Started.Data.Rules, Grading: plan.Grading},
			Attempts: []*Attempt{}, Baseline: []*Attempt{},
		},
		open: map[string]*followed{}, grades: map[events.Ref]events.Grade{}, reference: map[int]events.Status{},
	}
	t.Verdict, _ = decision.Data.(*events.VerdictReached)
	t.Validation, _ = decision.Data.(*events.ValidationFinished)
	if t.Verdict != nil {
		v, _ := s.Variant(t.Verdict.Variant)
		t.Source = &Source{Event: cmp.Or(v.Proposal, v.Queued.Ref, s.Started.Ref), Origin: v.Origin(), Note: v.Note}
	}
	if plan.Accuracy != nil {
		t.Rule.Task, t.Rule.MaxDropPct = &plan.Accuracy.Task, &plan.Accuracy.MaxDropPct
	}
	onBaseline := slices.Contains(decision.Causes, s.Baseline.Ref)
	for _, a := range s.Attempts {
		head := a.Ended.Ref
		if a.Revoked != nil && a.Revoked.Head != nil {
			head = *a.Revoked.Head
		}
		switch {
		case !a.Closed() || head == events.Ref{}:
		case slices.Contains(decision.Causes, head):
			t.Attempts = append(t.Attempts, t.follow(a, head))
		case onBaseline && a.Request.Data.Purpose == events.ForBaseline:
			t.Baseline = append(t.Baseline, t.follow(a, head))
		}
	}
	return t
}

func (t *Tracer) follow(a *sharedstate.Attempt, head events.Ref) *Attempt {
	request := a.Request.Data
	node := &Attempt{
		Event: a.Request.Ref, Attempt: request.Attempt, Purpose: request.Purpose, Stack: append([]string{}, request.Stack...),
		Claim: a.Claim.Data, Head: head, Measured: a.Measured(), Trials: []*Trial{},
	}
	t.open[request.Attempt] = &followed{node, request.Trials}
	for _, g := range a.Grades {
		t.grades[g.Answer] = g
		if _, known := t.reference[g.Question]; !known && request.Purpose == events.ForBaseline && a.Asking().Questions.Sitting == 0 {
			t.reference[g.Question] = g.Status
		}
	}
	return node
}

// Apply folds in the session's next event.
func (t *Tracer) Apply(e *events.Event) error {
	if offer, ok := e.Data.(*events.VariantsProposed); ok && t.Source != nil && t.Source.Event == e.Ref() {
		t.Source.By = &offer.By
	}
	a := t.open[e.Chain.Name]
	if a == nil || e.Chain.Writer != events.Launcher {
		return nil
	}
	if e.Ref() == a.Head {
		delete(t.open, e.Chain.Name)
	}
	if started, ok := e.Data.(*events.TrialStarted); ok && len(a.Trials) < len(a.requested) {
		a.Trials = append(a.Trials, &Trial{
			Event: e.Ref(), Side: a.requested[len(a.Trials)].Side, Argv: started.Argv, Env: started.Env, Loads: []*Load{}, Answers: []*Answer{},
		})
	}
	if n := len(a.Trials); n > 0 {
		t.applyToTrial(a.Trials[n-1], a.requested[n-1].Loads, e)
	}
	return nil
}

func (t *Tracer) applyToTrial(trial *Trial, requested []events.Load, e *events.Event) {
	load := func(i int) *Load {
		if i == len(trial.Loads) && i < len(requested) {
			trial.Loads = append(trial.Loads, &Load{Requested: requested[i], Batches: []Batch{}})
		}
		if i < 0 || i >= len(trial.Loads) {
			return &Load{} // nobody asked for it
		}
		return trial.Loads[i]
	}
	switch data := e.Data.(type) {
	case *events.TrialReady:
		trial.Ready = data
	case *events.RequestsRecorded:
		l := load(data.Load)
		l.Batches = append(l.Batches, Batch{e.Ref(), data.Requests})
	case *events.LoadMeasured:
		l := load(data.Load)
		l.Event, l.Metrics, l.Result, l.Counters = new(e.Ref()), &data.Metrics, data.Result, data.Counters
	case *events.ItemAnswered:
		answer := &Answer{Event: e.Ref(), ItemAnswered: *data}
		if g, ok := t.grades[e.Ref()]; ok {
			answer.Status, answer.Detail = &g.Status, &g.Detail
		}
		if status, ok := t.reference[data.Question]; ok {
			answer.BaselineStatus = &status
		}
		trial.Answers = append(trial.Answers, answer)
	case *events.TrialEnded:
		trial.Ended = data
	}
}
