package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"gainsay/events"
	"gainsay/internal/cli/selftest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// quiz is a server for the questions of quiz.jsonl, where the answer to "question 3" is "answer 3".
type quiz struct {
	*httptest.Server
	mu    sync.Mutex
	asked []int
	model string
}

const rightAnswer = "right"

// quiz writes n questions and serves them. reply gets a question and how often it has been asked before.
func (u *user) quiz(n int, reply func(r *http.Request, question, before int) string) *quiz {
	var data strings.Builder
	for i := range n {
		fmt.Fprintf(&data, `{"prompt": "question %d", "answer": "answer %d"}`+"\n", i, i)
	}
	u.write("quiz.jsonl", data.String())
	q := &quiz{model: "first"}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		q.mu.Lock()
		defer q.mu.Unlock()
		fmt.Fprintf(w, `{"data": [{"id": %q}]}`, q.model)
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Messages []struct{ Content string } }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || len(body.Messages) == 0 {
			http.Error(w, "no messages", http.StatusBadRequest)
			return
		}
		text, question := "ready", 0
		if _, err := fmt.Sscanf(body.Messages[0].Content, "question %d", &question); err == nil {
			q.mu.Lock()
			before := len(slices.DeleteFunc(slices.Clone(q.asked), func(other int) bool { return other != question }))
			q.asked = append(q.asked, question)
			q.mu.Unlock()
			if text = reply(r, question, before); text == rightAnswer {
				text = fmt.Sprint("answer ", question)
			}
		}
		fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}, "finish_reason": "stop"}]}`, text)
	})
	q.Server = httptest.NewServer(mux)
	u.Cleanup(func() {
		q.CloseClientConnections()
		q.Close()
	})
	return q
}

func (q *quiz) questions() []int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.asked)
}

func (q *quiz) eval(more ...string) []string { return evalAt(q.URL, more...) }

func evalAt(url string, more ...string) []string {
	return append([]string{"eval", "--url", url, "--task", "qa", "--data", "quiz.jsonl", "--concurrency", "1"}, more...)
}

// wantCard takes the counts of correct, wrong, empty, truncated, errored and missing.
func (u *user) wantCard(s *summary.Document, want ...int) {
	u.Helper()
	c := s.Baseline.Accuracy
	if got := []int{c.Correct, c.Wrong, c.Empty, c.Truncated, c.Errored, c.Missing}; !slices.Equal(got, want) {
		u.Fatalf("correct, wrong, empty, truncated, errored, missing = %v, want %v", got, want)
	}
}

func TestEvalRetriesEmptyRepliesAndNeverCountsThemAsWrong(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server := u.quiz(4, func(_ *http.Request, question, before int) string {
		return [][]string{{"", rightAnswer}, {"", "", ""}, {"no"}, {rightAnswer}}[question][before]
	})
	s := u.session(0, server.eval("--baseline-score", "75%", "--label", "tiny", "--runtime", "mock")...)
	u.wantCard(s, 2, 1, 1, 0, 0, 0)
	testenv.Equal(t, "the score", *s.Baseline.Accuracy.Score, 0.5)
	testenv.Equal(t, "the score of the answered items", *s.Baseline.Accuracy.ScoreAnswered, 2.0/3)
	testenv.Equal(t, "the difference from the stated score", *s.Evaluation.Reference.Difference, -0.25)
	var tries []int
	for _, answer := range payloads[events.ItemAnswered](u.events()) {
		tries = append(tries, len(answer.Tries))
	}
	if !slices.Equal(tries, []int{2, 3, 1, 1}) {
		t.Errorf("the tries on record are %v, want [2 3 1 1]", tries)
	}
	u.wantText("show", u.run(0, "show").stdout.String(), "-25.0 points", server.URL, "tiny", "mock")
}

func TestKilledEvalShowsItsRowsAndResumesWithTheRest(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	hung := make(chan struct{})
	server := u.quiz(6, func(r *http.Request, question, before int) string {
		if question == 3 && before == 0 {
			close(hung)
			<-r.Context().Done()
		}
		if question == 1 {
			return "no"
		}
		return rightAnswer
	})
	p := u.start(server.eval()...)
	select {
	case <-hung:
	case <-p.done:
		t.Fatal(&p.stderr)
	}
	p.kill()

	s := u.session(0, "show")
	u.wantCard(s, 2, 1, 0, 0, 0, 3)
	testenv.Equal(t, "a partial run is complete", s.Baseline.Accuracy.Complete, false)
	testenv.Equal(t, "a partial run's score", s.Baseline.Accuracy.Score, nil)
	u.wantText("show", u.run(0, "show").stdout.String(), "INCOMPLETE", "score_answered", "66.7%")
	u.wantText("matrix", u.run(0, "matrix").stdout.String(), "INCOMPLETE (0 empty, 0 truncated, 3 missing)")

	server.mu.Lock()
	server.model = "second"
	server.mu.Unlock()
	u.wantText("a resume on another model", u.run(2, "resume").stderr.String(), "another model", "had first, and has second")
	server.mu.Lock()
	server.model = "first"
	server.mu.Unlock()
	u.wantCard(u.session(0, "resume"), 5, 1, 0, 0, 0, 0)
	u.verified(0)
	if got := server.questions(); !slices.Equal(got, []int{0, 1, 2, 3, 3, 4, 5}) {
		t.Errorf("the questions asked were %v, want 0 to 5 with only 3 repeated", got)
	}
}

func TestEvalGivesPassAtKOverRepeats(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server := u.quiz(2, func(_ *http.Request, question, before int) string {
		if question == 0 && before == 1 {
			return rightAnswer
		}
		return "no"
	})
	if got := u.session(0, server.eval("--repeats", "2")...).Evaluation.PassAt; got["1"] != 0.25 || got["2"] != 0.5 {
		t.Errorf("pass@k = %v, want 0.25 at 1 and 0.5 at 2", got)
	}
	u.wantText("show", u.run(0, "show").stdout.String(), "pass@1: 25.0%; pass@2: 50.0%")
}

func TestEvalOfAPlanRecordsItsProvenance(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("serve.sh", "#!/bin/sh\necho 'weights are loaded' >&2\nexec gainsay simulate --ttft 0s --gap 0s --port \"$1\"\n")
	u.write("plan.yaml", "server: {command: './serve.sh {port}'}\naccuracy: {keys: 3, limit: 5, max_tokens: 9}\n")
	s := u.session(0, "eval", "plan.yaml")
	u.wantCard(s, 5, 0, 0, 0, 0, 0)
	from := s.Evaluation.Provenance
	u.wantText("the server's program", from.ServerCommand[0], "/serve.sh")
	testenv.Equal(t, "max_tokens", *from.MaxTokens, 9)
	testenv.Equal(t, "the host is recorded", *from.Host != "", true)
	testenv.Equal(t, "the version is recorded", from.GainsayVersion != "", true)
	testenv.Equal(t, "stored outputs of stderr", len(from.ServerStderr), 1)
	u.wantText("show", u.run(0, "show").stdout.String(), "/serve.sh", *from.DataHash, "CPU idle", "gainsay logs "+s.Session[:13])
	u.wantText("logs", printedAs[[]sessions.Output](u, "logs", 0, "logs")[0].Text, "weights are loaded")
}

func TestChoiceWithoutLogProbabilitiesHasNoScore(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("choices.jsonl", `{"ctx": "Sky:", "choices": [" blue", " red"], "gold": 0}`)
	u.write("plan.yaml", "server: {engine: openai, command: 'gainsay simulate --ttft 0s --gap 0s --ignore-echo --port {port}'}\naccuracy: {task: choice, data: choices.jsonl, repeats: 4}\n")
	s := u.session(1, "eval", "plan.yaml")
	u.wantCard(s, 0, 0, 0, 0, 4, 0)
	if s.Baseline.Accuracy.Score != nil {
		t.Error("there is a score")
	}
	u.wantText("the detail", *s.Detail, "cannot score choices")
}

func TestEvalRefusesAWrongURLOrKeyAndStoresNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const key = "sk-a-key-for-this-test-only"
	open := u.quiz(1, func(*http.Request, int, int) string { return rightAnswer })
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.Header.Get("Authorization") != "Bearer "+key {
			http.Error(w, "Invalid API Key", http.StatusUnauthorized)
			return
		}
		open.Config.Handler.ServeHTTP(w, r)
	}))
	defer locked.Close()
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	webPage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))
	defer webPage.Close()
	for url, want := range map[string]string{
		hangsUp.URL: "no OpenAI-compatible server", webPage.URL: "<html>",
		locked.URL: "HTTP 401", open.URL + "/api": "HTTP 404", strings.TrimPrefix(open.URL, "http://"): "http://",
	} {
		said := u.run(2, evalAt(url)...).stderr.String()
		if u.wantText(url, said, want); strings.Count(said, "\n") != 2 {
			t.Errorf("want one message and one hint:\n%s", said)
		}
	}
	u.wantNoStore()

	u.env = append(u.env, "MY_KEY="+key)
	u.wantCard(u.session(0, evalAt(locked.URL, "--api-key-env", "MY_KEY")...), 1, 0, 0, 0, 0, 0)
	if strings.Contains(u.run(0, "events").stdout.String(), key) {
		t.Error("the key is in the log")
	}
}

func TestDryEvalLaunchesSendsAndStoresNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	server := u.quiz(5, nil)
	if dry := printedAs[evaluation.DryRun](u, "eval-dry", 0, server.eval("--dry")...); len(dry.Requests) != 5 || dry.Requests[4].Prompt != "question 4" {
		t.Errorf("got the requests %+v, want the 5 questions in order", dry.Requests)
	}
	u.simPlan("", fewItems)
	u.wantText("the dry run", u.run(0, "eval", "plan.yaml", "--dry").stdout.String(), "gainsay simulate", "'s number is")
	testenv.Equal(t, "questions asked", len(server.questions()), 0)
	testenv.Equal(t, "entries in the simulator's journal", u.journalled(), 0)
	if r := printedAs[selftest.Result](u, "selftest", 0, "eval", "--selftest", "--task", "gsm8k"); !r.OK {
		t.Errorf("the self-test failed: %+v", r)
	}
	u.wantNoStore()
}
