package colibri

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

// The model in testdata is a small byte-level BPE with GLM's pre-tokenizer and
// added tokens. The ids in these tests are those of Python's tokenizers.

// editedModel opens a copy of the model in which one file has from replaced by to.
func editedModel(t *testing.T, name, from, to string) (*Model, error) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/model")); err != nil {
		t.Fatal(err)
	}
	text := string(testenv.Must(os.ReadFile(filepath.Join(dir, name))))
	if !strings.Contains(text, from) {
		t.Fatalf("%s lacks %s", name, from)
	}
	if err := os.WriteFile(filepath.Join(dir, name), []byte(edit(text, from, to)), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open("/elsewhere", map[string]string{"SNAP": dir})
}

func likelihood(prompt string, continuations ...string) task.Question {
	return task.Question{Form: task.Likelihood, Prompt: prompt, Continuations: continuations}
}

// colours is a task of two items, a and b, with two choices each.
func colours(t *testing.T) task.Task {
	path, spec := filepath.Join(t.TempDir(), "items.jsonl"), events.Accuracy{Task: "choice"}
	rows := `{"id": "a", "ctx": "Answer:", "choices": [" red", " blue"], "gold": 0}
{"id": "b", "ctx": "Answer:", "choices": [" A", " red"], "gold": 1}`
	if err := os.WriteFile(path, []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	blob := testenv.Must(task.Prepare(t.Context(), &spec, path, 0, nil))
	return testenv.Must(task.Open(spec, blob))
}

func batchOf(t *testing.T, ranges ...events.Range) *Batch {
	return testenv.Must(testenv.Must(Open("testdata", map[string]string{"SNAP": "model"})).Batch(t.Context(), colours(t), ranges))
}

func TestTheContextEndsWhereItsTokensFirstDiffer(t *testing.T) {
	bare := testenv.Must(Open("testdata", map[string]string{"SNAP": "model", "EVAL_PREFIX": ""}))
	for name, c := range map[string]struct {
		question task.Question
		want     string
	}{
		"at the join":              {likelihood("Answer:", " red", " blue"), "[2 1 296 25 284 2 1 296 25 294]"},
		"before a merged token":    {likelihood("Answer: wat", "er"), "[2 1 296 25 295]"},
		"apart when all merges":    {likelihood("re", "d"), "[2 1 81 68 67]"},
		"look-ahead, added tokens": {likelihood("IT'S", "   12345 é漢\n\n<think> sky  "), "[4 15 40 51 6 50 280 220 261 19 20 220 127 102 162 120 95 279 300 285 280]"},
	} {
		if got := fmt.Sprint(testenv.Must(bare.Requests(c.question))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	for _, q := range []task.Question{likelihood("", " red"), likelihood("Answer:", ""), {Form: task.Chat, Prompt: "Hello"}} {
		if requests, err := bare.Requests(q); !badinput.Is(err) {
			t.Errorf("%+v gives %v, %v", q, requests, err)
		}
	}
}

func TestTheTokenizerFollowsItsFilesSettings(t *testing.T) {
	for name, c := range map[string]struct{ from, to, text, want string }{
		"no normalizer":         {"", "", "e\u0301", "[68 136 223]"},
		"NFC":                   {`"normalizer":null`, `"normalizer":{"type":"NFC"}`, "e\u0301", "[127 102]"},
		"a merge as one string": {`["a","t"]`, `"a t"`, "cat", "[66 257]"},
		"ignore_merges":         {`["12","3"],`, "", "123", "[261]"},
		"GPT-2's split":         {`"use_regex":false`, `"use_regex":true`, "?\n", "[30 198]"},
	} {
		m := testenv.Must(editedModel(t, "tokenizer.json", c.from, c.to))
		if got := fmt.Sprint(m.encode(c.text)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyAGLMModelGetsItsPrefix(t *testing.T) {
	for kind, want := range map[string]string{"ChatGLM": "[4 1 298 299 296 25 284]", "olmoe": "[2 1 296 25 284]"} {
		m := testenv.Must(editedModel(t, "config.json", "glm_moe_dsa", kind))
		if got := fmt.Sprint(testenv.Must(m.Requests(likelihood("Answer:", " red")))); got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}

func TestTheFileHoldsTheQuestionsThatWereAskedFor(t *testing.T) {
	path := testenv.Must(batchOf(t, events.Range{Min: 1, Max: 1}, events.Range{Min: 4, Max: 4}).WriteFile(t.TempDir()))
	const want = "4 2 298 299 296 25 220 32\n4 1 298 299 296 25 284\n4 1 298 299 296 25 284\n4 1 298 299 296 25 294\n"
	switch got, mode := string(testenv.Must(os.ReadFile(path))), testenv.Must(os.Stat(path)).Mode(); {
	case got != want:
		t.Errorf("the file holds\n%s\nwant\n%s", got, want)
	case mode != 0o600:
		t.Errorf("the file has mode %v, want 0600", mode)
	}
}

func TestOnlyABatchNeedsTheVocabulary(t *testing.T) {
	for size, want := range map[string]string{"299": "gives the id 299", "null": "vocab_size is missing", "[": "config.json"} {
		m := testenv.Must(editedModel(t, "config.json", "320", size))
		testenv.Must(m.Requests(likelihood("Answer:", " red")))
		switch _, err := m.Batch(t.Context(), colours(t), []events.Range{{}}); {
		case !badinput.Is(err):
			t.Errorf("want bad input, got %v", err)
		case !strings.Contains(err.Error(), want):
			t.Errorf("vocab_size %s: got %v, want %q", size, err, want)
		}
	}
}

func TestATokenizerThatWouldBeMisreadIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{`"normalizer":null`, `"normalizer":{"type":"Lowercase"}`, "normalizer Lowercase"},
		{`"lstrip":false`, `"lstrip":true`, "[gMASK] uses lstrip"},
		{`"post_processor":{"type":"ByteLevel"`, `"post_processor":{"type":"Sequence","processors":[{"type":"TemplateProcessing","single":[{},{}]}]`, "adds tokens"},
		{`"type":"Split"`, `"type":"Digits"`, "Digits"},
		{`"behavior":"Isolated"`, `"behavior":"Removed"`, "Split Removed"},
		{`"add_prefix_space":false`, `"add_prefix_space":true`, "add_prefix_space"},
		{`"type":"BPE"`, `"type":"WordPiece"`, "WordPiece"},
		{`"id":298`, `"id":-1`, "out of range"},
		{`"vocab"`, `"words"`, "no vocabulary"},
		{`{`, `version https://git-lfs`, "invalid character"},
	} {
		switch _, err := editedModel(t, "tokenizer.json", c[0], c[1]); {
		case !badinput.Is(err):
			t.Errorf("want bad input, got %v", err)
		case !strings.Contains(err.Error(), c[2]):
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}
