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

func TestValuesAreMaskedWhereverWritesEnd(t *testing.T) {
	values := []string{"abc", "abcdef", "efgh", ""}
	const text, want = "1 abc 2 abcdef 3 abcdefgh 4 abcabc 5 aabcd ab", "1 [secret] 2 [secret] 3 [secret] 4 [secret][secret] 5 a[secret]d ab"
	if got := secret.Scrub(text, values); got != want {
		t.Errorf("got %q", got)
	}
	for size := 1; size < len(text); size++ {
		var out strings.Builder
		w := secret.NewScrubber(&out, values)
		for chunk := range slices.Chunk([]byte(text), size) {
			if n, err := w.Write(chunk); n != len(chunk) || err != nil {
				t.Fatal(n, err)
			}
		}
		if err := w.Close(); err != nil || out.String() != want {
			t.Errorf("in writes of %d: %q, %v", size, out.String(), err)
		}
	}
}

func TestOrdinaryOutputIsNotHeldBack(t *testing.T) {
	var out strings.Builder
	if _, err := secret.NewScrubber(&out, []string{"hunter2"}).Write([]byte("ready\nhun")); err != nil || out.String() != "ready\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestCredentialsAreKnownByName(t *testing.T) {
	for name := range strings.FieldsSeq("HF_TOKEN HUGGING_FACE_HUB_TOKEN --api-key --api_key --hf-token --token AWS_SECRET_ACCESS_KEY DB_PASSWORD VLLM_API_KEY apiKey") {
		if !secret.IsCredential(name) {
			t.Errorf("%s is a credential", name)
		}
	}
	for name := range strings.FieldsSeq("--max-tokens --tokenizer --eos-token --api-key-file --ssl-key-file HF_TOKEN_PATH TOKENIZERS_PARALLELISM --cache-key BYTES_PER_TOKEN -") {
		if secret.IsCredential(name) {
			t.Errorf("%s is no credential", name)
		}
	}
}

func TestACredentialIsLiteralAndAReferenceIsNot(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"HF_TOKEN", "abc"}:                               true,
		{"--api-key", "${secret:A},abc"}:                  true,
		{"", "hf_" + strings.Repeat("x", 34)}:             true,
		{"--header", "Authorization: Bearer abc"}:         true,
		{"--url", "redis://:abc@host"}:                    true,
		{"--url", "https://host/m?token=abc"}:             true,
		{"--cfg", `{"store": {"password": "abc"}}`}:       true,
		{"--api-key", "${secret:A},${secret:B}"}:          false,
		{"--header", "Authorization: Bearer ${secret:A}"}: false,
		{"--url", "redis://me:${secret:A}@host:1"}:        false,
		{"--cfg", `{"eos_token": "</s>"}`}:                false,
		{"--tool-call-token", "<|tool|>"}:                 false,
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"}:            false,
		{"--model", "sk-telecom/some-long-model-name-7b"}: false,
	} {
		if secret.IsLiteral(pair[0], pair[1]) != want {
			t.Errorf("IsLiteral(%q) is not %t", pair, want)
		}
	}
}
