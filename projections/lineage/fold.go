package lineage

import (
	"cmp"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
)

// Tracer fills in a [Trace]. It needs a second reading of the session, after the decision is known, so that it holds
// the request records of only the attempts that the decision cites.
type Tracer struct {
	Trace
	// open holds the attempts whose last counted event has not been read yet.
	open map[string]*unfinished
	// grades holds the admitted grades by answer, and reference the baseline's first status for each question.
	grades    map[events.Ref]events.Grade
	reference map[int]events.Status
	// comparisons holds the admitted comparisons by reply, and referenceReplies the baseline's first reply to each request.
	comparisons      map[events.Ref]*events.ReplyComparison
	referenceReplies map[int]*Reply
}

type unfinished struct {
	node   *AttemptNode
	record evidence.Record
}

// New starts the trace of a verdict's or a validation's event, given its whole session's state.
func New(s *sharedstate.State, decision *events.Event) *Tracer {
	plan := s.Plan()
	t := &Tracer{
		Trace: Trace{
			Session: s.Session, Name: plan.Name, ID: decision.ID, Event: decision.Ref(), Time: decision.Time,
			Rule:     Rule{Event: s.Started.Ref, Version: s.Started.Data.Rules, Grading: plan.Grading},
			Attempts: []*AttemptNode{}, Baseline: []*AttemptNode{},
		},
		open: map[string]*unfinished{}, grades: map[events.Ref]events.Grade{}, reference: map[int]events.Status{},
		comparisons: map[events.Ref]*events.ReplyComparison{}, referenceReplies: map[int]*Reply{},
	}
	t.Verdict, _ = decision.Data.(*events.VerdictReached)
	t.Validation, _ = decision.Data.(*events.ValidationFinished)
	if t.Verdict != nil {
		v, _ := s.Variant(t.Verdict.Variant)
		t.Source = &Source{Event: cmp.Or(v.Proposal, v.Queued.Ref, s.Started.Ref), Origin: v.Origin(), Note: v.Note}
	}
	if plan.Earlier != nil {
		t.Earlier = &plan.Earlier.Session
	}
	if plan.Accuracy != nil {
		t.Rule.Task, t.Rule.MaxDropPct = &plan.Accuracy.Task, &plan.Accuracy.MaxDropPct
	}
	if plan.Fidelity != nil {
		t.Rule.MaxDivergence = &plan.Fidelity.MaxDivergence
	}
	onBaseline := slices.Contains(decision.Causes, s.Baseline.Ref)
	// A validation that needed no launches cites the one KEEP, and rests on its pairs.
	reused := func(a *sharedstate.Attempt) bool {
		request := a.Request.Data
		return t.Validation != nil && t.Validation.Reused && a.Measured() && request.Purpose == events.ForPair &&
			len(request.Stack) == 0 && slices.Contains(t.Validation.Stack, *request.Variant)
	}
	for _, a := range s.Attempts {
		head := a.Ended.Ref
		if a.Revoked != nil && a.Revoked.Head != nil {
			head = *a.Revoked.Head
		}
		switch {
		case !a.Closed() || head == events.Ref{}:
		case slices.Contains(decision.Causes, head), reused(a):
			t.Attempts = append(t.Attempts, t.follow(a, head))
		case onBaseline && a.Request.Data.Purpose == events.ForBaseline:
			t.Baseline = append(t.Baseline, t.follow(a, head))
		}
	}
	return t
}

func (t *Tracer) follow(a *sharedstate.Attempt, head events.Ref) *AttemptNode {
	request := a.Request.Data
	node := &AttemptNode{
		Event: a.Request.Ref, Attempt: request.Attempt, Purpose: request.Purpose, Stack: append([]string{}, request.Stack...),
		Claim: a.Claim.Data, Head: head, Measured: a.Measured(), Trials: []*TrialNode{},
	}
	t.open[request.Attempt] = &unfinished{node, evidence.New(request, evidence.Keep{Requests: true, Answers: true, Replies: true})}
	for _, c := range a.Comparisons {
		t.comparisons[c.Reply] = &c
	}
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
	if err := a.record.Apply(e); err != nil || e.Ref() != a.node.Head {
		return err
	}
	delete(t.open, e.Chain.Name)
	for _, trial := range a.record.Trials {
		if trial.Started.Known() {
			a.node.Trials = append(a.node.Trials, t.trialNode(&trial))
		}
	}
	return nil
}

func (t *Tracer) trialNode(trial *evidence.Trial) *TrialNode {
	node := &TrialNode{
		Event: trial.Started.Ref, Side: trial.Side, Argv: trial.Started.Data.Argv, Env: trial.Started.Data.Env,
		Ready: trial.Ready.Data, Loads: []*Load{}, Replies: []*Reply{}, Answers: []*Answer{}, Ended: trial.Ended.Data,
	}
	for n, requested := range trial.Loads {
		load := &Load{Requested: requested, Batches: []Batch{}}
		for _, batch := range trial.Batches {
			if batch.Data.Load == n {
				load.Batches = append(load.Batches, Batch{batch.Ref, batch.Data.Requests})
			}
		}
		if n < len(trial.Measured) {
			m := trial.Measured[n]
			load.Event, load.Metrics, load.Result, load.Counters = &trial.MeasuredIn[n], &m.Metrics, m.Result, m.Counters
		}
		if load.Event != nil || len(load.Batches) > 0 {
			node.Loads = append(node.Loads, load)
		}
	}
	for _, recorded := range trial.Replies {
		node.Replies = append(node.Replies, t.reply(recorded, len(ptr.Value(trial.Fidelity).Reference) == 0))
	}
	for _, recorded := range trial.Answers {
		answer := &Answer{Event: recorded.Ref, ItemAnswered: *recorded.Data}
		if g, ok := t.grades[recorded.Ref]; ok {
			answer.Status, answer.Detail = &g.Status, &g.Detail
		}
		if status, ok := t.reference[answer.Question]; ok {
			answer.BaselineStatus = &status
		}
		node.Answers = append(node.Answers, answer)
	}
	return node
}

// reply relies on the order of the log, in which the reference's attempts end before any that is compared with them.
func (t *Tracer) reply(recorded evidence.Fact[events.ReplyRecorded], isReference bool) *Reply {
	r := &Reply{Event: recorded.Ref, ReplyRecorded: *recorded.Data, Comparison: t.comparisons[recorded.Ref]}
	switch reference := t.referenceReplies[r.Request]; {
	case r.Comparison == nil:
	case isReference && reference == nil:
		t.referenceReplies[r.Request] = r
	case !isReference && reference != nil:
		r.Reference, r.Harm = reference, evidence.HarmOf(*r.Comparison, reference.Comparison.Faults)
	}
	return r
}
