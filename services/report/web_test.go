package report_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/fleet"
	"gainsay/services/report"
)

var (
	loopback = netip.MustParseAddrPort("127.0.0.1:8470")
	// everywhere is only ever told to the handler. No test binds it.
	everywhere = netip.MustParseAddrPort("0.0.0.0:8470")
)

func (s *stage) web(cfg report.WebConfig) http.Handler {
	s.Helper()
	handler, err := report.Web(s.log, cfg)
	testenv.Check(s, err)
	return handler
}

// get asks a handler directly. Headers come as name and value in turn.
func get(h http.Handler, path string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	r.Host = "127.0.0.1:8470"
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	h.ServeHTTP(w, r)
	return w
}

func TestWebRefusesAForeignHost(t *testing.T) {
	t.Parallel()
	h := newStage(t, tuning()).web(report.WebConfig{Listen: loopback, Hosts: []string{"tuning.example"}})
	for host, served := range map[string]bool{
		"127.0.0.1:8470": true, "localhost:9000": true, "LOCALHOST": true, "[::1]:8470": true, "tuning.example:443": true,
		"other.example:8470": false, "localhost.other.example": false, "127.0.0.1.other.example": false, "192.0.2.1:8470": false, "": false,
	} {
		w := get(h, "/", "Host", host)
		if want := map[bool]int{true: http.StatusOK, false: http.StatusMisdirectedRequest}[served]; w.Code != want {
			t.Errorf("Host %q got %d, want %d", host, w.Code, want)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("the policy is %q", policy)
		}
	}
}

func TestWebNeedsATokenOffLoopback(t *testing.T) {
	t.Parallel()
	s := newStage(t, tuning())
	for _, listen := range []netip.AddrPort{everywhere, netip.MustParseAddrPort("[::]:1"), netip.MustParseAddrPort("192.0.2.1:1"), {}} {
		if _, err := report.Web(s.log, report.WebConfig{Listen: listen}); err == nil {
			t.Errorf("the view would listen on %s without a token", listen)
		}
	}
	h, path := s.web(report.WebConfig{Listen: everywhere, Token: "open; sesame"}), "/sessions/"+s.session
	first := get(h, path+"?at=1&token=open%3B+sesame")
	if first.Code != http.StatusSeeOther || first.Header().Get("Location") != path+"?at=1" {
		t.Fatalf("the link got %d, to %q", first.Code, first.Header().Get("Location"))
	}
	cookie, _, _ := strings.Cut(first.Header().Get("Set-Cookie"), ";")
	for _, c := range []struct {
		query   string
		headers []string
		want    int
	}{
		{"", nil, http.StatusUnauthorized},
		{"?token=wrong", nil, http.StatusUnauthorized},
		{"", []string{"Authorization", "Bearer wrong"}, http.StatusUnauthorized},
		{"", []string{"Cookie", cookie + "x"}, http.StatusUnauthorized},
		{"", []string{"Cookie", cookie, "Host", "192.0.2.1:8470"}, http.StatusOK},
		{"", []string{"Authorization", "Bearer open; sesame"}, http.StatusOK},
		{"", []string{"Cookie", cookie, "Host", "other.example"}, http.StatusMisdirectedRequest},
	} {
		if w := get(h, path+c.query, c.headers...); w.Code != c.want {
			t.Errorf("%q with %q got %d, want %d", c.query, c.headers, w.Code, c.want)
		}
	}
}

func TestWebWithoutATokenRefusesAClientThatItDoesNotTrust(t *testing.T) {
	t.Parallel()
	s, nobody := newStage(t, tuning()), func(netip.AddrPort) bool { return false }
	testenv.Equal(t, "without a token", get(s.web(report.WebConfig{Listen: loopback, Trusts: nobody}), "/").Code, http.StatusForbidden)
	shared := s.web(report.WebConfig{Listen: loopback, Trusts: nobody, Token: "t"})
	testenv.Equal(t, "with one", get(shared, "/", "Authorization", "Bearer t").Code, http.StatusOK)
}

func TestWebFollowsASessionAndShowsAnyPastState(t *testing.T) {
	t.Parallel()
	s := newStage(t, tuning("faster", "slower"))
	h, path := s.web(report.WebConfig{Listen: loopback}), "/sessions/"+s.session
	s.until(func() bool { return len(s.state.Verdicts) == 1 })
	then, list := get(h, path), get(h, "/")
	says(t, list.Body.String(), "running", "1 of 2 variants decided")
	if w := get(h, path, "If-None-Match", then.Header().Get("ETag")); w.Code != http.StatusNotModified {
		t.Errorf("with nothing new the page got %d", w.Code)
	}

	s.finish()
	says(t, get(h, path, "If-None-Match", then.Header().Get("ETag")).Body.String(), "Kept 1 of 2 variants")
	says(t, get(h, "/", "If-None-Match", list.Header().Get("ETag")).Body.String(), "completed", "% output throughput", "!unconfirmed")
	at := matches(`drawn from (\d+) events`, then.Body.String())[0]
	past := get(h, path+"?at="+at).Body.String()
	says(t, past, "A past state. This is the session at event "+at, "1 of 2 variants decided, 1 kept")
	const results = `(?s)(<section class="card answer".*?)<section id="(?:whatif|history)"`
	if matches(results, past)[0] != matches(results, then.Body.String())[0] {
		t.Error("the state rebuilt at an event differs from what was shown live")
	}

	if head, err := s.log.Head(t.Context(), events.Documents(s.session)); head != nil || err != nil {
		t.Errorf("the view wrote %+v, %v", head, err)
	}
	if get(h, path+"/report.html").Body.String() != s.report() {
		t.Error("the saved page differs from the report")
	}
}

func TestWebServesWhatTheFileLeavesOut(t *testing.T) {
	t.Parallel()
	s := newStage(t, tuning())
	s.requests = 600
	h, path := s.finish().web(report.WebConfig{Listen: loopback}), "/sessions/"+s.session
	page := get(h, path).Body.String()

	list, seen := matches(`href="([^"]*/requests/[^"]*)"`, page)[0], map[string]bool{}
	for next := []string{""}; len(next) > 0; {
		body := get(h, list+next[0]).Body.String()
		for _, index := range matches(`<b>Request (\d+)`, body) {
			seen[index] = true
		}
		next = matches(`href="([^"]*)" rel="next"`, body)
	}
	if len(seen) != 600 {
		t.Errorf("the pages list %d of 600 requests", len(seen))
	}
	e, err := events.Decode(get(h, matches(`Recorded in event <a href="([^"]*)"`, page)[0]).Body.Bytes())
	if err != nil || len(e.Data.(*events.RequestsRecorded).Requests) != 500 {
		t.Errorf("a request's link does not lead to its batch: %v", err)
	}
	link := matches(`href="([^"]*/logs/[^"]*)"`, page)[0]
	if w := get(h, link); !strings.HasSuffix(link, fmt.Sprintf("/%x", sha256.Sum256(w.Body.Bytes()))) || !strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		t.Errorf("the log came as %d bytes of %s", w.Body.Len(), w.Header().Get("Content-Type"))
	}

	other, err := s.log.PutBlob(t.Context(), strings.NewReader("another blob"))
	testenv.Check(s, err)
	for path, want := range map[string]int{
		path + "/logs/" + other.SHA256: 404, path + "/events/decisions/none": 404, path + "/events/*/none": 404, path + "/requests/none/0/0": 404,
		"/sessions/none": 404, "/sessions/*": 404, "/none": 404, list + "?from=600": 404, list + "?from=-1": 400, path + "?at=soon": 400, path + "?at=0": 400,
	} {
		if w := get(h, path); w.Code != want {
			t.Errorf("%s got %d, want %d", path, w.Code, want)
		}
	}
}

func TestWebJudgesUnderTheReadersSettings(t *testing.T) {
	t.Parallel()
	s := newStage(t, tuning("faster")).finish()
	h, path := s.web(report.WebConfig{Listen: loopback}), "/sessions/"+s.session
	says(t, get(h, path+"?min_gain_pct=60&objective=").Body.String(), "Your settings changes 1 verdict", "no gain worth keeping")
	says(t, get(h, path+"?limit_on=ttft_p99_ms&limit=1").Body.String(), "not shown to meet the limits")
	says(t, get(h, path+"?min_gain_pct=<b>").Body.String(), `must be 0 or more, not "<b>"`)
	says(t, get(h, path).Body.String(), "Kept 1 of 1 variant", "!Your settings")
}

func TestWebShowsTheFleet(t *testing.T) {
	t.Parallel()
	s := newStage(t, tuning())
	h := s.web(report.WebConfig{Listen: loopback})
	says(t, get(h, "/fleet").Body.String(), "No launcher has announced itself")
	testenv.Check(s, fleet.Announce(t.Context(), s.log, fleet.Launcher{ID: "a", Host: "node-1", Slots: []fleet.Slot{
		{Hardware: "1x H100", GPUs: []string{"0"}, Trial: &fleet.Assignment{Session: s.session, Name: "test", Purpose: events.ForPair, Variant: new(hostileName)}},
		{Hardware: "1x H100", GPUs: []string{"1"}, Aside: &fleet.Aside{Reason: "the GPU is occupied"}},
		{Hardware: "1x H100", GPUs: []string{"2"}},
	}}, time.Hour))
	says(t, get(h, "/fleet").Body.String(), "1 of 3 slots busy", "busy test pair of "+hostileName, "set aside the GPU is occupied", "free 1x H100 · GPU 2")
}

func TestWebRanksOnlyComparableSessions(t *testing.T) {
	t.Parallel()
	named := func(name string, variants ...string) events.Plan {
		plan := tuning(variants...)
		plan.Name = name
		return plan
	}
	s := newStage(t, named("untuned")).finish()
	onLog(t, s.log, named(hostileName, "faster")).finish()
	pretend := onLog(t, s.log, named("pretend"))
	pretend.simulated = true
	pretend.finish()
	page := get(s.web(report.WebConfig{Listen: loopback}), "/leaderboard").Body.String()
	says(t, page, "tiny · output throughput", "weights 0123456789ab", "1. "+hostileName, "baseline + faster", "2. untuned "+s.session[:13], "Not ranked Session Why pretend")
}
