package exchange_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/exchangetest"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/breakdown"
	"gainsay/internal/exchange/colibricsv"
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/exchange/lmeval"
	"gainsay/internal/exchange/results"
)

type reader func(context.Context, *exchange.Source, exchange.Options) (*exchange.Import, error)

// wantStorable reads the files, and checks that they are bad input or an import that adds up.
func wantStorable(t *testing.T, read reader, files map[string]string, name string) {
	source := exchangetest.Source(t, files, name)
	im, err := read(t.Context(), source, exchange.Options{})
	if badinput.Is(err) {
		return
	} else if err != nil {
		t.Fatal(err)
	}
	im.Finish("fuzzed", source)
	if _, err := json.Marshal([]any{im.SessionImported, im.Answers}); err != nil {
		t.Fatal(err)
	}
	if im.Evaluation == nil {
		return
	}
	c := im.Evaluation.Scorecard
	switch {
	case c.Correct+c.Wrong+c.Empty+c.Truncated+c.Errored+c.Missing != c.Items:
		t.Fatalf("the counts do not add up to the items: %+v", c)
	case min(c.Correct, c.Wrong, c.Missing) < 0:
		t.Fatalf("a count is negative: %+v", c)
	case c.Score != nil && (*c.Score < 0 || *c.Score > 1):
		t.Fatalf("the score is %g, want 0 to 1", *c.Score)
	case c.Score != nil && c.Missing > 0:
		t.Fatalf("there is a score although %d answers are missing", c.Missing)
	}
}

var number = regexp.MustCompile(`: -?\d[\d.]*`)

// withExtremes adds copies with numbers that random edits seldom reach: each alone, and beside its opposite.
func withExtremes(text string) []string {
	seeds := []string{text}
	for _, values := range [][]string{{"0"}, {"-1"}, {"9000000000000000000"}, {"1e308"}, {"1e308", "5e-324"}, {"5e-324", "1e308"}, {"1", "9223372036854775807"}} {
		n := 0
		seeds = append(seeds, number.ReplaceAllStringFunc(text, func(string) string { n++; return ": " + values[n%len(values)] }))
	}
	return seeds
}

func FuzzBreakdown(f *testing.F) {
	paths, _ := filepath.Glob("breakdown/testdata/*.json")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, seed := range withExtremes(string(text)) {
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		wantStorable(t, breakdown.Read, map[string]string{"f.json": text}, "f.json")
	})
}

func FuzzColibri(f *testing.F) {
	const run = "# eval_glm snap=/m tasks=arc limit=2 seed=7 started=2026-08-01T10:00:00\n"
	f.Add(run + "0,arc,0,0,1,4,1,-3.0,0\n1,arc,0,1,1,2,1,-nan,1\n# finished: 2/2 in 1s, exit=0\n")
	f.Add("Title\n" + run + "Task;req_idx;qi;oi;contlen;contchars;gold;logprob;greedy\n\"arc\";0;0;0;1;4;1;-3,5;0\n# INCOMPLETE: 1/4 in 1s\n")
	f.Fuzz(func(t *testing.T, text string) { wantStorable(t, colibricsv.Read, map[string]string{"f": text}, "f") })
}

func FuzzEvalPlus(f *testing.F) {
	f.Add(`{"hash": "a", "eval": {"HumanEval/0": [{"solution": "x", "base_status": "pass", "plus_status": "fail"}]}}`,
		`{"task_id": "HumanEval/0", "solution": "x"}`,
		`{"run_id": "r", "runtime": "mlx", "results": {"empty_completions": 4}, "provenance": {"server_cmd": "serve -c 1", "max_new_tokens": 9}}`)
	f.Fuzz(func(t *testing.T, graded, raw, manifest string) {
		wantStorable(t, evalplus.Read, map[string]string{"s_eval_results.json": graded, "s.raw.jsonl": raw, "manifest.json": manifest}, ".")
	})
}

func FuzzLMEval(f *testing.F) {
	const totals = `{"results": {"a": {"acc,none": 0.5, "acc_stderr,none": NaN}}, "n-samples": {"a": {"effective": 2}}}`
	for _, seed := range withExtremes(totals) {
		f.Add(seed, "")
	}
	f.Add(totals, `{"doc_id": 0, "resps": [["4"]], "filter": "none", "metrics": ["acc"], "acc": 1.0}`)
	f.Add(`{"results": {"all": {}, "a": {}}, "group_subtasks": {"all": ["a"]}, "versions": {}}`, `{"doc_id": 1, "resps": [[["-1", "False"]], [[-2, false]]], "acc": 0}`)
	f.Fuzz(func(t *testing.T, totals, samples string) {
		wantStorable(t, lmeval.Read, map[string]string{"results.json": totals, "samples_a.jsonl": samples}, ".")
	})
}

func FuzzBenchmarkResult(f *testing.F) {
	f.Add(`{"completed": 2, "num_prompts": 3, "duration": 1.5, "output_throughput": "9", "total_output_tokens": 14, "mean_ttft": 0.2,
		"output_lens": [2], "ttfts": [0.1], "itls": [[0.1]], "errors": [""]}`, "")
	f.Add(`{"request_count": {"avg": 1}, "output_token_throughput": {"avg": 9}, "request_latency": {"unit": "s", "avg": 1}, "error_summary": [{"count": 1}]}`,
		`{"metrics": {"request_latency": {"value": 5, "unit": "ms"}, "output_sequence_length": {"value": 2}}}`)
	// Figures that overflow once they are scaled or added.
	f.Add(`{"completed": 1, "output_throughput": 1e308, "input_throughput": 1e308, "mean_ttft": 1e308}`, "")
	f.Add(`{"completed": 1, "output_throughput": 1, "output_lens": [1e308], "ttfts": [1e-9], "itls": [[]], "errors": [""]}`, "")
	f.Fuzz(func(t *testing.T, summary, records string) {
		wantStorable(t, results.Read, map[string]string{"f.json": summary, "f.jsonl": records}, "f.json")
	})
}
