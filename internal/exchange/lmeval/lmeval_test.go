package lmeval

import (
	"fmt"
	"strings"
	"testing"

	"gainsay/internal/dev/exchangetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange"
)

const (
	resultsName = "results_2026-01-02T03-04-05.678.json"
	samplesName = "samples_gsm8k_2026-01-02T03-04-05.678.jsonl"
	gsm8kTotals = `{"results": {"gsm8k": {"exact_match,flexible-extract": 0.6666666666666666, "exact_match,strict-match": 0.3333333333333333,
		"exact_match_stderr,strict-match": "N/A", "exact_match_stderr,flexible-extract": NaN}}, "n-samples": {"gsm8k": {"effective": 3}}, "model_name": "org/tiny"}`
)

func gsm8kSamples() string {
	var b strings.Builder
	for filter, passes := range []int{1, 2} {
		for doc, reply := range []string{`"#### 4"`, `"4"`, `""`} {
			fmt.Fprintf(&b, `{"doc_id": %d, "resps": [[%s]], "filter": %q, "metrics": ["exact_match"], "exact_match": %d.0}`+"\n",
				doc, reply, []string{"strict-match", "flexible-extract"}[filter], min(max(passes-doc, 0), 1))
		}
	}
	return b.String()
}

func TestEachFilterIsAMeasureOfTheSameDocuments(t *testing.T) {
	files := map[string]string{resultsName: gsm8kTotals, samplesName: gsm8kSamples()}
	for _, name := range []string{".", resultsName, samplesName} {
		for measure, want := range map[string]string{"": "correct wrong empty", "flexible-extract": "correct correct empty"} {
			im, err := Read(t.Context(), exchangetest.Source(t, files, name), exchange.Options{Measure: measure})
			exchangetest.WantStatuses(t, im, err, want)
			testenv.Equal(t, "the name", im.Name, "tiny")
			testenv.Equal(t, "the reported scores", len(im.Evaluation.Reported), 2)
		}
	}
}

func TestAGroupJoinsItsTasksAndUnscoredChoicesAreErrors(t *testing.T) {
	choice := func(doc int, a, b string) string {
		return fmt.Sprintf(`{"doc_id": %d, "resps": [[[%s, "False"]], [[%s, "False"]]], "acc": 1.0}`+"\n", doc, a, b)
	}
	im, err := Read(t.Context(), exchangetest.Source(t, map[string]string{
		"results.json":    `{"results": {"all": {}, "a": {}, "b": {}}, "group_subtasks": {"all": ["a", "b"]}, "n-samples": {"a": {"effective": 2}, "b": {"effective": 2}}}`,
		"samples_a.jsonl": choice(0, `"-9.5e-07"`, `"-3"`) + choice(1, `"0.0"`, `"0.0"`),
		"samples_b.jsonl": choice(0, `-1`, `-2`) + choice(1, `-Infinity`, `"-2"`),
	}, "."), exchange.Options{})
	exchangetest.WantStatuses(t, im, err, "correct errored correct errored")
	testenv.Equal(t, "the id of the second task's first item", im.Answers[2].ItemID, "b/0")
}

func TestWhatCannotBeCountedIsRefused(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"several runs":    {resultsName: gsm8kTotals, strings.Replace(samplesName, "678", "679", 1): gsm8kSamples()},
		"scored twice":    {samplesName: gsm8kSamples() + gsm8kSamples()},
		"jsonl:7":         {samplesName: gsm8kSamples() + `{"doc_id": 3, "res`},
		"has no measure":  {samplesName: strings.ReplaceAll(gsm8kSamples(), "1.0", "0.4")},
		"results count 2": {resultsName: strings.Replace(gsm8kTotals, ": 3", ": 2", 1), samplesName: gsm8kSamples()},
		"how many items":  {resultsName: strings.Replace(gsm8kTotals, "n-samples", "configs", 1)},
	} {
		_, err := Read(t.Context(), exchangetest.Source(t, files, "."), exchange.Options{})
		exchangetest.WantRefusal(t, err, want)
	}
}

func TestRealFilesGiveTheirPublishedCounts(t *testing.T) {
	for _, c := range []struct {
		file    string
		options exchange.Options
		want    string
	}{
		{"results_2026-02-10T15-33-52.326056.json", exchange.Options{}, "1008 of 1319, 0 missing"},
		{"results_2026-02-10T17-13-14.667533.json", exchange.Options{Measure: "flexible-extract"}, "989 of 1319, 0 missing"},
		{"results_2026-01-21T03-44-18.458309.json", exchange.Options{Task: "math_rephrased_full"}, "2 of 5000, 0 missing"},
		{"samples_math_perturbed_full_2026-01-21T03-44-18.458309.jsonl", exchange.Options{}, "0 of 5000, 4990 missing"},
	} {
		source, err := exchange.Open(testenv.SharedData(t, "evals/lm-eval/"+c.file))
		if err != nil {
			t.Fatal(err)
		}
		im, err := Read(t.Context(), source, c.options)
		if err != nil {
			t.Fatal(err)
		}
		card := im.Evaluation.Scorecard
		if got := fmt.Sprintf("%d of %d, %d missing", card.Correct, card.Items, card.Missing); got != c.want {
			t.Errorf("%s: %s, want %s", c.file, got, c.want)
		}
	}
}
