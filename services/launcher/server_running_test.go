package launcher_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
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
	if len(answers) != 4 || answers[0].Tries[0].Error != nil || all[events.TrialStarted](c)[0].Port != nil {
		t.Errorf("%d answers in %s", len(answers), c.story())
	}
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
			if !strings.Contains(err.Error(), c.problem) || !strings.Contains(err.Error(), s.URL) || !strings.Contains(errors.FlattenHints(err), c.fix) {
				t.Errorf("error %q, hint %q", err, errors.FlattenHints(err))
			}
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
	if ready, m := all[events.TrialReady](c)[0], all[events.LoadMeasured](c)[0]; *ready.EngineVersion != "1.2.3" || ready.Simulated || *m.AcceptanceLength != 2.5 {
		t.Errorf("ready %+v, counters %v", ready, m.Counters)
	}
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
	if !r.stored("I know [secret]") || !r.stored("no luck with [secret]") || r.stored(token) {
		t.Error("a secret was stored, or the replies were not")
	}
}
