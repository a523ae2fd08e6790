package report_test

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/sessions"
	"gainsay/services/report"
)

func (s *stage) markdown() string {
	return string(testenv.Must(report.Markdown(s.Context(), s.log, s.session)))
}

func (s *stage) junit() string {
	return string(testenv.Must(report.JUnit(s.Context(), s.log, s.session)))
}

// outcomes reads JUnit as a CI system does, and returns each case's outcome in order.
func outcomes(t *testing.T, junit string) string {
	t.Helper()
	type counts struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
	}
	var file struct {
		counts
		Suite struct {
			counts
			Cases []struct {
				Parts []struct{ XMLName xml.Name } `xml:",any"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	testenv.Check(t, xml.Unmarshal([]byte(junit), &file))
	var all []string
	for _, c := range file.Suite.Cases {
		all = append(all, strings.Replace(c.Parts[0].XMLName.Local, "system-out", "pass", 1))
	}
	text := strings.Join(all, " ")
	if want := (counts{len(all), strings.Count(text, "failure"), strings.Count(text, "error")}); file.counts != want || file.Suite.counts != want {
		t.Errorf("the totals are %v and %v, of the cases %s", file.counts, file.Suite.counts, text)
	}
	return text
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	if unmet := unmet(text, phrases); unmet != nil {
		t.Errorf("want %q in:\n%.3000s", unmet, text)
	}
}

func TestMarkdownAndJUnitGiveEachKindOfResult(t *testing.T) {
	t.Parallel()
	log := storetest.Open(t).Log()
	withdraw := func(s *stage) {
		testenv.Check(s, sessions.Request(s.Context(), s.log, s.finish().session, &events.SessionWithdrawn{Reason: "ask @octocat"}))
	}
	for _, c := range []struct {
		name     string
		variants []string
		plan     func(*events.Plan)
		play     func(*stage)
		// heading begins the Markdown, and cases are the outcomes of the result and of each variant.
		heading, cases string
		want           []string
	}{
		{name: "tuned", variants: []string{"faster", "slower"}, play: func(s *stage) { s.gauged = true; s.finish() }, heading: "✅ +2", cases: "pass pass skipped",
			want: []string{"| Output throughput, tokens/s |", "| TTFT p50, ms |", "| TPOT p50, ms |", "| End-to-end p50, ms |", "**KV cache.** The cache was full. Try `--kv-cache-dtype` fp8.", "+ --option-0 faster"}},
		{name: "nothing kept", variants: []string{"same"}, play: func(s *stage) { s.simulated = true; s.finish() }, heading: "No change: the baseline stands (simulated)", cases: "pass skipped"},
		{name: "unconfirmed", variants: []string{"faster"}, plan: twice, play: func(s *stage) { s.faded = true; s.finish() }, heading: "⚠️", cases: "error pass pass"},
		{name: "passed", variants: []string{"same"}, plan: regression, heading: "✅ Passed", cases: "pass pass"},
		{name: "regressed", variants: []string{"same", "slower", "crash"}, plan: regression, heading: "❌ Regressed", cases: "failure pass failure failure"},
		{name: "guarded", variants: []string{"late"}, plan: guarded, heading: "❌ Regressed", cases: "failure failure", want: []string{"| +20% | ❌ exceeded |", "| +20% | ✅ held |"}},
		{name: "unfinished", variants: []string{"same", "slower"}, plan: regression, play: func(s *stage) { s.until(func() bool { return len(s.state.Verdicts) > 0 }) },
			heading: "⚠️ Running", cases: "error pass error"},
		{name: "stopped", variants: []string{"same"}, plan: regression, play: func(s *stage) {
			s.until(func() bool { return s.state.Baseline.Known() })
			testenv.Check(s, sessions.Request(s.Context(), s.log, s.session, &events.StopRequested{}))
			s.finish()
		}, heading: "⚠️ Inconclusive", cases: "error error"},
		{name: "withdrawn", variants: []string{"same"}, plan: regression, play: withdraw, heading: "❌ Withdrawn", cases: "error error", want: []string{"ask `@octocat`"}},
		{name: "failed", variants: []string{"same"}, plan: func(p *events.Plan) { p.Server.Baseline.Argv = []string{"crash"} }, heading: "❌ Failed", cases: "error error"},
		{name: "evaluation", plan: func(p *events.Plan) { p.Workload = nil }, heading: "100.0% score on recall", cases: "pass"},
		{name: "imported", play: func(s *stage) {
			s.session = "imported"
			s.append(events.Control(s.session), &events.SessionImported{
				Name: "theirs", Source: events.Source{Kind: "breakdown"}, Status: events.StatusCompleted, Metrics: &events.Metrics{OutputThroughput: new(900.0)},
				Verdicts: []events.VerdictReached{{Variant: "a", Outcome: events.Keep, Detail: privateText}}, Notes: []string{privateText},
			})
		}, heading: "900", cases: "skipped skipped", want: []string{"**Imported.**"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			plan := tuning(c.variants...)
			if c.plan != nil {
				c.plan(&plan)
			}
			s := onLog(t, log, plan)
			if c.play != nil {
				c.play(s)
			} else {
				s.finish()
			}
			contains(t, "^"+s.markdown(), append(c.want, "^## "+c.heading, "!"+privateText)...)
			testenv.Equal(t, "the cases", outcomes(t, s.junit()), c.cases)
		})
	}
}

func TestMarkdownAndJUnitQuoteNoRequestThroughAnError(t *testing.T) {
	t.Parallel()
	log := storetest.Open(t).Log()
	for _, fault := range []string{"crash", "refusing"} {
		ofVariant, ofBaseline := tuning(fault, hostileName), tuning("same")
		regression(&ofVariant)
		ofBaseline.Server.Baseline.Argv = []string{fault}
		for _, plan := range []events.Plan{ofVariant, ofBaseline} {
			s := onLog(t, log, plan).finish()
			says(t, s.report(), privateText)
			contains(t, s.markdown()+s.junit(), "!"+privateText, "!HYPERLINK", "!window.owned=1\"")
		}
	}
}

func TestMarkdownFitsACommentAndLeadsWithTheWorstVariant(t *testing.T) {
	t.Parallel()
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprint(i, strings.Repeat("@é|", 700)))
	}
	plan := tuning(names...)
	plan.Name, plan.Accuracy = strings.Repeat("@ ", 50_000), nil
	for i := range plan.Variants {
		plan.Variants[i].ExtraArgs = nil
	}
	plan.Variants = append(plan.Variants, events.Variant{Name: "culprit", ArgsMode: "append", ExtraArgs: []string{"--speed", "slower"}})
	regression(&plan)
	text := newStage(t, plan).finish().markdown()
	if len(text) > 65_536 {
		t.Errorf("it has %d bytes", len(text))
	}
	contains(t, text, "| `culprit` | REVERT", "leaves out 11 more variants", "gainsay show")
}
