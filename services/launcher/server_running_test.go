package launcher_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/sim"
)

func (r *rig) serve(h http.Handler) *httptest.Server {
	s := httptest.NewServer(h)
	r.Cleanup(s.Close)
	r.plan.Server.URL = new(s.URL + "/v1")
	return s
}

func TestARunningServerNeedsOnlyOneRoute(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mux := http.NewServeMux()
	mux.Handle("/v1/completions", sim.New(sim.Config{Model: "mine"}))
	r.serve(mux)
	r.plan.Server.Model = new("mine")
	c := r.run(asked(events.Trial{}, 4))
	r.expect(c, "", "")
	answers := all[events.ItemAnswered](c)
	wantCount[events.ItemAnswered](t, c, 4)
	equal(t, "the first answer's error", answers[0].Tries[0].Error, nil)
	equal(t, "the recorded port", all[events.TrialStarted](c)[0].Port, nil)
}

func TestAWrongURLOrKeyFailsAtOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		handler      http.Handler
		problem, fix string
	}{
		"key":      {sim.New(sim.Config{APIKey: "other"}), "401", "API key"},
		"route":    {http.NotFoundHandler(), "404", "Check the URL"},
		"web page": {http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }), "no completion", "Check the URL"},
		"hangs up": {http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "does not answer", "start the server"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			s := r.serve(c.handler)
			_, err := r.refusal(asked(events.Trial{}, 1))
			contains(t, "the error", err.Error(), c.problem)
			contains(t, "the error", err.Error(), s.URL)
			contains(t, "the hint", errors.FlattenHints(err), c.fix)
		})
	}
}

func TestAnEngineThatNamesItselfGivesItsVersionAndAcceptanceLength(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var readings atomic.Int64
	mux := http.NewServeMux()
	mux.Handle("/", sim.New(sim.Config{Model: "m"}))
	mux.HandleFunc("/v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":[{"id":"m","owned_by":"vllm"}]}`) })
	mux.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"version":"1.2.3"}`) })
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		n := readings.Add(1)
		for name, value := range map[string]int64{"drafts": 1000 + 10*n, "accepted_tokens": 15 * n} {
			fmt.Fprintf(w, "# TYPE vllm:spec_decode_num_%[1]s_total counter\nvllm:spec_decode_num_%[1]s_total %d\n", name, value)
		}
	})
	r.serve(mux)
	c := r.run(loaded(events.Launch{}, 1))
	r.expect(c, "", "")
	ready := all[events.TrialReady](c)[0]
	equal(t, "the engine's version", ready.EngineVersion, new("1.2.3"))
	equal(t, "simulated", ready.Simulated, false)
	equal(t, "the acceptance length", all[events.LoadMeasured](c)[0].AcceptanceLength, new(2.5))
}

func TestASecretThatAServerRepeatsIsScrubbed(t *testing.T) {
	const token = "tok-3c1f77ab09"
	t.Setenv("HF_TOKEN", token)
	r := newRig(t)
	var requests atomic.Int64
	r.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%2 == 1 {
			http.Error(w, "no luck with "+token, http.StatusInternalServerError)
			return
		}
		fmt.Fprintf(w, `{"choices":[{"text":"I know %s","finish_reason":"stop"}]}`, token)
	}))
	r.expect(r.run(asked(loaded(events.Launch{}, 1), 2)), "", "")
	for text, want := range map[string]bool{"I know [secret]": true, "no luck with [secret]": true, token: false} {
		equal(t, "the store holds "+text, r.stored(text), want)
	}
}
