package report_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/metrics"
	"gainsay/internal/session/sessions"
	"gainsay/internal/verdict/decide"
	"gainsay/projections/sharedstate"
	"gainsay/services/report"
)

// Text that a page must show as it is.
const (
	hostileName  = `<script>window.owned=1</script>`
	hostileReply = `=HYPERLINK("x")</pre><img src=x onerror="window.owned=1">`
	hostileLog   = `</pre><script>window.owned=1</script>`
	// privateText is part of a request, which servers quote in their errors.
	privateText = "Zanzibar"
)

// stage runs a session on a real log, with the real gate's decisions and scripted servers.
type stage struct {
	*testing.T
	log     *eventlog.Log
	session string
	state   sharedstate.State
	reader  *eventlog.Reader
	// requests is how many each load records.
	requests  int
	simulated bool
	// faded takes the gain away once the validation starts.
	faded bool
	// gauged makes each load record the engine's gauges, and a bottleneck.
	gauged bool
	// unsteady makes every launch get another eighth of the answers wrong.
	unsteady bool
	// interrupt ends the process that seems to run the session. While holdUp is set, that process says that it waits.
	interrupt func()
	holdUp    atomic.Value
}

// tuning is a plan whose variants do what their names say. The hostile one is faster and loses answers.
func tuning(variants ...string) events.Plan {
	plan := decidetest.Plan()
	for i, name := range variants {
		plan.Variants = append(plan.Variants, events.Variant{Name: name, ArgsMode: "append", ExtraArgs: []string{fmt.Sprintf("--option-%d", i), name}})
	}
	plan.Accuracy = &events.Accuracy{Task: "recall", Items: 40, Repeats: 1, Keys: new(3), ContextTokens: new(0), MaxDropPct: 10, When: "before_keep"}
	return plan
}

func newStage(t *testing.T, plan events.Plan) *stage {
	return onLog(t, storetest.Open(t).Log(), plan)
}

func onLog(t *testing.T, log *eventlog.Log, plan events.Plan) *stage {
	t.Helper()
	id, err := sessions.Start(t.Context(), log, plan, nil)
	s := &stage{T: t, log: log, session: id, reader: log.Reader(eventlog.Filter{Session: id}), requests: 16}
	testenv.Check(s, err)
	s.holdUp.Store("")
	s.interrupt, err = log.Attend(id, func() string { return s.holdUp.Load().(string) })
	testenv.Check(s, err)
	return s
}

func (s *stage) append(chain events.Chain, payloads ...events.Payload) []*events.Event {
	s.Helper()
	var drafts []events.Draft
	for _, p := range payloads {
		drafts = append(drafts, events.Draft{Data: p})
	}
	stored, err := s.log.Append(s.Context(), chain, nil, drafts...)
	testenv.Check(s, err)
	return stored
}

// until plays the session until done reports true, or it ends.
func (s *stage) until(done func() bool) *stage {
	s.Helper()
	for {
		testenv.Check(s, s.reader.Read(s.Context(), s.state.Apply))
		if s.state.Ended.Known() || done() {
			return s
		}
		if drafts := decide.Decide(&s.state); len(drafts) > 0 {
			_, err := s.log.Append(s.Context(), events.Decisions(s.session), s.state.LastDecision, drafts...)
			testenv.Check(s, err)
		} else {
			s.play(s.state.Unsettled[0].Request.Data)
		}
	}
}

func (s *stage) finish() *stage { return s.until(func() bool { return false }) }

func (s *stage) report() string {
	s.Helper()
	file, err := report.Write(s.Context(), s.log, s.session)
	testenv.Check(s, err)
	return string(file.HTML)
}

func (s *stage) play(asked *events.TrialRequested) {
	script := []events.Payload{&events.AttemptClaimed{Host: events.Host{Name: "bench", Arch: "amd64", Cores: 8}, Slot: "0", Lease: time.Hour}}
	var failure *events.Failure
	for i, trial := range asked.Trials {
		argv := trial.Launch.Argv
		stderr, err := s.log.PutBlob(s.Context(), strings.NewReader(strings.Repeat("\x1b[32mloading\x1b[0m\n", 2000)+"10%\r\x1b[2K100%\r\n\x1b[1;31m"+hostileLog+"\x1b[0m\n"))
		testenv.Check(s, err)
		script = append(script, &events.TrialStarted{Trial: i, Argv: argv})
		if slices.Contains(argv, "crash") {
			failure = &events.Failure{Cause: events.OutOfMemory, Detail: "no room for the cache, at " + privateText}
			script = append(script, &events.TrialEnded{Trial: i, Failure: failure, Stderr: &stderr})
			break
		}
		script = append(script, &events.TrialReady{Trial: i, Model: events.Model{Name: "tiny", SHA256: new("0123456789abcdef")}, Simulated: s.simulated})
		for n, load := range trial.Loads {
			script = append(script, s.measure(asked, i, n, load)...)
		}
		if q := trial.Questions; q != nil {
			for question := q.Ranges[0].Min; question <= q.Ranges[0].Max; question++ {
				text := "right"
				if slices.Contains(argv, hostileName) && question%2 == 0 || s.unsteady && (question+q.Sitting+2*asked.Rank)%8 == 0 {
					text = hostileReply
				}
				script = append(script, &events.ItemAnswered{Trial: i, Question: question, ItemID: fmt.Sprint(question), Tries: []events.Reply{{Text: &text}}})
			}
		}
		script = append(script, &events.TrialEnded{Trial: i, Stderr: &stderr, Duration: 20 * time.Second})
	}
	stored := s.append(events.Attempt(s.session, asked.Attempt), append(script, &events.AttemptEnded{Failure: failure})...)
	if slices.ContainsFunc(asked.Trials, func(t events.Trial) bool { return t.Questions != nil }) {
		s.grade(asked.Attempt, stored)
	}
}

func (s *stage) measure(asked *events.TrialRequested, trial, n int, load events.Load) []events.Payload {
	speed := 1 + 0.002*float64((len(s.state.Attempts)*7+trial*3)%5)
	argv := asked.Trials[trial].Launch.Argv
	for _, word := range argv {
		switch {
		case word == "faster" && s.faded && asked.Purpose == events.ForValidation:
			speed *= 0.99
		case word == "faster", word == hostileName:
			speed *= 1.25
		case word == "slower":
			speed *= 0.7
		}
	}
	took := time.Duration(float64(time.Second) * (1 + float64(load.Concurrency)/10) / speed)
	requests := make([]events.Request, s.requests)
	for i := range requests {
		sent := time.Duration(i/load.Concurrency) * took
		requests[i] = events.Request{
			Index: i, Scheduled: sent, Sent: sent, First: new(sent + took/4), Gaps: []time.Duration{took / 4, took / 2}, End: sent + took,
			InputTokens: new(10), OutputTokens: new(100), WantTokens: new(100),
		}
		if slices.Contains(argv, "late") {
			requests[i].First, requests[i].Gaps = new(sent+took/2), []time.Duration{took / 4, took / 4}
		}
		if slices.Contains(argv, "refusing") && i%2 == 0 {
			requests[i] = events.Request{Index: i, Scheduled: sent, Sent: sent, End: sent + took, Error: new("status 400: cannot parse " + privateText)}
		}
	}
	var script []events.Payload
	for batch := range slices.Chunk(requests, 500) {
		script = append(script, &events.RequestsRecorded{Trial: trial, Load: n, Requests: batch})
	}
	measured := &events.LoadMeasured{Trial: trial, Load: n, Metrics: metrics.Compute(requests, nil)}
	if s.gauged {
		waiting := 12 / speed
		measured.Metrics.Gauges = &events.Gauges{WaitingMean: &waiting}
		measured.Metrics.Bottleneck = &events.Bottleneck{Kind: events.BottleneckKVCache, Evidence: "The cache was full.", Advice: "Try --kv-cache-dtype fp8."}
		for i := range 4 {
			measured.Samples = append(measured.Samples, events.GaugeSample{At: time.Duration(i) * took / 4, Waiting: &waiting, KVCachePct: new(25.0 * float64(i)), Preemptions: new(0.0)})
		}
	}
	return append(script, measured)
}

func (s *stage) grade(attempt string, stored []*events.Event) {
	var grades []events.Grade
	for _, e := range stored {
		if a, ok := e.Data.(*events.ItemAnswered); ok {
			status := events.Correct
			if *a.Tries[0].Text == hostileReply {
				status = events.Wrong
			}
			grades = append(grades, events.Grade{Question: a.Question, Answer: e.Ref(), Status: status})
		}
	}
	s.append(events.Scoring(s.session, attempt),
		&events.AnswersGraded{Grades: grades}, &events.EvalScored{Through: stored[len(stored)-1].Ref(), Graded: len(grades)})
}
