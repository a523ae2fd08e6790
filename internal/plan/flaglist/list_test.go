package flaglist

import (
	"slices"
	"strings"
	"testing"

	"gainsay/internal/launch/engine"
)

// These follow the layout of each engine's help. The prose is made up.
const (
	llamaHelp = `----- things -----

-h,    --help, --usage                  shows this
-t,    --threads N                      how many (default: -1)
                                        (env: LLAMA_ARG_THREADS)
-ub,   --ubatch-size N                  how much at once (default:
                                        512)
-fa,   --flash-attn [on|off|auto]       which kernel, as with
                                        --not-a-flag in other programs
-kvu,  --kv-unified, -no-kvu, --no-kv-unified
                                        one buffer
-ctk,  --cache-type-k TYPE              how keys are kept
                                        allowed values: f16, q8_0,
                                        q4_0
                                        (default: f16)
--spec-type none,ngram-mod,ngram-cache
                                        how to guess
--draft, --draft-max N                  the argument has been removed. use --spec-draft-n-max
                                        (env: LLAMA_ARG_DRAFT_MAX)
--preset-1.5b                           a name with a dot
-ts,   --tensor-split N0,N1,N2,...      shares
-m,    --model FNAME                    the weights
--port PORT                             where
`
	argparseHelp = `usage: server [--in-the-usage X]
Search with
--help=Group, for one.

options:
  --port PORT           Where.
  --model-path M, --model M
                        The weights.
  --max-num-seqs MAX_NUM_SEQS
  --max-num-batched-tokens N
  --tensor-parallel-size N, --tp-size N, -tp N
  --mem-fraction-static F
  --enable-prefix-caching, --disable-prefix-caching
  --disable-sliding-window, --enable-sliding-window
  --enforce-eager, --no-enforce-eager
  --compilation-config C, -cc C
  --optimization-level L
  --dtype {auto,half}, -d {auto,half}   Which.
  --kv_cache_dtype ['auto', 'fp8']
  --tool-call-parser {a,b} or a plugin's name
`
	ollamaHelp = `Flags:
  -h, --help   shows this

Environment Variables:
      OLLAMA_HOST                   where
      OLLAMA_NUM_PARALLEL           how many
`
)

func parse(t *testing.T, engineName, help string) *List {
	t.Helper()
	l, err := Parse(engineName, help)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestFindReadsAFlagAsItsEngineDoes(t *testing.T) {
	for _, c := range []struct{ engine, help, takes, lacks string }{
		{engine.LlamaCPP, llamaHelp, "-t --threads -no-kvu --no-kv-unified --ubatch_size --preset-1.5b", "--thread --not-a-flag --draft-max --no-threads --threads.x -t2"},
		{
			engine.VLLM, argparseHelp,
			`--max_num_seqs=4 --max-num-s -tp -cc.mode --compilation_config.a_b=1 -O3 --no-enforce-eager --disable-prefix-caching
			--no-enable-prefix-caching --no_disable_sliding_window --headless-client-handshake-address`,
			"--max-num --in-the-usage --help --no-disable-prefix-caching --no-max-num-seqs --speculative-config.method",
		},
		{engine.SGLang, argparseHelp, "--mem-frac --tp --model --tp-size=2 --mod", "--mem_fraction_static --max-num --compilation-config.mode -O3"},
		{engine.Ollama, ollamaHelp, "-h", "--port"},
	} {
		l := parse(t, c.engine, c.help)
		for word := range strings.FieldsSeq(c.takes + " " + c.lacks) {
			if want := slices.Contains(strings.Fields(c.takes), word); (l.Find(word) != nil) != want {
				t.Errorf("%s takes %s: want %v", c.engine, word, want)
			}
		}
	}
}

func TestValuesAndDefaultsAreRead(t *testing.T) {
	llama, vllm := parse(t, engine.LlamaCPP, llamaHelp), parse(t, engine.ATOM, strings.Replace(argparseHelp, "--port", "--server-port", 1))
	for _, c := range []struct {
		flag            *Flag
		allows, refuses string
	}{
		{llama.Find("-fa"), "auto 1", "maybe"},
		{llama.Find("-ctk"), "f16 q4_0", "q5_0 default"},
		{llama.Find("--spec-type"), "ngram-mod,ngram-cache", "ngram ngram-mod,x"},
		{llama.Find("-ts"), "3,1", ""},
		{vllm.Find("--dtype"), "half", "fp8"},
		{vllm.Find("--kv_cache_dtype"), "fp8", "half"},
		{vllm.Find("--tool-call-parser"), "mine", ""},
	} {
		for value := range strings.FieldsSeq(c.allows + " " + c.refuses) {
			switch want := slices.Contains(strings.Fields(c.allows), value); {
			case c.flag.Allows(value) != want:
				t.Errorf("%+v allows %s: want %v", c.flag, value, want)
			case !c.flag.TakesValue:
				t.Errorf("%+v takes no value", c.flag)
			}
		}
	}
	switch f := llama.Find("-ub"); {
	case f.Default != "512":
		t.Errorf("the default of -ub is %q, want 512", f.Default)
	case llama.Find("-kvu").TakesValue:
		t.Error("the switch -kvu takes a value")
	case llama.Find("-h").TakesValue:
		t.Error("the switch -h takes a value")
	}
	switch l := parse(t, engine.Ollama, ollamaHelp); {
	case !l.Reads("OLLAMA_NUM_PARALLEL"):
		t.Errorf("OLLAMA_NUM_PARALLEL is not among %q", l.variables)
	case l.Reads("OLLAMA_PARALLEL"):
		t.Error("OLLAMA_PARALLEL is accepted, though the help lacks it")
	case !l.Reads("GGML_X"):
		t.Error("GGML_X is refused, though the help lists only OLLAMA_ variables")
	}
}

func TestAdviceNamesARealFlag(t *testing.T) {
	llama, sglang := parse(t, engine.LlamaCPP, llamaHelp), parse(t, engine.SGLang, argparseHelp)
	for got, want := range map[string]string{
		llama.advice("--treads"):               "Did you mean --threads?",
		llama.advice("--kv"):                   "Did you mean --kv-unified?",
		llama.advice("--ctk"):                  "Did you mean -ctk?",
		llama.advice("--draft"):                "Its help says: the argument has been removed. use --spec-draft-n-max",
		llama.advice("--tensor-parallel-size"): "The nearest is --tensor-split.",
		sglang.advice("--max_num_seqs"):        "Did you mean --max-num-seqs?",
		sglang.advice("--max-num"):             "It is the start of several, such as --max-num-batched-tokens, --max-num-seqs.",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestIncompleteHelpIsRefused(t *testing.T) {
	for _, help := range []string{"", "Found 1 match:\n  --allow-all\n"} {
		if l, err := Parse(engine.VLLM, help); err == nil {
			t.Errorf("%q gave %+v", help, l)
		}
	}
}
