//go:build e2e

package report_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"gainsay/internal/dev/testenv"
	"gainsay/services/report"
)

// switchable is a server whose handler a test can replace.
type switchable struct{ atomic.Pointer[http.Handler] }

func (s *switchable) use(h http.Handler) *switchable { s.Store(&h); return s }

func (s *switchable) ServeHTTP(w http.ResponseWriter, r *http.Request) { (*s.Load()).ServeHTTP(w, r) }

func TestBrowserFillsAnEmptyListByItself(t *testing.T) {
	cfg := report.WebConfig{Listen: loopback}
	server := new(switchable).use(testenv.Must(report.EmptyWeb(cfg)))
	v := visit(t, serve(t, server))
	v.sees("main", "no session yet")
	s := newStage(t, tuning("faster"))
	server.use(s.web(cfg))
	v.sees("#session-"+s.session, "Measuring the baseline")
	v.sees("#filter", "")
}

func TestBrowserAsksForTheToken(t *testing.T) {
	const token = "a+b/c d=="
	s := newStage(t, tuning())
	path := "/sessions/" + s.session + "?at=1"
	url := serve(t, s.web(report.WebConfig{Listen: loopback, Token: token})) + path
	v := visit(t, url)
	v.submit("input[name=token]", "wrong")
	v.sees("[role=alert]", "That is not the token")
	v.submit("input[name=token]", token)
	v.sees(".huge", "Measuring")
	v.is("the address", "location.href", url)
	v.is("what a script sees of cookies", "document.cookie", "")

	// A token that is pasted into the address as it is gets in too, and does not stay there.
	url = serve(t, s.web(report.WebConfig{Listen: loopback, Token: "a+b/c=="})) + path
	v.do(chromedp.Navigate(url + "&token=a+b/c=="))
	v.sees(".huge", "Measuring")
	v.is("the address", "location.href", url)
}

func TestBrowserSaysWhatASessionIsDoingOrWhyItIsNot(t *testing.T) {
	s := newStage(t, tuning("faster", "slower"))
	s.until(func() bool { return len(s.state.Verdicts) == 1 && len(s.state.Unsettled) > 0 })
	cfg := report.WebConfig{Listen: loopback, CommandLine: func(args ...string) string { return fmt.Sprint("gainsay ", args[0], " ", args[1], " --store there") }}
	url := serve(t, s.web(cfg))
	v := visit(t, url+"/sessions/"+s.session)
	v.sees("#progress", "Now: variant 2 of 2, slower")
	v.sees("#progress", " left")

	// Neither of these leaves an event.
	s.holdUp.Store("the GPU is in use")
	v.sees("#progress", "Waiting: the GPU is in use")
	v.sees("h1 .pill", "waiting")
	s.interrupt()
	resume := "gainsay resume " + s.session[:13] + " --store there"
	v.sees("#resume", resume)
	v.sees(".huge", "Interrupted")
	v.sees("h1 .pill", "interrupted")

	v.do(chromedp.Navigate(url))
	v.sees(".state", "interrupted"+resume)
	v.do(chromedp.Navigate(url + "/leaderboard"))
	v.sees("tbody .pill", "interrupted")
	v.do(chromedp.Navigate(s.file()))
	v.sees(".huge", "Interrupted")
}

func TestBrowserUpdatesAPageInPlace(t *testing.T) {
	s := newStage(t, fullPlan())
	decided := func(n int) { s.until(func() bool { return len(s.state.Verdicts) >= n }) }
	decided(1)
	v := visit(t, s.serve()+"/sessions/"+s.session)

	v.eval(`getSelection().selectAllChildren(document.querySelector("#variants .row b"))`)
	decided(2)
	v.sees(".huge", "2 of 4")
	v.is("the selection", "getSelection()", "faster")

	v.eval(`(window.row = document.querySelector("#variants .row")).focus()`)
	decided(3)
	v.sees(".huge", "3 of 4")
	v.is("whether the row has the focus", "document.activeElement === window.row", "true")

	v.click(`input[name="min_gain_pct"]`)
	v.do(chromedp.KeyEvent("1"))
	s.finish()
	v.sees(".basis", "Kept 1 of 4 variants")
	v.do(chromedp.KeyEvent("2"))
	v.is("what has been typed", `document.querySelector('input[name="min_gain_pct"]').value`, "12")

	// Step by step, it has become the page that a new visitor gets.
	const shape = `[...document.querySelectorAll("main *")].map(e => e.nodeName + e.id + e.getAttribute("class") + e.getAttribute("href")) + document.querySelector("main").textContent`
	updated := v.eval(shape)
	v.do(chromedp.Navigate(v.eval("location.href")))
	if v.sees(".basis", "Kept"); v.eval(shape) != updated {
		t.Error("the updated page differs from a fresh one")
	}
}

func TestBrowserSaysThatAPageIsStale(t *testing.T) {
	s := newStage(t, tuning())
	healthy, server := s.web(report.WebConfig{Listen: loopback}), new(switchable)
	v := visit(t, serve(t, server.use(healthy)))
	wake := make(chan struct{})
	server.use(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-wake:
			healthy.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}))
	v.sees("#stale", "The server is not answering")
	close(wake)
	v.await("#stale", "went away", `(document.querySelector("#stale").hidden ? "gone" : "")`, "")
	server.use(s.web(report.WebConfig{Listen: loopback, Token: "new"}))
	v.sees("#stale", "The token has changed")
}
