package sim_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"gainsay/internal/sim"
)

type completion struct {
	Text     string
	Finish   string `json:"finish_reason"`
	Logprobs struct {
		Tokens []string
		Values []*float64 `json:"token_logprobs"`
	}
}

func (s *server) complete(t *testing.T, prompt, extra string) completion {
	t.Helper()
	r := send(t.Context(), s.url+completions, body(prompt, extra))
	var reply struct{ Choices []completion }
	if err := json.Unmarshal([]byte(r.text), &reply); err != nil || len(reply.Choices) != 1 {
		t.Fatalf("got %+v", r)
	}
	return reply.Choices[0]
}

// lookUp has a second name that ends in the first.
func lookUp(number int) string {
	return fmt.Sprintf("Ann's number is %d. JoAnn's number is 7.\nQ: What is Ann's number?\nA: Ann's number is", number)
}

func TestSharesOfWrongAnswersHoldAndOnlyFlipsVaryBetweenLaunches(t *testing.T) {
	wrong := func(a sim.Answers) (items []int) {
		s := serve(t, sim.Config{Answers: a})
		for n := range 300 {
			if s.complete(t, lookUp(n), "").Text != fmt.Sprintf(" %d.", n) {
				items = append(items, n)
			}
		}
		return items
	}
	if none, all := wrong(sim.Answers{}), wrong(sim.Answers{Wrong: 1}); len(none) != 0 || len(all) != 300 {
		t.Errorf("shares 0 and 1 gave %d and %d wrong answers", len(none), len(all))
	}
	fifth := wrong(sim.Answers{Wrong: 0.2, FlipSeed: 1})
	switch again := wrong(sim.Answers{Wrong: 0.2, FlipSeed: 2}); {
	case len(fifth) < 42 || len(fifth) > 78:
		t.Errorf("%d of 300 answers are wrong, want about 60", len(fifth))
	case !slices.Equal(fifth, again):
		t.Errorf("the wrong answers differ between launches: %v, then %v", fifth, again)
	}
	flips := wrong(sim.Answers{Flip: 0.2, FlipSeed: 1})
	switch again := wrong(sim.Answers{Flip: 0.2, FlipSeed: 2}); {
	case len(flips) < 42 || len(flips) > 78:
		t.Errorf("%d of 300 answers flipped, want about 60", len(flips))
	case slices.Equal(flips, again):
		t.Errorf("the same answers flipped in both launches: %v", flips)
	}
}

func TestEmptyAndTruncatedReplies(t *testing.T) {
	for name, c := range map[string]struct {
		answers sim.Answers
		want    string
	}{
		"empty the first time": {sim.Answers{EmptyFirst: 1}, "stop, 5.stop,"},
		"always empty":         {sim.Answers{Empty: 1}, "stop,stop,"},
		"truncated":            {sim.Answers{Truncated: 1}, " word wordlength, word wordlength,"},
	} {
		s, got := serve(t, sim.Config{Answers: c.answers}), ""
		for range 2 {
			reply := s.complete(t, lookUp(5), `"max_tokens":2`)
			got += reply.Text + reply.Finish + ","
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRefusingEvaluationSparesLoadAndReadiness(t *testing.T) {
	s := serve(t, sim.Config{Answers: sim.Answers{RefuseEval: true}})
	for request, want := range map[string]int{
		body(lookUp(1), `"max_tokens":1`):                http.StatusInternalServerError,
		body("What is 2+2?", `"max_tokens":256`):         http.StatusInternalServerError,
		body("hi", `"max_tokens":1`):                     http.StatusOK,
		body("hi", streamFour):                           http.StatusOK,
		body("hi", `"max_tokens":256,"ignore_eos":true`): http.StatusOK,
	} {
		if r := send(t.Context(), s.url+chat, request); r.status != want {
			t.Errorf("%s got %d, want %d", request, r.status, want)
		}
	}
}

func TestAnswersHangAfterTheSetNumber(t *testing.T) {
	s := serve(t, sim.Config{Answers: sim.Answers{HangAfterAnswers: 1}})
	s.complete(t, lookUp(1), "")
	ctx, cancel := context.WithTimeout(t.Context(), 100*ms)
	defer cancel()
	if r := send(ctx, s.url+completions, body(lookUp(2), "")); r.err == nil {
		t.Errorf("the second question got %s", r.text)
	}
}

func TestEchoedLogProbabilitiesFavourTheKnownAnswer(t *testing.T) {
	const question, echo = "The sky is", `"echo":true,"logprobs":1,"max_tokens":1`
	known := map[string]string{question: "deep blue"}
	for share, wantRight := range map[float64]bool{0: true, 1: false} {
		s := serve(t, sim.Config{Answers: sim.Answers{Known: known, Wrong: share}})
		score := func(choice string) (sum float64) {
			lp := s.complete(t, question+choice, echo).Logprobs
			if got := strings.Join(lp.Tokens, ""); got != question+choice+" word" || lp.Values[0] != nil {
				t.Fatalf("the echo is %q, starting at %v", got, lp.Values[0])
			}
			for _, v := range lp.Values[3 : len(lp.Values)-1] {
				sum += *v
			}
			return sum
		}
		if right, other := score(" deep blue"), score(" red"); right > other != wantRight {
			t.Errorf("with wrong = %v, the answer scores %v and another %v", share, right, other)
		}
	}
	s := serve(t, sim.Config{Wire: sim.Wire{IgnoreEcho: true}})
	if got := s.complete(t, question, echo); got.Text != " word" || len(got.Logprobs.Tokens) != 1 {
		t.Errorf("ignoring echo gave %+v", got)
	}
}
