//go:build e2e

package load

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/dev/llamatest"
	"gainsay/internal/dev/testenv"
)

func TestRealLoadOnLlamaServer(t *testing.T) {
	target := llamatest.Start(t, llamatest.Q8, "-np", "2", "-c", "2048", "--api-key", "right")
	target.APIKey = "right"
	on := func(cfg Config) Config {
		cfg.Target = target
		return cfg
	}

	for _, api := range []string{"chat", "completions"} {
		t.Run(api+" is counted by the server and not blamed on the client", func(t *testing.T) {
			cfg := on(synthetic(2, 4, 6))
			cfg.Workload.API, cfg.Workload.InputTokens = api, events.Range{Min: 48, Max: 48}
			r, _ := measure(t, cfg)
			switch m := r.Metrics; {
			case !m.Valid:
				t.Errorf("invalid: %q", m.Problems)
			case len(m.Notes) > 0:
				t.Errorf("unexpected notes: %q", m.Notes)
			case *m.InputTokens != 4*48:
				t.Errorf("%d input tokens, want %d", *m.InputTokens, 4*48)
			case *m.OutputTokens != 4*6:
				t.Errorf("%d output tokens, want %d", *m.OutputTokens, 4*6)
			}
		})
	}
	t.Run("a scaled agent session reuses its prefix", func(t *testing.T) {
		trace, err := os.ReadFile(testenv.SharedData(t, "serving/weka-trace-0291.json"))
		if err != nil {
			t.Fatal(err)
		}
		cfg := on(synthetic(1, 6, 0))
		cfg.Workload.Scale, cfg.Workload.TimeScale = 0.002, 0
		r, _ := measure(t, withTrace(t, cfg, "agentx", string(trace)))
		switch m := r.Metrics; {
		case !m.Valid:
			t.Errorf("invalid: %q", m.Problems)
		case *m.CachedTokens < *m.InputTokens/2:
			t.Errorf("%d of %d input tokens were cached, want at least half", *m.CachedTokens, *m.InputTokens)
		}
	})
	t.Run("prose, code and other scripts are read in full", func(t *testing.T) {
		for _, text := range []string{"Why is the sky blue, and the sunset red? ", "    if (x[i] == 0) { return -1; }\n\n", "你好，世界。😀", "-----"} {
			row := fmt.Sprintf(`{"system": "Be brief.", "prompt": %s}`, testenv.Must(json.Marshal(strings.Repeat(text, 20))))
			r, _ := measure(t, withTrace(t, on(synthetic(2, 2, 24)), "prompts", row))
			wantReasons(t, r.Metrics, "")
		}
	})
	t.Run("a long prompt and a wrong key are explained", func(t *testing.T) {
		long, locked := on(synthetic(2, 1000, 4)), on(synthetic(2, 1000, 4))
		long.Workload.InputTokens = events.Range{Min: 5000, Max: 5000}
		locked.Target.APIKey = "wrong"
		for hint, cfg := range map[string]Config{"input_tokens": long, "API key": locked} {
			switch r, records := measure(t, cfg); {
			case len(records) > 20:
				t.Errorf("%d requests were sent, want at most 20", len(records))
			case !strings.Contains(errors.FlattenHints(r.GaveUp), hint):
				t.Errorf("the hint is %q, want %q", errors.FlattenHints(r.GaveUp), hint)
			}
		}
	})
}
