package sim_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/sim"
)

const ms = time.Millisecond

// The journal's due times are the schedule itself, so they are exact on any machine.
func schedule(e sim.Entry) [2]time.Duration {
	return [2]time.Duration{time.Duration(e.FirstDue - e.Time), time.Duration(e.LastDue - e.Time)}
}

func TestTokensLeaveNoSoonerThanTheirSchedule(t *testing.T) {
	s := serve(t, sim.Config{Timing: sim.Timing{TTFT: 20 * ms, Gap: 4 * ms, Prefill: ms, Speed: 2}, Faults: sim.Faults{SlowFirst: 1, SlowFactor: 3}})
	send(t.Context(), s.url+chat, body("a probe is not one of the first", `"max_tokens":1`))
	for i := range 2 {
		s.replies(t, i+1)
		send(t.Context(), s.url+chat, body("two words", streamFour))
	}
	want := [][2]time.Duration{{14 * ms, 14 * ms}, {33 * ms, 51 * ms}, {11 * ms, 17 * ms}}
	for i, e := range s.replies(t, 3) {
		// The journal has the wall clock, which may be slewed.
		if schedule(e) != want[i] || e.FirstSent < e.FirstDue-int64(ms) || e.LastSent < e.LastDue-int64(ms) {
			t.Errorf("reply %d was due at %v, want %v: %+v", i, schedule(e), want[i], e)
		}
	}
}

func TestRequestsQueueForASlot(t *testing.T) {
	s := serve(t, sim.Config{Timing: sim.Timing{TTFT: 10 * ms, Gap: 10 * ms, Slots: 1}})
	var clients sync.WaitGroup
	for range 3 {
		clients.Go(func() { send(t.Context(), s.url+chat, body("hi", streamFour)) })
	}
	clients.Wait()
	replies := s.replies(t, 3)
	slices.SortFunc(replies, func(a, b sim.Entry) int { return cmp.Compare(a.FirstDue, b.FirstDue) })
	for i, e := range replies[1:] {
		if off := time.Duration(e.FirstDue-max(e.Time, replies[i].LastDue)) - 10*ms; off.Abs() > ms {
			t.Errorf("reply %d began %v from when its slot was free", i+1, off)
		}
	}
}

func TestOtherRequestsLengthenTheGap(t *testing.T) {
	s := serve(t, sim.Config{Timing: sim.Timing{Gap: 2 * ms, Slowdown: 0.5}, Faults: sim.Faults{Stall: 1}})
	for range 2 {
		go send(t.Context(), s.url+chat, body("stalls", streamFour))
	}
	s.metric(t, "num_requests_running", 2)
	send(t.Context(), s.url+chat, body("hi", `"max_tokens":4`))
	if got := schedule(s.replies(t, 1)[0])[1]; got != 12*ms {
		t.Errorf("three gaps beside two other requests took %v, want 12ms", got)
	}
}

// metric waits for a counter or gauge to have a value.
func (s *server) metric(t *testing.T, name string, want int) {
	t.Helper()
	line := fmt.Sprintf("vllm:%s{model_name=\"simulated\"} %d\n", name, want)
	testenv.Eventually(t, line, func() bool { return strings.Contains(send(t.Context(), s.url+"/metrics", "").text, line) })
}

func TestThePrefixCacheSkipsWholeLeadingBlocks(t *testing.T) {
	s := serve(t, sim.Config{Timing: sim.Timing{Prefill: 100 * time.Microsecond, PrefixCache: true}})
	forty := strings.Repeat("same ", 40)
	for i, c := range []struct {
		prompt string
		cached int
	}{{forty + "one", 0}, {forty + "two", 32}, {"else " + forty, 0}} {
		r := send(t.Context(), s.url+completions, body(c.prompt, `"max_tokens":1`))
		due := schedule(s.replies(t, i+1)[i])[0]
		if !strings.Contains(r.text, fmt.Sprintf(`"cached_tokens":%d}`, c.cached)) || due != time.Duration(41-c.cached)*100*time.Microsecond {
			t.Errorf("prompt %d, of which %d tokens are cached, took %v: %s", i, c.cached, due, r.text)
		}
	}
	s.metric(t, "prefix_cache_hits_total", 32)
	s.metric(t, "prefix_cache_queries_total", 123)
}

func TestOnlyAGenerationProvesReadiness(t *testing.T) {
	s := serve(t, sim.Config{Wire: sim.Wire{Dialect: "mlx"}, Timing: sim.Timing{Boot: time.Hour}})
	health, generation := send(t.Context(), s.url+"/health", ""), send(t.Context(), s.url+chat, body("hi", ""))
	if health.status != http.StatusOK || generation.status != http.StatusServiceUnavailable {
		t.Errorf("while booting, health got %d and a generation %d", health.status, generation.status)
	}
	s = serve(t, sim.Config{Timing: sim.Timing{Boot: 20 * ms}})
	testenv.Eventually(t, "the boot", func() bool { return send(t.Context(), s.url+"/health", "").status == http.StatusOK })
}

func TestAFaultAffectsItsExactShareOfLoadRequests(t *testing.T) {
	for name, c := range map[string]struct {
		faults sim.Faults
		struck func(response) bool
	}{
		"fail": {sim.Faults{Fail: 0.3}, func(r response) bool { return r.status == http.StatusInternalServerError }},
		"drop": {sim.Faults{Drop: 0.3}, func(r response) bool { return r.err != nil && strings.Count(r.text, " word") == 2 }},
	} {
		s, struck := serve(t, sim.Config{Faults: c.faults}), 0
		for range 10 {
			if c.struck(send(t.Context(), s.url+chat, body("hi", streamFour))) {
				struck++
			}
			switch r := send(t.Context(), s.url+chat, body("hi", `"max_tokens":1`)); {
			case r.status != http.StatusOK:
				t.Errorf("%s: a probe got status %d, want 200", name, r.status)
			case r.err != nil:
				t.Errorf("%s: a probe failed: %v", name, r.err)
			}
		}
		if struck != 3 {
			t.Errorf("%s struck %d of 10", name, struck)
		}
	}
}

func TestStalledAndEndlessStreamsEndWithTheirClient(t *testing.T) {
	for _, dialect := range []string{"vllm", "mlx"} {
		s := serve(t, sim.Config{Wire: sim.Wire{Dialect: dialect}, Faults: sim.Faults{Stall: 1}})
		ctx, leave := context.WithCancel(t.Context())
		got := make(chan response)
		go func() { got <- send(ctx, s.url+chat, body("hi", streamFour)) }()
		s.metric(t, "generation_tokens_total", 2)
		s.metric(t, "num_requests_running", 1)
		leave()
		if r := <-got; r.err == nil {
			t.Errorf("%s: a stalled stream ended: %s", dialect, r.text)
		}
		s.metric(t, "num_requests_running", 0)
	}
	s := serve(t, sim.Config{Wire: sim.Wire{ChunkTokens: 1000}, Faults: sim.Faults{Endless: 1}})
	if r := send(t.Context(), s.url+chat, body("hi", streamFour)); len(r.text) != 4<<20 {
		t.Errorf("an endless stream ended after %d bytes", len(r.text))
	}
	s.metric(t, "num_requests_running", 0)
}

func TestACrashAboveAConcurrencyCutsEveryConnection(t *testing.T) {
	s := serve(t, sim.Config{Faults: sim.Faults{CrashAbove: 1, Stall: 0.05}})
	for i := range 19 {
		if r := send(t.Context(), s.url+chat, body("hi", streamFour)); r.err != nil {
			t.Fatalf("request %d, alone: %v", i, r.err)
		}
	}
	stalled := make(chan response)
	go func() { stalled <- send(t.Context(), s.url+chat, body("hi", streamFour)) }()
	s.metric(t, "num_requests_running", 1)
	for i, r := range []response{send(t.Context(), s.url+chat, body("hi", streamFour)), <-stalled, send(t.Context(), s.url+"/health", "")} {
		if r.err == nil {
			t.Errorf("response %d survived the crash", i)
		}
	}
}
