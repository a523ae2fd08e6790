//go:build e2e

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/base/diskcache"
	"gainsay/internal/dev/testenv"
)

func TestRealRescoredQwythosRunsGiveThePublishedFigures(t *testing.T) {
	u := newUser(t)
	llama, mlx := qwythos(t)
	data := testenv.SharedData(t, "evals/evalplus/HumanEvalPlus.jsonl.gz")
	a, b := u.session(0, "import", llama, "--rescore", "--data", data), u.session(0, "import", mlx, "--rescore", "--data", data)
	u.wantQwythosFigures(a.Session, b.Session)
	u.wantText("compare", u.run(2, "compare", a.Session, llama).stderr.String(), "are one run")
}

// The rescoring benchmark installs EvalPlus where this looks for it.
func TestRealEvalPlusAcceptsAnExportAndAgrees(t *testing.T) {
	u := newUser(t)
	cache, err := diskcache.Dir()
	if err != nil {
		t.Fatal(err)
	}
	evaluate := filepath.Join(cache, "peers", "evalplus", "bin", "evalplus.evaluate")
	if _, err := os.Stat(evaluate); err != nil {
		testenv.Missing(t, evaluate)
	}
	set, err := humaneval.Read(testenv.SharedData(t, "evals/evalplus/HumanEvalPlus-Mini.jsonl.gz"), humaneval.Plus, 4)
	if err != nil {
		t.Fatal(err)
	}
	u.write("data.jsonl", string(set.Stored))
	var answers strings.Builder
	for i, p := range set.Problems {
		fenced := "Here:\n```python\n" + p.Prompt
		reply := []string{fenced + p.Canonical + "\n```\nDone.", fenced + "    return 7\n```", fenced + p.Canonical + "\n```", " "}[i]
		if err := json.NewEncoder(&answers).Encode(map[string]string{"task_id": p.ID, "solution": reply}); err != nil {
			t.Fatal(err)
		}
	}
	u.write("in.raw.jsonl", answers.String())
	u.wantCard(u.session(0, "import", "in.raw.jsonl", "--rescore", "--data", "data.jsonl"), 2, 1, 1, 0, 0, 0)
	u.run(0, "export", "--format", "evalplus", "-o", "out.jsonl")

	// These solutions are the publisher's and this test's own, so they need no sandbox.
	u.env = append(u.env, "HUMANEVAL_OVERRIDE_PATH="+u.path("data.jsonl"), "XDG_CACHE_HOME="+t.TempDir())
	u.wantText("EvalPlus", u.wait(u.spawn(evaluate, "humaneval", "--samples", "out.jsonl"), 0).stdout.String(), "pass@1:\t0.500")
	back := u.session(0, "import", "out.jsonl")
	u.wantCard(back, 2, 1, 1, 0, 0, 0)
	if !slices.ContainsFunc(back.Imported.Files, func(f events.SourceFile) bool { return f.Name == "out_eval_results.json" }) {
		t.Errorf("EvalPlus's own results were not read: %v", back.Imported.Files)
	}
	u.wantText("compare", u.run(2, "compare", "in", "out").stderr.String(), "every reply is the same")
}
