package input_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/breakdown"
	"gainsay/internal/exchange/colibricsv"
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/exchange/formats"
	"gainsay/internal/exchange/lmeval"
	"gainsay/internal/load/workload"
	"gainsay/internal/plan"
)

// reader returns all that is kept of a file.
type reader func(ctx context.Context, path string) ([]byte, error)

func asPlan(ctx context.Context, path string) ([]byte, error) {
	r, err := plan.Load(ctx, path, plan.Options{Elsewhere: true})
	if err != nil {
		return nil, err
	}
	r.Plan.Dir = ""
	return json.Marshal(r.Plan)
}

func asWorkload(kind string) reader {
	return func(_ context.Context, path string) ([]byte, error) {
		return workload.Prepare(&events.Workload{Kind: kind}, path)
	}
}

func asTask(name string) reader {
	return func(ctx context.Context, path string) ([]byte, error) {
		return task.Prepare(ctx, &events.Accuracy{Task: name}, path, 0, nil)
	}
}

func asProblems(_ context.Context, path string) ([]byte, error) {
	set, err := humaneval.Read(path, humaneval.Original, 0)
	if err != nil {
		return nil, err
	}
	return set.Stored, nil
}

func asImport(read func(context.Context, *exchange.Source, exchange.Options) (*exchange.Import, error)) reader {
	return func(ctx context.Context, path string) ([]byte, error) {
		source, err := exchange.Open(path)
		if err != nil {
			return nil, err
		}
		im, err := read(ctx, source, exchange.Options{})
		if err != nil {
			return nil, err
		}
		im.Source.Path, im.Source.Files = "", nil
		return json.Marshal(im)
	}
}

// asAnyImport lets the file's content choose the format.
func asAnyImport(ctx context.Context, path string) ([]byte, error) {
	in, err := formats.Open(path, "", exchange.Options{})
	if err != nil {
		return nil, err
	}
	return asImport(func(context.Context, *exchange.Source, exchange.Options) (*exchange.Import, error) {
		return in.Read(ctx)
	})(ctx, path)
}

func saved(t testing.TB, folder, text string) string {
	dir := filepath.Join(t.TempDir(), folder)
	path := filepath.Join(dir, "samples_x.json")
	testenv.Check(t, os.MkdirAll(dir, 0o700))
	testenv.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func gzipped(text string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write([]byte(text)) // a buffer takes anything
	_ = w.Close()
	return buf.String()
}

func replacing(from, to string) func(string) string {
	return func(text string) string { return strings.ReplaceAll(text, from, to) }
}

var anyFile = map[string]func(string) string{
	"BOM":         func(text string) string { return "\ufeff" + text },
	"CRLF":        replacing("\n", "\r\n"),
	"blank lines": replacing("\n", "\n\n"),
	"gzip":        gzipped,
	"fence":       func(text string) string { return "```text\n" + text + "\n```\n" },
	"UTF-16": func(text string) string {
		return testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	},
}

var anyTable = map[string]func(string) string{
	"semicolons": replacing(",", ";"),
	"tabs":       replacing(",", "\t"),
	"empty rows": replacing("\n", "\n,,\n"),
	"title":      func(text string) string { return "Run of May,\n,\n" + text },
	"capitals":   strings.NewReplacer("prompt,", "Prompt,", "answer", "ANSWER", "input_length", "Input Length", "req_idx", "REQ_IDX", "text,", "Text,").Replace,
}

// checkOtherEncodingsAreRefused saves text in encodings that could only be guessed.
func checkOtherEncodingsAreRefused(t *testing.T, read reader, text string) {
	t.Helper()
	before, _, found := strings.Cut(text, "é")
	if !found {
		before, text = text, text+"é\n"
	}
	notUnicode := fmt.Sprintf(":%d: the file is not Unicode", 1+strings.Count(before, "\n"))
	const unmarked = ":1: a zero byte, so the file is UTF-16 without a byte order mark"
	for saveAs, want := range map[encoding.Encoding]string{
		charmap.Windows1250: notUnicode, charmap.Windows1252: notUnicode, charmap.Windows1254: notUnicode, charmap.Macintosh: notUnicode,
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM): unmarked,
		unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM):    unmarked,
	} {
		_, err := read(t.Context(), saved(t, "other", testenv.Must(saveAs.NewEncoder().String(text))))
		if !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want bad input with %q", saveAs, err, want)
		} else if hint := errors.FlattenHints(err); !strings.Contains(hint, "Save it as UTF-8") {
			t.Errorf("%v: the hint %q does not say how to save the file", saveAs, hint)
		}
	}
}

func TestEveryFormatReadsTheSameHoweverItWasSaved(t *testing.T) {
	const colibri = "# eval_glm snap=/m/café tasks=arc limit=1 seed=7 started=2026-08-01T10:00:00\n" +
		"req_idx,task,qi,oi,contlen,contchars,gold,logprob,greedy\n0,arc,0,0,1,4,1,-3.5,0\n1,arc,0,1,1,2,1,-2.5,1\n# finished: 2/2 in 1s, exit=0\n"
	for name, format := range map[string]struct {
		read  reader
		table bool
		// kept must be in the result.
		text, kept string
	}{
		"plan":      {asPlan, false, "server:\n  command: sh --port {port} café\n  env: {A: 007, NAME: no}\naccuracy: off\n", `"A":"007","NAME":"no"`},
		"prompts":   {asWorkload("prompts"), true, "text,output_tokens\nCafé?,12\n", `"Café?"}],"output_tokens":12`},
		"ShareGPT":  {asWorkload("prompts"), false, "[\n" + `{"conversations": [{"from": "human", "value": "Café?"}]}` + "\n]", "Café?"},
		"Mooncake":  {asWorkload("mooncake"), true, "timestamp,input_length,output_length\n0,600,5\n1.5,7,8\n", `"at_ns":1500000,"in":7`},
		"WEKA":      {asWorkload("agentx"), false, `{"id": "é",` + "\n" + `"requests": [{"t": 0, "in": 130, "out": 20}]}`, `"in":130`},
		"qa":        {asTask("qa"), true, "prompt,answer\nCafé?,007\nTea?,no\n", `"Café?","answer":"007"`},
		"qa, JSON":  {asTask("qa"), false, `{"prompt": "Café?", "answer": "007"}` + "\n" + `{"prompt": "Half?", "answer": 0.50}`, `"answer":"0.50"`},
		"gsm8k":     {asTask("gsm8k"), true, "question,answer\nCafés?,#### 18\n", `Cafés?\nAnswer:","answer":"18"`},
		"choice":    {asTask("choice"), false, `{"ctx": "Café:", "choices": [" a", " b"], "gold": 1}` + "\n", `"gold":1`},
		"HumanEval": {asProblems, false, `{"task_id": "0", "prompt": "# é", "entry_point": "f", "test": "pass"}` + "\n", "# é"},
		"colibri":   {asImport(colibricsv.Read), true, colibri, `"correct":1`},
		"benchmark": {asAnyImport, false, `{"model_id": "é", "completed": 2,` + "\n" + `"output_throughput": 9.5}`, `"output_throughput":9.5`},
		"lm-eval":   {asImport(lmeval.Read), false, `{"doc_id": 0, "resps": [["é"]], "acc": 1}` + "\n", `"correct":1`},
		"EvalPlus":  {asImport(evalplus.Read), false, `{"hash": "a",` + "\n" + `"eval": {"H/0": [{"solution": "é", "base_status": "pass"}]}}`, `"correct":1`},
		"breakdown": {asImport(breakdown.Read), false, `{"session_id": "café",` + "\n" + `"baseline_tput": 123.5}`, "123.5"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, err := format.read(t.Context(), saved(t, "plain", format.text))
			if !bytes.Contains(want, []byte(format.kept)) {
				t.Fatalf("%s lacks %s: %v", want, format.kept, err)
			}
			checkOtherEncodingsAreRefused(t, format.read, format.text)
			ways := maps.Clone(anyFile)
			if format.table {
				maps.Copy(ways, anyTable)
			}
			for way, save := range ways {
				if got, err := format.read(t.Context(), saved(t, "mes données (2)", save(format.text))); !bytes.Equal(got, want) {
					t.Errorf("%s: %v\n got %s\nwant %s", way, err, got, want)
				}
			}
		})
	}
}
