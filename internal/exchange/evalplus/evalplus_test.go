package evalplus

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/dev/exchangetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange"
	"gainsay/internal/session/evaluation"
)

const (
	right    = "def f(n):\n    return abs(n)"
	baseOnly = "def f(n):\n    return n"
	opening  = "```python\n"
	statuses = "correct wrong empty truncated correct"

	manifestText = `{"run_id": "tiny-mlx", "label": "tiny", "runtime": "mlx", "results": {"empty_completions": 4},
		"provenance": {"server_cmd": "serve --api-key hunter2 --hf-token=hunter3 -c 4096", "max_new_tokens": 4096}}`
)

var (
	rawReplies = []string{opening + right + "\n```", opening + baseOnly + "\n```", "", opening + "def f(n):\n    return (", opening + right}
	solutions  = []string{right, baseOnly, "", "def f(n):", right}
)

func samplesText(texts []string) string {
	var b strings.Builder
	for i, text := range texts {
		fmt.Fprintf(&b, `{"task_id": "HumanEval/%d", "solution": %q}`+"\n", 4*i, text)
	}
	return b.String()
}

func resultsText() string {
	r := results{Hash: "abc", Eval: byTask{}}
	for i, verdicts := range [][2]string{{"pass", "pass"}, {"pass", "timeout"}, {"fail", "fail"}, {"fail", "pass"}, {"pass", "pass"}} {
		r.Eval[fmt.Sprint("HumanEval/", 4*i)] = []sample{{Solution: &solutions[i], Base: verdicts[0], Plus: &verdicts[1]}}
	}
	text, _ := json.Marshal(r)
	return string(text)
}

// folder returns a run's files with some added or replaced, or for empty text removed.
func folder(changes map[string]string) map[string]string {
	all := map[string]string{"m.jsonl": samplesText(solutions), "m.raw.jsonl": samplesText(rawReplies), "m_eval_results.json": resultsText()}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}

func TestARunIsFoundWhateverItsLayout(t *testing.T) {
	raw, code, graded := samplesText(rawReplies), samplesText(solutions), resultsText()
	for name, source := range map[string]*exchange.Source{
		"the usual names":      exchangetest.Source(t, folder(nil), "."),
		"any stems":            exchangetest.Source(t, map[string]string{"a.jsonl": code, "raw.jsonl": raw, "scores.json": graded}, "."),
		"sanitised afterwards": exchangetest.Source(t, map[string]string{"m-sanitized.jsonl": code, "m.jsonl": raw, "m-sanitized.eval_results.json": graded}, "."),
		"a run in a subfolder": exchangetest.Source(t, folder(map[string]string{"old/m.jsonl": code}), "."),
		"one file of two runs": exchangetest.Source(t, folder(map[string]string{"m-mlx.jsonl": code}), "m.jsonl"),
		"saved on Windows":     exchangetest.Source(t, folder(map[string]string{"m.raw.jsonl": "\uFEFF" + strings.ReplaceAll(raw, "\n", "\r\n\r\n")}), "."),
		"Showdown's archive": exchangetest.Source(t, map[string]string{
			"runs/x.json": manifestText, "raw/x/m.raw.jsonl": raw, "raw/x/m_eval_results.json": graded, "raw/x-mlx/m.jsonl": code,
		}, "runs/x.json"),
	} {
		t.Run(name, func(t *testing.T) {
			im, err := Read(t.Context(), source, exchange.Options{})
			exchangetest.WantStatuses(t, im, err, statuses)
			testenv.Equal(t, "the source is recognised", Claims(source), true)
			testenv.Equal(t, "the base tests' pass rate", im.Evaluation.Marks["base"], 0.6)
			testenv.Equal(t, "the plus tests' pass rate", im.Evaluation.Marks["plus"], 0.4)
		})
	}
}

func TestAFolderThatIsNotOneWholeRunIsRefused(t *testing.T) {
	for want, changes := range map[string]map[string]string{
		"several runs: m.jsonl, n.jsonl":       {"n.jsonl": samplesText(solutions)},
		"several runs: m_eval_results.json, n": {"n.json": resultsText()},
		"differ on HumanEval/4":                {"m.jsonl": strings.Replace(samplesText(solutions), "return n", "return 0", 1)},
		"differ on HumanEval/16":               {"m.raw.jsonl": samplesText(rawReplies[:4])},
		"no result file":                       {"m_eval_results.json": ""},
		"m.raw.jsonl:6":                        {"m.raw.jsonl": samplesText(rawReplies) + `{"task_id": "Hum`},
		"m.raw.jsonl:1":                        {"m.raw.jsonl": `{"task_id": "Hum`},
		`unknown status "success"`:             {"m_eval_results.json": strings.Replace(resultsText(), "timeout", "success", 1)},
	} {
		_, err := Read(t.Context(), exchangetest.Source(t, folder(changes), "."), exchange.Options{})
		exchangetest.WantRefusal(t, err, want)
	}
}

func TestAManifestDescribesTheRunAndItsCredentialsAreMasked(t *testing.T) {
	im, err := Read(t.Context(), exchangetest.Source(t, folder(map[string]string{"manifest.json": manifestText}), "."), exchange.Options{})
	exchangetest.WantStatuses(t, im, err, statuses)
	got := fmt.Sprintln(im.Name, im.Model.Name, *im.Runtime, *im.Evaluation.MaxTokens, im.Argv, im.Notes)
	if want := "tiny-mlx tiny mlx 4096 [serve --api-key [secret] --hf-token=[secret] -c 4096] [The manifest counts 4 empty replies, and the files hold 1.]\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestRescoringIgnoresTheOldVerdictsAndExportsTheCode(t *testing.T) {
	testenv.Program(t, "python3")
	testenv.Program(t, "bwrap")
	t.Setenv("GAINSAY_CACHE", t.TempDir())
	var data strings.Builder
	for i := range rawReplies {
		fmt.Fprintf(&data, `{"task_id": "HumanEval/%d", "prompt": "def f(n):\n", "entry_point": "f", "canonical_solution": "    return abs(n)", "base_input": [[1]], "plus_input": [[-1]]}`+"\n", 4*i)
	}
	source := exchangetest.Source(t, folder(map[string]string{"data.jsonl": data.String(), "m_eval_results.json": strings.Replace(resultsText(), "timeout", "pass", 1)}), ".")
	im, err := Read(t.Context(), source, exchange.Options{Rescore: true, Data: filepath.Join(source.Path, "data.jsonl")})
	exchangetest.WantStatuses(t, im, err, statuses)
	if !slices.Contains(im.Notes, "Rescoring changed 1 of the result file's plus verdicts, starting with HumanEval/4.") {
		t.Errorf("notes: %q", im.Notes)
	}

	problems := func() (*humaneval.Set, error) { return humaneval.Parse("data", im.Data, humaneval.Plus, 0) }
	code, raw, err := Export(t.Context(), evaluation.FromImport(&im.SessionImported, im.Answers), problems, false)
	testenv.Check(t, err)
	testenv.Equal(t, "the code taken from a reply", strings.TrimSpace(code[0].Solution), right)
	testenv.Equal(t, "the code of an empty reply", code[2].Solution, "")
	testenv.Equal(t, "the raw reply", raw[0].Solution, rawReplies[0])
}
