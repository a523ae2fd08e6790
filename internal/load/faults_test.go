package load

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/sim"
)

func TestAHopelessLoadStopsEarlyWithOneCause(t *testing.T) {
	for name, c := range map[string]struct {
		server        sim.Config
		warmup        int
		message, hint string
	}{
		"wrong key":                  {sim.Config{APIKey: "right"}, 0, "HTTP 401", "API key"},
		"long prompt":                {sim.Config{Context: 100}, 0, "context length", "input_tokens"},
		"long prompt in the warm-up": {sim.Config{Context: 100}, 4, "context length", "input_tokens"},
		"stalls":                     {sim.Config{Faults: sim.Faults{Stall: 1}}, 0, "request timeout of 1s", "request_timeout"},
		"server errors":              {sim.Config{Faults: sim.Faults{Fail: 1}}, 0, "HTTP 500", "log"},
	} {
		exactly(t, name, func(t *testing.T) {
			cfg := synthetic(4, 100_000, 90)
			cfg.Target.APIKey = "wrong"
			cfg.Workload.RequestTimeout = time.Second
			cfg.Load.WarmupRequests = c.warmup
			r, records := measure(t, inMemory(t, cfg, sim.New(c.server)))
			switch m := r.Metrics; {
			case m.Valid:
				t.Error("the load is valid")
			case len(m.Problems) != 1 || !strings.Contains(m.Problems[0], c.message):
				t.Errorf("the problems are %q, want one with %q", m.Problems, c.message)
			case len(records) > 200:
				t.Errorf("%d requests were sent, want at most 200", len(records))
			}
			if hint := errors.FlattenHints(r.GaveUp); !strings.Contains(hint, c.hint) {
				t.Errorf("gave up with %v, hint %q", r.GaveUp, hint)
			}
		})
	}
}

func TestALoadThatIsCutShortIsNeverValid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var n atomic.Int32
		r, records := measure(t, inMemory(t, synthetic(1, 1e6, 2), scripted(func(s script) {
			if n.Add(1) > 2500 {
				s.w.WriteHeader(http.StatusBadRequest)
				return
			}
			s.delta(ms, `"content":"a"`)
			s.finish(2)
		})))
		switch {
		case r.GaveUp == nil:
			t.Error("the load did not give up")
		case r.Metrics.Valid:
			t.Error("a load that gave up is valid")
		case len(records) > 2600:
			t.Errorf("%d requests were sent, want at most 2600", len(records))
		}
	})
}

func TestAFaultyReplyMakesTheLoadInvalid(t *testing.T) {
	for name, c := range map[string]struct {
		faults  sim.Faults
		problem string
	}{
		"stalled": {sim.Faults{Stall: 0.25}, "2 of 8 requests failed, the first with: the reply was not over within the request timeout"},
		"endless": {sim.Faults{Endless: 0.25}, "2 of 8 requests failed"},
		"dropped": {sim.Faults{Drop: 0.25}, "closed the connection after 2 chunks"},
		"short":   {sim.Faults{CutReplies: 3}, "8 of 8 replies were shorter than asked for"},
	} {
		exactly(t, name, func(t *testing.T) {
			cfg := synthetic(2, 8, 6)
			cfg.Workload.RequestTimeout = time.Second
			r, _ := measure(t, inMemory(t, cfg, sim.New(sim.Config{Timing: sim.Timing{Gap: 10 * ms}, Faults: c.faults})))
			switch m := r.Metrics; {
			case m.Valid:
				t.Error("the load is valid")
			case len(m.Problems) != 1 || !strings.Contains(m.Problems[0], c.problem):
				t.Errorf("the problems are %q, want one with %q", m.Problems, c.problem)
			case r.GaveUp != nil:
				t.Errorf("the load gave up with %v, want it to finish", r.GaveUp)
			}
		})
	}
}

func TestRunEndsWithTheCallersError(t *testing.T) {
	server := func() http.Handler { return sim.New(sim.Config{Timing: sim.Timing{TTFT: 300 * ms}}) }
	exactly(t, "a record that cannot be stored", func(t *testing.T) {
		full := errors.New("disk full")
		cfg := inMemory(t, synthetic(2, 1e6, 2), server())
		cfg.Record = func([]events.Request) error { return full }
		if _, err := Run(t.Context(), cfg); !errors.Is(err, full) {
			t.Error(err)
		}
	})
	exactly(t, "a cancelled context records no failure", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 1600*ms) // two probes and three rounds
		defer cancel()
		cfg, recorded := inMemory(t, synthetic(2, 1e6, 2), server()), 0
		cfg.Record = func(batch []events.Request) error { recorded += len(batch); return nil }
		switch _, err := Run(ctx, cfg); {
		case !errors.Is(err, context.DeadlineExceeded):
			t.Errorf("got %v, want the context's deadline", err)
		case recorded != 6:
			t.Errorf("%d requests were recorded, want 6", recorded)
		}
	})
	exactly(t, "slow storage delays no request", func(t *testing.T) {
		cfg := inMemory(t, synthetic(2, 40, 2), server())
		cfg.Record = func([]events.Request) error { time.Sleep(2 * time.Second); return nil }
		switch r, err := Run(t.Context(), cfg); {
		case err != nil:
			t.Errorf("unexpected error: %v", err)
		case *r.Metrics.DurationS != 6:
			t.Errorf("slow recording changed the duration to %v s, want 6", *r.Metrics.DurationS)
		}
	})
	exactly(t, "long replies come in small batches", func(t *testing.T) {
		measure(t, inMemory(t, synthetic(40, 40, 2000), scripted(func(s script) {
			s.event(0, strings.Repeat(`{"choices":[{"text":"a"}]}`+"\n\ndata: ", 1999)+`{"choices":[{"text":"a"}]}`)
			s.finish(2000)
		})))
	})
}

func TestTheBodyFollowsTheWorkload(t *testing.T) {
	for name, c := range map[string]struct {
		natural     bool
		extra, want string
	}{
		"fixed":   {false, `{"temperature":0.6}`, `{"ignore_eos":true,"max_tokens":8,"model":"m","stream":true,"stream_options":{"include_usage":true},"temperature":0.6}`},
		"natural": {true, `{"model":"lora"}`, `{"max_tokens":99,"model":"lora","stream":true,"stream_options":{"include_usage":true}}`},
		"removed": {false, `{"ignore_eos":null,"stream_options":null,"max_tokens":null}`, `{"max_completion_tokens":8,"model":"m","stream":true}`},
	} {
		exactly(t, name, func(t *testing.T) {
			cfg := synthetic(1, 1, 8)
			if err := json.Unmarshal([]byte(c.extra), &cfg.Workload.ExtraBody); err != nil {
				t.Fatal(err)
			}
			if c.natural {
				cfg.Workload.OutputTokens, cfg.Workload.MaxOutputTokens = nil, 99
			}
			var last atomic.Value
			r, _ := measure(t, inMemory(t, cfg, scripted(func(s script) {
				delete(s.body, "messages")
				body, _ := json.Marshal(s.body)
				last.Store(string(body))
				s.delta(ms, `"content":"a"`)
				s.finish(3)
			})))
			switch {
			case last.Load() != c.want:
				t.Errorf("sent %s, want %s", last.Load(), c.want)
			case r.Metrics.Valid != c.natural:
				t.Errorf("valid is %t, want %t; the problems are %q", r.Metrics.Valid, c.natural, r.Metrics.Problems)
			}
		})
	}
}

func FuzzAPromptReachesTheServerUnchanged(f *testing.F) {
	f.Add("plain é 漢 \"quoted\" back\\slash\n\t\x00\x7f")
	f.Add("cut \xc3")
	f.Fuzz(func(t *testing.T, prompt string) {
		var got string
		encoded := appendString(nil, prompt)
		if err := json.Unmarshal(encoded, &got); err != nil || !utf8.Valid(encoded) || got != string([]rune(prompt)) {
			t.Fatalf("%q became %q: %v", prompt, got, err)
		}
	})
}
