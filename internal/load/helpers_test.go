package load

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/load/metrics"
	"gainsay/internal/load/openai"
)

const ms = time.Millisecond

// synthetic is a closed loop of short prompts.
func synthetic(concurrency, requests, outputTokens int) Config {
	return Config{
		Target: openai.Target{URL: "http://server.test", Model: "m"},
		Workload: events.Workload{
			Kind: "synthetic", API: "chat", TimeScale: 1,
			InputTokens: events.Range{Min: 32, Max: 32}, OutputTokens: &events.Range{Min: outputTokens, Max: outputTokens},
		},
		Load: events.Load{Seed: 1, Concurrency: concurrency, Requests: &requests},
	}
}

// measure runs a load, and checks that an auditor would get the same metrics from its stored records.
func measure(t *testing.T, cfg Config) (Result, []events.Request) {
	t.Helper()
	var all []events.Request
	cfg.Record = func(batch []events.Request) error {
		data, err := json.Marshal(batch)
		if err != nil || len(data) > 512<<10 {
			return fmt.Errorf("a batch of %d bytes: %w", len(data), err)
		}
		var stored []events.Request
		err = json.Unmarshal(data, &stored)
		all = append(all, stored...)
		return err
	}
	result, err := Run(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(result.Metrics, metrics.Compute(all, cfg.Workload.Goodput)); diff != "" {
		t.Errorf("the records give other metrics: %s", diff)
	}
	return result, all
}

// inMemory serves cfg's requests through pipes, which lets synctest make every time exact.
func inMemory(t *testing.T, cfg Config, handler http.Handler) Config {
	t.Helper()
	l := &pipes{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Hour) // handlers that were cut off run out
	})
	cfg.dial = func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		l.conns <- far
		return near, nil
	}
	return cfg
}

type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipes) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipes) Close() error   { close(l.closed); return nil }
func (l *pipes) Addr() net.Addr { return &net.TCPAddr{} }

// script is a reply that a test writes step by step.
type script struct {
	w    http.ResponseWriter
	body map[string]json.RawMessage
}

// scripted answers length probes itself, with no usage, and leaves the rest to reply.
func scripted(reply func(script)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := script{w: w}
		if err := json.NewDecoder(r.Body).Decode(&s.body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if string(s.body["max_tokens"]) == "1" {
			s.delta(0, `"content":"a"`)
			s.finish(0)
		} else {
			reply(s)
		}
	})
}

func (s script) event(after time.Duration, data string) {
	time.Sleep(after)
	fmt.Fprintf(s.w, "data: %s\n\n", data)
	s.w.(http.Flusher).Flush()
}

func (s script) delta(after time.Duration, members string) {
	s.event(after, `{"choices":[{"delta":{`+members+`}}]}`)
}

func (s script) finish(tokens int) {
	s.event(0, fmt.Sprintf(`{"choices":[{"delta":{},"finish_reason":"length"}],"usage":{"completion_tokens":%d}}`, tokens))
	s.event(0, "[DONE]")
}

func expect(t *testing.T, m events.Metrics, figures map[string]float64) {
	t.Helper()
	for key, want := range figures {
		if got := metrics.Value(&m, key); got == nil {
			t.Errorf("%s is null, want %v; problems: %q", key, want, m.Problems)
		} else if math.Abs(*got-want) > 1e-6 {
			t.Errorf("%s is %v, want %v", key, *got, want)
		}
	}
}
