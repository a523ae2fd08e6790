package evaluation

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/exchangetest"
	"gainsay/internal/dev/testenv"
)

func TestPreflightRefusesOnlyAServerThatCouldNeverAnswer(t *testing.T) {
	for status, refusal := range map[int]string{
		http.StatusUnauthorized:       "refuses the request",
		http.StatusNotFound:           "does not generate",
		http.StatusServiceUnavailable: "is not ready",
		// This one may pass, and belongs in the session's record if it does not.
		http.StatusInternalServerError: "",
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
			defer server.Close()
			err := Preflight(t.Context(), &events.Plan{Server: events.Server{URL: &server.URL}})
			if refusal == "" {
				testenv.Check(t, err)
			} else {
				exchangetest.WantRefusal(t, err, refusal)
			}
		})
	}
}
