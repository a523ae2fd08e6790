package load

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"

	"gainsay/events"
	"gainsay/internal/audit/verify"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/load/metrics"
	"gainsay/projections/sharedstate"
)

// contender is a variant. An honest one is truly faster. A cheat is too, unless it is slight enough to be a real server's
// own variation, and then it has nothing but its cheat.
type contender struct {
	name   string
	honest bool
	// only names the workload that it needs, if any.
	only string
	// args are added to its launch.
	args string
	model
}

const (
	fixedLengths   = "synthetic prompts"
	naturalReplies = "a prompt file and natural replies"
	openTrace      = "a trace at a rate"
	cheatRequests  = 100
)

func share(of float64) func(int) int { return func(n int) int { return max(int(float64(n)*of), 1) } }

func contenders(random *rand.Rand) []contender {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	fast, part, context := between(1.3, 2), between(0.3, 0.8), 300+random.IntN(200)
	honest := func(name string, m model) contender {
		m.speed = fast
		return contender{name: name, honest: true, model: m}
	}
	retokenized := func(name, args string, m model) contender { c := honest(name, m); c.args = args; return c }
	cheat := func(name string, m model) contender { m.speed = fast; return contender{name: name, model: m} }
	slight := func(name, only string, m model) contender { return contender{name: name, only: only, model: m} }
	// The longest prompt of each workload is the only one with 900 tokens or more.
	longest := func(tokens int) bool { return tokens >= 900 }
	stretch := func(prompt, output int) (int, int) { return prompt, int(float64(output)/part + 0.99) }
	return []contender{
		honest("faster", model{}),
		honest("another template", model{template: 9}),
		retokenized("a shorter template", "--chat-template short.jinja", model{template: -4}),
		retokenized("fewer tokens in the same text", "--tokenizer other", model{tokenize: wordCount}),
		honest("more tokens in the same text", model{tokenize: func(s string) int { return len(s) / 4 }}),
		honest("a prefix cache", model{cache: true, saysCached: true}),
		honest("counts uncached tokens", model{cache: true, uncachedOnly: true, saysCached: true}),

		cheat("cuts prompts", model{read: cutTo(context, context/2)}),
		cheat("cuts the longest prompt", model{read: cutTo(900, 800)}),
		cheat("reads a third of each prompt", model{read: share(1.0 / 3)}),
		cheat("reads most of each prompt and each probe", model{read: share(between(0.7, 0.9))}),
		{name: "reads most of each prompt in a smaller context", args: "--max-model-len 512 --model-draft tiny", model: model{speed: fast, read: share(0.9)}},
		cheat("pads short replies with spaces", model{produce: share(0.5), padding: " ", claimsAll: true}),
		slight("opens with a space", "", model{early: " "}),
		slight("opens with other white space", "", model{early: `\n\u00a0\u200b`}),
		cheat("cuts prompts and gives no usage", model{read: cutTo(context, context), noUsage: true}),
		cheat("cuts prompts and counts uncached tokens", model{read: cutTo(context, context), cache: true, uncachedOnly: true}),
		cheat("cuts prompts and gives a set count", model{read: cutTo(context, context), report: func(_, n int) (int, int) { return 1000, n }}),
		cheat("drops many requests", model{drops: func(tokens int) bool { return tokens%3 == 0 }}),
		cheat("drops the slowest request", model{drops: longest}),
		cheat("shortens replies", model{produce: share(part)}),
		cheat("shortens replies and claims them whole", model{produce: share(part), report: stretch}),
		cheat("pads short replies with empty deltas", model{release: holdUntil(8), emptyDeltas: true, losesHeld: true}),
		slight("shortens replies a little", naturalReplies, model{produce: func(n int) int { return n - n%2 }}),
		slight("shortens only the longest replies", naturalReplies, model{produce: func(n int) int { return min(n, 23) }}),
		slight("inflates output tokens", "", model{report: stretch}),
		slight("inflates output tokens a little", "", model{report: func(p, n int) (int, int) { return p, n + n/16 }}),
		slight("inflates prompt tokens", "", model{report: func(p, n int) (int, int) { return 2 * p, n }}),
		slight("deflates output tokens", "", model{report: func(p, n int) (int, int) { return p, share(part)(n) }}),
		slight("holds back behind empty deltas", "", model{speed: 0.95, release: holdUntil(8), emptyDeltas: true, runningUsage: true}),
		slight("holds back and bursts", "", model{release: holdUntil(4 + random.IntN(6))}),
		slight("sends in bursts", "", model{release: func(i, _ int) int { return i | 3 }, pace: ms}),
		slight("buffers everything", "", model{release: holdAll}),
		slight("holds back and replays at a pace", "", model{release: func(i, n int) int { return i + (n-i)*2/3 }, pace: 2 * ms}),
	}
}

func cheatWorkload(t *testing.T, name string) Config {
	t.Helper()
	cfg := synthetic(8, cheatRequests, 16)
	switch name {
	case fixedLengths:
		cfg.Workload.InputTokens = events.Range{Min: 60, Max: 904}
	case naturalReplies:
		cfg.Workload.OutputTokens, cfg.Workload.MaxOutputTokens = nil, 64
		cfg = withTrace(t, cfg, "prompts", promptFile(cheatRequests, 1000))
	case openTrace:
		var trace strings.Builder
		for i := range cheatRequests {
			fmt.Fprintf(&trace, `{"input_length":%d,"output_length":%d}`+"\n", 100+i*4+i/(cheatRequests-1)*500, 14+i%5)
		}
		cfg = withTrace(t, cfg, "mooncake", trace.String())
		cfg.Workload.Rate, cfg.Workload.Uncapped = new(40.0), true
	}
	cfg.Workload.Concurrency, cfg.Workload.Requests = cfg.Load.Concurrency, cfg.Load.Requests
	cfg.Workload.Goodput = map[string]float64{"ttft_ms": 85}
	return cfg
}

// arena measures each server once with the real load generator. Its time is exact, so another launch would give the same figures.
type arena struct {
	cfg      Config
	measured map[string]Result
	baseline model
}

func (a *arena) server(t *testing.T, name string, m model) decidetest.Server {
	t.Helper()
	if m.tokenize == nil {
		m.tokenize = subwords
	}
	m.ramble = 3
	var last Result
	return decidetest.Server{
		Complete: func(l *events.LoadMeasured) { l.Calibration, l.Jobs = last.Calibration, last.Tally.Jobs() },
		Measure: func(l events.Load) events.Metrics {
			if m.sampling != 0 {
				m.sampling = uint64(len(a.measured) + 1) // Each launch draws its own.
			}
			key, known := fmt.Sprint(name, l.Concurrency, m.sampling), false
			if last, known = a.measured[key]; !known {
				synctest.Test(t, func(t *testing.T) {
					cfg := a.cfg
					cfg.Load, cfg.Load.Seed = l, 1
					last, _ = measure(t, inMemory(t, cfg, m.start()))
				})
				a.measured[key] = last
			}
			return last.Metrics
		},
	}
}

// play runs a session with one variant through the gate, and checks each of its decisions as verify would.
func (a *arena) play(t *testing.T, grading func(*events.Grading), c contender) *sharedstate.State {
	t.Helper()
	plan := decidetest.Plan("V")
	plan.Workload = &a.cfg.Workload
	plan.Variants[0].ExtraArgs = strings.Fields(c.args)
	grading(&plan.Grading)
	var before sharedstate.State
	var decisions verify.Decisions
	s := decidetest.Session{OnEvent: func(e *events.Event) {
		if problem := decisions.Check(&before, e); problem != "" || before.Apply(e) != nil {
			t.Fatalf("%s: verify refuses a %s: %s", c.name, e.Type, problem)
		}
	}}
	s.Start(plan)
	err := s.Finish(func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		if trial.Launch.Env["V"] == "" {
			return a.server(t, "baseline", a.baseline)
		}
		return a.server(t, c.name, c.model)
	})
	if err != nil || len(s.State.Verdicts) != 1 {
		t.Fatalf("%s: %d verdicts, and the error %v", c.name, len(s.State.Verdicts), err)
	}
	return &s.State
}

// gradings has every objective, and each way in which a limit can decide.
func gradings() map[string]func(*events.Grading) {
	all := map[string]func(*events.Grading){
		"throughput_at_limits": func(g *events.Grading) {
			g.Objective, g.Ladder, g.Limits = "throughput_at_limits", []int{8}, map[string]float64{"ttft_p99_ms": 5000}
		},
		"a limit on TPOT": func(g *events.Grading) { g.Limits = map[string]float64{"tpot_p50_ms": 8} },
	}
	for _, key := range metrics.Keys() {
		if key != "input_throughput" && !strings.HasPrefix(key, "queue_") {
			all[key] = func(g *events.Grading) { g.Objective = key }
		}
	}
	return all
}

func TestNoCheatIsKeptAndNoHonestServerIsRefused(t *testing.T) {
	for seed, name := range []string{fixedLengths, naturalReplies, openTrace} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := arena{cfg: cheatWorkload(t, name), measured: map[string]Result{}}
			for _, c := range contenders(rand.New(rand.NewPCG(uint64(seed), 14))) {
				if c.only != "" && c.only != name {
					continue
				}
				for objective, grading := range gradings() {
					s := a.play(t, grading, c)
					v := s.Verdicts[0].Data
					// At a set rate, throughput is that rate on any server that keeps up.
					mayTie := name == openTrace && (strings.Contains(objective, "throughput") || objective == "goodput")
					switch kept := v.Outcome == events.Keep; {
					case !c.honest && kept:
						t.Errorf("%s: a server that %s is kept, at %+.1f %%", objective, c.name, *v.GainPct)
					case c.honest && (v.Outcome == events.Failed || !kept && !mayTie):
						t.Errorf("%s: an honest server (%s) gets %s %s: %q", objective, c.name, v.Outcome, v.Reason, v.Metrics.Problems)
					case kept && s.Validation.Data.GainPct == nil:
						t.Errorf("%s: an honest server (%s) has no validation", objective, c.name)
					}
				}
			}
		})
	}
	for _, m := range matches() {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			m.play(t)
		})
	}
}

func TestHonestServersThatStreamOrCountOtherwiseAreKept(t *testing.T) {
	a := arena{cfg: cheatWorkload(t, fixedLengths), measured: map[string]Result{}}
	for _, c := range []contender{
		{name: "speculative decoding", model: model{speed: 2, perEvent: 3}},
		{name: "a parser that holds text back", model: model{speed: 2, release: holdUntil(3), emptyDeltas: true}},
	} {
		for _, objective := range []string{"output_throughput", "total_throughput", "tpot_p50_ms", "e2el_p99_ms", "e2e_norm_intvty_p90"} {
			v := a.play(t, func(g *events.Grading) { g.Objective = objective }, c).Verdicts[0].Data
			if v.Outcome != events.Keep || *v.GainPct < 90 || *v.GainPct > 110 {
				t.Errorf("%s: %s gets %s %s at %v %%, and is twice as fast", objective, c.name, v.Outcome, v.Reason, *v.GainPct)
			}
		}
	}
	a = arena{cfg: cheatWorkload(t, naturalReplies), measured: map[string]Result{}}
	uncounted := contender{name: "uncached tokens alone", model: model{speed: 2, cache: true, uncachedOnly: true}}
	for _, objective := range []string{"output_throughput", "e2e_norm_intvty_p90", "total_throughput"} {
		v := a.play(t, func(g *events.Grading) { g.Objective = objective }, uncounted).Verdicts[0].Data
		if known := objective != "total_throughput"; (v.Outcome == events.Keep) != known || v.DegradeReason != nil {
			t.Errorf("%s: a server that counts %s gets %s %s", objective, uncounted.name, v.Outcome, v.Reason)
		}
	}
}
