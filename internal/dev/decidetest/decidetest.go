// Package decidetest plays the launcher and the scorer in memory, round the real
// Decide and the real fold. Tests and calibration use it to run whole sessions
// against a known truth, with no store, process or clock.
package decidetest

import (
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/launch/engine"
	"gainsay/internal/verdict/decide"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/sharedstate"
)

// maxSteps turns a gate that never ends into an error.
const maxSteps = 1_000_000

// Plan returns a plan with the default rules, no accuracy task and a fixed
// measurement. Each variant sets the variable of its own name, so that a [World]
// can tell from Launch.Env which variants a launch holds.
func Plan(variants ...string) events.Plan {
	plan := events.Plan{
		Name: "test", Seed: 1,
		Server: events.Server{Syntax: engine.Syntax(), Baseline: events.Launch{Engine: "openai", Argv: []string{"server", "--port", "{port}"}}},
		Workload: &events.Workload{
			Kind: events.KindSynthetic, OutputTokens: &events.Range{Min: 100, Max: 100}, Concurrency: 4, Requests: new(16), WarmupRequests: 4,
		},
		Grading: events.Grading{
			Mode: events.ModeTune, BenchmarkMode: "synthetic", Objective: "output_throughput",
			MinGainPct: 1, MaxLossPct: 2, NoisePct: 5, FalseKeepRate: 0.01, MaxPairs: stats.UsualPairs,
		},
	}
	for _, name := range variants {
		plan.Variants = append(plan.Variants, events.Variant{Name: name, ArgsMode: "append", ExtraEnvs: map[string]string{name: "1"}})
	}
	return plan
}

// Task returns an accuracy task with the default margin.
func Task(items int) *events.Accuracy {
	return &events.Accuracy{Task: "qa", Items: items, Repeats: 1, MaxDropPct: 2, When: events.BeforeKeep}
}

// Fidelity returns a fidelity check with the default margin.
func Fidelity(requests int) *events.Fidelity {
	return &events.Fidelity{Source: events.FromBuiltIn, Requests: requests, MaxTokens: 24, MaxDivergence: 0.01, When: events.BeforeKeep}
}

// Diverging returns a sound reply of 24 tokens, with that divergence a token by either method.
func Diverging(nats float64) events.ReplyComparison {
	return events.ReplyComparison{Sound: true, Tokens: 24, KL: new(24 * nats), Regret: new(24 * nats)}
}

// Throughput returns a valid measurement with that output throughput.
func Throughput(tokensPerS float64) events.Metrics {
	return events.Metrics{Valid: true, OutputThroughput: &tokensPerS}
}

// World is the truth behind a session. It is called once for each launch, in order.
type World func(*events.TrialRequested, events.Trial) Server

// Server is how one launch behaves.
type Server struct {
	// Measure is called for each load, Answer for each question, and Reply for each request of the fidelity check.
	Measure func(events.Load) events.Metrics
	Answer  func(question int) events.Status
	Reply   func(request int) events.ReplyComparison
	Quality *events.Quality
	// Complete adds to the record of each load, once Measure has returned.
	Complete func(*events.LoadMeasured)
	// Failure ends the launch after FailAfter loads and answers together.
	Failure   *events.Failure
	FailAfter int
	// Boot is a minute when zero. Each load takes ten seconds, and each answer 100 ms.
	Boot time.Duration
}

// Session is a session in memory.
type Session struct {
	State sharedstate.State
	// Host is the machine that claims every attempt.
	Host events.Host
	// EngineVersion is what every launch reports, unless it is empty.
	EngineVersion string
	// OnEvent, if set, sees each event after the fold has.
	OnEvent func(*events.Event)

	now   time.Time
	count int
	next  map[events.Chain]int
	err   error
}

// Start records the plan.
func (s *Session) Start(plan events.Plan) {
	s.Append(events.Control("s"), &events.SessionStarted{Plan: plan, Rules: events.RulesVersion})
}

// Append folds in one event, whose id and hash are a serial number.
func (s *Session) Append(chain events.Chain, data events.Payload, causes ...events.Ref) events.Ref {
	e := s.event(chain, data, s.now)
	e.Causes = causes
	s.fold(e)
	return e.Ref()
}

func (s *Session) event(chain events.Chain, data events.Payload, at time.Time) *events.Event {
	s.count++
	id := strconv.Itoa(s.count)
	return &events.Event{ID: id, Hash: id, Type: events.TypeOf(data).Name, Time: at, Chain: chain, Data: data}
}

func (s *Session) fold(e *events.Event) {
	if s.next == nil {
		s.next = map[events.Chain]int{}
	}
	e.Index, s.now = s.next[e.Chain], e.Time
	s.next[e.Chain]++
	if err := s.State.Apply(e); err != nil && s.err == nil {
		s.err = err
	}
	if s.OnEvent != nil {
		s.OnEvent(e)
	}
}

// Elapsed is the simulated time since the start.
func (s *Session) Elapsed() time.Duration { return s.now.Sub(time.Time{}) }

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
		if s.next[events.Decisions("s")] > maxSteps {
			s.err = errors.New("the gate does not stop")
		}
	}
}

// Finish plays the session to its end, one attempt at a time.
func (s *Session) Finish(world World) error {
	for s.Decide(); s.err == nil && !s.State.Ended.Known(); s.Decide() {
		s.Play(world)
	}
	return s.err
}

var errStuck = errors.New("the gate waits, and no attempt is waiting for a launcher")

// Play runs and scores the oldest open attempt.
func (s *Session) Play(world World) {
	a := s.State.Open()
	if a == nil || a.Claim.Known() {
		s.err = errStuck
		return
	}
	for _, e := range s.script(a, world) {
		s.fold(e)
	}
}

// FinishOn plays the session to its end on that many slots, whose events interleave by simulated time.
func (s *Session) FinishOn(slots int, world World) error {
	return s.FinishBeside(events.CapacityObserved{Slots: slots}, world, nil)
}

// FinishBeside is FinishOn for slots that may be one machine's. Unless it is nil, crowd changes each measurement
// by the sides of the trials that are running beside it.
func (s *Session) FinishBeside(offer events.CapacityObserved, world World, crowd func(m *events.Metrics, neighbours []events.Side)) error {
	s.Append(events.Decisions("s"), &offer)
	slots := offer.Slots
	var running []*lease
	for s.Decide(); s.err == nil && !s.State.Ended.Known(); {
		for _, l := range running {
			l.stopIfRevoked(s)
		}
		running = slices.DeleteFunc(running, func(l *lease) bool { return len(l.rest) == 0 })
		for _, a := range s.State.Unsettled {
			if !a.Claim.Known() && !a.Closed() && len(running) < slots {
				l := &lease{attempt: a, rest: s.script(a, world)}
				l.advance(s)
				running = append(running, l)
			}
		}
		if !s.State.Hardware.Known() && len(running) > 0 {
			s.Decide()
			continue
		}
		if len(running) == 0 {
			return errStuck
		}
		next := slices.MinFunc(running, func(a, b *lease) int { return a.rest[0].Time.Compare(b.rest[0].Time) })
		if measured, ok := next.rest[0].Data.(*events.LoadMeasured); ok && crowd != nil {
			crowd(&measured.Metrics, next.neighbours(running))
		}
		switch next.advance(s).(type) {
		case *events.AttemptEnded, *events.EvalScored:
			s.Decide()
		}
	}
	return s.err
}
