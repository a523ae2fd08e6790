package ask

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/openai"
)

// The model behind these servers has one token for each byte. A byte's
// log-probability is minus its value, less the number of tokens before it.
func modelLogProb(token, before int) float64 { return -float64(token + before) }

const oneChoiceItem = `{"ctx":"xy:","choices":[" é"," a"],"gold":1}`

var modelScores = []float64{-(32 + 3) - (0xc3 + 4) - (0xa9 + 5), -(32 + 3) - (97 + 4)}

type received struct {
	Prompt    json.RawMessage
	Content   string
	LogProbs  int
	LogitBias [][2]int `json:"logit_bias"`
	Slot      *int     `json:"id_slot"`
}

func parse(body []byte) (r received, text string) {
	_ = json.Unmarshal(body, &r)
	_ = json.Unmarshal(r.Prompt, &text)
	return r, text
}

func encoded(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// echoing answers as vLLM does, with entries for at most the last n tokens.
func echoing(n int, logProb func(token, before int) float64) handler {
	return func(path string, body []byte) (int, string) {
		if path != openai.CompletionsPath {
			return 404, ""
		}
		_, text := parse(body)
		var tokens []string
		var logProbs []*float64
		for i, b := range []byte(text + "!") {
			tokens = append(tokens, fmt.Sprint(b))
			logProbs = append(logProbs, new(logProb(int(b), i)))
		}
		logProbs[0] = nil
		from := max(len(tokens)-n, 0)
		return 200, fmt.Sprintf(`{"choices":[{"logprobs":{"tokens":%s,"token_logprobs":%s}}],"usage":{"prompt_tokens":%d,"completion_tokens":1}}`,
			encoded(tokens[from:]), encoded(logProbs[from:]), len(text))
	}
}

// llamaServer ignores echo, and cannot report on a token that is part of a character.
func llamaServer(obeysBias bool) handler {
	return func(path string, body []byte) (int, string) {
		r, _ := parse(body)
		var before []int
		switch {
		case path == "/props":
			return 200, `{"total_slots":2}`
		case path == "/tokenize":
			for _, b := range []byte(r.Content) {
				before = append(before, int(b))
			}
			return 200, `{"tokens":` + encoded(before) + `}`
		case json.Unmarshal(r.Prompt, &before) != nil || !obeysBias:
			return 200, `{"choices":[{"text":"!","logprobs":{"content":[{"id":33,"logprob":-1}]}}]}`
		case r.Slot == nil || *r.Slot > 1:
			return 400, "no such slot"
		case r.LogitBias[0][0] >= 0xc0:
			return 200, `{"choices":[{"text":"?","logprobs":null}]}`
		case r.LogitBias[0][0] >= 0x80:
			return 500, `{"error":{"message":"Failed to parse input at pos 0"}}`
		}
		got := scoredToken{ID: &r.LogitBias[0][0], LogProb: new(modelLogProb(r.LogitBias[0][0], len(before)))}
		for id := range min(r.LogProbs, 256) {
			got.Top = append(got.Top, scoredToken{ID: &id, LogProb: new(modelLogProb(id, len(before)))})
		}
		return 200, `{"choices":[{"logprobs":{"content":[` + encoded(got) + `]}}]}`
	}
}

func TestBothMethodsGiveTheModelsLikelihoods(t *testing.T) {
	for name, h := range map[string]handler{"echo": echoing(100, modelLogProb), "forced tokens": llamaServer(true)} {
		t.Run(name, func(t *testing.T) {
			e := newExam(t, events.Accuracy{Task: "choice", Repeats: 6, Concurrency: 4}, oneChoiceItem, 0, h)
			testenv.Check(t, Run(t.Context(), e.Config))
			same(t, len(e.answers), 6)
			for _, a := range e.answers {
				same(t, a.Tries[0].LogProbs, modelScores)
			}
		})
	}
}

func TestAServerThatCannotScoreNeverGetsChanceAccuracy(t *testing.T) {
	for name, c := range map[string]struct {
		handler
		explained bool
	}{
		"ignores echo":             {echoing(1, modelLogProb), true},
		"echoes part of a prompt":  {echoing(3, modelLogProb), true},
		"ignores echo and bias":    {llamaServer(false), true},
		"gives no log-probability": {func(string, []byte) (int, string) { return says("a") }, true},
		"gives only zeros":         {echoing(100, func(int, int) float64 { return 0 }), false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// With one repeated token, even the ends of two prompts seem to share a start.
			e := newExam(t, events.Accuracy{Task: "choice"}, `{"ctx":"aaaaaa","choices":["b","c"],"gold":0}`, 0, c.handler)
			testenv.Check(t, Run(t.Context(), e.Config))
			same(t, e.statuses(t), []events.Status{events.Errored})
			same(t, strings.Contains(encoded(e.answers), "cannot score choices"), c.explained)
		})
	}
}

func TestATokenThatMergesAcrossTheJoinIsContinuation(t *testing.T) {
	start, err := continuationStart([]string{"A", ":"}, []string{"A", ":)", "b"})
	testenv.Check(t, err)
	same(t, start, 1)
	if _, err := continuationStart([]string{"A"}, []string{"A"}); err == nil {
		t.Error("a continuation without tokens would score 0, and win")
	}
}
