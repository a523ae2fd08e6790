package openai_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gainsay/internal/load/openai"
)

func TestAProbeTriesBothRoutesAndReportsTheMoreUsefulError(t *testing.T) {
	const token = `{"system_fingerprint": "fp", "choices": [{"text": "a"}]}`
	type answer struct {
		status int
		body   string
	}
	for name, c := range map[string]struct {
		chat, completions answer
		status            int
		fingerprint       string
	}{
		"chat":             {answer{200, token}, answer{500, ""}, 0, "fp"},
		"only streams":     {answer{200, "data: " + token + "\n\n"}, answer{500, ""}, 0, "fp"},
		"no chat template": {answer{400, ""}, answer{200, token}, 0, "fp"},
		"no chat route":    {answer{404, ""}, answer{401, ""}, 401, ""},
		"loading":          {answer{503, ""}, answer{404, ""}, 503, ""},
		"a web page":       {answer{200, "<html>"}, answer{200, `{"choices": []}`}, 200, ""},
	} {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"model"`) || !strings.Contains(string(body), `"max_tokens":1}`) {
				t.Errorf("%s: sent %s", name, body)
			}
			a := c.chat
			if r.URL.Path == "/v1/completions" {
				a = c.completions
			}
			w.WriteHeader(a.status)
			fmt.Fprint(w, a.body)
		}))
		fingerprint, err := openai.Target{URL: s.URL}.Probe(t.Context(), false)
		switch {
		case fingerprint != c.fingerprint:
			t.Errorf("%s: the fingerprint is %q, want %q", name, fingerprint, c.fingerprint)
		case openai.Status(err) != c.status || (err == nil) != (c.status == 0):
			t.Errorf("%s: got %v, want status %d", name, err, c.status)
		}
		s.Close()
	}
}
