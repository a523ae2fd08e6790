//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/load"
	"gainsay/internal/load/metrics"
	"gainsay/internal/load/openai"
)

// Some clients are Go functions and not separate programs. For those, this program starts a copy of itself on the client's core.
const (
	childFlag      = "-child"
	discardRole    = "discard"
	recordedRole   = "recorded"
	unrecordedRole = "unrecorded"
)

func childArgv(role string) func(context.Context, *bench, loadSpec) ([]string, error) {
	return func(_ context.Context, b *bench, t loadSpec) ([]string, error) {
		t.Role = role
		encoded, err := json.Marshal(t)
		return []string{b.self, childFlag, string(encoded)}, err
	}
}

func runChild(ctx context.Context, encoded string) error {
	var t loadSpec
	if err := json.Unmarshal([]byte(encoded), &t); err != nil {
		return err
	}
	perform := runBesideStore
	if t.Role == discardRole {
		perform = discard
	}
	f, err := perform(ctx, t)
	if err != nil {
		return err
	}
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(t.Dir, resultFile), data, 0o600)
}

// discard is the least that a Go client can do: a goroutine for each socket, which sends
// the same bytes again and again, and looks only for a reply's first event and its end.
func discard(ctx context.Context, t loadSpec) (figures, error) {
	address := strings.TrimPrefix(t.URL, "http://")
	body := fmt.Sprintf(`{"model":%q,"stream":true,"stream_options":{"include_usage":true},"ignore_eos":true,"max_tokens":%d,"messages":[{"role":"user","content":%q}]}`,
		t.Model, t.Output, strings.Repeat(" word", t.Input))
	request := fmt.Appendf(nil, "POST /v1/chat/completions HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", address, len(body), body)
	conns := make([]net.Conn, t.Streams)
	for i := range conns {
		var err error
		if conns[i], err = new(net.Dialer).DialContext(ctx, "tcp", address); err != nil {
			return figures{}, err
		}
	}
	if _, err := discardRounds(conns, request, t.Warmup/t.Streams); err != nil {
		return figures{}, err
	}
	began := time.Now()
	ttft, err := discardRounds(conns, request, t.Requests/t.Streams)
	if err != nil {
		return figures{}, err
	}
	throughput := float64(ttft.Len()*t.Output) / time.Since(began).Seconds()
	return figures{Completed: ttft.Len(), Throughput: throughput, TTFTP50: *ttft.PercentileMS(50), TTFTP99: *ttft.PercentileMS(99)}, nil
}

func discardRounds(conns []net.Conn, request []byte, rounds int) (*metrics.Sample, error) {
	var group errgroup.Group
	var mu sync.Mutex
	ttft := &metrics.Sample{}
	for _, conn := range conns {
		group.Go(func() error {
			buffer := make([]byte, 4<<10)
			for range rounds {
				sent, first := time.Now(), time.Duration(0)
				_, err := conn.Write(request)
				for n := 0; err == nil && !bytes.HasSuffix(buffer[:n], []byte("0\r\n\r\n")); {
					if n, err = conn.Read(buffer); first == 0 && bytes.Contains(buffer[:n], []byte("data:")) {
						first = time.Since(sent)
					}
				}
				if err != nil {
					return err
				}
				mu.Lock()
				ttft.Add(float64(first))
				mu.Unlock()
			}
			return nil
		})
	}
	return ttft, group.Wait()
}

// runBesideStore runs the generator beside an embedded store, as a launcher does, and records to it if the role says so.
func runBesideStore(ctx context.Context, t loadSpec) (figures, error) {
	s, err := store.Open(ctx, store.Options{Dir: filepath.Join(t.Dir, "store"), Create: true})
	if err != nil {
		return figures{}, err
	}
	defer s.Close()
	cfg := load.Config{
		Target: openai.Target{URL: t.URL, Model: t.Model},
		Workload: events.Workload{
			Kind: events.KindSynthetic, InputTokens: events.Range{Min: t.Input, Max: t.Input}, OutputTokens: &events.Range{Min: t.Output, Max: t.Output},
		},
		Load: events.Load{Seed: int64(t.Seed), Concurrency: t.Streams, Requests: &t.Requests, WarmupRequests: t.Warmup},
	}
	if t.Role == recordedRole {
		var head *events.Event
		cfg.Record = func(batch []events.Request) error {
			appended, err := s.Log().Append(ctx, events.Attempt("benchmark", "a"), head, events.Draft{Data: &events.RequestsRecorded{Requests: batch}})
			if err == nil {
				head = appended[0]
			}
			return err
		}
	}
	result, err := load.Run(ctx, cfg)
	if m := result.Metrics; err == nil && m.OutputThroughput != nil {
		return figures{Completed: *m.Completed, Throughput: *m.OutputThroughput, TTFTP50: *m.TTFTP50MS, Invalid: m.InvalidReasons}, nil
	}
	return figures{}, err
}
