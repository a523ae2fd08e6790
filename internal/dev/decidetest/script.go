package decidetest

import (
	"cmp"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/projections/sharedstate"
)

// lease is an attempt on a slot, with the events that it has yet to record.
type lease struct {
	attempt *sharedstate.Attempt
	rest    []*events.Event
	stopped bool
}

func (l *lease) advance(s *Session) events.Payload {
	e := l.rest[0]
	l.rest = l.rest[1:]
	s.fold(e)
	return e.Data
}

// neighbours returns the side of the trial that each of the other leases is running.
func (l *lease) neighbours(running []*lease) (sides []events.Side) {
	for _, other := range running {
		for i := range other.attempt.Trials {
			if t := &other.attempt.Trials[i]; other != l && t.Started.Known() && !t.Ended.Known() {
				sides = append(sides, t.Side)
			}
		}
	}
	return sides
}

// stopIfRevoked frees the slot of a revoked attempt at once. Only its scoring still comes.
func (l *lease) stopIfRevoked(s *Session) {
	if l.attempt.Revoked == nil || l.stopped {
		return
	}
	var scoring []*events.Event
	for _, e := range l.rest {
		e.Time = s.now
		if e.Chain.Writer == events.Scorer {
			scoring = append(scoring, e)
		}
	}
	l.rest, l.stopped = scoring, true
}

// Evidence returns the events that a launcher and the scorer would record for an attempt.
func Evidence(a *sharedstate.Attempt, world World) []*events.Event {
	return new(Session).script(a, world)
}

// script returns the events of an attempt that starts now.
func (s *Session) script(a *sharedstate.Attempt, world World) []*events.Event {
	request := a.Request.Data
	r := recording{session: s, chain: events.Attempt("s", request.Attempt), now: s.now}
	if request.TimeLimit != nil {
		r.deadline = new(s.now.Add(*request.TimeLimit))
	}
	r.add(&events.AttemptClaimed{Host: s.Host, Lease: time.Minute})
	var failure *events.Failure
	for i, trial := range request.Trials {
		began := r.now
		failure = r.run(i, trial, world(request, trial))
		r.add(&events.TrialEnded{Trial: i, Duration: r.now.Sub(began), Failure: failure})
		if failure != nil {
			break
		}
	}
	head := r.add(&events.AttemptEnded{Failure: failure})
	if a.NeedsScoring() {
		r.chain = events.Scoring("s", request.Attempt)
		r.add(&events.AnswersGraded{Grades: r.grades})
		if a.Replying() != nil {
			r.add(&events.RepliesCompared{Comparisons: r.comparisons})
		}
		r.add(&events.EvalScored{Through: head, Graded: len(r.grades) + len(r.comparisons)})
	}
	return r.events
}

type recording struct {
	session     *Session
	chain       events.Chain
	now         time.Time
	deadline    *time.Time
	events      []*events.Event
	grades      []events.Grade
	comparisons []events.ReplyComparison
}

func (r *recording) add(data events.Payload) events.Ref {
	e := r.session.event(r.chain, data, r.now)
	r.events = append(r.events, e)
	return e.Ref()
}

func (r *recording) run(i int, trial events.Trial, server Server) *events.Failure {
	done := 0
	spend := func(d time.Duration) *events.Failure {
		if r.now = r.now.Add(d); r.deadline != nil && r.now.After(*r.deadline) {
			r.now = *r.deadline
			return &events.Failure{Cause: events.OutOfTime}
		}
		if done >= server.FailAfter {
			return server.Failure
		}
		return nil
	}
	if server.Boot == 0 {
		server.Boot = time.Minute
	}
	r.add(&events.TrialStarted{Trial: i, Argv: trial.Launch.Argv, Env: trial.Launch.Env})
	if f := spend(server.Boot); f != nil {
		return f
	}
	r.add(&events.TrialReady{Trial: i, Boot: server.Boot, EngineVersion: ptr.NonZero(r.session.EngineVersion)})
	for n, load := range trial.Loads {
		if f := spend(10 * time.Second); f != nil {
			return f
		}
		measured := &events.LoadMeasured{Trial: i, Load: n, Metrics: server.Measure(load), Quality: server.Quality}
		if server.Complete != nil {
			server.Complete(measured)
		}
		r.add(measured)
		done++
	}
	ask := func(questions events.Questions, answer func(int)) *events.Failure {
		for _, span := range questions.Ranges {
			for q := span.Min; q <= span.Max; q++ {
				if f := spend(100 * time.Millisecond); f != nil {
					return f
				}
				answer(q)
				done++
			}
		}
		return nil
	}
	return cmp.Or(
		ask(ptr.Value(trial.Fidelity).Questions, func(n int) {
			c := server.Reply(n)
			c.Request, c.Reply = n, r.add(&events.ReplyRecorded{Trial: i, Request: n})
			if c.Sound = c.Sound && trial.Fidelity.LogProbs; !c.Sound {
				c.KL = nil
			}
			r.comparisons = append(r.comparisons, c)
		}),
		ask(ptr.Value(trial.Questions), func(q int) {
			r.grades = append(r.grades, events.Grade{Question: q, Answer: r.add(&events.ItemAnswered{Trial: i, Question: q}), Status: server.Answer(q)})
		}),
	)
}
