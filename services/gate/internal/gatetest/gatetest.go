// Package gatetest plays the launcher and the scorer in memory, round the real
// Decide and the real fold. Tests and calibration use it to run whole sessions
// against a known truth, with no store, process or clock.
package gatetest

import (
	"strconv"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/rules"
	"gainsay/projections/sharedstate"
	"gainsay/services/gate/internal/decide"
)

// maxSteps turns a gate that never ends into an error.
const maxSteps = 100_000

// Plan returns a plan with the default rules, no accuracy task and a fixed
// measurement. Each variant sets the variable of its own name, so that a [World]
// can tell from Launch.Env which variants a launch holds.
func Plan(variants ...string) events.Plan {
	plan := events.Plan{
		Name: "test", Seed: 1,
		Server: events.Server{Baseline: events.Launch{Engine: "openai", Argv: []string{"server", "--port", "{port}"}}},
		Workload: &events.Workload{
			Kind: "synthetic", OutputTokens: &events.Range{Min: 100, Max: 100}, Concurrency: 4, Requests: new(16), WarmupRequests: 4,
		},
		Grading: events.Grading{
			Mode: events.ModeTune, BenchmarkMode: "synthetic", Objective: "output_throughput",
			MinGainPct: 1, MaxLossPct: 2, NoisePct: 5, FalseKeepRate: 0.01, MaxPairs: 8,
		},
	}
	for _, name := range variants {
		plan.Variants = append(plan.Variants, events.Variant{Name: name, ArgsMode: "append", ExtraEnvs: map[string]string{name: "1"}})
	}
	return plan
}

// Task returns an accuracy task with the default margin.
func Task(items int) *events.Accuracy {
	return &events.Accuracy{Task: "qa", Items: items, Repeats: 1, MaxDropPct: 2, When: "before_keep"}
}

// Throughput returns a valid measurement with that output throughput.
func Throughput(tokensPerS float64) events.Metrics {
	return events.Metrics{Valid: true, OutputThroughput: &tokensPerS}
}

// World is the truth behind a session. It is called once for each launch, in order.
type World func(*events.TrialRequested, events.Trial) Server

// Server is how one launch behaves.
type Server struct {
	// Measure is called for each load, and Answer for each question.
	Measure func(events.Load) events.Metrics
	Answer  func(question int) events.Status
	Quality *events.Quality
	// Failure ends the launch after FailAfter loads and answers together.
	Failure   *events.Failure
	FailAfter int
	// Boot is a minute when zero. Each load takes ten seconds, and each answer 100 ms.
	Boot time.Duration
}

// Session is a session in memory.
type Session struct {
	State sharedstate.State
	// OnEvent, if set, sees each event after the fold has.
	OnEvent func(*events.Event)

	now   time.Time
	count int
	next  map[events.Chain]int
	err   error
}

// Run plays a whole session.
func Run(plan events.Plan, world World) (*Session, error) {
	s := &Session{}
	s.Start(plan)
	return s, s.Finish(world)
}

// Start records the plan.
func (s *Session) Start(plan events.Plan) {
	s.next = map[events.Chain]int{}
	s.Append(events.Control("s"), &events.SessionStarted{Plan: plan, Rules: rules.Version})
}

// Append folds in one event, whose id and hash are a serial number.
func (s *Session) Append(chain events.Chain, data events.Payload, causes ...events.Ref) events.Ref {
	s.count++
	id := strconv.Itoa(s.count)
	e := &events.Event{ID: id, Hash: id, Time: s.now, Chain: chain, Index: s.next[chain], Data: data, Causes: causes}
	s.next[chain]++
	if err := s.State.Apply(e); err != nil && s.err == nil {
		s.err = err
	}
	if s.OnEvent != nil {
		s.OnEvent(e)
	}
	return e.Ref()
}

// Decide appends decisions until the gate has to wait.
func (s *Session) Decide() {
	for s.err == nil {
		drafts := decide.Decide(&s.State)
		if len(drafts) == 0 {
			return
		}
		for _, d := range drafts {
			s.Append(events.Decisions("s"), d.Data, d.Causes...)
		}
		if len(s.State.Attempts)+len(s.State.Verdicts) > maxSteps || s.next[events.Decisions("s")] > 10*maxSteps {
			s.err = errors.New("the gate does not stop")
		}
	}
}

// Finish plays the session to its end.
func (s *Session) Finish(world World) error {
	for s.Decide(); s.err == nil && !s.State.Ended.Known(); s.Decide() {
		s.Play(world)
	}
	return s.err
}

// Play runs and scores the open attempt.
func (s *Session) Play(world World) {
	a := s.State.Open()
	if a == nil || a.Claim.Known() {
		s.err = errors.New("the gate waits, and no attempt is waiting for a launcher")
		return
	}
	request := a.Request.Data
	r := attempt{Session: s, chain: events.Attempt("s", request.Attempt)}
	if request.TimeLimit != nil {
		r.deadline = new(s.now.Add(*request.TimeLimit))
	}
	s.Append(r.chain, &events.AttemptClaimed{Lease: time.Minute})
	var failure *events.Failure
	for i, trial := range request.Trials {
		began := s.now
		failure = r.run(i, trial, world(request, trial))
		s.Append(r.chain, &events.TrialEnded{Trial: i, Duration: s.now.Sub(began), Failure: failure})
		if failure != nil {
			break
		}
	}
	head := s.Append(r.chain, &events.AttemptEnded{Failure: failure})
	if a.Asking() != nil {
		scoring := events.Scoring("s", request.Attempt)
		s.Append(scoring, &events.AnswersGraded{Grades: r.grades})
		s.Append(scoring, &events.EvalScored{Through: head, Graded: len(r.grades)})
	}
}

type attempt struct {
	*Session
	chain    events.Chain
	deadline *time.Time
	grades   []events.Grade
}

func (r *attempt) run(i int, trial events.Trial, server Server) *events.Failure {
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
	r.Append(r.chain, &events.TrialStarted{Trial: i, Argv: trial.Launch.Argv, Env: trial.Launch.Env})
	if f := spend(server.Boot); f != nil {
		return f
	}
	r.Append(r.chain, &events.TrialReady{Trial: i, Boot: server.Boot})
	for n, load := range trial.Loads {
		if f := spend(10 * time.Second); f != nil {
			return f
		}
		r.Append(r.chain, &events.LoadMeasured{Trial: i, Load: n, Metrics: server.Measure(load), Quality: server.Quality})
		done++
	}
	if trial.Questions == nil {
		return nil
	}
	for _, span := range trial.Questions.Ranges {
		for q := span.Min; q <= span.Max; q++ {
			if f := spend(100 * time.Millisecond); f != nil {
				return f
			}
			answer := r.Append(r.chain, &events.ItemAnswered{Trial: i, Question: q})
			r.grades = append(r.grades, events.Grade{Question: q, Answer: answer, Status: server.Answer(q)})
			done++
		}
	}
	return nil
}
