package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/metrics"
	"gainsay/internal/sim"
)

func runBench(t *testing.T, server sim.Config, path string, args ...string) (stdout string, err error) {
	t.Helper()
	server.TTFT = 20 * time.Millisecond
	listening := httptest.NewServer(sim.New(server))
	defer listening.Close()
	var out strings.Builder
	root := rootCommand(cli.Output{Stdout: &out, Stderr: io.Discard})
	for flag, value := range map[string]string{"--url": listening.URL + path, "--input-tokens": "40", "--output-tokens": "4", "--concurrency": "4", "--requests": "4"} {
		if !slices.Contains(args, flag) {
			args = append(args, flag, value)
		}
	}
	root.SetArgs(append([]string{"bench"}, args...))
	err = root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestBenchWritesOneResultInEveryForm(t *testing.T) {
	t.Setenv("BENCH_KEY", "sk-right")
	records, result := filepath.Join(t.TempDir(), "records.jsonl"), filepath.Join(t.TempDir(), "vllm.json")
	if err := os.WriteFile(result, bytes.Repeat([]byte("old "), 9000), 0o600); err != nil {
		t.Fatal(err)
	}
	out, _ := runBench(t, sim.Config{APIKey: "sk-right"}, "/v1", "--api-key-env", "BENCH_KEY", "--json", "--goodput", "{ttft_ms: 1e6}", "--records", records, "--vllm-json", result)
	var printed events.Metrics
	if err := json.Unmarshal([]byte(out), &printed); err != nil {
		t.Fatalf("the output is not JSON: %v\n%s", err, out)
	}
	testenv.Equal(t, "completed requests", *printed.Completed, 4)
	testenv.Equal(t, "input tokens", *printed.InputTokens, 160)
	testenv.Equal(t, "goodput is measured", printed.Goodput != nil, true)
	data, _ := os.ReadFile(records)
	var requests []events.Request
	for line := range bytes.Lines(data) {
		requests = append(requests, events.Request{})
		if err := json.Unmarshal(line, &requests[len(requests)-1]); err != nil {
			t.Fatal(err)
		}
	}
	printed.Gauges, printed.Bottleneck = nil, nil // These come from the server.
	if diff := cmp.Diff(printed, metrics.Compute(requests, map[string]float64{"ttft_ms": 1e6})); diff != "" {
		t.Errorf("the metrics differ (-printed +computed from the records):\n%s", diff)
	}
	var vllm struct {
		Rate   string  `json:"request_rate"`
		Tokens int     `json:"total_output_tokens"`
		TTFT   float64 `json:"median_ttft_ms"`
	}
	data, _ = os.ReadFile(result)
	testenv.Check(t, json.Unmarshal(data, &vllm))
	testenv.Equal(t, "request_rate", vllm.Rate, "inf")
	testenv.Equal(t, "total_output_tokens", vllm.Tokens, 16)
	testenv.Equal(t, "median_ttft_ms", vllm.TTFT, *printed.TTFTP50MS)
}

func TestBenchReplaysAShortTraceOnce(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "trace.csv")
	testenv.Check(t, os.WriteFile(trace, []byte("timestamp_ms,ContextTokens,GeneratedTokens\n0,40,2\n20,40,2\n"), 0o600))
	listening := httptest.NewServer(sim.New(sim.Config{}))
	defer listening.Close()
	var out strings.Builder
	root := rootCommand(cli.Output{Stdout: &out, Stderr: io.Discard})
	root.SetArgs([]string{"bench", "--url", listening.URL, "--kind", "mooncake", "--data", trace})
	if err := root.ExecuteContext(t.Context()); !strings.Contains(out.String(), " 2 completed") {
		t.Errorf("it fails with %v, and prints:\n%s", err, out.String())
	}
}

func TestBenchShowsAnInvalidMeasurementAndFails(t *testing.T) {
	out, err := runBench(t, sim.Config{Faults: sim.Faults{CutReplies: 2}}, "")
	for _, want := range []string{"4 completed, 0 failed", "160 in", "TTFT", "Note: simulated", "INVALID (short replies): 4 of 4"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
	if !strings.Contains(errors.FlattenHints(err), "--output-tokens natural") {
		t.Errorf("the error has no hint about --output-tokens natural: %v", err)
	}
}

func TestBenchNamesWhatIsWrong(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "")
	kept := filepath.Join(t.TempDir(), "kept.jsonl")
	if err := os.WriteFile(kept, []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		server     sim.Config
		path, args string
		want       string
		bad        bool
	}{
		"a wrong path":        {path: "/nowhere", args: "--records " + kept, want: "HTTP 404"},
		"no key":              {server: sim.Config{APIKey: "k"}, args: "--vllm-json " + kept, want: "OPENAI_API_KEY"},
		"a long prompt":       {server: sim.Config{Context: 100}, args: "--input-tokens 200", want: "maximum context length"},
		"no scheme":           {args: "--url localhost --records " + kept, want: "http://HOST", bad: true},
		"a bad value":         {args: "--rate fast", want: "--rate", bad: true},
		"an unwritable file":  {args: "--records " + kept + "/x", want: "--records", bad: true},
		"a stream turned off": {args: `--extra-body {"stream":false}`, want: "--extra-body", bad: true},
	} {
		out, err := runBench(t, c.server, c.path, strings.Fields(c.args)...)
		testenv.Equal(t, name+": stdout", out, "")
		testenv.Equal(t, name+": is bad input", badinput.Is(err), c.bad)
		if said := fmt.Sprint(err, "\n", errors.FlattenHints(err)); !strings.Contains(said, c.want) {
			t.Errorf("%s: the error lacks %q: %s", name, c.want, said)
		}
	}
	if data, _ := os.ReadFile(kept); string(data) != "earlier" {
		t.Errorf("a run that measured nothing left %q", data)
	}
}
