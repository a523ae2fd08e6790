package argv_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/launch/argv"
)

var environ = []string{"HOME=/home/u", "TWO=a  b", "EMPTY=", "INNER=$TWO", "HF_TOKEN=hunter2", "IFS=a"}

func TestALineSplitsIntoWords(t *testing.T) {
	for line, want := range map[string][]string{
		``:                                      nil,
		`--a 'x  y' "p\"q" r\ s '' $'t\tu'`:     {"--a", "x  y", `p"q`, "r s", "", "t\tu"},
		`--cfg {"a": "b c; $TWO 'd'"} --x`:      {"--cfg", `{"a": "b c; $TWO 'd'"}`, "--x"},
		`--cfg={"a":"}"} ["b", 1]`:              {`--cfg={"a":"}"}`, `["b", 1]`},
		`{port} x:{port} [::1] end} {a,b} * ?`:  {"{port}", "x:{port}", "[::1]", "end}", "{a,b}", "*", "?"},
		`$TWO "$TWO" '$TWO' $EMPTY "$EMPTY"`:    {"a", "b", "a  b", "$TWO", ""},
		`$INNER ${NONE:-d} ${EMPTY:+x} ~/m`:     {"$TWO", "d", "/home/u/m"},
		`$HF_TOKEN "k=${secret:K}" ${secret:K}`: {"${secret:HF_TOKEN}", "k=${secret:K}", "${secret:K}"},
		"--a 1 \\\n  --b\\\nc \\  \n d":         {"--a", "1", "--bc", "d"},
		"--a 1 # it's {\"odd\n--b c#d &":        {"--a", "1", "--b", "c#d"},
		`--sep \  A=1 if`:                       {"--sep", " ", "A=1", "if"},
	} {
		got, err := argv.SplitArgs(line, environ)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s\n got %q, %v\nwant %q", line, got, err, want)
		}
	}
}

func TestLeadingWordsChangeTheEnvironment(t *testing.T) {
	got, err := argv.SplitCommand(`A=$TWO B="$A"\; C= J={"a":1} P=~/x env -u D E=1 server F=1`, environ)
	want := argv.Command{
		Words: []string{"server", "F=1"}, Unset: []string{"D"},
		Env: map[string]string{"A": "a  b", "B": "a  b;", "C": "", "J": `{"a":1}`, "P": "/home/u/x", "E": "1"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestWhatNeedsAShellIsRefusedWithAHint(t *testing.T) {
	for line, want := range map[string]string{
		"a | b":                     "with |",
		"cd x && a":                 "with &&",
		"a > log 2>&1":              "redirection >",
		"a; b":                      "more than one command",
		"a\nb":                      "more than one command",
		"a -t $(nproc)":             "another command",
		"a `b`":                     "another command",
		"a $NONE":                   "$NONE, which is not set",
		"A=1 a $A":                  "$A, which is not set",
		`a "$@"`:                    "expansion other than",
		strings.Repeat("$(", 1<<19): "longer than the limit",
		"a 'b":                      "never closed",
		`a {"b":1,}`:                "not valid JSON",
		"a ${secret:}":              "malformed",
		"a\u00a0--b":                "no-break space",
		"a —b":                      "long dash",
		"export A=1":                "not a plain command",
	} {
		_, err := argv.SplitCommand(line, environ)
		if !badinput.Is(err) || !strings.Contains(err.Error(), want) || errors.FlattenHints(err) == "" {
			t.Errorf("%s: got %v, want %q with a hint", line, err, want)
		}
	}
}

func TestPublishedLaunchLinesSplitAsInAShell(t *testing.T) {
	text, err := os.ReadFile(testenv.SharedData(t, "serving/real-launch-lines.txt"))
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	if len(lines) < 40 {
		t.Fatalf("only %d lines", len(lines))
	}
	for _, line := range lines {
		var env []string
		for _, m := range regexp.MustCompile(`\$\{?(\w+)`).FindAllStringSubmatch(line, -1) {
			env = append(env, m[1]+"=two "+m[1])
		}
		if _, err := argv.SplitCommand(line, nil); (err != nil) != (len(env) > 0) {
			t.Errorf("%s\nwith no variables set: %v", line, err)
		}
		sh := exec.Command("sh", "-c", `printf '%s\0' `+line)
		sh.Env = env
		out, err := sh.Output()
		if err != nil {
			t.Fatal(err)
		}
		want := argv.CommandOf(strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"))
		got, err := argv.SplitCommand(line, env)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s\n%v\n%s", line, err, diff)
		}
	}
}

func TestOnlyTheServersOwnFlagsAreFlags(t *testing.T) {
	s := argv.Spelling{Programs: []string{"vllm"}}
	// The bars end the program, the positional words and the flags.
	for _, want := range []string{
		"server|| -m x --y|",
		"/v/bin/python3.12 -u -X dev -m pkg.server| run| -m x|",
		"bash -eo pipefail run.sh| 4| -c 1|",
		"taskset -c 0-3 numactl -N 0 nice -n 5 env A=1 server|| -c 1 -n 2|",
		"uv run --with x python s.py|| --with y|",
		"srun -N1 --gpus=8 /bin/vllm| serve org/m| -tp 8|",
		"server|| --backend vllm --x|",
		"sh run.sh| vllm| --x|",
		"cargo run --release --|| --port 1|",
		"server|| --x 1| -- file",
		"python|||",
	} {
		words := strings.Fields(strings.ReplaceAll(want, "|", ""))
		line := s.Parse(words)
		got := [][]string{line.Program, line.Positional, argv.Line{Flags: line.Flags}.Words(), line.Tail}
		for i, part := range strings.Split(want, "|") {
			if !slices.Equal(got[i], strings.Fields(part)) {
				t.Errorf("%s: got %q", want, got)
			}
		}
	}
}

func TestADottedKeyTakesWhatWasAddedToIt(t *testing.T) {
	s := argv.Spelling{Dotted: true}
	_, base := s.Flags(strings.Fields("--c.ops+ a --c.mode 1"))
	_, plain := s.Flags(strings.Fields("--c.ops [b]"))
	merged, _ := s.Merge(base, plain)
	kept, _ := s.Remove(base, argv.Flag{Name: "--c.ops"})
	if got := strings.Join(argv.Line{Flags: append(merged, kept...)}.Words(), " "); got != "--c.mode 1 --c.ops [b] --c.mode 1" {
		t.Errorf("merged and removed: %s", got)
	}
}

// FuzzSplit checks that any line is split or refused, and that its words survive quoting and parsing.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{`A=1 env -u B s --a {"b": "c d"} 'e f' $TWO`, "python -m x \\\n --p={port} ${secret:K} -- y", `sh -c "$'a' ${A:-{b}}" #`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		c, err := argv.SplitCommand(line, environ)
		if err != nil {
			if !badinput.Is(err) {
				t.Fatal(err)
			}
			return
		}
		s := argv.Spelling{Programs: []string{"s"}, Attached: map[string]string{"-O": "--o"}}
		if diff := cmp.Diff(c.Words, s.Parse(c.Words).Words(), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
		if again, err := argv.SplitArgs(argv.Join(c.Words), nil); err != nil || !slices.Equal(again, c.Words) {
			t.Fatalf("%q came back as %q, %v", c.Words, again, err)
		}
	})
}
