package scorer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
)

// stage plays the operator, the gate and the launcher of one session on a real store.
type stage struct {
	*testing.T
	log   *eventlog.Log
	id    string
	heads map[events.Chain]*events.Event
}

// newStage starts a session whose task is qa, where the answer to item n is n.
func newStage(t *testing.T, log *eventlog.Log, id string) *stage {
	s := &stage{t, log, id, map[events.Chain]*events.Event{}}
	data := "prompt,answer\n"
	for n := range 500 {
		data += fmt.Sprintf("Say %d,%d\n", n, n)
	}
	path := filepath.Join(t.TempDir(), "qa.csv")
	testenv.Check(t, os.WriteFile(path, []byte(data), 0o600))
	spec := &events.Accuracy{Task: "qa"}
	blob, err := task.Prepare(t.Context(), spec, path, 0, nil)
	testenv.Check(t, err)
	_, err = log.PutBlob(t.Context(), strings.NewReader(string(blob)))
	testenv.Check(t, err)
	s.add(events.Control(id), &events.SessionStarted{Plan: events.Plan{Accuracy: spec}})
	return s
}

func open(t *testing.T) *stage {
	t.Parallel()
	return newStage(t, storetest.Open(t).Log(), "one")
}

func (s *stage) add(chain events.Chain, data ...events.Payload) events.Ref {
	s.Helper()
	drafts := make([]events.Draft, len(data))
	for i := range data {
		drafts[i].Data = data[i]
	}
	added, err := s.log.Append(s.Context(), chain, s.heads[chain], drafts...)
	testenv.Check(s, err)
	s.heads[chain] = added[len(added)-1]
	return s.heads[chain].Ref()
}

func (s *stage) decide(data events.Payload) { s.add(events.Decisions(s.id), data) }

func (s *stage) request(attempt string) {
	s.decide(&events.TrialRequested{Attempt: attempt, Trials: []events.Trial{{Questions: &events.Questions{}}, {}}})
}

func (s *stage) record(attempt string, data ...events.Payload) events.Ref {
	return s.add(events.Attempt(s.id, attempt), data...)
}

func answer(q int, text string) events.Payload {
	return &events.ItemAnswered{Question: q, ItemID: fmt.Sprint(q), Tries: []events.Reply{{Text: &text}}}
}

// serve starts a scorer with four cores. Its stop returns once it has gone.
func (s *stage) serve(open opener) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx, s.log, Config{}, open, 4) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.Errorf("%+v", err)
		}
	})
	s.Cleanup(stop)
	return stop
}

type scoring struct {
	Statuses map[int]events.Status
	Closed   []events.EvalScored
}

// scoring reads an attempt's grades, and fails on one that is repeated or late.
func (s *stage) scoring(attempt string) scoring {
	got := scoring{Statuses: map[int]events.Status{}}
	testenv.Check(s, s.log.Reader(eventlog.Filter{Session: s.id, Writer: events.Scorer, Chain: attempt}).Read(s.Context(), func(e *events.Event) error {
		if len(got.Closed) > 0 {
			return errors.Newf("%s follows eval.scored", e.Type)
		}
		if closed, ok := e.Data.(*events.EvalScored); ok {
			got.Closed = append(got.Closed, *closed)
			return nil
		}
		for _, g := range e.Data.(*events.AnswersGraded).Grades {
			if got.Statuses[g.Question] != "" {
				return errors.Newf("question %d is graded twice", g.Question)
			}
			got.Statuses[g.Question] = g.Status
		}
		return nil
	}))
	return got
}

func (s *stage) await(attempt string, want scoring) {
	s.Helper()
	if want.Statuses == nil {
		want.Statuses = map[int]events.Status{}
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		diff := cmp.Diff(want, s.scoring(attempt))
		if diff == "" {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("the scoring of %s, -want +got:\n%s", attempt, diff)
		}
	}
}

func closedAt(through events.Ref, graded int) []events.EvalScored {
	return []events.EvalScored{{Through: through, Graded: graded}}
}

func correct(questions int) map[int]events.Status {
	statuses := map[int]events.Status{}
	for q := range questions {
		statuses[q] = events.Correct
	}
	return statuses
}

// hookedTask is the real task, with something to do before each grade.
type hookedTask struct {
	task.Task
	before func(context.Context, int)
}

func (h hookedTask) Grade(ctx context.Context, item int, tries []events.Reply) (events.Status, string, map[string]bool) {
	if h.before(ctx, item); ctx.Err() != nil {
		return events.Wrong, "killed", nil
	}
	return h.Task.Grade(ctx, item, tries)
}

func with(before func(context.Context, int)) opener {
	return func(spec events.Accuracy, blob []byte) (task.Task, error) {
		t, err := task.Open(spec, blob)
		return hookedTask{t, before}, err
	}
}

func TestAnswersAreGradedAsTheyArrive(t *testing.T) {
	s := open(t)
	s.serve(task.Open)
	s.request("a")
	s.record("a", answer(0, "0"), answer(1, "no"))
	want := map[int]events.Status{0: events.Correct, 1: events.Wrong}
	s.await("a", scoring{Statuses: want})

	end := s.record("a", answer(2, ""), &events.AttemptEnded{})
	want[2] = events.Empty
	s.await("a", scoring{want, closedAt(end, 3)})
}

func TestOnlyAClaimedAttemptWithQuestionsIsScored(t *testing.T) {
	s := open(t)
	s.decide(&events.TrialRequested{Attempt: "load", Trials: []events.Trial{{}}})
	s.record("load", &events.AttemptEnded{})
	s.request("unclaimed")
	s.decide(&events.AttemptRevoked{Attempt: "unclaimed"})
	s.record("unclaimed", answer(0, "0"), &events.AttemptEnded{})
	stop := s.serve(task.Open)
	s.request("crashed")
	s.await("crashed", scoring{Closed: closedAt(s.record("crashed", &events.AttemptEnded{}), 0)})
	stop()
	s.await("load", scoring{})
	s.await("unclaimed", scoring{})
}

func TestARevokedAttemptIsGradedExactlyThroughItsHead(t *testing.T) {
	s := open(t)
	s.request("a")
	head := s.record("a", answer(0, "0"), answer(1, "1"), &events.LeaseRenewed{})
	s.decide(&events.AttemptRevoked{Attempt: "a", Head: &head})
	s.record("a", answer(2, "2"), &events.AttemptEnded{})
	s.serve(task.Open)
	s.await("a", scoring{correct(2), closedAt(head, 2)})
}

func TestAGradeInProgressIsDroppedWhenItsAnswerIsRevoked(t *testing.T) {
	s := open(t)
	began, release := make(chan struct{}), make(chan struct{})
	s.serve(with(func(_ context.Context, item int) {
		if item == 1 {
			close(began)
			<-release
		}
	}))
	s.request("a")
	head := s.record("a", answer(0, "0"))
	s.await("a", scoring{Statuses: correct(1)})
	s.record("a", answer(1, "1"))
	<-began
	s.decide(&events.AttemptRevoked{Attempt: "a", Head: &head})
	close(release)
	s.await("a", scoring{correct(1), closedAt(head, 1)})
}

func TestSlowGradesRunInParallelAndSurviveARestart(t *testing.T) {
	s := open(t)
	s.request("a")
	end := s.record("a", answer(0, "0"), answer(1, "1"), answer(2, "2"), answer(3, "3"), answer(4, "4"), &events.AttemptEnded{})
	var stuck sync.WaitGroup
	stuck.Add(3)
	stop := s.serve(with(func(ctx context.Context, item int) {
		if item >= 2 {
			stuck.Done()
			<-ctx.Done()
		}
	}))
	s.await("a", scoring{Statuses: correct(2)})
	stuck.Wait()
	stop()

	var graded atomic.Int64
	s.serve(with(func(context.Context, int) { graded.Add(1) }))
	s.await("a", scoring{correct(5), closedAt(end, 5)})
	if graded.Load() != 3 {
		t.Errorf("the second scorer graded %d answers, want the 3 that had no grade", graded.Load())
	}
}

func TestRivalScorersNeverRepeatAGrade(t *testing.T) {
	s := open(t)
	s.request("a")
	var answers []events.Payload
	for q := range 500 {
		answers = append(answers, answer(q, fmt.Sprint(q)))
	}
	s.record("a", answers[:300]...)
	// Each scorer holds the first answer until all have it, so that their appends must collide.
	var all sync.WaitGroup
	all.Add(3)
	var stops []func()
	for range 3 {
		arrive := sync.OnceFunc(all.Done)
		stops = append(stops, s.serve(with(func(context.Context, int) { arrive(); all.Wait() })))
	}
	s.await("a", scoring{Statuses: correct(300)})
	for from := 300; from < 500; from += 20 {
		s.record("a", answers[from:from+20]...)
	}
	s.await("a", scoring{Statuses: correct(500)})
	want := scoring{correct(500), closedAt(s.record("a", &events.AttemptEnded{}), 500)}
	s.await("a", want)
	for _, stop := range stops {
		stop()
	}
	s.await("a", want)
}

func TestGradingWaitsWhileALaterTrialIsMeasured(t *testing.T) {
	s := open(t)
	s.request("pair")
	s.record("pair", answer(0, "0"), &events.TrialStarted{Trial: 1})
	s.serve(task.Open)

	other := newStage(t, s.log, "two")
	other.request("a")
	for q := range 2 {
		other.record("a", answer(q, fmt.Sprint(q)))
		other.await("a", scoring{Statuses: correct(q + 1)})
	}
	s.await("pair", scoring{})
	s.await("pair", scoring{correct(1), closedAt(s.record("pair", &events.AttemptEnded{}), 1)})
}

func TestATemporaryFailureIsRetried(t *testing.T) {
	s := open(t)
	s.request("a")
	end := s.record("a", answer(0, "0"), &events.AttemptEnded{})
	failures := 2
	s.serve(func(spec events.Accuracy, blob []byte) (task.Task, error) {
		if failures--; failures >= 0 {
			return nil, errors.New("not now")
		}
		return task.Open(spec, blob)
	})
	s.await("a", scoring{correct(1), closedAt(end, 1)})
}

func TestARevocationAtAnUnknownEventIsDamage(t *testing.T) {
	s := open(t)
	s.request("a")
	s.record("a", answer(0, "0"))
	s.decide(&events.AttemptRevoked{Attempt: "a", Head: &events.Ref{ID: "elsewhere"}})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := Run(ctx, s.log, Config{Session: s.id}); !errors.Is(err, eventlog.ErrDamaged) {
		t.Errorf("got %v, want damage", err)
	}
}
