package sim_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/sim"
)

const runSimulator = "GAINSAY_TEST_SIMULATE"

func TestMain(m *testing.M) {
	if os.Getenv(runSimulator) != "" {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		status := sim.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
		stop()
		os.Exit(status)
	}
	os.Exit(m.Run())
}

// program is the simulator in a process of its own.
type program struct {
	*exec.Cmd
	url string
}

func launch(t testing.TB, env []string, args ...string) program {
	t.Helper()
	cmd := exec.Command(os.Args[0], append([]string{"--port", "0"}, args...)...)
	cmd.Env = append(append(os.Environ(), runSimulator+"=1", "GORACE=atexit_sleep_ms=0"), env...)
	out := testenv.Must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatalf("the simulator did not start: %v", err)
	}
	return program{cmd, strings.TrimSpace(line[strings.Index(line, "http"):])}
}

// runBriefly runs the simulator in this process, to be stopped as soon as it listens.
func runBriefly(t *testing.T, args ...string) (status int, stderr string) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out bytes.Buffer
	status = sim.Main(ctx, append([]string{"--port", "0"}, args...), io.Discard, &out)
	return status, out.String()
}

// server is the simulator as a handler, with its journal.
type server struct {
	url     string
	mu      sync.Mutex
	journal []sim.Entry
}

func serve(t *testing.T, cfg sim.Config) *server {
	s := &server{}
	cfg.JournalTimes = true
	cfg.Journal = func(e sim.Entry) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.journal = append(s.journal, e)
	}
	ts := httptest.NewServer(sim.New(cfg))
	t.Cleanup(ts.Close)
	s.url = ts.URL
	return s
}

// replies waits until n replies are in the journal.
func (s *server) replies(t *testing.T, n int) (found []sim.Entry) {
	t.Helper()
	testenv.Eventually(t, "the journal", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		found = nil
		for _, e := range s.journal {
			if e.Kind == sim.Reply {
				found = append(found, e)
			}
		}
		return len(found) >= n
	})
	return found
}

const (
	chat        = "/v1/chat/completions"
	completions = "/v1/completions"
)

// body is a request that suits both APIs, with more keys if extra has any.
func body(prompt, extra string) string {
	text := string(testenv.Must(json.Marshal(prompt)))
	return strings.TrimSuffix(`{"prompt":`+text+`,"messages":[{"role":"user","content":`+text+`}],`+extra, ",") + "}"
}

const streamFour = `"stream":true,"max_tokens":4,"stream_options":{"include_usage":true}`

type response struct {
	status      int
	proto, text string
	err         error
}

// send is a POST, or a GET when there is no body. It reads at most 4 MiB.
func send(ctx context.Context, url, body string, header ...string) response {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req := testenv.Must(http.NewRequestWithContext(ctx, method, url, strings.NewReader(body)))
	if len(header) == 2 {
		req.Header.Set(header[0], header[1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return response{err: err}
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, 4<<20))
	return response{resp.StatusCode, resp.Proto, string(text), err}
}
