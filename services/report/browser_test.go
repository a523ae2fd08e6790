//go:build e2e

package report_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gainsay/internal/dev/testenv"
	"gainsay/services/report"
)

// visitor is someone with a browser. Any error that it logs, such as a breach of the page's policy, fails the test,
// except the status of the page that asks for a token.
type visitor struct {
	*testing.T
	tab context.Context
}

// browser is started by the first test that needs it. The tests take turns, since a page in a hidden tab does not update.
var (
	browser     context.Context
	stopBrowser = func() {}
)

func TestMain(m *testing.M) {
	m.Run()
	stopBrowser()
}

func visit(t *testing.T, url string) *visitor {
	t.Helper()
	if browser == nil {
		browser, stopBrowser = startBrowser(context.WithoutCancel(t.Context()), testenv.Program(t, "chromium"))
		testenv.Check(t, chromedp.Do(browser))
	}
	ctx, cancel := context.WithTimeout(browser, 5*time.Minute)
	tab, stop := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error") && !strings.Contains(fmt.Sprint(m), "status of 401") {
				t.Errorf("the browser logged: %s", m)
			}
		}
	}()
	t.Cleanup(func() { stop(); cancel(); <-done })
	v := &visitor{t, tab}
	v.do(chromedp.EmulateViewport(1100, 900), chromedp.Navigate(url))
	return v
}

func (v *visitor) do(steps ...chromedp.Action[chromedp.Void]) {
	v.Helper()
	if err := chromedp.Do(v.tab, steps...); err != nil {
		v.Fatal(err)
	}
}

func (v *visitor) eval(expression string) string {
	v.Helper()
	text, err := chromedp.Run(v.tab, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		v.Fatalf("%s: %v", expression, err)
	}
	return text
}

// click clicks with the mouse on the first element that selector finds, once a person could see it.
func (v *visitor) click(selector string) {
	v.Helper()
	var x, y float64
	at := v.await(selector, "could be clicked", fmt.Sprintf(`(e => e?.checkVisibility() ?
		(e.scrollIntoView({block: "center"}), r = e.getClientRects()[0], r.x + r.width/2 + " " + (r.y + r.height/2)) : "")(document.querySelector(%q))`, selector), "")
	if _, err := fmt.Sscan(at, &x, &y); err != nil {
		v.Fatal(err)
	}
	v.do(chromedp.MouseClickXY(x, y))
}

// submit types text into a form's field, and waits for the page that Enter leads to.
func (v *visitor) submit(field, text string) {
	v.Helper()
	v.sees(field, "")
	v.eval(fmt.Sprintf(`(window.left = true, document.querySelector(%q).focus())`, field))
	v.do(chromedp.KeyEvent(text + kb.Enter))
	v.await(field, "led to another page", `(window.left ? "" : "arrived")`, "")
}

// sees waits until the first element that selector finds is visible and holds text.
func (v *visitor) sees(selector, text string) {
	v.Helper()
	v.await(selector, fmt.Sprintf("showed %q", text), fmt.Sprintf(`(e => e?.checkVisibility() ? "shows " + e.textContent : "")(document.querySelector(%q))`, selector), text)
}

// await evaluates an expression until its result is not empty and holds text. It waits for the whole page, which scrolls by itself as it loads.
func (v *visitor) await(selector, what, expression, text string) (got string) {
	v.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		// A page that is being replaced gives an error, or no answer at all.
		ctx, cancel := context.WithTimeout(v.tab, 5*time.Second)
		got, _ = chromedp.Run(ctx, chromedp.Evaluate[string](`document.readyState === "complete" ? `+expression+` : ""`))
		if cancel(); got != "" && strings.Contains(got, text) {
			return got
		}
	}
	v.Fatalf("%s never %s: %.300q", selector, what, got)
	return ""
}

// is checks the value of an expression.
func (v *visitor) is(what, expression, want string) {
	v.Helper()
	if got := v.eval(expression); got != want {
		v.Errorf("%s is %q, want %q", what, got, want)
	}
}

func (s *stage) file() string {
	path := filepath.Join(s.TempDir(), "report.html")
	testenv.Check(s, os.WriteFile(path, []byte(s.report()), 0o600))
	return "file://" + path
}

func (s *stage) serve() string {
	return serve(s.T, s.web(report.WebConfig{Listen: loopback}))
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// descend clicks from the plot's row for a verdict down to one of its requests.
func (v *visitor) descend(verdict string) {
	v.Helper()
	v.click(`#variants a[href="` + verdict + `"]`)
	for _, level := range []string{".attempt", ".trial", ".request"} {
		v.click(verdict + " " + level + " > summary")
	}
	v.sees(verdict+" .request dl", "10 in, 100 out")
}

func TestBrowserGoesFromAVerdictToARequestInTheFile(t *testing.T) {
	v := visit(t, newStage(t, fullPlan()).finish().file())
	v.sees(`#variants .row:nth-child(2) b`, hostileName)
	v.descend("#verdict-3")
	v.sees("#verdict-3 .log", hostileLog)
	v.click(`#answers td a`)
	v.sees(".flip .wrong pre", hostileReply)
	v.click(".huge a")
	v.sees(".event[open] pre", `"type": "gainsay.validation.finished.v1"`)
	if got := v.eval(`[window.owned, document.scripts.length, document.images.length, performance.getEntriesByType("resource").length]`); got != ",1,0,0" {
		t.Errorf("owned, scripts, images and fetches are %s", got)
	}
}

func TestBrowserMovesThroughTimeOffline(t *testing.T) {
	v := visit(t, newStage(t, fullPlan()).finish().file())
	const shown, undecided = ".moments > li:not([hidden])", `document.querySelectorAll(".chips .later").length`
	v.sees(shown, "The session ended")
	v.do(chromedp.Focus(chromedp.ID("slider")), chromedp.KeyEvent(kb.Home))
	v.sees(shown, "The session started")
	if got := v.eval(undecided); got != "4" {
		t.Errorf("at the start %s of 4 variants are undecided", got)
	}
	for v.eval(undecided) == "4" {
		v.do(chromedp.KeyEvent(kb.ArrowRight))
	}
	v.sees(shown, "KEEP faster")
}

func TestBrowserSwitchesTheme(t *testing.T) {
	v := visit(t, newStage(t, tuning("faster")).finish().file())
	const colours = `[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.querySelector(".good .whisker")).stroke].join(" | ")`
	light := strings.Split(v.eval(colours), " | ")
	v.click("#theme")
	if dark := strings.Split(v.eval(colours), " | "); dark[0] == light[0] || dark[1] == light[1] {
		t.Errorf("the page and a plot are %q in light and %q in dark", light, dark)
	}
}

func TestBrowserNeedsNoScript(t *testing.T) {
	v := visit(t, "about:blank")
	if _, err := chromedp.Call(v.tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		t.Fatal(err)
	}
	v.do(chromedp.Navigate(newStage(t, fullPlan()).finish().file()))
	if v.eval(`document.querySelector("#copy").hidden`) != "true" {
		t.Fatal("the page's script ran")
	}
	v.sees("#sweep polyline", "")
	v.click(".huge a")
	v.sees(".event:target > summary", "validation.finished")
}

func TestBrowserJudgesAgainUnderTheReadersRules(t *testing.T) {
	s := newStage(t, tuning("faster")).finish()
	v := visit(t, s.serve()+"/sessions/"+s.session)
	v.submit(`input[name="min_gain_pct"]`, "60")
	v.sees("#whatif-asked td:last-child", "no gain worth keeping")
	v.submit("#history input[name=at]", "1")
	v.sees(".huge", "Measuring")
}

func TestBrowserFollowsARunningSession(t *testing.T) {
	s := newStage(t, fullPlan())
	s.until(func() bool { return len(s.state.Verdicts) == 1 })
	v := visit(t, s.serve())
	v.click("tbody a")
	v.sees(".huge", "1 of 4")
	v.descend("#verdict-1")

	s.finish()
	v.sees(".basis", "Kept 1 of 4 variants")
	v.sees("#verdict-1 .request dl", "10 in, 100 out")
	v.click(`#verdict-1 a[href*="/requests/"]`)
	v.click("#request-15 > summary")
	v.click("#request-15 small a")
	v.sees("body", "gainsay.requests.recorded.v1")
}

// startBrowser returns a context for chromedp whose browser is the program at path,
// with a new profile and no background networking. Calling stop ends the browser.
func startBrowser(ctx context.Context, path string) (tab context.Context, stop func()) {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.WSURLReadTimeout(2 * time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update",
		"disable-sync", "disable-dev-shm-usage", "hide-scrollbars",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, stopProgram := chromedp.NewExecAllocator(ctx, options...)
	tab, stopTab := chromedp.NewContext(allocator)
	return tab, func() {
		stopTab()
		stopProgram()
	}
}
