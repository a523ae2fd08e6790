package outside

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/metrics"
)

// files maps names under $RESULT_DIR to their content.
type files map[string]string

func (f files) run(t *testing.T) Run {
	t.Helper()
	run := Run{Dir: t.TempDir(), Started: time.Now()}
	for name, text := range f {
		path := filepath.Join(run.Dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return run
}

// expect checks the reasons and some figures. NaN stands for null.
func expect(t *testing.T, m events.Metrics, reasons string, want map[string]float64) {
	t.Helper()
	if got := strings.Join(m.InvalidReasons, " "); got != reasons || m.Valid != (reasons == "") || len(m.Problems) != len(m.InvalidReasons) {
		t.Errorf("valid %t, reasons %q %q; want %q", m.Valid, got, m.Problems, reasons)
	}
	for key, v := range want {
		got := math.NaN()
		if p := metrics.Value(&m, key); p != nil {
			got = *p
		}
		switch {
		case !slices.Contains(metrics.Keys(), key):
			t.Errorf("%s is not a metric", key)
		case math.IsNaN(got) != math.IsNaN(v) || math.Abs(got-v) > 1e-6:
			t.Errorf("%s = %v, want %v", key, got, v)
		}
	}
}

var null = math.NaN()

func TestRealResultsGiveTheirKnownFigures(t *testing.T) {
	for _, c := range []struct {
		summary, records, reasons string
		completed, failed         int
		want                      map[string]float64
	}{
		{"serving/vllm-bench-summary.json", "", "", 64, 0, map[string]float64{
			"output_throughput": 1038.978184, "total_throughput": 2077.956368, "ttft_p50_ms": 776.699455, "ttft_p90_ms": null, "e2el_mean_ms": null, "e2e_norm_intvty_p90": null}},
		{"serving/vllm-bench-detailed.json", "", "", 50, 0, map[string]float64{"ttft_p99_ms": 893.373462, "e2e_norm_intvty_p90": 21.799302}},
		{"serving/vllm-bench-all-failed.json", "", "no_completed_requests", 0, 100, map[string]float64{"ttft_p99_ms": null, "output_throughput": null}},
		{"hyperloom/inferencex_result_zero_completed.json", "", "no_completed_requests", 0, 256, map[string]float64{"tpot_p50_ms": null, "output_throughput": null}},
		{"hyperloom/inferencex_result_seconds_dialect.json", "", "", 160, 0, map[string]float64{
			"ttft_p50_ms": 291.399430, "tpot_p99_ms": 71.709697, "ttft_mean_ms": null, "output_throughput": 403.580931, "total_throughput": 3632.228382}},
		{"hyperloom/aiperf_summary.json", "hyperloom/aiperf_requests.jsonl", "failed_requests", 89, 11, map[string]float64{
			"e2e_norm_intvty_p90": 25.967367, "output_throughput": 2320.722235, "ttft_p90_ms": 3796.931168, "tpot_p50_ms": 27.615130, "itl_p50_ms": 22.673048}},
		// These records cover 10 of the 64 requests.
		{"serving/aiperf-export.json", "serving/aiperf-records.jsonl", "", 64, 0, map[string]float64{
			"e2e_norm_intvty_p90": null, "output_throughput": 100.651216, "e2el_p90_ms": 3847.832688, "goodput": null, "total_throughput": 150.984688}},
	} {
		t.Run(filepath.Base(c.summary), func(t *testing.T) {
			f := files{}
			for name, source := range map[string]string{"run/profile_export_aiperf.json": c.summary, "run/profile_export.jsonl": c.records} {
				if source != "" {
					text, err := os.ReadFile(testenv.SharedData(t, source))
					if err != nil {
						t.Fatal(err)
					}
					f[name] = string(text)
				}
			}
			m := Read(f.run(t)).Metrics
			expect(t, m, c.reasons, c.want)
			if *m.Completed != c.completed || *m.Failed != c.failed || m.PeakConcurrency != nil {
				t.Errorf("completed %d, failed %d, peak %v", *m.Completed, *m.Failed, m.PeakConcurrency)
			}
		})
	}
}

func TestInteractivityIsTheSlowTailOfMeasuredRequests(t *testing.T) {
	record := func(phase, ms string) string {
		return `{"metadata":{"benchmark_phase":"` + phase + `"},"error":null,"metrics":{"request_latency":{"value":` + ms + `,"unit":"ms"},"output_sequence_length":{"value":100}}}` + "\n"
	}
	f := files{
		aiperfName: `{"metrics":{"request_count":{"avg":10.0},"output_token_throughput":{"avg":50},"request_latency":{"unit":"sec","p50":1},
			"e2e_output_token_throughput":{"p10":11,"p90":100}}}`,
		"inputs.json":          `{}`,
		"profile_export.jsonl": strings.Repeat(record("profiling", "1000"), 8) + strings.Repeat(record("profiling", "10000"), 2) + strings.Repeat(record("warmup", "90000"), 4),
	}
	expect(t, Read(f.run(t)).Metrics, "", map[string]float64{"e2e_norm_intvty_p90": 10, "e2el_p50_ms": 1000, "total_throughput": null})
	delete(f, "profile_export.jsonl")
	expect(t, Read(f.run(t)).Metrics, "", map[string]float64{"e2e_norm_intvty_p90": 11})
}

func TestABadResultIsNeverAFastOne(t *testing.T) {
	for text, reason := range map[string]string{
		``:                                      "result_malformed",
		`null`:                                  "result_malformed",
		`[1]`:                                   "result_malformed",
		`{"completed":9,"output_throughput":99`: "result_malformed",
		`{"completed":9,"output_throughput":1}{"completed":9}`:                                            "result_malformed",
		`{"completed":9,"output_throughput":Infinity}`:                                                    "result_malformed",
		`{"completed":9,"output_throughput":"inf"}`:                                                       "result_malformed",
		`{"completed":9,"output_throughput":"1,5"}`:                                                       "result_malformed",
		`{"completed":9,"output_throughput":9,"p99_ttft_ms":-1}`:                                          "result_malformed",
		`{"output_throughput":99}`:                                                                        "result_malformed",
		`{"completed":0,"output_throughput":99}`:                                                          "no_completed_requests",
		`{"completed":9,"output_throughput":0}`:                                                           "no_output",
		`{"error_request_count":{"avg":5}}`:                                                               "no_completed_requests",
		`{"request_count":{"avg":5},"output_token_throughput":{"avg":5},"ttft":{"avg":1,"unit":"ticks"}}`: "result_malformed",
	} {
		t.Run(text, func(t *testing.T) {
			expect(t, Read(files{"r.json": text}.run(t)).Metrics, reason, map[string]float64{"output_throughput": null})
		})
	}
}

func TestARunThatFailsRequestsOrCallsItselfInvalidIsInvalid(t *testing.T) {
	const flat, aiperf = `{"completed":99,"output_throughput":"5",`, `{"request_count":{"avg":5},"output_token_throughput":{"avg":5},`
	for text, reason := range map[string]string{
		flat + `"failed":1,"mean_tpot_ms":0.0}`:           "",
		flat + `"mean_tpot_ms":NaN,"label":"\"NaN"}`:      "",
		flat + `"submission_valid":null}`:                 "",
		flat + `"failed":2}`:                              "failed_requests",
		flat + `"num_prompts":101}`:                       "failed_requests",
		flat + `"request_error_rate":1.5}`:                "failed_requests",
		flat + `"submission_valid":false}`:                "submission_invalid",
		aiperf + `"metadata":{"submission_valid":false}}`: "submission_invalid",
		aiperf + `"error_summary":[{"count":1}]}`:         "failed_requests",
		aiperf + `"was_cancelled":true}`:                  "cancelled",
	} {
		t.Run(text, func(t *testing.T) {
			expect(t, Read(files{"r.json": text}.run(t)).Metrics, reason, map[string]float64{"output_throughput": 5, "tpot_mean_ms": null})
		})
	}
}

func TestTheResultIsFoundAndNeverGuessed(t *testing.T) {
	const right, wrong = `{"completed":1,"output_throughput":1}`, `{"completed":1,"output_throughput":2}`
	for name, c := range map[string]struct {
		files
		named, reason string
		age           time.Duration
	}{
		"usual name first": {files: files{Stem + ".json": right, "a.json": wrong}},
		"the only one":     {files: files{"x/vllm-1.json": right, "x/vllm-1.pytorch.json": wrong}},
		"named":            {files: files{Stem + ".json": wrong, "[mine].txt": right}, named: "[mine].txt"},
		"pattern":          {files: files{Stem + ".json": wrong, "a/run-7.json": right}, named: "./*/run-*.json"},
		"none":             {reason: "result_missing"},
		"named is absent":  {files: files{Stem + ".json": wrong}, named: "b.json", reason: "result_missing"},
		"a folder":         {files: files{"b/c.json": wrong}, named: "b", reason: "result_missing"},
		"two":              {files: files{"a.json": wrong, "b.json": wrong}, reason: "result_ambiguous"},
		"stale":            {files: files{"a.json": wrong}, age: time.Hour, reason: "result_stale"},
	} {
		t.Run(name, func(t *testing.T) {
			run, want := c.run(t), 1.0
			run.Name, run.Started = c.named, run.Started.Add(c.age)
			if c.reason != "" {
				want = null
			}
			expect(t, Read(run).Metrics, c.reason, map[string]float64{"output_throughput": want})
		})
	}
}

func TestTheQualityGateFailsClosed(t *testing.T) {
	yes, no := new(true), new(false)
	for gate, want := range map[string]*bool{
		`{"passed":true}`:                                   yes,
		`{"passed":false,"ssim":1,"ssim_min":0.9}`:          no,
		`{"passed":"false"}`:                                no,
		`{"passed":null,"ssim":1,"ssim_min":0.9}`:           nil,
		`{"skipped":false,"passed":true}`:                   yes,
		`{"skipped":true,"passed":true}`:                    nil,
		`{"ssim":0.9,"ssim_min":0.9,"mse":7}`:               yes,
		`{"ssim":0.8,"ssim_min":0.9}`:                       no,
		`{"lpips":0.2,"lpips_max":0.1}`:                     no,
		`{"ssim":1,"ssim_min":0,"mse":NaN,"mse_max":1}`:     no,
		`{"skipped":true,"reason":"reference_established"}`: yes,
		`{"ssim":1}`: nil, `{}`: nil, `true`: nil, `null`: nil,
	} {
		run := files{Stem + ".json": `{"output_throughput":3,"quality_gate":` + gate + `}`}.run(t)
		run.Script = true
		r := Read(run)
		expect(t, r.Metrics, "", map[string]float64{"output_throughput": 3})
		switch got := r.Quality.Passed; {
		case (got == nil) != (want == nil):
			t.Errorf("%s gave %+v, want a verdict to be %t", gate, r.Quality, want != nil)
		case got != nil && *got != *want:
			t.Errorf("%s: passed is %t, want %t", gate, *got, *want)
		case r.Quality.Detail == "":
			t.Errorf("%s gave no detail", gate)
		}
	}
	if q := Read(Run{Dir: t.TempDir(), Script: true}).Quality; q == nil || q.Passed != nil {
		t.Errorf("no result gave %+v", q)
	}
}
