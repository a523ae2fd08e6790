package load

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"go.uber.org/goleak"

	"gainsay/events"
	"gainsay/internal/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, cfg Config, handler http.Handler) Config {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	cfg.Target.URL = server.URL
	return cfg
}

func TestLargePromptsAndEventsGiveTheServersOwnTiming(t *testing.T) {
	const streams = 16
	cfg := synthetic(streams, streams, 8)
	cfg.Workload.InputTokens = events.Range{Min: 80_000, Max: 80_000}
	server := func(t *testing.T, gap time.Duration) http.Handler {
		return scripted(func(s script) {
			if size := len(s.body["messages"]); size < 350<<10 {
				t.Errorf("a prompt of only %d bytes", size)
			}
			s.delta(gap, `"content":"a"`)
			s.delta(gap, `"content":"`+strings.Repeat("x", 200<<10)+`"`)
			s.delta(gap, `"content":"b"`)
			s.finish(8)
		})
	}
	exactly(t, "by an exact clock", func(t *testing.T) {
		r, _ := measure(t, inMemory(t, cfg, server(t, 350*ms)))
		expect(t, r.Metrics, map[string]float64{"ttft_p99_ms": 350, "itl_p99_ms": 350, "tpot_p50_ms": 100})
	})
	// A busy machine can make any time longer, and none shorter.
	t.Run("over sockets", func(t *testing.T) {
		const gap = 20 * ms
		_, records := measure(t, serve(t, cfg, server(t, gap)))
		if len(records) != streams {
			t.Fatalf("%d requests", len(records))
		}
		for _, r := range records {
			switch {
			case r.Error != nil:
				t.Errorf("the request failed: %s", *r.Error)
			case len(r.Gaps) != 2:
				t.Errorf("%d gaps, want 2", len(r.Gaps))
			case *r.First-r.Sent < gap/2:
				t.Errorf("TTFT is %v, want at least %v", *r.First-r.Sent, gap/2)
			case r.End-r.Sent < 5*gap/2:
				t.Errorf("the request took %v, want at least %v", r.End-r.Sent, 5*gap/2)
			}
		}
	})
}

func TestConnectionsAreReused(t *testing.T) {
	var opened atomic.Int32
	server := httptest.NewUnstartedServer(scripted(func(s script) {
		fmt.Fprint(s.w, `data: {"choices":[{"text":"a","finish_reason":"length"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	cfg := synthetic(4, 400, 2)
	cfg.Target.URL = server.URL
	if r, _ := measure(t, cfg); *r.Metrics.Completed != 400 || opened.Load() > 8 {
		t.Errorf("%d completed over %d connections", *r.Metrics.Completed, opened.Load())
	}
}

func TestOddServersLoseNoRequest(t *testing.T) {
	const events = `data: {"choices":[{"text":"a","finish_reason":"length"}]}` + "\n\ndata: [DONE]\n\n"
	chunked := fmt.Sprintf("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(events), events)
	for name, c := range map[string]struct {
		response string
		linger   bool
	}{
		"HTTP/1.0":                         {"HTTP/1.0 200 OK\r\n\r\n" + events, false},
		"closes at once without saying so": {chunked + "0\r\n\r\n", false},
		"closes at the next request":       {chunked + "0\r\n\r\n", true},
		"never ends the body":              {chunked, true},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := serve(t, synthetic(3, 30, 2), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				conn, _, _ := w.(http.Hijacker).Hijack()
				defer conn.Close()
				fmt.Fprint(conn, c.response)
				if c.linger {
					_, _ = conn.Read(make([]byte, 1))
				}
			}))
			if r, _ := measure(t, cfg); *r.Metrics.Completed != 30 {
				t.Error(r.Metrics.Problems)
			}
		})
	}
}

func TestConnectionFaultsAreNamed(t *testing.T) {
	secure := httptest.NewUnstartedServer(nil)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	for url, want := range map[string]string{gone.URL: "that the server is running", secure.URL: "SSL_CERT_FILE"} {
		cfg := synthetic(4, 1000, 2)
		cfg.Target.URL = url
		switch r, records := measure(t, cfg); {
		case len(records) != 1:
			t.Errorf("%d requests were recorded, want 1", len(records))
		case !strings.Contains(errors.FlattenHints(r.GaveUp), want):
			t.Errorf("the hint is %q, want %q", errors.FlattenHints(r.GaveUp), want)
		}
	}
}

func TestAnEarlyRejectionOfAHugePromptIsReported(t *testing.T) {
	cfg := synthetic(1, 1, 2)
	cfg.Workload.InputTokens = events.Range{Min: 3_000_000, Max: 3_000_000}
	probes := scripted(nil)
	r, _ := measure(t, serve(t, cfg, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength < 1<<20 {
			probes.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	})))
	if r.GaveUp == nil || !strings.Contains(r.GaveUp.Error(), "HTTP 413") {
		t.Errorf("gave up with %v", r.GaveUp)
	}
}

// TestAClientShortOfCPUReportsClientBound stops a client, in a process of its own, for nine tenths of the time.
func TestAClientShortOfCPUReportsClientBound(t *testing.T) {
	cfg := synthetic(8, 24, 40)
	if cfg.Target.URL = os.Getenv("STARVED_URL"); cfg.Target.URL != "" {
		if os.Getenv("STARVED_READER") == "goroutines" {
			cfg.dial = func(ctx context.Context) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(cfg.Target.URL, "http://"))
			}
		}
		r, _ := measure(t, cfg)
		fmt.Println(r.Metrics.InvalidReasons, r.Metrics.Problems)
		return
	}
	for _, reader := range []string{"platform", "goroutines"} {
		t.Run(reader, func(t *testing.T) {
			t.Parallel()
			var loaded atomic.Bool
			server := sim.New(sim.Config{Timing: sim.Timing{TTFT: 50 * ms, Gap: 5 * ms}, Journal: func(e sim.Entry) {
				if e.Kind == sim.Load {
					loaded.Store(true)
				}
			}})
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAClientShortOfCPUReportsClientBound$")
			cmd.Env = append(os.Environ(), "STARVED_URL="+serve(t, cfg, server).Target.URL, "STARVED_READER="+reader, "GORACE=atexit_sleep_ms=0")
			var out strings.Builder
			cmd.Stdout = &out
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			var starving sync.WaitGroup
			starving.Go(func() {
				for time.Sleep(ms); cmd.Process.Signal(syscall.SIGCONT) == nil; {
					time.Sleep(20 * ms)
					if loaded.Load() {
						_ = cmd.Process.Signal(syscall.SIGSTOP)
						time.Sleep(180 * ms)
					}
				}
			})
			err := cmd.Wait()
			starving.Wait()
			if err != nil || !strings.Contains(out.String(), "[client_bound]") || !strings.Contains(out.String(), "not reading") {
				t.Errorf("%v: %s", err, &out)
			}
		})
	}
}
