package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/sessions"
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
	testenv.Equal(t, "the baseline's score", *s.Baseline.Accuracy.Score, 1)
	testenv.Equal(t, "the variant's reason", s.Verdicts[0].Reason, "accuracy_drop")
	u.wantText("show", u.run(0, "show").stdout.String(), "--baseline-score is ignored")

	c := printedAs[evaluation.Comparison](u, "comparison", 0, "compare", "tune", "tune:all:wrong")
	testenv.Equal(t, "B's name", c.B.Name, "tune:all:wrong")
	testenv.Equal(t, "items that only A got right", c.OnlyA, items)
	testenv.Equal(t, "flipped items", len(c.Flipped), items)
	if want := 2.0 / (1 << items); math.Abs(*c.McNemarP-want) > 1e-12 {
		t.Errorf("McNemar's p is %v, want %v", *c.McNemarP, want)
	}
	u.wantText("compare", u.run(2, "compare", "tune:all:wrong", s.Session+":all:wrong").stderr.String(), "are one run")
	u.wantText("compare", u.run(2, "compare", "tune", "tune:broken").stderr.String(), `no answers of a variant "broken"`)

	outputs := printedAs[[]sessions.Output](u, "logs", 0, "logs", "--variant", "all:wrong")
	testenv.Equal(t, "the variant has output", len(outputs) > 0, true)
	for _, o := range outputs {
		testenv.Equal(t, "whose output it is", o.Of, "all:wrong (candidate)")
		if o.Stream == "stderr" {
			u.wantText("the variant's stderr", o.Text, "--wrong 1")
		}
	}
	u.wantText("logs", u.run(0, "logs", "tune", "--variant", "broken").stdout.String(), "== broken (candidate)", "unrecognized arguments: --no-such-flag")
	u.wantText("logs", u.run(2, "logs", "--variant", "borken").stderr.String(), `no variant "borken"`, "all:wrong, broken")
}
