package secret_test

import (
	"slices"
	"strings"
	"testing"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/secret"
)

func TestFillReplacesReferencesOnce(t *testing.T) {
	lookup := func(name string) (string, bool) {
		value, ok := map[string]string{"A": "${secret:B}", "B": "b", "EMPTY": ""}[name]
		return value, ok
	}
	filled, values, err := secret.Fill("x${secret:A},${secret:B}${secret:B} $A", lookup)
	if err != nil || filled != "x${secret:B},bb $A" || !slices.Equal(values, []string{"${secret:B}", "b"}) {
		t.Errorf("got %q, %q, %v", filled, values, err)
	}
	for _, name := range []string{"UNSET", "EMPTY"} {
		switch _, _, err := secret.Fill(secret.Ref(name), lookup); {
		case !badinput.Is(err):
			t.Errorf("want bad input, got %v", err)
		case !strings.Contains(err.Error(), name):
			t.Errorf("%q does not name %s", err, name)
		}
	}
}

func TestValuesThatOverlapLeaveNoPartBehind(t *testing.T) {
	const text, want = "1 abc 2 abcdef 3 abcdefgh 4 abcabc 5 aabcd ab", "1 [secret] 2 [secret] 3 [secret] 4 [secret][secret] 5 a[secret]d ab"
	if got := secret.Scrub(text, []string{"abc", "abcdef", "efgh", "", "1"}); got != want {
		t.Errorf("got %q", got)
	}
}

// BenchmarkScrub masks lines like those of vLLM, SGLang and llama-server, with three known values.
func BenchmarkScrub(b *testing.B) {
	const lines = `(APIServer pid=7) INFO 03-01 12:00:01 [loggers.py:127] Engine 000: Avg prompt throughput: 91.1 tokens/s, Running: 16 reqs, GPU KV cache usage: 3.1%
(APIServer pid=7) INFO:     127.0.0.1:50312 - "POST /v1/chat/completions HTTP/1.1" 200 OK
[2026-03-01 12:00:01 TP0] Decode batch. #running-req: 16, #token: 4096, token usage: 0.02, cuda graph: True, gen throughput (token/s): 812.5
slot update_slots: id  3 | task 41 | new prompt, n_ctx_slot = 4096, n_keep = 0, n_prompt_tokens = 1024
llama_model_loader: - kv  21: tokenizer.ggml.eos_token_id u32 = 2, attention.key_length = 64, from https://huggingface.co/org/model
`
	output, values := strings.Repeat(lines, 1<<20/len(lines)), []string{madeUp(20), madeUp(37), madeUp(64)}
	b.SetBytes(int64(len(output)))
	for b.Loop() {
		secret.Scrub(output, values)
	}
}
