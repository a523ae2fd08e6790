package scorecard

import (
	"slices"

	"gainsay/events"
)

// Book is the fold of one session's answers and grades. The zero Book is empty
// and ready for use.
type Book struct {
	// Spec is the session's task; nil when it checks no answers.
	Spec *events.Accuracy

	attempts map[string]*attempt
	// asking lists the attempts that have questions, in the order of their requests.
	asking []*attempt
}

type attempt struct {
	name    string
	key     Key
	trial   int
	answers []*events.Event
	// place gives the index of each event of the chain, by id, to find a revocation's head.
	// It is nil once the attempt is admitted, and can no longer be revoked.
	place map[string]int
	// grades is keyed by the answer that each one cites.
	grades  map[events.Ref]events.Grade
	revoked *events.AttemptRevoked
}

// Apply folds in the session's next event. Each chain's events must come in
// their order, but the chains may interleave in any way.
func (b *Book) Apply(e *events.Event) {
	switch d := e.Data.(type) {
	case *events.SessionStarted:
		b.Spec = d.Plan.Accuracy
	case *events.TrialRequested:
		b.request(d)
	case *events.AttemptRevoked:
		b.attempt(d.Attempt).revoked = d
	case *events.EvidenceAdmitted:
		if a := b.attempt(d.Attempt); d.Writer == events.Launcher {
			a.place = nil
		}
	case *events.ItemAnswered:
		a := b.attempt(e.Chain.Name)
		a.answers = append(a.answers, e)
	case *events.AnswersGraded:
		a := b.attempt(e.Chain.Name)
		for _, g := range d.Grades {
			a.grades[g.Answer] = g
		}
	}
	if e.Chain.Writer == events.Launcher {
		if place := b.attempt(e.Chain.Name).place; place != nil {
			place[e.ID] = e.Index
		}
	}
}

func (b *Book) request(r *events.TrialRequested) {
	for i, trial := range r.Trials {
		if trial.Questions == nil {
			continue
		}
		a := b.attempt(r.Attempt)
		a.trial, a.key = i, Key{Sitting: trial.Questions.Sitting}
		if trial.Side == events.Candidate && r.Variant != nil {
			a.key.Variant = *r.Variant
		}
		b.asking = append(b.asking, a)
		return
	}
}

func (b *Book) attempt(name string) *attempt {
	if b.attempts == nil {
		b.attempts = map[string]*attempt{}
	}
	a := b.attempts[name]
	if a == nil {
		a = &attempt{name: name, place: map[string]int{}, grades: map[events.Ref]events.Grade{}}
		b.attempts[name] = a
	}
	return a
}

// counted returns the answers that a revocation has not cut off.
func (a *attempt) counted() []*events.Event {
	if a.revoked == nil {
		return a.answers
	}
	if a.revoked.Head == nil {
		return nil
	}
	head, seen := a.place[a.revoked.Head.ID]
	late := slices.IndexFunc(a.answers, func(e *events.Event) bool { return e.Index > head })
	if !seen || late < 0 {
		return a.answers
	}
	return a.answers[:late]
}

// Keys lists the sittings that have been requested, oldest first.
func (b *Book) Keys() []Key {
	var keys []Key
	for _, a := range b.asking {
		if !slices.Contains(keys, a.key) {
			keys = append(keys, a.key)
		}
	}
	return keys
}

// First returns the earliest sitting of a variant, or of the baseline for the
// empty name. It is nil when none has been requested.
func (b *Book) First(variant string) *Sitting {
	for _, a := range b.asking {
		if a.key.Variant == variant {
			return b.Sitting(a.key)
		}
	}
	return nil
}

// Sitting returns a sitting as it stands, or nil when the session checks no
// answers. The caller may set its grades without changing the book.
func (b *Book) Sitting(key Key) *Sitting {
	if b.Spec == nil {
		return nil
	}
	s := &Sitting{Key: key, Items: b.Spec.Items, Answers: make([]*Answer, b.Spec.Questions())}
	for _, a := range b.asking {
		if a.key != key {
			continue
		}
		for _, e := range a.counted() {
			d := e.Data.(*events.ItemAnswered)
			if d.Trial != a.trial || d.Question < 0 || d.Question >= len(s.Answers) {
				continue
			}
			answer := &Answer{ItemAnswered: d, Item: d.Question % s.Items, Attempt: a.name, Ref: e.Ref()}
			if g, ok := a.grades[e.Ref()]; ok {
				answer.Grade = &g
			}
			s.Answers[d.Question] = answer
		}
	}
	return s
}
