package engine_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"gainsay/internal/launch/engine"
)

func FuzzWhatAServerSaysCanBeStored(f *testing.F) {
	f.Add("# TYPE vllm:a counter\nvllm:a_total{b=\"} 1\"} 2 3\n# TYPE llamacpp:b counter\nllamacpp:b NaN\n")
	f.Add("# TYPE vllm:a counter\nvllm:a{b=\"1\"} 1e308\nvllm:a{b=\"2\"} 1e308\n")
	f.Add("WARNING: slow\n\xffİ CUDA out of memory\nerror: unrecognized arguments: --x\n")
	f.Add(`{"version": "1", "model_path": 2}`)
	f.Fuzz(func(t *testing.T, output string) {
		for _, name := range engine.Names() {
			e, _ := engine.Get(name)
			if _, err := json.Marshal([]any{e.ReadCounters([]byte(output)), e.ReadInfo([]byte(output))}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if f := e.Diagnose(output); f != nil && (!utf8.ValidString(f.Detail) || len(f.Detail) > 1000 || strings.Contains(f.Detail, "\n")) {
				t.Errorf("%s: the detail is %q", name, f.Detail)
			}
		}
	})
}
