package ask

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/openai"
)

// exam is a Config for a whole task, and the answers that it has recorded.
type exam struct {
	Config
	server  *httptest.Server
	answers []events.ItemAnswered
}

// handler returns the status and body for a request's path and body.
type handler func(path string, body []byte) (int, string)

func newExam(t *testing.T, spec events.Accuracy, data string, limit int, h handler) *exam {
	t.Helper()
	path := ""
	if data != "" {
		path = filepath.Join(t.TempDir(), "data")
		testenv.Check(t, os.WriteFile(path, []byte(data), 0o600))
	}
	blob, err := task.Prepare(t.Context(), &spec, path, limit, nil)
	testenv.Check(t, err)
	opened, err := task.Open(spec, blob)
	testenv.Check(t, err)
	e := &exam{server: httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, reply := h(r.URL.Path, body)
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))}
	t.Cleanup(e.server.Close)
	e.Config = Config{
		Target: openai.Target{URL: e.server.URL, Model: "m"}, Spec: spec, Task: opened,
		Ranges: []events.Range{{Min: 0, Max: spec.Questions() - 1}},
		Record: func(a events.ItemAnswered) error { e.answers = append(e.answers, a); return nil },
	}
	return e
}

// newQA has items whose prompt is their number and whose answer is yes.
func newQA(t *testing.T, items int, h handler) *exam {
	data := "prompt,answer\n"
	for n := range items {
		data += fmt.Sprintf("%d,yes\n", n)
	}
	return newExam(t, events.Accuracy{Task: "qa"}, data, 0, h)
}

func (e *exam) statuses(t *testing.T) (all []events.Status) {
	for _, a := range e.answers {
		g, err := task.GradeAnswer(t.Context(), e.Task, events.Ref{}, &a)
		testenv.Check(t, err)
		all = append(all, g.Status)
	}
	return all
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func says(text string) (int, string) {
	quoted, _ := json.Marshal(text)
	return 200, `{"choices":[{"message":{"content":` + string(quoted) + `},"finish_reason":"stop"}]}`
}

func TestWhichRepliesAreRetried(t *testing.T) {
	const (
		yes      = `{"choices":[{"message":{"content":"yes"}}]}`
		no       = `{"choices":[{"message":{"content":"no"}}]}`
		null     = `{"choices":[{"message":{"content":null},"finish_reason":"stop"}]}`
		thinking = `{"choices":[{"message":{"content":"","reasoning_content":"Hmm"},"finish_reason":"length"}]}`
		aborted  = `{"choices":[{"message":{"content":"ye"},"finish_reason":"abort"}]}`
		parts    = `{"choices":[{"message":{"content":[{"type":"thinking","text":"no"},{"type":"text","text":"yes"}]}}]}`
		refusal  = `{"error":{"message":"overloaded"}}`
	)
	for name, c := range map[string]struct {
		replies []string
		want    events.Status
	}{
		"empty, then right":          {[]string{null, yes}, events.Correct},
		"always empty":               {[]string{null, null, null}, events.Empty},
		"wrong":                      {[]string{no}, events.Wrong},
		"all spent on reasoning":     {[]string{thinking}, events.Truncated},
		"errors with status 200":     {[]string{refusal, "<html>", aborted}, events.Errored},
		"an error, and then content": {[]string{refusal, parts}, events.Correct},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var asked atomic.Int64
			e := newQA(t, 1, func(path string, _ []byte) (int, string) {
				if path != openai.ChatPath {
					return 404, ""
				}
				return 200, c.replies[int(asked.Add(1)-1)%len(c.replies)]
			})
			testenv.Check(t, Run(t.Context(), e.Config))
			same(t, e.statuses(t), []events.Status{c.want})
			same(t, len(e.answers[0].Tries), len(c.replies))
		})
	}
}

func TestTheRequestAndTheRawReply(t *testing.T) {
	sent := make(chan string, maxTries)
	e := newQA(t, 1, func(_ string, body []byte) (int, string) {
		sent <- string(body)
		return 200, `{"choices":[{"message":{"content":" yes\n","reasoning":"key-12345678?"},"finish_reason":"stop"}],"usage":{"completion_tokens":4}}`
	})
	e.Target.APIKey = "key-12345678"
	testenv.Check(t, json.Unmarshal([]byte(`{"top_k":1,"stream":true,"max_tokens":null}`), &e.Spec.ExtraBody))
	testenv.Check(t, Run(t.Context(), e.Config))
	same(t, <-sent, `{"messages":[{"role":"user","content":"0"}],"model":"m","temperature":0,"top_k":1}`)
	reply := e.answers[0].Tries[0]
	reply.Duration = 0
	same(t, reply, events.Reply{Text: new(" yes\n"), Reasoning: new("[secret]?"), FinishReason: new("stop"), OutputTokens: new(4)})
}

func TestOnlyTheGivenRangesAreAskedAtTheGivenConcurrency(t *testing.T) {
	var open, arrived atomic.Int64
	full := make(chan struct{})
	e := newQA(t, 5, func(string, []byte) (int, string) {
		defer open.Add(-1)
		if open.Add(1) > 3 {
			t.Error("more than 3 requests are open")
		}
		if arrived.Add(1) == 3 {
			close(full)
		}
		<-full
		return says("yes")
	})
	e.Spec.Concurrency = 3
	e.Spec.Repeats = 2
	e.Ranges = []events.Range{{Min: 1, Max: 2}, {Min: 7, Max: 9}}
	testenv.Check(t, Run(t.Context(), e.Config))
	ids := map[int]string{}
	for _, a := range e.answers {
		ids[a.Question] += a.ItemID
	}
	same(t, ids, map[int]string{1: "1", 2: "2", 7: "2", 8: "3", 9: "4"})

	e.Ranges = []events.Range{{Min: 0, Max: 10}}
	if Run(t.Context(), e.Config) == nil {
		t.Error("a question beyond the sitting was accepted")
	}
}

func TestCompletionsFallBackToChatOnlyWhenTheRouteIsMissing(t *testing.T) {
	for status, want := range map[int][]string{
		200: {openai.CompletionsPath, openai.CompletionsPath},
		404: {openai.CompletionsPath, openai.ChatPath, openai.ChatPath},
		400: slices.Repeat([]string{openai.CompletionsPath}, 2*maxTries),
	} {
		var mu sync.Mutex
		var paths []string
		e := newExam(t, events.Accuracy{Task: "recall"}, "", 2, func(path string, _ []byte) (int, string) {
			mu.Lock()
			defer mu.Unlock()
			paths = append(paths, path)
			if path == openai.ChatPath {
				return says("1")
			}
			return status, `{"choices":[{"text":" 1"}]}`
		})
		testenv.Check(t, Run(t.Context(), e.Config))
		same(t, paths, want)
	}
}

func TestAServerThatRefusesEverythingGetsEveryQuestionErrored(t *testing.T) {
	e := newQA(t, 300, func(string, []byte) (int, string) { return 503, `{"error":{"message":"no evaluations"}}` })
	// Pausing before every retry would take 90 seconds.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	testenv.Check(t, Run(ctx, e.Config))
	same(t, e.statuses(t), slices.Repeat([]events.Status{events.Errored}, 300))
	same(t, strings.Contains(*e.answers[0].Tries[2].Error, "no evaluations"), true)
}

func TestAServerThatIsGoneLeavesQuestionsMissing(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"refused", "reset"} {
		var dead atomic.Bool
		e := newQA(t, 50, func(string, []byte) (int, string) {
			if dead.Load() {
				panic(http.ErrAbortHandler)
			}
			return says("yes")
		})
		record := e.Record
		e.Record = func(a events.ItemAnswered) error {
			dead.Store(a.Question == 2)
			if dead.Load() && how == "refused" {
				e.server.Close()
			}
			return record(a)
		}
		if err := Run(t.Context(), e.Config); !errors.Is(err, ErrGone) {
			t.Errorf("%s: got %v", how, err)
		}
		same(t, e.statuses(t), []events.Status{events.Correct, events.Correct, events.Correct})
	}
}

func TestALiveServerThatDropsOrStallsAQuestionErrorsOnlyThat(t *testing.T) {
	t.Parallel()
	stall := make(chan struct{})
	defer close(stall)
	e := newQA(t, 3, func(_ string, body []byte) (int, string) {
		switch {
		case strings.Contains(string(body), `"0"`):
			panic(http.ErrAbortHandler)
		case strings.Contains(string(body), `"2"`):
			<-stall
		}
		return says("yes")
	})
	e.Ranges[0].Max = 1
	testenv.Check(t, Run(t.Context(), e.Config))
	e.Ranges, e.Spec.RequestTimeout = []events.Range{{Min: 2, Max: 2}}, 20*time.Millisecond
	testenv.Check(t, Run(t.Context(), e.Config))
	same(t, e.statuses(t), []events.Status{events.Errored, events.Correct, events.Errored})
	same(t, *e.answers[2].Tries[2].Error, "no reply within 20ms")
}

func TestNothingIsRecordedAfterAnInterruptionOrALostRecord(t *testing.T) {
	lost := errors.New("disk full")
	for _, want := range []error{context.Canceled, lost} {
		e := newQA(t, 100, func(string, []byte) (int, string) { return says("yes") })
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		e.Spec.Concurrency = 8
		e.Record = func(events.ItemAnswered) error {
			if calls++; calls < 3 {
				return nil
			}
			if errors.Is(want, lost) {
				return lost
			}
			cancel()
			return nil
		}
		if err := Run(ctx, e.Config); !errors.Is(err, want) || calls != 3 {
			t.Errorf("got %v after %d records, want %v after 3", err, calls, want)
		}
		cancel()
	}
}

func TestAHugeReplyIsClippedToFitAnEvent(t *testing.T) {
	e := newQA(t, 1, func(string, []byte) (int, string) { return says("start" + strings.Repeat("é\x01", 300_000) + "end") })
	testenv.Check(t, Run(t.Context(), e.Config))
	data, err := json.Marshal(e.answers[0])
	testenv.Check(t, err)
	text := *e.answers[0].Tries[0].Text
	switch {
	case len(data) > lastTryBytes+1000:
		t.Errorf("the answer takes %d bytes, want at most %d", len(data), lastTryBytes+1000)
	case !strings.HasPrefix(text, "starté"):
		t.Errorf("the text starts %.10q, want starté", text)
	case !strings.HasSuffix(text, "end"):
		t.Errorf("the text ends %q, want end", text[max(len(text)-10, 0):])
	}
	same(t, e.statuses(t), []events.Status{events.Truncated})
}
