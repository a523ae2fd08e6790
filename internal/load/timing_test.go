package load

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/load/workload"
	"gainsay/internal/sim"
)

func exactly(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestMeasuredTimesEqualTheServersOwn(t *testing.T) {
	exactly(t, "a role is no token", func(t *testing.T) {
		r, _ := measure(t, inMemory(t, synthetic(2, 4, 2), scripted(func(s script) {
			s.delta(0, `"role":"assistant","content":""`)
			s.delta(200*ms, `"content":"a"`)
			s.delta(10*ms, `"content":"b"`)
			s.finish(2)
		})))
		expect(t, r.Metrics, map[string]float64{"ttft_p50_ms": 200, "itl_p99_ms": 10, "queue_p99_ms": 0, "output_throughput": 8 / 0.42})
	})
	for _, field := range []string{"reasoning", "reasoning_content"} {
		exactly(t, ""+field+" is output", func(t *testing.T) {
			r, _ := measure(t, inMemory(t, synthetic(1, 1, 2), scripted(func(s script) {
				s.delta(50*ms, `"`+field+`":"a"`)
				s.delta(950*ms, `"content":"b"`)
				s.finish(2)
			})))
			expect(t, r.Metrics, map[string]float64{"ttft_p50_ms": 50, "e2el_p50_ms": 1000, "output_throughput": 2})
		})
	}
	exactly(t, "an error inside a 200 stays out of the metrics", func(t *testing.T) {
		var n atomic.Int32
		r, _ := measure(t, inMemory(t, synthetic(1, 4, 2), scripted(func(s script) {
			if n.Add(1) == 2 {
				s.delta(ms, `"content":"a"`)
				s.delta(ms, `"content":"b"`)
				s.event(0, `{"error":{"message":"engine died"}}`)
				s.event(0, "[DONE]")
				return
			}
			s.delta(100*ms, `"content":"ab"`)
			s.finish(2)
		})))
		expect(t, r.Metrics, map[string]float64{"ttft_mean_ms": 100})
		want := []string{"1 of 4 requests failed, the first with: the stream carried an error: engine died"}
		switch m := r.Metrics; {
		case m.Valid:
			t.Error("the load is valid")
		case *m.OutputTokens != 6:
			t.Errorf("%d output tokens, want 6", *m.OutputTokens)
		case !slices.Equal(m.Problems, want):
			t.Errorf("the problems are %q, want %q", m.Problems, want)
		}
	})
	exactly(t, "interactivity is the slow tail", func(t *testing.T) {
		var n atomic.Int32
		r, _ := measure(t, inMemory(t, synthetic(10, 10, 100), scripted(func(s script) {
			took := time.Second
			if n.Add(1) <= 2 {
				took *= 10
			}
			s.delta(took, `"content":"`+strings.Repeat(" a", 100)+`"`)
			s.finish(100)
		})))
		expect(t, r.Metrics, map[string]float64{"e2e_norm_intvty_p90": 10})
	})
	exactly(t, "waiting for a slot is queue time", func(t *testing.T) {
		cfg := synthetic(1, 8, 2)
		cfg.Workload.Arrival, cfg.Load.Rate = "constant", new(10.0)
		r, _ := measure(t, inMemory(t, cfg, sim.New(sim.Config{Timing: sim.Timing{TTFT: 400 * ms, Gap: 100 * ms}})))
		expect(t, r.Metrics, map[string]float64{"e2el_mean_ms": 1900, "queue_mean_ms": 1400})
		switch m := r.Metrics; {
		case *m.E2ELMeanMS != 500:
			t.Errorf("E2EL from the send is %v ms, want 500", *m.E2ELMeanMS)
		case !m.Valid:
			t.Errorf("invalid: %q", m.Problems)
		case *m.ClientLagMeanMS != 0:
			t.Errorf("the wait counted as %v ms of client lag, want 0", *m.ClientLagMeanMS)
		}
	})
	exactly(t, "a duration stops new requests and lets the rest finish", func(t *testing.T) {
		cfg := synthetic(3, 0, 2)
		cfg.Load.Requests = nil
		cfg.Load.Duration = new(time.Second)
		cfg.Load.WarmupRequests = 5
		r, _ := measure(t, inMemory(t, cfg, sim.New(sim.Config{Timing: sim.Timing{TTFT: 300 * ms}})))
		if m := r.Metrics; *m.Completed != 12 || *m.DurationS != 1.2 || *m.PeakConcurrency != 3 {
			t.Errorf("%d requests in %v s, peak %d", *m.Completed, *m.DurationS, *m.PeakConcurrency)
		}
	})
}

func TestEveryDialectGivesTheSameFigures(t *testing.T) {
	for _, dialect := range []string{"vllm", "sglang", "llamacpp", "mlx", "ollama"} {
		for _, api := range []string{"chat", "completions"} {
			for name, wire := range map[string]sim.Wire{"plain": {}, "reasoning and comments": {Reasoning: 3, KeepAlive: 7 * ms}, "no usage": {NoUsage: true}} {
				exactly(t, dialect+" "+api+" "+name, func(t *testing.T) {
					cfg := synthetic(2, 4, 6)
					cfg.Workload.API, wire.Dialect = api, dialect
					r, _ := measure(t, inMemory(t, cfg, sim.New(sim.Config{Wire: wire, TemplateTokens: 5, Timing: sim.Timing{TTFT: 50 * ms, Gap: 10 * ms}})))
					expect(t, r.Metrics, map[string]float64{"ttft_p99_ms": 50, "tpot_mean_ms": 10, "itl_p99_ms": 10, "output_throughput": 120})
					if !wire.NoUsage {
						expect(t, r.Metrics, map[string]float64{"input_throughput": 640})
					} else if r.Metrics.InputTokens != nil {
						t.Errorf("%d input tokens, which nothing counted", *r.Metrics.InputTokens)
					}
					if m := r.Metrics; !m.Valid || (len(m.Notes) > 0) != wire.NoUsage {
						t.Errorf("problems %q, notes %q", m.Problems, m.Notes)
					}
				})
			}
		}
		exactly(t, dialect+" failing in mid-stream", func(t *testing.T) {
			server := sim.New(sim.Config{Wire: sim.Wire{Dialect: dialect}, Timing: sim.Timing{Gap: ms}, Faults: sim.Faults{StreamError: 0.25}})
			if r, _ := measure(t, inMemory(t, synthetic(1, 8, 6), server)); *r.Metrics.Failed != 2 || *r.Metrics.Completed != 6 {
				t.Errorf("%d failed: %q", *r.Metrics.Failed, r.Metrics.Problems)
			}
		})
	}
	for name, noUsage := range map[string]bool{"by usage": false, "by the limit": true} {
		exactly(t, "several tokens a chunk are counted "+name, func(t *testing.T) {
			server := sim.New(sim.Config{Wire: sim.Wire{ChunkTokens: 4, NoUsage: noUsage}, Timing: sim.Timing{Gap: 10 * ms}})
			r, _ := measure(t, inMemory(t, synthetic(1, 1, 12), server))
			expect(t, r.Metrics, map[string]float64{"itl_p50_ms": 40})
			if *r.Metrics.OutputTokens != 12 {
				t.Errorf("%d tokens", *r.Metrics.OutputTokens)
			}
		})
	}
}

func withTrace(t *testing.T, cfg Config, kind, trace string) Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.json")
	if err := os.WriteFile(path, []byte(trace), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg.Workload.Kind = kind
	var err error
	if cfg.Data, err = workload.Prepare(&cfg.Workload, path); err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestTracesKeepTheirTimes(t *testing.T) {
	const conversation = `{"id":"t","block_size":64,"hash_id_scope":"local","requests":[
		{"t":0,"type":"n","in":64,"out":2,"hash_ids":[1],"api_time":1,"think_time":0},
		{"t":1,"type":"subagent","agent_id":"a","status":"completed","requests":[
			{"t":0,"type":"n","in":64,"out":2,"hash_ids":[5],"api_time":1,"think_time":0},
			{"t":3,"type":"n","in":128,"out":2,"hash_ids":[5,6],"api_time":1,"think_time":2}]},
		{"t":1,"type":"subagent","agent_id":"b","status":"completed","requests":[
			{"t":0,"type":"n","in":64,"out":2,"hash_ids":[7],"api_time":1,"think_time":0}]},
		{"t":5,"type":"n","in":128,"out":2,"hash_ids":[1,2],"api_time":1,"think_time":0}]}`
	const arrivals = `{"timestamp":0,"input_length":40,"output_length":2,"hash_ids":[1]}
{"timestamp":30,"input_length":40,"output_length":2,"hash_ids":[2]}
{"timestamp":700,"input_length":40,"output_length":2,"hash_ids":[3]}`
	exactly(t, "a user who is thinking when the time is up is not replaced", func(t *testing.T) {
		cfg := withTrace(t, synthetic(1, 0, 2), "agentx", conversation)
		cfg.Load.Requests, cfg.Load.Duration = nil, new(time.Second)
		if _, records := measure(t, inMemory(t, cfg, sim.New(sim.Config{Timing: sim.Timing{TTFT: 100 * ms}}))); len(records) != 3 {
			t.Errorf("%d requests", len(records))
		}
	})
	for name, c := range map[string]struct {
		kind, trace string
		want        []time.Duration
	}{
		"arrivals":                     {"mooncake", arrivals, []time.Duration{0, 30 * ms, 700 * ms}},
		"think times and subagents":    {"agentx", conversation, []time.Duration{0, 100 * ms, 100 * ms, 2200 * ms, 2300 * ms}},
		"a count within the subagents": {"agentx", conversation, []time.Duration{0, 100 * ms, 2200 * ms}},
	} {
		exactly(t, name, func(t *testing.T) {
			cfg := withTrace(t, synthetic(2, len(c.want), 2), c.kind, c.trace)
			r, records := measure(t, inMemory(t, cfg, sim.New(sim.Config{Timing: sim.Timing{TTFT: 100 * ms}})))
			var sent []time.Duration
			for _, record := range records {
				sent = append(sent, record.Sent)
			}
			slices.Sort(sent)
			if diff := cmp.Diff(c.want, sent); diff != "" {
				t.Error(diff)
			}
			expect(t, r.Metrics, map[string]float64{"queue_p99_ms": 0})
		})
	}
}

func TestArrivalsHaveTheirRateAndSpread(t *testing.T) {
	const n, rate = 20_000, 50
	for _, c := range []struct {
		w         events.Workload
		variation float64
	}{
		{events.Workload{Arrival: "constant"}, 0},
		{events.Workload{Arrival: "poisson", Burstiness: 9}, 1},
		{events.Workload{Arrival: "gamma", Burstiness: 0.25}, 2},
	} {
		for _, known := range []int{0, n + 1} {
			next, again := arrivals(c.w, rate, 1, known), arrivals(c.w, rate, 1, known)
			gaps, last := make([]float64, n), next()+again()
			for i := range gaps {
				at := next()
				if at != again() {
					t.Fatal("one seed gave two schedules")
				}
				gaps[i], last = (at - last).Seconds(), at
			}
			mean, sd := stat.MeanStdDev(gaps, nil)
			if off := math.Abs(mean*rate - 1); off > 0.05 || known > 0 && off > 1e-9 || math.Abs(sd/mean-c.variation) > 0.1 {
				t.Errorf("%s over %d: mean gap %v, variation %v", c.w.Arrival, known, mean, sd/mean)
			}
		}
	}
}
