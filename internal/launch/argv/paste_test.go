package argv_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
)

func TestOneLaunchIsFoundHoweverItWasPasted(t *testing.T) {
	want := argv.Command{Words: []string{"s", "--name", "x y", "--cfg", `{"a": "b"}`}, Env: map[string]string{"A": "1"}}
	const args = `--name 'x y' --cfg '{"a": "b"}'`
	for _, text := range []string{
		"A=1 s " + args + " &",
		"$ env A=1 nohup s " + args + " > s.log 2>&1 </dev/null &\r\n",
		"(venv) me@gpu-1:~/work$ A=1 nohup setsid s " + args + " 2>&1 | grep -v x | tee -a s.log",
		"[root@gpu ~]# export A=1; time s " + args + " &> log & disown",
		"!A=1 s " + args,
		"\x1b[01;32m$\x1b[0m A=1 s " + args,
		"A=1\nexport A && exec s " + args,
		"set -a\nA=1\nset +a\nB=2\ns " + args,
		"#!/bin/bash\nset -euo pipefail\n# it's “fine\nN='x y'\nexport A=1\necho starting\ns --name \"$N\" --cfg {\"a\": \"b\"} &\nPID=$!\nwait $PID\n",
		"```bash\r\nA=1 \\  \r\n\ts\\\t\r\n  --name 'x y' \\ # the name\r\n  # --old 1 \\\r\n  `# JSON` --cfg '{\"a\": \"b\"}' \\\r\n```\r\n",
		"$ A=1 s \\\n> --name 'x y' \\\n> --cfg '{\"a\": \"b\"}' \\",
		"A=1 s `\n --name \"x y\" ^\n --cfg '{\"a\": \"b\"}'\n  > s.log",
		"A=1 s\n  --name 'x y'\n\n  --cfg '{\"a\": \"b\"}' > log",
		"\ufeffA=“1”\u00a0s --name\u200b “x y” --cfg ‘{“a”: “b”}’",
		"A=1 s --name ‘x y’ --cfg '{“a”: “b”}'",
	} {
		got, err := argv.SplitPasted(text, environ)
		if diff := cmp.Diff(want, got.Command, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestTextInAPastedLineStaysText(t *testing.T) {
	got, err := argv.SplitPasted("s '“hi” $(pwd)\u00a0\\ \n$ x' \"it’s > #\" l’eau '{\"a\": \"“b”\"}' a#b", environ)
	want := []string{"s", "“hi” $(pwd)\u00a0\\ \n$ x", "it’s > #", "l’eau", `{"a": "“b”"}`, "a#b"}
	if err != nil || !slices.Equal(got.Words, want) || len(got.Notes) > 0 {
		t.Errorf("got %q, %q, %v", got.Words, got.Notes, err)
	}
}

func TestStatementsBeforeALaunchAreFollowed(t *testing.T) {
	got, err := argv.SplitPasted("source v/bin/activate\ncd ~/a && cd b\nunset EMPTY X\nTWO=2 OWN=3\nexport X=$OWN HF_TOKEN\ns $(pwd)/m $TWO", environ)
	want := argv.Pasted{
		Command: argv.Command{
			Words: []string{"s", "/home/u/a/b/m", "2"}, Unset: []string{"EMPTY"},
			Env: map[string]string{"TWO": "2", "X": "3", "HF_TOKEN": "${secret:HF_TOKEN}"},
		},
		Dir: "/home/u/a/b", Notes: []string{"line 1 activates an environment and is left out: activate it before you run the plan"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAPasteThatWouldChangeMeaningIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "starts no program",
		"# s --x\nexport A=1":            "starts no program",
		"export B=$X\ns $Y --a ${Z} $Y":  "$X, $Y, $Z, which are not set",
		"cd $NONE\ns":                    "$NONE, which is not set",
		"s --model <path> --port 1":      "redirection <",
		"pip install s\ns":               "on lines 1 and 2",
		"s &\n--x":                       "more than one command",
		"s | t":                          "with |",
		"s || tee":                       "with ||",
		"source env.sh; s":               "source that cannot be followed",
		"export A=$(nproc); s":           "another command",
		"for i in 1; do s; done":         "not a plain command",
		"s –port 1":                      "long dash",
		"s --api-key hunter2 --name “x ": "never closed",
	} {
		_, err := argv.SplitPasted(text, environ)
		if !badinput.Is(err) || !strings.Contains(err.Error(), want) || errors.FlattenHints(err) == "" || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q with a hint", text, err, want)
		}
	}
}

func TestSplitWordsAreTakenAsTheyAre(t *testing.T) {
	got, err := argv.PastedWords([]string{"$", "A=1", "nohup", "env", "-u", "B", "s", "$X", "a b", ">", "&"})
	want := argv.Command{Words: []string{"s", "$X", "a b", ">"}, Env: map[string]string{"A": "1"}, Unset: []string{"B"}}
	if diff := cmp.Diff(want, got.Command); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if _, err := argv.PastedWords([]string{"s", "--cfg", "‘{“a”:", "1}’"}); !badinput.Is(err) {
		t.Errorf("JSON that the shell cut in two: %v", err)
	}
}

// FuzzPasted checks that any text gives a program or is refused.
func FuzzPasted(f *testing.F) {
	for _, seed := range []string{"$ export A=1; cd x && nohup s ‘{“a”: 1}’ \\ \r\n> -b >l | tee &", "set -a\nunset A\n$EMPTY activate\ntime s `# c` $(pwd)\n-x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := argv.SplitPasted(text, environ); !badinput.Is(err) && (err != nil || len(p.Words) == 0) {
			t.Fatal(p, err)
		}
	})
}
