package evidence_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/projections/evidence"
)

// recorder writes the launcher's chain of a pair whose candidate is asked questions. Its events are a second apart.
type recorder struct {
	evidence.Record
	t     *testing.T
	count int
}

func newRecorder(t *testing.T, keep evidence.Keep) *recorder {
	request := &events.TrialRequested{Trials: []events.Trial{{Side: events.Anchor}, {Side: events.Candidate, Questions: &events.Questions{}}}}
	return &recorder{Record: evidence.New(request, keep), t: t}
}

func (r *recorder) add(data events.Payload) events.Ref {
	r.t.Helper()
	id := strconv.Itoa(r.count)
	e := &events.Event{ID: id, Hash: id, Index: r.count, Time: time.Unix(int64(r.count), 0), Chain: events.Attempt("s", "a"), Data: data}
	r.count++
	testenv.Check(r.t, r.Apply(e))
	return e.Ref()
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestBulkyEventsAreCountedAndKeptOnlyOnRequest(t *testing.T) {
	for keep, kept := range map[evidence.Keep][2]int{{}: {0, 0}, {Requests: true}: {1, 0}, {Answers: true}: {0, 2}} {
		r := newRecorder(t, keep)
		r.add(&events.TrialStarted{Trial: 1})
		r.add(&events.RequestsRecorded{Trial: 1, Requests: make([]events.Request, 3)})
		measured := r.add(&events.LoadMeasured{Trial: 1})
		r.add(&events.ItemAnswered{Trial: 1})
		r.add(&events.ItemAnswered{Trial: 1, Question: 1})

		trial := r.Asking()
		same(t, "requests and answers counted", [2]int{trial.Requests, trial.Answered}, [2]int{3, 2})
		same(t, "batches and answers kept", [2]int{len(trial.Batches), len(trial.Answers)}, kept)
		same(t, "the events of the loads", trial.MeasuredIn, []events.Ref{measured})
		same(t, "the time spent answering", trial.Answering, 2*time.Second)
		same(t, "the anchor started", r.Side(events.Anchor).Started.Known(), false)
	}
}

func TestNothingAfterTheEndIsRecorded(t *testing.T) {
	r := newRecorder(t, evidence.Keep{})
	end := r.add(&events.AttemptEnded{})
	r.add(&events.LoadMeasured{})
	same(t, "the head", r.Head, end)
	same(t, "loads measured", len(r.Trials[0].Measured), 0)
}

func TestARevocationDropsTheAnswersThatTheGateHadNotSeen(t *testing.T) {
	r := newRecorder(t, evidence.Keep{Answers: true})
	seen := r.add(&events.ItemAnswered{Trial: 1})
	head := r.add(&events.LeaseRenewed{})
	unseen := r.add(&events.ItemAnswered{Trial: 1, Question: 1})
	r.Revoke(&head)
	r.add(&events.ItemAnswered{Trial: 1, Question: 2})

	if answers := r.Asking().Answers; len(answers) != 1 || answers[0].Ref != seen {
		t.Errorf("got the answers %+v, want only event %s", answers, seen.ID)
	}
	_, found := r.Position(unseen)
	same(t, "the unseen answer has a position", found, false)
}

func TestALostLauncherWasAliveOnlyUntilItsOwnLastEvent(t *testing.T) {
	r := newRecorder(t, evidence.Keep{})
	r.add(&events.AttemptClaimed{})
	end := r.add(&events.AttemptEnded{Failure: &events.Failure{Cause: events.LauncherLost}})
	at, _ := r.Position(end)
	same(t, "the position of the end", at, evidence.Position{Index: 1, Alive: r.Claim.Time})
}

func TestATrialThatWasNotRequestedIsRefused(t *testing.T) {
	r := newRecorder(t, evidence.Keep{})
	if err := r.Apply(&events.Event{Chain: events.Attempt("s", "a"), Data: &events.TrialStarted{Trial: 2}}); err == nil {
		t.Error("a pair took a third trial")
	}
}
