package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"gainsay/events"
)

func TestWhichCheckDecides(t *testing.T) {
	const script = "server:\n  engine: script\n  command: sh run.sh\n"
	for _, c := range []struct {
		plan   string
		noEval bool
		want   string
	}{
		{plan: minimal, want: "fidelity, or else recall"},
		{plan: minimal + "accuracy:\nfidelity:\n", want: "fidelity, or else recall"},
		{plan: minimal + "fidelity: {max_divergence: 0.02}\n", want: "fidelity, or else recall"},
		{plan: minimal + "fidelity: off\n", want: "recall"},
		{plan: minimal + "accuracy: {}\n", want: "recall"},
		{plan: minimal + "accuracy: {keys: 3}\n", want: "recall"},
		{plan: minimal + "accuracy: {task: recall}\nfidelity: on\n", want: "recall and fidelity"},
		{plan: minimal + "accuracy: off\n"},
		{plan: minimal + "accuracy: off\nfidelity: {limit: 200}\n"},
		{plan: minimal + "fidelity: {limit: 200}\n", noEval: true},
		{plan: minimal, noEval: true},
		{plan: script, want: events.QualityGate},
	} {
		f := newFolder(t)
		f.add(t, "run.sh", "")
		f.options.NoEval = c.noEval
		p := f.must(t, c.plan)
		var checks []string
		if p.Accuracy != nil {
			checks = append(checks, p.Accuracy.Task)
		}
		if p.Fidelity != nil && p.Fidelity.StandIn != nil {
			checks = append(checks, "fidelity, or else "+p.Fidelity.StandIn.Task)
		} else if p.Fidelity != nil {
			checks = append(checks, "fidelity")
		}
		equal(t, c.plan, strings.Join(checks, " and "), c.want)
	}
}

func TestFidelityIsCheckedWhenTheTaskIs(t *testing.T) {
	for text, want := range map[string]string{
		"fidelity: on\n": events.BeforeKeep, "fidelity: on\naccuracy: {when: always}\n": events.Always, "fidelity: on\ngrading: {mode: regression}\n": events.Always,
		"fidelity: {when: always}\n": events.Always, "fidelity: {when: always}\naccuracy: {when: always}\n": events.Always,
	} {
		equal(t, text, newFolder(t).must(t, minimal+"variants: [{name: v}]\n"+text).Fidelity.When, want)
	}
	for _, text := range []string{"fidelity: {when: always}\naccuracy: {when: before_keep}\n", "fidelity: {when: before_keep}\naccuracy: {when: always}\n"} {
		if _, err := newFolder(t).parse(t, minimal+text); err == nil || !strings.Contains(err.Error(), "accuracy.when is") {
			t.Errorf("%q: %v, want an error that names both", text, err)
		}
	}
}

func TestFidelityTakesTheUsersRequests(t *testing.T) {
	f := newFolder(t)
	var rows strings.Builder
	for i := range 150 {
		fmt.Fprintf(&rows, `{"messages":[{"role":"user","content":"Question %d"}]}`+"\n", i)
	}
	f.add(t, "rows.jsonl", rows.String())
	for text, want := range map[string]string{
		"workload: {kind: prompts, data: rows.jsonl}\n":                    "workload 150 0.01",
		"fidelity: {data: rows.jsonl, limit: 100, max_divergence: 0.02}\n": "file 100 0.02",
	} {
		spec := f.must(t, minimal+text).Fidelity
		equal(t, text, fmt.Sprint(spec.Source, " ", spec.Requests, " ", spec.MaxDivergence), want)
	}
	const variant = "variants: [{name: a, extra_args: --a}]\n"
	for text, want := range map[string]string{
		"fidelity: {data: rows.jsonl, limit: 20}\n" + variant: "fidelity.limit: 20 requests can never show",
		"fidelity: {data: absent.jsonl}\n":                    "fidelity.data",
		"fidelity: {limit: 5}\n":                              "fidelity.limit",
		"fidelity: {max_divergence: 0}\n":                     "fidelity.max_divergence",
		"fidelity: maybe\n":                                   "a section or off",
	} {
		if _, err := f.parse(t, minimal+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
