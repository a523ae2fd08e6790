package plan_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"gainsay/internal/launch/recipe"
)

func TestHyperloomsVariantsLoadAsTheyAre(t *testing.T) {
	const base = "A=1 B=2 vllm serve m --cuda-graph-bs 1 2 4 --enforce-eager -tp 2 --dtype half"
	const address = " --host 127.0.0.1 --port 1"
	for row, want := range map[string]string{
		// Every key, as a grid's row is serialised.
		`"extra_args": "--block-size 1", "extra_envs": {}, "remove_args": [], "unset_envs": [], "args_mode": "append", "note": "", "provenance": "default_grid"`: base + " --block-size 1",
		// A stored row, and rows with both names.
		`"extra_server_args": "--dtype=auto", "extra_envs": {"C": "0"}, "remove_args": null, "args_mode": ""`: "A=1 B=2 C=0 vllm serve m --cuda-graph-bs 1 2 4 --enforce-eager -tp 2 --dtype=auto",
		`"extra_args": "", "extra_server_args": "--level 2"`:                                                  base + " --level 2",
		`"extra_args": "--level 2", "extra_server_args": ""`:                                                  base + " --level 2",
		`"extra_args": "--level 2", "extra_server_args": "--level 2"`:                                         base + " --level 2",
		// JSON is bare, or in the quotes that its author typed.
		`"extra_args": "--compilation-config {\"cudagraph_mode\":\"FULL\",\"custom_ops\":[\"all\"]}"`:      base + ` --compilation-config {"cudagraph_mode":"FULL","custom_ops":["all"]}`,
		`"extra_args": "--online_quant_config '{\"exclude_layer\": [\"*expert*\"]}'"`:                      base + ` --online_quant_config {"exclude_layer": ["*expert*"]}`,
		`"extra_args": "--cudagraph-capture-sizes [1,2,64] --attention_config.use_fp4_indexer_cache=True"`: base + " --cudagraph-capture-sizes [1,2,64] --attention_config.use_fp4_indexer_cache=True",
		`"extra_args": "--no-enable-prefix-caching"`:                                                       base,
		// Unsets come before extra_envs, whose values need not be text.
		`"extra_envs": {"A": 0, "C": true, "D": 0.90}, "unset_envs": ["A", "B"]`: "A=0 C=true D=0.90" + base[len("A=1 B=2"):],
		// One spec may name several flags, each perhaps with the value that it must have.
		`"remove_args": ["--cuda-graph-bs --enforce-eager", "--dtype=auto"]`: "A=1 B=2 vllm serve m -tp 2 --dtype half",
		`"remove_args": ["--dtype half"], "extra_args": "--dtype auto"`:      "A=1 B=2 vllm serve m --cuda-graph-bs 1 2 4 --enforce-eager -tp 2 --dtype auto",
		`"args_mode": "replace", "extra_server_args": "--block-size 1"`:      "A=1 B=2 vllm serve m --block-size 1",
		`"args_mode": "Replace", "extra_server_args": "--block-size 1"`:      "A=1 B=2 vllm serve m --block-size 1",
	} {
		text := `{"server": {"command": "` + base + `"}, "variants": [{"name": "kv fp8/e4m3", ` + row + `}]}`
		if !json.Valid([]byte(text)) {
			t.Fatalf("the test's own row is not JSON: %s", row)
		}
		p := newFolder(t).must(t, text)
		l, _, err := recipe.Apply(p.Server, p.Server.Baseline, p.Variants[0])
		if err != nil {
			t.Fatal(err)
		}
		words, env, err := recipe.Bind(p.Server, l, 1)
		var variables []string
		for name, value := range env {
			variables = append(variables, name+"="+value)
		}
		slices.Sort(variables)
		if got := strings.Join(append(variables, words...), " "); err != nil || got != want+address {
			t.Errorf("%s\n got %s, %v\nwant %s", row, got, err, want+address)
		}
	}
}
