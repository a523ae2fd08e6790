package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

// view starts gainsay ui on a free port of loopback, and returns its link.
func (u *user) view() (*process, string) {
	u.Helper()
	p := u.spawn("sh", "-c", "exec gainsay ui --listen 127.0.0.1:0 --json > ui.json")
	var served struct{ URL string }
	u.until("ui prints its link", func() bool {
		if p.ended() {
			u.Fatalf("ui ended: %s", &p.stderr)
		}
		return json.Unmarshal([]byte(u.textOf("ui.json")), &served) == nil
	})
	return p, served.URL
}

// fetch returns a page's status and text. An empty host is the link's own.
func (u *user) fetch(link, host string) (int, string) {
	u.Helper()
	request, err := http.NewRequestWithContext(u.Context(), http.MethodGet, link, nil)
	if err != nil {
		u.Fatal(err)
	}
	request.Host = host
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		u.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		u.Fatal(err)
	}
	return reply.StatusCode, string(text)
}

func TestUIServesASessionBesideItsRunAndAfterIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.simPlan("", fewItems+"variants: [{name: \"<script>x</script>\", extra_args: --oom}]\n")
	ui, link := u.view()
	_, list := u.fetch(link, "")
	u.wantText("the list before any run", list, "no session yet")
	if _, err := os.Stat(u.path(".gainsay")); err == nil {
		t.Error("ui made a store")
	}
	u.run(0, "run", "plan.yaml")

	id := u.session(0, "show").Session
	u.until("the list has the session", func() bool {
		_, list = u.fetch(link, "")
		return strings.Contains(list, id)
	})
	u.wantText("the list", list, "/sessions/"+id, "completed", "simulated")
	_, page := u.fetch(link+"sessions/"+id, "")
	u.wantText("the page", page, "&lt;script&gt;x&lt;/script&gt;", "out of memory", "Request 0", "Simulated.")
	if status, text := u.fetch(link, "other.example"); status != http.StatusMisdirectedRequest || strings.Contains(text, id) {
		t.Errorf("a foreign Host got %d, want 421 and no session: %s", status, text)
	}
	taken := strings.Trim(strings.TrimPrefix(link, "http:"), "/")
	u.wantText("the refusal", u.run(2, "ui", "--listen", taken).stderr.String(), "address already in use", "--listen")

	if err := ui.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	u.wait(ui, 0)

	// On someone else's machine, a bundle gives the same page, down to the requests.
	u.run(0, "export", "--format", "bundle", "-o", "session.tgz")
	other := newUser(t)
	other.run(0, "import", u.path("session.tgz"))
	_, link = other.view()
	_, list = other.fetch(link, "")
	u.wantText("the list", list, "/sessions/"+id, "completed")
	if _, theirs := other.fetch(link+"sessions/"+id, ""); theirs != page {
		t.Error("the page of the imported bundle differs")
	}
	_, batch := other.fetch(link+regexp.MustCompile(`Recorded in event <a href="/([^"]*)`).FindStringSubmatch(page)[1], "")
	u.wantText("a request's event", batch, "gainsay.requests.recorded.v1")
}
