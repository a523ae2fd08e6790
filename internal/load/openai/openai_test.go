package openai

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestEndpointTakesARootWithOrWithoutV1(t *testing.T) {
	for root, want := range map[string]string{
		"http://h:1":           "http://h:1/v1/models",
		"http://h:1/v1/":       "http://h:1/v1/models",
		"http://v1":            "http://v1/v1/models",
		"https://h/llm/v1?a=b": "https://h/llm/v1/models?a=b",
	} {
		if got := (Target{URL: root}).Endpoint("/v1/models"); got != want {
			t.Errorf("%s gives %s, want %s", root, got, want)
		}
	}
}

func TestErrorMessageIsOneLineWithoutTheKey(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":{"message":"too\nlong","code":400}}`: "too long",
		`{"object":"error","message":"flat"}`:          "flat",
		`{"error":"bad key sk-123"}`:                   "bad key [secret]",
		`{"detail":"Not Found"}`:                       "Not Found",
		"<h1>\x1b[2J502</h1>\r\n":                      "<h1> [2J502</h1>",
		strings.Repeat("é", 999):                       strings.Repeat("é", maxMessage/2) + "…",
	} {
		if got := (Target{APIKey: "sk-123"}).ErrorMessage([]byte(body)); got != want {
			t.Errorf("%q gives %q, want %q", body, got, want)
		}
	}
}

func TestARequestCarriesTheKeyAndReportsTheStatus(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" {
			http.Error(w, `{"error":"who?"}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"data":[{"id":"m","owned_by":"o"}]}`)
	}))
	defer server.Close()
	if models, err := (Target{URL: server.URL, APIKey: "right"}).Models(t.Context()); err != nil || len(models) != 1 || models[0] != (Model{"m", "o"}) {
		t.Errorf("got %v, %v", models, err)
	}
	var status *StatusError
	err := Target{URL: server.URL, APIKey: "wrong"}.Post(t.Context(), "/v1/completions", struct{}{}, nil)
	if !errors.As(err, &status) || status.Error() != "HTTP 401 Unauthorized: who?" {
		t.Errorf("got %v", err)
	}
}
