//go:build e2e

package report_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/sessions"
)

const longName = "fp8_kv_cache_with_chunked_prefill_and_512_batched_seqs"

// shown is a session, with the answer that its page must open with and that answer's tone.
type shown struct{ session, answer, tone string }

// everyKind stores one session of each kind in one log.
func everyKind(t *testing.T) (*stage, map[string]shown) {
	all, home := map[string]shown{}, newStage(t, tuning("faster"))
	add := func(name, answer, tone string, s *stage) {
		if s.log != home.log {
			testenv.Check(t, home.log.CopySession(t.Context(), s.log, s.session))
		}
		all[name] = shown{s.session, answer, tone}
	}
	start := func(name string, plan events.Plan, changes ...func(*events.Plan)) *stage {
		for _, change := range changes {
			change(&plan)
		}
		plan.Name = name
		s := onLog(t, home.log, plan)
		s.gauged = true
		return s
	}
	long := func(p *events.Plan) { p.Variants[0].Name = longName }

	add("tuning", "% output throughput", "good", start("tuning", fullPlan(), long).finish())
	add("search", "% output throughput", "good", start("search", searching("faster", "slower", "crash")).finish())
	add("capacity", "12 GPUs for 120 requests/s", "good", sized(t, 26, "one", "two"))
	add("comparison", "Regressed B is worse than A", "bad", servers(t, 0.7, 4, 0.005))
	add("inconclusive", "Inconclusive B may be worse than A", "warn", servers(t, 1, 1, 0.2))
	add("passed", "Passed no loss", "good", start("passed", tuning("faster"), regression).finish())
	add("regressed", "Regressed", "bad", start(longName, tuning("late"), guarded, long).finish())
	add("evaluation", "50.0% score on recall", "neutral", start("evaluation", tuning(), func(p *events.Plan) {
		p.Workload, p.Server.Baseline.Argv = nil, []string{hostileName}
	}).finish())
	add("failed", "No result", "bad", start("failed", tuning(), func(p *events.Plan) { p.Server.Baseline.Argv = []string{"crash"} }).finish())

	s := start("withdrawn", tuning("faster")).finish()
	testenv.Check(t, sessions.Request(t.Context(), s.log, s.session, &events.SessionWithdrawn{Reason: "a noisy neighbour"}))
	add("withdrawn", "Withdrawn", "bad", s)

	s = start("interrupted", tuning("faster", "slower"))
	s.until(func() bool { return len(s.state.Verdicts) == 1 }).interrupt()
	add("interrupted", "Interrupted", "warn", s)

	home.append(events.Control("imported"), &events.SessionImported{
		Name: "theirs", Source: events.Source{Kind: "breakdown"}, Status: events.StatusCompleted, Stack: []string{"a"}, Metrics: &events.Metrics{},
		Verdicts:   []events.VerdictReached{{Variant: "a", Outcome: events.Keep, Reason: events.Reported}},
		Validation: &events.ImportedValidation{Comparison: events.Comparison{GainPct: new(18.0), GradedOn: new("e2e_norm_intvty_p50")}},
	})
	all["imported"] = shown{"imported", "+18.0% interactivity (p50)", "neutral"}
	return home, all
}

// faults opens everything on a page, and lists what is cut off, what needs scrolling sideways, the numbers that break
// across lines, and the codes that are meant for programs. The names of metrics are no such codes, since plans use them.
const faults = `(() => {
	const found = new Set(), width = document.documentElement.clientWidth;
	// Attempts are all alike, and many, so one stands for the rest.
	for (const d of document.querySelectorAll("details:not(.event, .request, .attempt), #baseline .attempt:first-of-type")) d.open = true;
	for (const e of document.querySelectorAll("body :not(svg *)")) {
		if (!e.checkVisibility()) continue;
		if (e.getBoundingClientRect().right > width + 0.5) found.add("cut off: " + e.nodeName + " " + e.textContent.slice(0, 40));
		if (e.matches(".scroll, .card, nav, pre") && e.scrollWidth > e.clientWidth + 1) found.add("scrolls: " + e.textContent.slice(0, 40));
	}
	const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
	for (let text; text = texts.nextNode(); ) {
		if (text.parentElement.closest("pre, code, form, script, svg") || !text.parentElement.checkVisibility()) continue;
		for (const m of text.data.matchAll(/(?<=^|[\s(])[-+$]?\d[\d,.]*%?(?=$|[\s),])/g)) {
			range.setStart(text, m.index);
			range.setEnd(text, m.index + m[0].length);
			if (new Set([...range.getClientRects()].map(r => r.top)).size > 1) found.add("breaks: " + m[0]);
		}
		for (const [code] of text.data.matchAll(/\b[a-z]+(_[a-z]+)+\b/gi)) if (!/_(ms|pct|throughput)$/.test(code)) found.add("code: " + code);
	}
	return [...found].slice(0, 8).join("; ");
})()`

func TestBrowserOnAPhoneOpensEveryKindOfSessionWithItsAnswer(t *testing.T) {
	home, kinds := everyKind(t)
	url := home.serve()
	v := visit(t, "about:blank")
	v.do(chromedp.EmulateViewport(360, 740))
	look := func(what string) {
		t.Helper()
		v.is("what is wrong with "+what, faults, "")
	}
	for name, kind := range kinds {
		v.do(chromedp.Navigate(url + "/sessions/" + kind.session))
		v.sees("#answer .claim."+kind.tone, kind.answer)
		v.is("whether the answer of "+name+" is on the first screen", `document.querySelector(".claim").getBoundingClientRect().bottom < innerHeight`, "true")
		switch name {
		case "withdrawn":
			v.is("whether a withdrawn session shows a figure", `/\d%/.test(document.querySelector("#answer").textContent)`, "false")
		case "failed":
			v.sees("#crash pre", hostileLog)
		}
		look(name)
	}

	v.do(chromedp.Navigate(url))
	for _, kind := range kinds {
		v.sees("#session-"+kind.session+" .result."+kind.tone, kind.answer)
	}
	v.is("whether an ended session looks like a pass", `getComputedStyle(document.querySelector(".pill.completed")).color == getComputedStyle(document.querySelector(".result.good b")).color`, "false")
	v.is("whether a withdrawn session shows a gain", `/\d%/.test(document.querySelector("#session-`+kinds["withdrawn"].session+`").textContent)`, "false")
	look("the list")
	for _, path := range []string{"/leaderboard", "/fleet"} {
		v.do(chromedp.Navigate(url + path))
		look(path)
	}
}

func TestBrowserLeadsFromARefusalToItsChangedAnswers(t *testing.T) {
	plan := tuning(append(slices.Repeat([]string{"slower"}, 12), hostileName)...)
	for i := range 12 {
		plan.Variants[i].Name = fmt.Sprint("slower-", i)
	}
	plan.Accuracy.When, plan.Accuracy.MaxDropPct = "always", 30
	s := newStage(t, plan)
	s.unsteady = true
	v := visit(t, s.finish().file())
	v.click("#variants .row:nth-child(13)")
	v.sees("#answers details[open] .flip .wrong pre", hostileReply)
	v.is("the refused variant's quoted answers", `document.querySelectorAll("#answers details[open] .flip").length`, "10")
	v.is("the variants without a quoted answer", `[...document.querySelectorAll("#answers details")].filter(d => !d.querySelector(".flip")).length`, "0")

	// The baseline's own answers flip, so the verdict counts against their mean. The page has no other count.
	test := s.state.Verdicts[12].Data.AccuracyTest
	if test.Lost == float64(int(test.Lost)) && test.Won == float64(int(test.Won)) {
		t.Fatalf("the baseline's flips leave no trace in %+v", test)
	}
	v.sees("#answers details[open] summary", fmt.Sprintf("lost %g and won %g of 40", test.Lost, test.Won))
	v.is("the table's counts", `["Lost", "Won"].map(c => document.querySelector("#answers tr:last-child [data-label=" + c + "]").textContent)`, fmt.Sprintf("%g,%g", test.Lost, test.Won))
	v.click("#answers details[open] .caption a")
	v.sees("#verdict-13[open]", fmt.Sprintf("lost %g and won %g of 40", test.Lost, test.Won))
}

func TestBrowserShowsATrueDiffOfTheLine(t *testing.T) {
	plan := tuning("faster", "graphs")
	plan.Server.Baseline.Argv = []string{"serve", "--port", "{port}", "--max-model-len", "256", "--enforce-eager"}
	plan.Variants[0].ExtraArgs = []string{"--max-num-seqs", "256", "--mode", "faster"}
	plan.Variants[1] = events.Variant{Name: "graphs", ArgsMode: "append", RemoveArgs: [][]string{{"--enforce-eager"}}, ExtraArgs: []string{"--graphs", "faster"}}
	v := visit(t, newStage(t, plan).finish().file())
	const texts = `[...document.querySelectorAll(%q)].map(e => e.textContent).join("")`
	v.is("what is marked", fmt.Sprintf(texts, "#recipe mark"), "--max-num-seqs 256 --mode faster --graphs faster")
	v.is("what is removed", fmt.Sprintf(texts, "#diff del"), "- --enforce-eager")
	v.sees("#diff ins", "+ --max-num-seqs 256")
	v.sees("#shares", "graphs")
}

func TestBrowserMarksWhatWasMeasuredOnAnotherStack(t *testing.T) {
	s := newStage(t, tuning("faster", "slower")).finish()
	v := visit(t, s.serve()+"/sessions/"+s.session+"?min_gain_pct=60")
	v.sees("#whatif-asked tbody tr:nth-child(2)", "on another stack")
	v.is("whether the first row is marked", `document.querySelector("#whatif-asked tbody tr").textContent.includes("another stack")`, "false")
	// A preset lists only the rows that matter, and this is one although its verdict stays.
	v.is("whether a preset marks it", `[...document.querySelectorAll("#whatif details:not(#whatif-asked)")].some(d => d.textContent.includes("on another stack,"))`, "true")
}

func TestBrowserTellsLookAlikesApart(t *testing.T) {
	plain := newStage(t, tuning()).finish()
	prefixed, seeded := tuning(), tuning()
	prefixed.Workload.SharedPrefixTokens = 8
	seeded.Workload.ExtraBody = map[string]json.RawMessage{"top_k": json.RawMessage("5")}
	onLog(t, plain.log, prefixed).finish()
	last := onLog(t, plain.log, seeded).finish()
	url := plain.serve()

	v := visit(t, url+"/leaderboard")
	const distinct = `new Set([...document.querySelectorAll(%q)].map(e => e.textContent)).size`
	v.is("the distinct headings", fmt.Sprintf(distinct, ".workload"), "3")
	v.sees("main", "shared_prefix_tokens 8")
	v.sees("main", `extra_body {"top_k":5}`)

	v.do(chromedp.Navigate(url))
	v.is("the distinct rows", fmt.Sprintf(distinct, "tbody th"), "3")
	v.sees(".kind", "Tuning tiny")
	v.click("#filter input")
	v.do(chromedp.KeyEvent("TINY " + last.session[:13]))
	const listed = `[...document.querySelectorAll("tbody tr")].filter(r => r.checkVisibility()).map(r => r.id)`
	v.is("what the filter leaves", listed, "session-"+last.session)
	onLog(t, plain.log, tuning())
	v.await("the list", "got a fourth row", `String(document.querySelectorAll("tbody tr").length)`, "4")
	v.is("what the filter leaves after an update", listed, "session-"+last.session)
	v.do(chromedp.KeyEvent("x"))
	v.sees("#no-match", "")
}

func TestBrowserOpensALogAtItsCleanEnd(t *testing.T) {
	s := newStage(t, tuning("crash")).finish()
	v := visit(t, s.file())
	atCleanEnd := func(log string) {
		t.Helper()
		v.sees(log, hostileLog)
		v.is("whether the log scrolls, and whether its last line is in sight", fmt.Sprintf(`(log => [log.scrollHeight > log.clientHeight,
			[...log.firstChild.getClientRects()].at(-1).bottom <= log.getBoundingClientRect().bottom])(document.querySelector(%q))`, log), "true,true")
		if text := v.eval(fmt.Sprintf("document.querySelector(%q).textContent", log)); !strings.HasSuffix(text, "loading\n100%\n"+hostileLog) || strings.Contains(text, "[") {
			t.Errorf("the log is %.40q to %q", text, text[len(text)-80:])
		}
	}
	v.click("#variants .row")
	atCleanEnd("#verdict-1 .log")
	v.is("what has a link's colour and is none", `(colour => [...document.querySelectorAll("main a:not([href])")].filter(a => getComputedStyle(a).color == colour).length)(
		getComputedStyle(document.querySelector(".sections a")).color)`, "0")
	v.is("the links of a request in a file", `document.querySelectorAll(".request a").length`, "0")

	v.do(chromedp.Navigate(s.serve() + "/sessions/" + s.session + "#verdict-1"))
	v.click(`#verdict-1 a[href*="/logs/"]`)
	atCleanEnd(".log.whole")
}
