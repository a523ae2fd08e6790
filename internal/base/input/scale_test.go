package input_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange/colibricsv"
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/exchange/lmeval"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	testenv.Must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkTenfold reads each kind of file at its usual size and at ten times
// that. It reports the ratios of CPU time and of memory allocated, where 10 is linear.
func BenchmarkTenfold(b *testing.B) {
	words := strings.Repeat("some words, ", 40)
	for _, c := range []struct {
		name       string
		read       reader
		usual      int
		head, tail string
		// row is given its number.
		row string
	}{
		{"prompts", asWorkload("prompts"), 5000, "", "", `{"prompt": "%d ` + words + `"}` + "\n"},
		{"qa", asTask("qa"), 5000, "prompt,answer\n", "", `"` + words + `",%d` + "\n"},
		{"mooncake", asWorkload("mooncake"), 10_000, "", "", `{"timestamp": %[1]d, "input_length": 1500, "output_length": 9, "hash_ids": [0, 1, %[1]d]}` + "\n"},
		{"subagents", asWorkload("agentx"), 2000, `{"requests": [`, `{"in": 1, "out": 1}]}`, `{"type": "subagent", "t": %d, "requests": [{"in": 70, "out": 9, "hash_ids": [1]}]},`},
		{"variants", asPlan, 50, "server: {command: 'vllm serve m'}\naccuracy: off\nvariants:\n", "", "- {name: v%[1]d, extra_args: --max-num-seqs %[1]d}\n"},
		{"lm-eval", asImport(lmeval.Read), 1500, "", "", `{"doc_id": %d, "resps": [["` + words + `"]], "acc": 1}` + "\n"},
		{"evalplus", asImport(evalplus.Read), 1500, `{"hash": "a", "eval": {`, `"H/x": []}}`, `"H/%d": [{"solution": "` + words + `", "base_status": "pass"}],`},
		{"colibri", asImport(colibricsv.Read), 5000, "# eval_glm snap=m tasks=a limit=0 seed=7 started=x\n", "", "%[1]d,a,%[1]d,0,1,4,0,-3.5,0\n"},
	} {
		b.Run(c.name, func(b *testing.B) {
			var paths [2]string
			for i, rows := range []int{c.usual, 10 * c.usual} {
				var text strings.Builder
				for row := range rows {
					fmt.Fprintf(&text, c.row, row)
				}
				paths[i] = saved(b, "in", c.head+text.String()+c.tail)
			}
			// Or only the larger file would pay for collections.
			defer debug.SetGCPercent(debug.SetGCPercent(-1))
			// The quickest round is the least disturbed.
			quickest, allocated := [2]time.Duration{time.Hour, time.Hour}, [2]uint64{}
			for b.Loop() {
				for i, path := range paths {
					var before, after runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&before)
					start := cpuTime()
					testenv.Must(c.read(b.Context(), path))
					quickest[i] = min(quickest[i], cpuTime()-start)
					runtime.ReadMemStats(&after)
					allocated[i] = after.TotalAlloc - before.TotalAlloc
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(quickest[1])/float64(quickest[0]), "cpu-ratio")
			b.ReportMetric(float64(allocated[1])/float64(allocated[0]), "memory-ratio")
		})
	}
}
