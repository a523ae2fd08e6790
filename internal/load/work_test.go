package load

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/metrics"
	"gainsay/internal/sim"
)

func wantReasons(t *testing.T, m events.Metrics, want string) {
	t.Helper()
	if got := strings.Join(m.InvalidReasons, ","); got != want {
		t.Errorf("the reasons are %q, want %q; problems: %q", got, want, m.Problems)
	}
}

// longPrompts has a load of each kind. In each, a few prompts have about 1,000 tokens and none has more.
func longPrompts(t *testing.T) map[string]Config {
	t.Helper()
	ranged, shared := synthetic(4, 20, 4), synthetic(4, 8, 4)
	ranged.Workload.InputTokens = events.Range{Min: 50, Max: 1000}
	shared.Workload.InputTokens, shared.Workload.SharedPrefixTokens = events.Range{Min: 1000, Max: 1000}, 400
	var trace strings.Builder
	for i := range 20 {
		fmt.Fprintf(&trace, `{"input_length":%d,"output_length":4,"hash_ids":[1%s]}`+"\n", 100+i/19*900, strings.Repeat(",2", i/19))
	}
	turn := strings.Repeat("some earlier words ", 170)
	chat := fmt.Sprintf(`{"messages":[{"role":"system","content":%q},{"role":"assistant","content":%q},{"role":"user","content":"Well?"}]}`, turn, turn)
	return map[string]Config{
		"a range": ranged, "a shared prefix": shared,
		"a trace":       withTrace(t, synthetic(4, 20, 4), "mooncake", trace.String()),
		"a prompt file": withTrace(t, synthetic(4, 120, 4), "prompts", promptFile(120, 1000)),
		"a chat":        withTrace(t, synthetic(2, 4, 4), "prompts", chat),
		"one long word": withTrace(t, synthetic(2, 4, 4), "prompts", `{"prompt":"`+strings.Repeat("é", 2000)+`"}`),
	}
}

func TestALoadIsInvalidExactlyWhenAPromptIsCut(t *testing.T) {
	for server, m := range map[string]model{
		"a token a word":       {template: 9},
		"subwords":             {template: 30, tokenize: subwords, cache: true, saysCached: true},
		"four bytes a token":   {tokenize: func(s string) int { return len(s) / 4 }},
		"uncached, and cached": {tokenize: subwords, cache: true, uncachedOnly: true, saysCached: true},
		"only uncached tokens": {tokenize: subwords, cache: true, uncachedOnly: true},
	} {
		for kind, cfg := range longPrompts(t) {
			for how, read := range map[string]func(int) int{"whole": nil, "to half": cutTo(800, 402), "to the context": cutTo(800, 800), "to a third": func(n int) int { return max(n/3, 1) }} {
				if kind == "one long word" && read != nil && (server != "four bytes a token" || how == "to a third") {
					continue // It fits the context, or no count could tell.
				}
				exactly(t, server+"/"+kind+"/"+how, func(t *testing.T) {
					m.read = read
					want := metrics.CutPrompts
					if read == nil {
						want = ""
					}
					r, _ := measure(t, inMemory(t, cfg, m.start()))
					wantReasons(t, r.Metrics, want)
				})
			}
		}
	}
}

func TestAPromptFileShowsItsCutBeforeItsLongestRowIsReached(t *testing.T) {
	exactly(t, "", func(t *testing.T) {
		row := func(n int) string { return `{"prompt":"` + strings.Repeat("unreadable, ", n) + `"}` + "\n" }
		cfg := withTrace(t, synthetic(1, 0, 2), "prompts", row(200)+row(900))
		cfg.Load.Requests, cfg.Load.Duration = nil, new(ms)
		r, records := measure(t, inMemory(t, cfg, model{tokenize: subwords, read: cutTo(512, 512)}.start()))
		testenv.Equal(t, "requests", len(records), 1)
		wantReasons(t, r.Metrics, metrics.CutPrompts)
	})
}

func TestACutPromptIsExplained(t *testing.T) {
	exactly(t, "", func(t *testing.T) {
		cfg := synthetic(2, 4, 4)
		cfg.Workload.InputTokens = events.Range{Min: 6000, Max: 6000}
		r, _ := measure(t, inMemory(t, cfg, sim.New(sim.Config{Faults: sim.Faults{CutPrompts: 2050}})))
		testenv.Equal(t, "the problem", strings.Join(r.Metrics.Problems, ";"),
			"the server cut 4 of 4 prompts: of one with at least 5876 tokens it read 2050. Give it a longer context, or send shorter prompts")
	})
}

func TestUsageIsHeldToTheStream(t *testing.T) {
	times := func(by float64) func(int, int) (int, int) {
		return func(prompt, output int) (int, int) { return prompt, max(int(float64(output)*by), 1) }
	}
	quarter := func(n int) int { return n / 4 }
	for name, c := range map[string]struct {
		model
		want string
	}{
		"several tokens an event": {model{perEvent: 5}, ""},
		"one event":               {model{perEvent: 40}, ""},
		"one event and no usage":  {model{perEvent: 40, noUsage: true}, ""},
		"hidden reasoning":        {model{hiddenReasoning: 35}, ""},
		"inflated":                {model{produce: quarter, report: times(4)}, metrics.MisreportedUsage},
		"inflated in one event":   {model{produce: quarter, report: times(4), perEvent: 40}, metrics.MisreportedUsage},
		"deflated":                {model{report: times(0.4)}, metrics.MisreportedUsage},
		"short, with no usage":    {model{produce: quarter, noUsage: true}, metrics.ShortReplies},
	} {
		exactly(t, name, func(t *testing.T) {
			r, _ := measure(t, inMemory(t, synthetic(2, 8, 40), c.start()))
			wantReasons(t, r.Metrics, c.want)
			testenv.Equal(t, "output throughput is null", r.Metrics.OutputThroughput == nil, c.want == metrics.MisreportedUsage)
		})
	}
}

func TestAStreamOfSingleWordsLeavesNoRoomForMoreTokens(t *testing.T) {
	for _, c := range []struct {
		text   string
		events int
		want   string
	}{{" word", 40, ""}, {" word", 30, metrics.MisreportedUsage}, {" word word", 20, ""}, {"xxxx", 10, ""}, {"x", 10, metrics.MisreportedUsage}} {
		exactly(t, fmt.Sprint(c.events, c.text), func(t *testing.T) {
			r, _ := measure(t, inMemory(t, synthetic(1, 2, 40), scripted(func(s script) {
				for range c.events {
					s.delta(10*ms, `"content":"`+c.text+`"`)
				}
				s.finish(40)
			})))
			wantReasons(t, r.Metrics, c.want)
		})
	}
}

func TestTPOTIsTheTruePaceOrNull(t *testing.T) {
	for name, c := range map[string]struct {
		model
		null bool
	}{
		"empty deltas and a running usage": {model: model{release: holdUntil(30), emptyDeltas: true, runningUsage: true}},
		"empty deltas alone":               {model: model{release: holdUntil(30), emptyDeltas: true}},
		"text that never comes":            {model: model{release: holdUntil(30), emptyDeltas: true, losesHeld: true}},
		"a burst":                          {model: model{release: holdUntil(30)}},
		"bursts of eight":                  {model: model{release: func(i, _ int) int { return i | 7 }}},
		"hidden reasoning":                 {model: model{hiddenReasoning: 30}},
		"four tokens an event":             {model: model{perEvent: 4}},
		"one event":                        {model{perEvent: 40}, true},
		"every event at the end":           {model{release: holdAll}, true},
		"events 50 µs apart at the end":    {model{release: holdAll, pace: 50 * time.Microsecond}, true},
	} {
		exactly(t, name, func(t *testing.T) {
			cfg := synthetic(2, 20, 40)
			cfg.Workload.Goodput = map[string]float64{"tpot_ms": 8}
			r, _ := measure(t, inMemory(t, cfg, c.start()))
			wantReasons(t, r.Metrics, "")
			testenv.Equal(t, "goodput", *r.Metrics.Goodput, 0)
			for _, key := range []string{"tpot_mean_ms", "tpot_p50_ms", "itl_p50_ms"} {
				switch got := metrics.Value(&r.Metrics, key); {
				case (got == nil) != c.null:
					t.Errorf("%s is null: %t, want %t", key, got == nil, c.null)
				case got != nil && (*got < 9.7 || *got > 10.3 && key != "itl_p50_ms"):
					t.Errorf("%s is %v, and tokens take 10 ms", key, *got)
				}
			}
		})
	}
	for name, faults := range map[string]sim.Faults{"held": {HoldBack: 30}, "buffered": {Buffer: true}} {
		exactly(t, "the simulator, "+name, func(t *testing.T) {
			r, _ := measure(t, inMemory(t, synthetic(2, 4, 40), sim.New(sim.Config{Timing: sim.Timing{Gap: 20 * ms}, Faults: faults})))
			if testenv.Equal(t, "TPOT is null", r.Metrics.TPOTP50MS == nil, faults.Buffer); !faults.Buffer {
				expect(t, r.Metrics, map[string]float64{"tpot_p50_ms": 20, "ttft_p50_ms": 600})
			}
		})
	}
}

func TestAnOpenLoopCountsFromWhenRequestsWereDue(t *testing.T) {
	// The server manages 20 requests a second, and 120 are due.
	for name, uncapped := range map[string]bool{"with no cap": true, "with a cap": false} {
		exactly(t, name, func(t *testing.T) {
			cfg := synthetic(4, 101, 1)
			cfg.Workload.Arrival, cfg.Workload.Goodput = "constant", map[string]float64{"ttft_ms": 800}
			cfg.Load.Rate, cfg.Load.Uncapped = new(120.0), uncapped
			r, _ := measure(t, inMemory(t, cfg, sim.New(sim.Config{Timing: sim.Timing{TTFT: 50 * ms, Slots: 1}})))
			m := r.Metrics
			testenv.Equal(t, "more than 4 in flight", *m.PeakConcurrency > 4, uncapped)
			testenv.Equal(t, "no request was held back", *m.QueueP99MS == 0, uncapped)
			testenv.Equal(t, "the goodput that is reported", m.Goodput, nil)
			testenv.Equal(t, "overloaded", m.OpenLoop.Overloaded, true)
			expect(t, m, map[string]float64{"ttft_p99_ms": 50 + 99*(50-1000.0/120), "goodput": 19 / 5.05})
		})
	}
}
