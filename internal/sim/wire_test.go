package sim_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"gainsay/internal/sim"
)

// outline reduces a stream to what differs between engines, an event at a time.
func outline(t *testing.T, stream string) string {
	t.Helper()
	var events []string
	for event := range strings.SplitSeq(strings.TrimSuffix(stream, "\n\n"), "\n\n") {
		data, ok := strings.CutPrefix(event, "data: ")
		if !ok || data == "[DONE]" {
			events = append(events, data)
			continue
		}
		var chunk struct {
			Object         string
			Error, Timings any
			Choices        []struct {
				Delta, Text json.RawMessage
				Finish      string `json:"finish_reason"`
			}
			Usage *struct {
				Prompt     int `json:"prompt_tokens"`
				Completion int `json:"completion_tokens"`
			}
		}
		if err := json.Unmarshal([]byte(data), &chunk); err != nil {
			t.Fatalf("%v in %q", err, event)
		}
		var parts string
		for _, c := range chunk.Choices {
			parts += strings.NewReplacer(`":`, "=", `""`, "''", `"`, "").Replace(string(c.Delta)+string(c.Text)) + c.Finish
		}
		if chunk.Usage != nil {
			parts += fmt.Sprintf("(%d+%d)", chunk.Usage.Prompt, chunk.Usage.Completion)
		}
		for mark, present := range map[string]bool{"error": chunk.Error != nil, "timings": chunk.Timings != nil, "whole": chunk.Object == "chat.completion"} {
			if present {
				parts += mark
			}
		}
		events = append(events, parts)
	}
	return strings.Join(events, " | ")
}

func TestEachDialectFormatsAStreamAndItsFailureAsItsEngineDoes(t *testing.T) {
	for dialect, want := range map[string]struct{ good, failed, refusal string }{
		"vllm": {
			"{role=assistant,content=''} | {reasoning= word} | {content= word word} | {content= word}length | (2+4) | [DONE]",
			" word |  word | error | [DONE]", `400 {"error":{"message":`,
		},
		"sglang": {
			"{role=assistant,content=''} | {reasoning_content= word} | {content= word word} | {content= word} | {}length | (2+4) | [DONE]",
			" word |  word | error | [DONE]", `400 {"object":"error","message":`,
		},
		"llamacpp": {
			"{role=assistant,content=null} | {reasoning_content= word} | {content= word word} | {content= word} | {}length | (2+4)timings | [DONE]",
			" word |  word | error", `400 {"error":{"message":`,
		},
		"mlx": {
			"{role=assistant,reasoning= word} | {role=assistant,content= word word} | {role=assistant,content= word} | {role=assistant}length | (2+4)whole | [DONE]",
			" word |  word", `404 {"error":"`,
		},
		"ollama": {
			"{role=assistant,reasoning= word} | {content= word word} | {content= word} | {}length | (2+4) | [DONE]",
			" word(0+0) |  word(0+0) | ''", `400 {"error":{"message":`,
		},
	} {
		t.Run(dialect, func(t *testing.T) {
			s := serve(t, sim.Config{Wire: sim.Wire{Dialect: dialect, Reasoning: 1, ChunkTokens: 2}, Context: 6})
			r := send(t.Context(), s.url+chat, body("two words", streamFour))
			if got := outline(t, r.text); got != want.good || r.err != nil || (r.proto == "HTTP/1.0") != (dialect == "mlx") {
				t.Errorf("stream over %s, error %v:\n got %s\nwant %s", r.proto, r.err, got, want.good)
			}
			r = send(t.Context(), s.url+chat, body("one word more", streamFour))
			if got := fmt.Sprint(r.status, " ", r.text); !strings.HasPrefix(got, want.refusal) || !strings.Contains(got, "maximum context length is 6") {
				t.Errorf("refusal: got %s, want %s", got, want.refusal)
			}
			s = serve(t, sim.Config{Wire: sim.Wire{Dialect: dialect}, Faults: sim.Faults{StreamError: 1}})
			r = send(t.Context(), s.url+completions, body("two words", streamFour))
			if got := outline(t, r.text); got != want.failed || r.status != http.StatusOK {
				t.Errorf("failed stream with status %d:\n got %s\nwant %s", r.status, got, want.failed)
			}
		})
	}
}

func TestAReplyHasTheLengthThatItsDialectAllows(t *testing.T) {
	for _, c := range []struct {
		dialect, extra string
		cut            int
		want           string
	}{
		{"vllm", `"max_tokens":9`, 0, "stop | (1+5)"},
		{"vllm", `"max_tokens":9,"ignore_eos":true`, 0, "length | (1+9)"},
		{"vllm", `"max_tokens":9,"min_tokens":7`, 0, "stop | (1+7)"},
		{"vllm", `"max_tokens":9,"ignore_eos":true`, 3, "stop | (1+3)"},
		{"vllm", `"max_completion_tokens":2`, 0, "length | (1+2)"},
		{"llamacpp", `"max_tokens":9,"min_tokens":7`, 0, "stop | (1+5)"},
		{"mlx", `"max_tokens":9,"ignore_eos":true`, 0, "stop | (1+5)"},
		{"ollama", `"max_completion_tokens":2`, 0, "stop | (1+5)"},
	} {
		s := serve(t, sim.Config{ReplyTokens: 5, Wire: sim.Wire{Dialect: c.dialect}, Faults: sim.Faults{CutReplies: c.cut}})
		r := send(t.Context(), s.url+chat, body("hi", `"stream":true,"stream_options":{"include_usage":true},`+c.extra))
		if got := outline(t, r.text); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestWireOptionsShowInTheStream(t *testing.T) {
	for name, c := range map[string]struct {
		cfg         sim.Config
		extra, want string
	}{
		"a role chunk, then comments while waiting": {
			sim.Config{Wire: sim.Wire{EarlyRole: true, KeepAlive: time.Millisecond}, Timing: sim.Timing{TTFT: 300 * time.Millisecond}},
			streamFour, "{role=assistant,content=''} | : keep-alive",
		},
		"no usage":      {sim.Config{Wire: sim.Wire{NoUsage: true}}, streamFour, "length | [DONE]"},
		"a giant event": {sim.Config{Faults: sim.Faults{GiantEvent: 200_000}}, streamFour, "word} | {content=" + strings.Repeat("x", 200_000) + "} | {content= word}"},
		"running usage": {
			sim.Config{TemplateTokens: 6}, `"stream":true,"stream_options":{"include_usage":true,"continuous_usage_stats":true}`,
			"{content= word}(7+1) | {content= word}(7+2)",
		},
	} {
		if got := outline(t, send(t.Context(), serve(t, c.cfg).url+chat, body("hi", c.extra)).text); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.300s", name, got)
		}
	}
}

func TestTheKeyGuardsTheAPIAndNotHealth(t *testing.T) {
	s := serve(t, sim.Config{APIKey: "sesame"})
	if r := send(t.Context(), s.url+"/v1/models", "", "Authorization", "Bearer barley"); r.status != http.StatusUnauthorized {
		t.Errorf("a wrong key got %d", r.status)
	}
	if r := send(t.Context(), s.url+"/v1/models", "", "Authorization", "Bearer sesame"); !strings.Contains(r.text, `"owned_by":"gainsay-simulator"`) {
		t.Errorf("the right key got %s", r.text)
	}
	if r := send(t.Context(), s.url+"/health", ""); r.status != http.StatusOK {
		t.Errorf("health got %d", r.status)
	}
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	s := serve(t, sim.Config{})
	for _, bad := range []string{`{`, `{}`, `{"prompt":[1,2]}`, `{"prompt":["a","b"]}`, `{"prompt":"a","max_tokens":-1}`} {
		if r := send(t.Context(), s.url+completions, bad); r.status != http.StatusBadRequest {
			t.Errorf("%s got %d %s", bad, r.status, r.text)
		}
	}
}
