package report_test

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/sessions"
)

var tags = regexp.MustCompile(`(?s)<style>.*?</style>|<script.*?</script>|<section id="events">.*?</section>|<[^>]*>`)

// prose returns what a page says, leaving out the events that it embeds.
func prose(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(page, " "))), " ")
}

// says checks a page's prose for phrases, and for the absence of those that start with "!".
func says(t *testing.T, page string, phrases ...string) {
	t.Helper()
	text := prose(page)
	if unmet := unmet(text, phrases); unmet != nil {
		t.Errorf("want %q on the page, which begins: %.1500s", unmet, text)
	}
}

func unmet(text string, phrases []string) (all []string) {
	for _, p := range phrases {
		if phrase, unwanted := strings.CutPrefix(p, "!"); strings.Contains(text, phrase) == unwanted {
			all = append(all, p)
		}
	}
	return all
}

// matches returns the first group of each match.
func matches(pattern, page string) []string {
	var all []string
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		all = append(all, html.UnescapeString(m[1]))
	}
	return all
}

// checkLinks checks that a file's links all lead to one place inside it.
func checkLinks(t *testing.T, page string) {
	t.Helper()
	ids := map[string]int{}
	for _, id := range matches(`<[^<>]* id="([^"]*)"`, page) {
		if ids["#"+id]++; ids["#"+id] > 1 {
			t.Errorf("two elements have the id %s", id)
		}
	}
	for _, link := range matches(`<[^<>]* (?:href|src|action)="([^"]*)"`, page) {
		if ids[link] == 0 && !strings.HasPrefix(link, "data:") {
			t.Errorf("the link %q leads nowhere in the file", link)
		}
	}
	if strings.Contains(page, "ZgotmplZ") || strings.Contains(page, "NaN") {
		t.Error("the page holds a value that could not be drawn")
	}
}

func fullPlan() events.Plan {
	plan := tuning("faster", hostileName, "slower", "crash")
	plan.Sweep = &events.Sweep{Concurrency: []int{1, 4, 16}}
	return plan
}

func TestReportOfAWholeSession(t *testing.T) {
	t.Parallel()
	s := newStage(t, fullPlan()).finish()
	page := s.report()

	t.Run("opens with the validated gain and shows every verdict", func(t *testing.T) {
		gain := matches(`class="huge"><a[^>]*>([^<]*)`, page)[0]
		if !regexp.MustCompile(`^\+2[45]\.\d%$`).MatchString(gain) {
			t.Errorf("the headline is %s, and the true gain is 25%%", gain)
		}
		says(t, page, gain+" output throughput 95% interval +2", "Kept 1 of 4 variants", "100.0% score · 100.0% of answered",
			"faster KEEP proven faster", hostileName+" REVERT loses accuracy", "slower REVERT slower", "crash FAILED out of memory",
			"0.03 false KEEPs", "Throughput against interactivity", "Time to first token", "lost 20 and won 0 of 40 answers", "The first 10 changed answers are shown",
			"no room for the cache", "!Simulated", "!Unconfirmed", "!not checked", "!not used")
		if got := matches(`<mark>([^<]*)`, page); strings.Join(got, "") != "--option-0 faster" {
			t.Errorf("the recipe marks %q as added", got)
		}
	})
	t.Run("links the headline to its stored event", func(t *testing.T) {
		checkLinks(t, page)
		ref := s.state.Validation.Ref
		if got := matches(`class="huge"><a href="([^"]*)`, page); len(got) != 1 || got[0] != "#event-"+ref.ID {
			t.Errorf("the headline links to %q, want the validation's event", got)
		}
		e, err := events.Decode([]byte(matches(`id="event-`+ref.ID+`".*?<pre>(.*?)</pre>`, page)[0]))
		if err != nil || e.Hash != ref.Hash {
			t.Errorf("the embedded event is not the stored one: %v", err)
		}
	})
	t.Run("keeps users' text as text", func(t *testing.T) {
		says(t, page, hostileName, hostileReply, hostileLog)
		if n := strings.Count(page, "<script"); n != 1 || strings.Contains(page, "<img") {
			t.Errorf("the page has %d scripts or an image", n)
		}
	})
	t.Run("judges the evidence under a few other rules", func(t *testing.T) {
		says(t, page, "A gain had to reach 5% the same verdicts", "The accuracy margin were 5 points changes 1 verdict", "--set max_drop_pct=5")
	})
	t.Run("is the same each time, and recorded once", func(t *testing.T) {
		if s.report() != page {
			t.Error("a second report differs")
		}
		if head, err := s.log.Head(t.Context(), events.Documents(s.session)); err != nil || head.Index != 0 {
			t.Errorf("the last document is %+v, %v", head, err)
		}
	})
}

// twice adds a second variant like the first, so that the recipe needs a validation of its own.
func twice(p *events.Plan) {
	p.Variants = append(p.Variants, events.Variant{Name: "again", ArgsMode: "append", ExtraArgs: []string{"--again", p.Variants[0].Name}})
}

func regression(p *events.Plan) { p.Grading.Mode = events.ModeRegression }

func guarded(p *events.Plan) {
	p.Grading.Mode, p.Grading.Guards = events.ModeRegression, map[string]float64{"ttft_p50_ms": 20, "tpot_p50_ms": 20}
}

func TestReportSaysPlainlyWhatKindOfAnswerItHas(t *testing.T) {
	t.Parallel()
	log := storetest.Open(t).Log()
	for _, c := range []struct {
		name, variant string
		plan          func(*events.Plan)
		play          func(*stage)
		want          []string
	}{
		{name: "gauged", variant: "faster", play: func(s *stage) { s.gauged = true; s.finish() },
			want: []string{"Bottleneck · Recipe KV cache The cache was full. Try --kv-cache-dtype fp8.", "TTFT ms", "Waiting requests", "KV cache in use %", "!Pre-emptions", "!GPU busy"}},
		{name: "guarded", variant: "late", plan: guarded, want: []string{"Regressed", "TTFT p50 exceeded guard at +20%", "breaks a guard"}},
		{name: "validated", variant: "faster", plan: twice, want: []string{"How the recipe adds up", "The whole recipe validated on", "requests of the validation"}},
		{name: "short budget", variant: "faster", plan: func(p *events.Plan) { p.Budget = new(time.Nanosecond) }, want: []string{"A short budget.", "--budget"}},
		{name: "simulated", variant: "same", play: func(s *stage) { s.simulated = true; s.finish() },
			want: []string{"Simulated.", "No change the baseline stands", "Launch line (the baseline)"}},
		{name: "unchecked", variant: "faster", plan: func(p *events.Plan) { p.Accuracy = nil },
			want: []string{"Accuracy was not checked.", "KEEP proven faster; accuracy was not checked", "!Proven to lose"}},
		{name: "one clear win", variant: "faster", want: []string{"requests of the pairs with faster", "!adds up", "!Validation of the recipe"}},
		{name: "unconfirmed", variant: "faster", plan: twice, play: func(s *stage) { s.faded = true; s.finish() },
			want: []string{"Unconfirmed.", "output throughput, unconfirmed", "Launch line (unconfirmed)"}},
		{name: "withdrawn", variant: "faster", play: func(s *stage) {
			testenv.Check(s, sessions.Request(s.Context(), s.log, s.finish().session, &events.SessionWithdrawn{Reason: "a noisy neighbour"}))
		}, want: []string{"Withdrawn. Do not use these figures. The reason given: a noisy neighbour"}},
		{name: "latency", variant: "faster", plan: func(p *events.Plan) { p.Grading.Objective = "ttft_p50_ms" },
			want: []string{"speed-up in time to first token (p50)"}},
		{name: "passed", variant: "same", plan: regression, want: []string{"Passed no loss of 2% or more", "!false KEEPs"}},
		{name: "regressed", variant: "slower", plan: regression, want: []string{"Regressed slower is worse", "slower: slower.", "!See what changed"}},
		{name: "less accurate", variant: hostileName, plan: regression, want: []string{"loses accuracy. It lost 20 and won 0 of 40 answers", "See what changed"}},
		{name: "failed", variant: "same", plan: func(p *events.Plan) { p.Server.Baseline.Argv = []string{"crash"} },
			want: []string{"Failed.", "no room for the cache", "No result", "!Launch line"}},
		{name: "evaluation", plan: func(p *events.Plan) {
			p.Workload, p.Variants, p.Server.Baseline.Argv = nil, nil, []string{hostileName}
		}, want: []string{"50.0% score on recall", "20 of 40 answers are correct", hostileReply, "!not checked"}},
		{name: "just started", variant: "faster", play: func(*stage) {}, want: []string{"running", "Measuring the baseline", "faster undecided"}},
		{name: "not yet validated", variant: "faster", play: func(s *stage) { s.until(func() bool { return len(s.state.Verdicts) > 0 }) },
			want: []string{"1 of 1 variants decided, 1 kept", "Launch line (unconfirmed)"}},
		{name: "rerun", variant: "claim", plan: func(p *events.Plan) {
			p.Rerun = &events.Rerun{Session: "earlier", Claim: events.Comparison{GainPct: new(30.0)}, Best: events.Launch{Engine: "openai", Argv: []string{hostileName}}, Pairs: 4}
		}, want: []string{"A rerun. Session earlier claimed +30.0%", "output throughput, not kept: loses accuracy"}},
		{name: "imported", play: func(s *stage) {
			s.session = "imported"
			s.append(events.Control(s.session), &events.SessionImported{
				Name: "theirs", Source: events.Source{Kind: "breakdown"}, Status: events.StatusCompleted, Stack: []string{"a"}, Metrics: &events.Metrics{},
				Verdicts:   []events.VerdictReached{{Variant: "a", Outcome: events.Keep}},
				Validation: &events.ImportedValidation{Comparison: events.Comparison{GainPct: new(18.0)}},
			})
		}, want: []string{"Imported.", "carry no evidence", "+18.0% on an axis that was not recorded", "!95% interval"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			plan := tuning(c.variant)
			if c.plan != nil {
				c.plan(&plan)
			}
			s := onLog(t, log, plan)
			if c.play != nil {
				c.play(s)
			} else {
				s.finish()
			}
			page := s.report()
			says(t, page, c.want...)
			checkLinks(t, page)
		})
	}
}

func TestReportDoesNotGrowWithRequests(t *testing.T) {
	t.Parallel()
	report := func(requests int) string {
		s := newStage(t, tuning())
		s.requests = requests
		return s.finish().report()
	}
	requests, total := 8000, "16,000"
	if testing.Short() {
		requests, total = 800, "1,600"
	}
	few, many := report(16), report(requests)
	if len(many) > len(few)*102/100 {
		t.Errorf("%s requests took the report from %d bytes to %d", total, len(few), len(many))
	}
	says(t, many, " of "+total+" requests", "From "+total+" requests of the baseline")
}
