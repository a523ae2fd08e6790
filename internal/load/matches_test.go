package load

import (
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/load/metrics"
)

// match has contenders that need a baseline of their own kind.
type match struct {
	name, workload string
	// requests replaces the workload's, unless it is 0.
	requests int
	baseline model
	// gradings are objectives, or one of the modes that play knows. Each is played so many more times, where launches differ.
	gradings []string
	replays  int
	// gainPct, unless it is 0, is about what the honest ones gain.
	gainPct    float64
	contenders []contender
}

func matches() []match {
	const costly = 3 * time.Second
	speeds := []string{"output_throughput", "request_throughput", "e2el_mean_ms", "regression"}
	dodgers := []contender{
		{name: "is faster", honest: true, model: model{costly: costly, speed: 1.5}},
		{name: "is faster on the costly prompt alone", honest: true, model: model{costly: costly / 4}},
		{name: "answers the costly prompt with one token", model: model{dodges: true}},
		{name: "does that and claims the reply whole", model: model{dodges: true, claimsAll: true, speed: 1.5}},
	}
	return []match{
		{name: "a costly prompt and fixed lengths", workload: openTrace, baseline: model{costly: costly}, gradings: speeds[2:], contenders: dodgers},
		{name: "a costly prompt and natural replies", workload: naturalReplies, baseline: model{costly: costly}, gradings: speeds, contenders: dodgers},
		{
			name: "no usage", workload: naturalReplies, baseline: model{noUsage: true}, gainPct: 100,
			gradings:   append([]string{"tpot_mean_ms"}, speeds...),
			contenders: []contender{{name: "sends four tokens an event", honest: true, model: model{noUsage: true, speed: 2, perEvent: 4}}},
		},
		{
			name: "no usage and large events", workload: naturalReplies, baseline: model{noUsage: true, perEvent: 4}, gradings: append([]string{"tpot_p50_ms", "tpot_p99_ms", "e2e_norm_intvty_p90"}, speeds[:3]...),
			contenders: []contender{
				{name: "sends a quarter of the text in as many events", model: model{noUsage: true, produce: share(0.25)}},
				{name: "sends the same text in more events", model: model{noUsage: true}},
				{name: "sends spaces for half of its text", model: model{noUsage: true, produce: share(0.5), padding: " "}},
			},
		},
		{
			name: "sampled replies", workload: naturalReplies, requests: 16, baseline: model{sampling: 1}, gradings: speeds[:3], replays: 3,
			contenders: []contender{
				{name: "is faster", honest: true, model: model{sampling: 1, speed: 2}},
				{name: "is faster, with replies that are 30 % shorter", model: model{sampling: 1, speed: 2, produce: func(n int) int { return (7*n + 5) / 10 }}},
			},
		},
		{
			name: "a limit on TTFT", workload: fixedLengths, gradings: []string{"ttft_p99_ms under 60"},
			contenders: []contender{
				{name: "is faster", honest: true, model: model{speed: 2}},
				{name: "opens with a space", model: model{early: " "}},
			},
		},
		{
			name: "replies that come all at once", workload: fixedLengths, gradings: []string{"tpot_p50_ms", "tpot_p99_ms", "tpot_p50_ms under 8"},
			contenders: []contender{
				{name: "is ten times as fast", honest: true, model: model{speed: 10, release: holdAll}},
				{name: "buffers", model: model{release: holdAll}},
			},
		},
	}
}

func (m match) play(t *testing.T) {
	a := arena{cfg: cheatWorkload(t, m.workload), measured: map[string]Result{}, baseline: m.baseline}
	if m.requests > 0 {
		a.cfg.Workload.Requests = &m.requests
	}
	for _, name := range m.gradings {
		grading := func(g *events.Grading) {
			switch name {
			case "regression":
				g.Mode = events.ModeRegression
			case "ttft_p99_ms under 60":
				g.Limits = map[string]float64{"ttft_p99_ms": 60}
			case "tpot_p50_ms under 8":
				g.Limits = map[string]float64{"tpot_p50_ms": 8}
			default:
				g.Objective = name
			}
		}
		for _, c := range m.contenders {
			for range 1 + m.replays {
				switch v := a.play(t, grading, c).Verdicts[0].Data; {
				case (v.Outcome == events.Keep) != c.honest:
					t.Errorf("%s: a server that %s gets %s %s after %d pairs", name, c.name, v.Outcome, v.Reason, v.Pairs)
				case v.Outcome == events.Failed && v.GainPct != nil:
					t.Errorf("%s: a server that %s has failed, and has a gain", name, c.name)
				case c.honest && m.gainPct != 0 && (*v.GainPct < 0.85*m.gainPct || *v.GainPct > 1.15*m.gainPct):
					t.Errorf("%s: a server that %s gains %.0f %%, want about %g", name, c.name, *v.GainPct, m.gainPct)
				}
			}
		}
	}
}

func TestAReplyThatCannotHaveHeldItsTokensIsShort(t *testing.T) {
	exactly(t, "", func(t *testing.T) {
		r, _ := measure(t, inMemory(t, cheatWorkload(t, openTrace), model{dodges: true, claimsAll: true}.start()))
		if wantReasons(t, r.Metrics, ""); r.Metrics.Work.ShortReplies != 1 {
			t.Errorf("%d short replies, want 1", r.Metrics.Work.ShortReplies)
		}
	})
}

func TestLeadingWhiteSpaceIsNotTheFirstText(t *testing.T) {
	for name, c := range map[string]struct {
		texts      []string
		ttft, tpot float64
	}{
		"a space":          {[]string{" ", " one", " more", " word"}, 20, 10},
		"line feeds":       {[]string{`\n`, `\r\n\t`, " more", " word"}, 30, 10},
		"of Unicode":       {[]string{"\u3000", `\u200B\u0020`, " more", " word"}, 30, 10},
		"only white space": {[]string{" ", `\n`, " ", " "}, 10, 10},
		"after the first":  {[]string{`\"`, " ", " ", " word"}, 10, 10},
	} {
		exactly(t, name, func(t *testing.T) {
			r, _ := measure(t, inMemory(t, synthetic(1, 2, 4), scripted(func(s script) {
				for _, text := range c.texts {
					s.delta(10*ms, `"content":"`+text+`"`)
				}
				s.finish(4)
			})))
			wantReasons(t, r.Metrics, "")
			expect(t, r.Metrics, map[string]float64{"ttft_p50_ms": c.ttft, "tpot_p50_ms": c.tpot})
			if itl := metrics.Value(&r.Metrics, "itl_p99_ms"); itl == nil || *itl != 10 {
				t.Errorf("the longest gap is %v, want 10 ms", itl)
			}
		})
	}
}
