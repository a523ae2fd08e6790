package results_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/results"
)

func read(t *testing.T, path string) (*exchange.Import, error) {
	t.Helper()
	s, err := exchange.Open(path)
	if err != nil || !results.Claims(s) {
		t.Fatalf("%s is not claimed: %v", path, err)
	}
	return results.Read(t.Context(), s, exchange.Options{})
}

func TestRecordedResultsAreRead(t *testing.T) {
	for name, want := range map[string]struct {
		model string
		// throughput is 0 for none, and -1 for any.
		throughput float64
	}{
		"hyperloom/inferencex_result_seconds_dialect.json": {"zai-org/GLM-5-FP8", 403.58},
		"hyperloom/inferencex_result_zero_completed.json":  {"zai-org/GLM-5-FP8", 0},
		"serving/vllm-bench-summary.json":                  {"nvidia/DeepSeek-V4-Pro-NVFP4", 1038.98},
		"serving/aiperf-export.json":                       {"Qwen/Qwen3-0.6B", -1},
	} {
		im, err := read(t, testenv.SharedData(t, name))
		if err != nil {
			t.Fatal(err)
		}
		got := im.Metrics.OutputThroughput
		testenv.Equal(t, name+": the model", im.Model.Name, want.model)
		testenv.Equal(t, name+" has a concurrency", im.Workload.Concurrency != nil, true)
		testenv.Equal(t, name+": the objective", im.Grading.Objective, nil)
		testenv.Equal(t, name+" has a throughput", got != nil, want.throughput != 0)
		if got != nil && want.throughput > 0 && math.Abs(*got-want.throughput) > 0.01 {
			t.Errorf("%s: got %g tokens/s, want %g", name, *got, want.throughput)
		}
	}
}

func TestAFolderGivesItsOneResultAndARunThatCompletedNothingHasNoSpeed(t *testing.T) {
	dir := t.TempDir()
	write := func(name string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(`{"completed": 0, "output_throughput": 900, "mean_ttft_ms": 0.0}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("a.json")
	im := testenv.Must(read(t, dir))
	testenv.Equal(t, "the status", im.Status, events.StatusFailed)
	testenv.Equal(t, "the throughput", im.Metrics.OutputThroughput, nil)
	testenv.Equal(t, "the mean TTFT", im.Metrics.TTFTMeanMS, nil)
	write("b.json")
	if _, err := read(t, dir); err == nil || !strings.Contains(err.Error(), "a.json, b.json") {
		t.Errorf("got %v, want a refusal that names both files", err)
	}
}
