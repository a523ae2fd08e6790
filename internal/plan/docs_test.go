package plan_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"gainsay/schemas"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// defaultsWrittenOut has the defaults that the descriptions of the keys state, apart from its name, budget, command and variant.
const defaultsWrittenOut = `
name: nightly
seed: 1
budget: 2h
server:
  engine: openai
  command: my-server --port {port}
  env: {}
  args_env: null
  deny_args: [--no-enable-prefix-caching]
  stall_timeout: 15m
workload:
  kind: synthetic
  api: chat
  input_tokens: 1024
  output_tokens: 256
  concurrency: 16
  rate: null               # a closed loop
  requests: null           # sized from the baseline
  warmup_requests: 16
  request_timeout: 10m
grading:
  mode: tune
  objective: output_throughput
  min_gain_pct: 1
  noise_pct: 5
  false_keep_rate: 0.01
  max_pairs: 10
  limits: {}
fidelity:
  data: null
  limit: null
  max_divergence: 0.01
accuracy: null
variants:
  - name: fp8-kv
    extra_args: --kv-cache-dtype fp8
sweep: null
`

func examples(t *testing.T) []string {
	paths, _ := filepath.Glob("../../examples/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	return paths
}

const emptyKeys = `
server:
  command: my-server --port {port}
  requires: {}
  container: null
  url: null
grading: {per_gpu: false}
accuracy: {data: null, limit: null, max_tokens: null, extract: null}
fidelity: {data: null, limit: null, max_divergence: null}
variants: [{name: v, extra_envs: {}, remove_args: [], unset_envs: [], args_mode: append, command: null}]
search: null
`

func TestWritingTheDefaultsOutChangesNothing(t *testing.T) {
	f := newFolder(t)
	equal(t, "the defaults", f.must(t, defaultsWrittenOut),
		f.must(t, "name: nightly\nbudget: 2h\n"+minimal+"variants: [{name: fp8-kv, extra_args: [--kv-cache-dtype, fp8]}]"))
	equal(t, "empty keys", f.must(t, emptyKeys), f.must(t, minimal+"variants: [{name: v}]\naccuracy: on\nfidelity: on"))
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	parse := func(text []byte, err error) any {
		must(err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		must(err)
		return value
	}
	fromYAML := func(text string) (value any) {
		must(yaml.Unmarshal([]byte(text), &value))
		return parse(json.Marshal(value))
	}
	compiler := jsonschema.NewCompiler()
	must(compiler.AddResource("plan.json", parse(schemas.Files.ReadFile("plan.json"))))
	schema, err := compiler.Compile("plan.json")
	must(err)

	good := []string{defaultsWrittenOut, emptyKeys, minimal + "accuracy: off\nworkload: {output_tokens: natural}"}
	for _, path := range examples(t) {
		good = append(good, readFile(t, path))
	}
	for _, text := range good {
		if err := schema.Validate(fromYAML(text)); err != nil {
			t.Errorf("%v\n%s", err, text)
		}
	}
	for _, bad := range []string{"sede: 1", "workload: {concurrency: 0}", "accuracy: {when: never}", "accuracy: {limt: 1}", "budget: 5", "variants: [{}]"} {
		if schema.Validate(fromYAML(minimal+bad)) == nil {
			t.Errorf("the schema allows %s", bad)
		}
	}
}
