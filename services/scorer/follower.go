package scorer

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/task"
)

// session follows one session's decisions, and runs a job for each attempt that has questions.
type session struct {
	*service
	id string

	mu        sync.Mutex
	decisions *eventlog.Reader
	// grants holds the attempts whose scoring is not known to be closed.
	grants map[string]*grant
	ended  bool

	// The task has a lock of its own, because opening it can take long.
	opening sync.Mutex
	task    task.Task
}

// grant is what the decisions say about an attempt.
type grant struct {
	// trial is the one that has the questions.
	trial int
	// revocation is the attempt.revoked event, or nil.
	revocation *events.Event
	// poke wakes the attempt's job, and is nil until that has started.
	poke chan struct{}
	// failure is why its last job gave up, in a scorer of every session. The next wakes
	// return it, so that the session is parked until a job has succeeded.
	failure error
	// retry lets a job start in spite of that.
	retry bool
}

func newSession(s *service, id string) *session {
	return &session{service: s, id: id, decisions: s.reader(events.Decisions(id)), grants: map[string]*grant{}}
}

// wake starts the jobs that are missing, and has the others look at the log.
func (s *session) wake(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.readDecisions(ctx); err != nil {
		return err
	}
	var failure error
	for attempt, g := range s.grants {
		if g.failure != nil {
			failure = g.failure
		}
		switch {
		case g.poke != nil:
			select {
			case g.poke <- struct{}{}:
			default:
			}
		case g.failure == nil || g.retry:
			s.startJob(attempt, g)
		}
	}
	return failure
}

// startJob needs s.mu.
func (s *session) startJob(attempt string, g *grant) {
	g.poke, g.retry = make(chan struct{}, 1), false
	j := newJob(s, attempt, *g)
	s.start(func(ctx context.Context) error {
		err := errors.Wrapf(j.run(ctx), "grading the answers of attempt %s in session %s", attempt, s.id)
		if err == nil || !s.shared || ctx.Err() != nil {
			s.forget(attempt)
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		g.poke, g.failure = nil, err
		return nil
	})
}

// retryFailed has the next wake start afresh the jobs that gave up.
func (s *session) retryFailed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.grants {
		g.retry = true
	}
}

// readDecisions needs s.mu.
func (s *session) readDecisions(ctx context.Context) error {
	return s.decisions.Read(ctx, func(e *events.Event) error {
		switch d := e.Data.(type) {
		case *events.TrialRequested:
			if i := slices.IndexFunc(d.Trials, func(t events.Trial) bool { return t.Questions != nil }); i >= 0 {
				s.grants[d.Attempt] = &grant{trial: i}
			}
		case *events.AttemptRevoked:
			if g := s.grants[d.Attempt]; g != nil {
				g.revocation = e
			}
		case *events.SessionEnded:
			s.ended = true
		}
		return nil
	})
}

// standing returns an attempt's revocation, and whether the session has ended, as of now.
func (s *session) standing(ctx context.Context, attempt string) (revocation *events.Event, ended bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.readDecisions(ctx)
	return s.grants[attempt].revocation, s.ended, err
}

// forget drops a finished job. The last one lets go of the task, so that a
// scorer that serves for months holds no old session's data.
func (s *session) forget(attempt string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.grants, attempt)
	for _, g := range s.grants {
		if g.poke != nil {
			return
		}
	}
	s.opening.Lock()
	defer s.opening.Unlock()
	if closer, ok := s.task.(io.Closer); ok {
		if err := closer.Close(); err != nil {
			s.logger.Warn("closing the task", "session", s.id, "error", err)
		}
	}
	s.task = nil
}

// openTask returns the session's task, which its jobs share.
func (s *session) openTask(ctx context.Context) (task.Task, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.task != nil {
		return s.task, nil
	}
	var spec *events.Accuracy
	err := s.reader(events.Control(s.id)).Read(ctx, func(e *events.Event) error {
		if started, ok := e.Data.(*events.SessionStarted); ok {
			spec = started.Plan.Accuracy
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if spec == nil {
		return nil, errors.New("the session has answers, but its plan has no task")
	}
	var blob []byte
	if spec.Data != nil {
		if blob, err = s.log.GetBlob(ctx, *spec.Data); err != nil {
			return nil, errors.Wrap(err, "reading the task's data")
		}
	}
	t, err := s.open(*spec, blob)
	if err == nil {
		s.task = t
	}
	return t, err
}
