package humaneval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/internal/accuracy/sandbox"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

// testGrader has little memory, so that a solution fills it quickly.
func testGrader(t *testing.T) *Grader {
	t.Helper()
	return graderWith(t, 192<<20)
}

func graderWith(t *testing.T, memory int64) *Grader {
	t.Helper()
	testenv.Program(t, "python3")
	t.Setenv("GAINSAY_CACHE", t.TempDir())
	g, err := newGrader(t.Context(), sandbox.Config{MemoryBytes: memory})
	if badinput.Is(err) {
		testenv.Missing(t, "a working sandbox ("+err.Error()+")")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g
}

// problem has the base input 1, and the plus inputs 2 and 3.
func problem(canonical string) *Problem {
	return &Problem{
		ID: "Made/0", Prompt: "def f(x):\n    'Help.'\n", EntryPoint: "f", Canonical: "    return " + canonical,
		Test: "def check(candidate):\n    assert candidate(1) == 1", BaseInput: []byte("[[1]]"), PlusInput: []byte("[[2], [3]]"),
	}
}

func TestSanitizeKeepsWhatTheEntryPointNeeds(t *testing.T) {
	g := testGrader(t)
	const f = "def f(x):\n    return x"
	for name, c := range map[string]struct{ reply, want string }{
		"fenced":           {"Here it's:\n```python\n" + f + "\n\nprint(f(1))\n```\nThat is all.", f},
		"no fence":         {"Try this one:\r\n" + strings.ReplaceAll(f, "\n", "\r\n"), f},
		"longest block":    {"```\ndef f(x):\n    return 0\n```\n```\n" + f + "\nf(1)\n```", f},
		"earliest of ties": {"```\n" + f + "\n```\n```\ndef f(x):\n    return 0\n```", f},
		"first definition": {f + "\ndef f(x):\n    return 0", f},
		"stub is skipped":  {"def f(x):\n    pass\n" + f, f},
		"reachable only": {
			"N = 'é'; M = 2\ndef g():\n    return N\ndef h():\n    return M\ndef f(x):\n    return g()\nimport os\nif __name__ == '__main__':\n    f(1)",
			"import os\nN = 'é'\ndef g():\n    return N\ndef f(x):\n    return g()",
		},
		"cut off":       {"```python\n" + f + "\n    y = [1,\n", f},
		"colour codes":  {"\x1b[1m" + f + "\x1b[0m", f},
		"nothing kept":  {"a = 1\nprint(a)", "a = 1\nprint(a)"},
		"no code":       {"I cannot do that.\nSorry about it.", "I cannot do that."},
		"zero byte":     {"\x00\n" + f, f},
		"deep brackets": {strings.Repeat("(", 5000) + "\n" + f, f},
		"long ramble":   {strings.Repeat("Let me think (again).\n", 1000) + f, f},
	} {
		if got, err := g.Sanitize(t.Context(), problem("x"), c.reply); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestOutputsAreComparedByEvalPlusRules(t *testing.T) {
	g := testGrader(t)
	for _, c := range []struct {
		canonical, returned string
		atol                float64
		base, plus          Status
	}{
		{"x", "x", 0, Pass, Pass},
		{"x", "min(x, 2)", 0, Pass, Fail},
		{"x", "0", 0, Fail, ""},
		{"x", "float(x)", 0, Pass, Pass},
		{"x", "x + 1e-9", 0, Fail, ""},
		{"[x]", "(x,)", 0, Fail, ""},
		{"x / 3", "x / 3 + 9e-7", 0, Pass, Pass},
		{"x / 3", "x / 3 + 2e-6", 0, Fail, ""},
		{"x / 3", "x / 3 + 2e-6", 1e-4, Pass, Pass},
		{"x * 1e9", "x * 1e9 + 50", 0, Pass, Pass},
		{"x + 1e-9", "x", 0, Fail, ""},
		{"x / 3", "float('nan')", 0, Fail, ""},
		{"float('inf')", "1.0", 0, Fail, ""},
		{"[x / 3, 1.0]", "[x / 3 + 9e-7, 1.0]", 0, Pass, Pass},
		{"[x / 3, 1.0]", "[x / 3]", 0, Fail, ""},
		{"10 ** 5000", "10 ** 5000 + x - 1", 0, Pass, Fail},
	} {
		p := problem(c.canonical)
		p.Tolerance = c.atol
		got, err := g.Check(t.Context(), Plus, p, "def f(x): return "+c.returned)
		if err != nil || got.Base != c.base || got.Plus != c.plus || got.Passed() != (got.Detail == "") {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestAnyRootOfThePolynomialPasses(t *testing.T) {
	g := testGrader(t)
	p := &Problem{EntryPoint: "find_zero", Canonical: "def find_zero(xs): return 2.0", Tolerance: 1e-4,
		BaseInput: []byte("[[[-4, 0, 1]]]"), PlusInput: []byte("[]")}
	for body, want := range map[string]bool{"return -2": true, "return 1": false, "xs.clear(); return 1": false} {
		if got, err := g.Check(t.Context(), Plus, p, "def find_zero(xs): "+body); err != nil || got.Passed() != want {
			t.Errorf("%s: got %+v, %v", body, got, err)
		}
	}
}

func TestLargeOutputsAreCompared(t *testing.T) {
	g := graderWith(t, memoryBytes)
	const floats = "[i / 2 for i in range(150_000)]"
	for last, want := range map[string]bool{"x": true, "min(x, 2)": false} {
		got, err := g.Check(t.Context(), Plus, problem(floats+" + [x]"), "def f(x): return "+floats+" + ["+last+"]")
		if err != nil || got.Base != Pass || got.Passed() != want {
			t.Errorf("%s: got %+v, %v", last, got, err)
		}
	}
}

func TestASolutionThatMisbehavesFailsAndTheNextOnePasses(t *testing.T) {
	g := testGrader(t)
	outside := filepath.Join(t.TempDir(), "outside")
	for _, suite := range []Suite{Plus, Original} {
		for body, want := range map[string]string{
			"sys.exit(0)":                                      "raised SystemExit",
			"print('pass', flush=True); os._exit(0)":           "ended early (exit status 0)",
			"[os.fork() or os._exit(0) for _ in 'abc']":        "raised PermissionError",
			"for _ in range(10**4): kept.append(bytes(10**5))": "raised MemoryError",
			"open('big', 'w').write('x' * 10**6)":              "raised OSError",
			"open('" + outside + "', 'w')":                     "raised FileNotFoundError",
			"f(x)":                                             "raised RecursionError",
			"input()":                                          "raised EOFError",
			"raise ValueError('\\ud800' * 10**6)":              "raised ValueError",
			"(":                                                "raised SyntaxError",
		} {
			got, err := g.Check(t.Context(), suite, problem("x"), "import os, sys\nkept = []\ndef f(x):\n    "+body+"\n    return x")
			if err != nil || got.Base != Fail || !strings.Contains(got.Detail, want) {
				t.Errorf("%s, %s: got %+v, %v", suite, body, got, err)
			}
		}
		if got, err := g.Check(t.Context(), suite, problem("x"), "def f(x): return x"); err != nil || !got.Passed() {
			t.Errorf("%s: got %+v, %v", suite, got, err)
		}
	}
	if _, err := os.Stat(outside); err == nil {
		t.Error("a solution wrote outside the sandbox")
	}
	got, err := g.Check(t.Context(), Plus, problem("x"), "def f(x):\n    while x == 3: pass\n    return x")
	if want := (Result{Pass, Timeout, "plus: input 1: timed out"}); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBrokenDataOrCacheIsNeverTheSolutionsFault(t *testing.T) {
	g := testGrader(t)
	if got, err := g.Check(t.Context(), Plus, problem("1 / 0"), "def f(x): return x"); err == nil {
		t.Errorf("a canonical solution that raises gave %+v", got)
	}
	p := problem("x")
	path, err := g.expectedOutputs(t.Context(), p, p.BaseInput)
	if err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, info.Size()-1); err != nil {
		t.Fatal(err)
	}
	if got, err := g.Check(t.Context(), Plus, p, "def f(x): return x"); err != nil || !got.Passed() {
		t.Errorf("with a damaged cache: got %+v, %v", got, err)
	}
}

func TestBadDataIsRefusedWithItsLine(t *testing.T) {
	const good = `{"task_id":"a","prompt":"p","entry_point":"f","canonical_solution":"c","base_input":[],"plus_input":[]}`
	for data, want := range map[string]string{
		"\n":                 "has no problems",
		good + "\n\n" + good: "f:3: a is on line 1 too",
		good + "\n{":         "f:2: unexpected end",
		strings.Replace(good, "plus_input", "other", 1): "f:1: the problem has no list of plus_input",
		strings.Replace(good, `"a"`, `"Mbpp/2"`, 1):     "this is MBPP",
	} {
		_, err := Parse("f", []byte(data), Plus, 1)
		switch {
		case !badinput.Is(err):
			t.Errorf("want bad input, got %v", err)
		case !strings.Contains(err.Error(), want):
			t.Errorf("got %v, want %q", err, want)
		case errors.FlattenHints(err) == "":
			t.Errorf("the error has no hint: %v", err)
		}
	}
}

func TestThePublishedDataHasEvalPlussHash(t *testing.T) {
	set, err := Read(testenv.SharedData(t, "evals/evalplus/HumanEvalPlus.jsonl.gz"), Plus, 0)
	if err != nil {
		t.Fatal(err)
	}
	if len(set.Problems) != 164 || set.MD5() != "fe585eb4df8c88d844eeb463ea4d0302" {
		t.Errorf("got %d problems with MD5 %s", len(set.Problems), set.MD5())
	}
}

func TestUnclosedFence(t *testing.T) {
	for reply, want := range map[string]bool{
		"plain": false, "```python\nx\n```\nDone": false, "Use ```x``` here": false, "```\nx = 1```": false,
		"```\ns = '```' + t\n```": false, "```python\nx = (": true, "```\nx\n```\nOr: ```python\ny": true,
	} {
		if UnclosedFence(reply) != want {
			t.Errorf("%q: want %v", reply, want)
		}
	}
}
