package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/summary"
)

func TestAVariantsAnswersAndOutputAreFoundByItsName(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const items = 8
	var data strings.Builder
	for i := range items {
		fmt.Fprintf(&data, `{"prompt": "Spell the code of agent %d.", "answer": "%03d"}`+"\n", i, i)
	}
	u.write("qa.jsonl", data.String())
	u.write("serve.sh", "#!/bin/sh\necho \"serving with $*\" >&2\nexec gainsay simulate --answers qa.jsonl --ttft 40ms --gap 20ms \"$@\"\n")
	u.write("plan.yaml", `name: tune
server: {engine: openai, command: "./serve.sh --port {port}"}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 4, requests: 4, warmup_requests: 4}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: {task: qa, data: qa.jsonl, max_drop_pct: 30, when: always}
variants:
  - {name: "all:wrong", extra_args: --speed 4 --wrong 1}
  - {name: broken, extra_args: --no-such-flag}
`)

	// Had the stated score stood in for the baseline's, the variant would have matched it.
	s := u.session(0, "run", "plan.yaml", "--baseline-score", "0")
	if v := s.Verdicts[0]; *s.Baseline.Accuracy.Score != 1 || v.Reason != "accuracy_drop" {
		t.Fatalf("the baseline scored %v, and the variant got %+v", *s.Baseline.Accuracy.Score, v)
	}
	u.wantText("show", u.run(0, "show").stdout.String(), "--baseline-score is ignored")

	c := printedAs[evaluation.Comparison](u, "comparison", 0, "compare", "tune", "tune:all:wrong")
	if c.B.Name != "tune:all:wrong" || c.OnlyA != items || len(c.Flipped) != items || math.Abs(*c.McNemarP-2.0/(1<<items)) > 1e-12 {
		t.Errorf("comparison: %+v", c)
	}
	u.wantText("compare", u.run(2, "compare", "tune:all:wrong", s.Session+":all:wrong").stderr.String(), "are one run")
	u.wantText("compare", u.run(2, "compare", "tune", "tune:broken").stderr.String(), `no answers of a variant "broken"`)

	outputs := printedAs[[]summary.Output](u, "logs", 0, "logs", "--variant", "all:wrong")
	if len(outputs) == 0 || slices.ContainsFunc(outputs, func(o summary.Output) bool {
		return o.Of != "all:wrong (candidate)" || o.Stream == "stderr" && !strings.Contains(o.Text, "--wrong 1")
	}) {
		t.Errorf("the variant's output: %+v", outputs)
	}
	u.wantText("logs", u.run(0, "logs", "tune", "--variant", "broken").stdout.String(), "== broken (candidate)", "unrecognized arguments: --no-such-flag")
	u.wantText("logs", u.run(2, "logs", "--variant", "borken").stderr.String(), `no variant "borken"`, "all:wrong, broken")
}
