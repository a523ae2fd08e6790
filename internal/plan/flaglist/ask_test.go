package flaglist

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/launch/engine"
)

// TestMain lets this binary stand in for llama-server. It records its arguments in the file asked.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "llama-server" {
		os.Exit(m.Run())
	}
	if f, err := os.OpenFile("asked", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(f, strings.Join(os.Args[1:], " ")+os.Getenv("LLAMA_ARG_THREADS")+os.Getenv("TOKEN"))
	}
	switch os.Getenv("FAULT") {
	case "fail":
		os.Exit(3)
	case "hang":
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), "FAULT=hold")
		_ = child.Run()
	case "hold":
		_ = flock.New("held").Lock()
		_ = os.WriteFile("holding", nil, 0o600)
		time.Sleep(time.Hour)
	}
	fmt.Print(llamaHelp + os.Getenv("MORE"))
}

type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	t.Helper()
	f := folder{t, t.TempDir()}
	testenv.Check(t, os.Symlink(testenv.Must(os.Executable()), filepath.Join(f.dir, "llama-server")))
	return f
}

func (f folder) write(name, text string) {
	f.Helper()
	name = filepath.Join(f.dir, name)
	_ = os.MkdirAll(filepath.Dir(name), 0o700)
	if err := os.WriteFile(name, []byte(text), 0o700); err != nil {
		f.Fatal(err)
	}
}

func (f folder) asked() string {
	text, _ := os.ReadFile(filepath.Join(f.dir, "asked"))
	return string(text)
}

func launch(line string) events.Launch {
	return events.Launch{Engine: engine.Guess(strings.Fields(line)).Name, Argv: strings.Fields(line)}
}

func listOf(ctx context.Context, l events.Launch, dir string, inherited []string) (*List, error) {
	return OfBaseline(ctx, &events.Plan{Dir: dir, Server: events.Server{Baseline: l}}, inherited, nil)
}

var variables = append(os.Environ(), "GORACE=atexit_sleep_ms=0")

func TestOnlyTheHelpFlagReachesTheEngine(t *testing.T) {
	f := newFolder(t)
	l := launch("taskset -c 0-3 ./llama-server -m model.gguf --port {port}")
	l.Env = map[string]string{"LLAMA_ARG_THREADS": "bad", "TOKEN": "${secret:TOKEN}"}
	list, err := listOf(t.Context(), l, f.dir, variables)
	switch {
	case err != nil:
		t.Fatalf("unexpected error: %v", err)
	case list == nil || list.Find("-fa") == nil:
		t.Fatalf("the list lacks -fa: %+v", list)
	case f.asked() != "--help\n":
		t.Fatalf("the engine was run with %q, want only --help", f.asked())
	}
}

func TestWhatMightStartAServerIsNeverRun(t *testing.T) {
	f := newFolder(t)
	const script = "echo ran >> asked\n"
	for _, name := range []string{"serve.sh", "wrap", "bin/llama-server", "bin/vllm"} {
		f.write(name, "#!/bin/sh\n"+script)
	}
	f.write("bare/llama-server", script)
	f.write("own/vllm", "#!/usr/bin/env python3\nopen('asked', 'w').write('ran')\n")
	launches := []events.Launch{
		{Engine: engine.VLLM, Argv: []string{"./serve.sh"}},
		{Engine: engine.OpenAI, Argv: []string{"./llama-server"}},
		{Engine: engine.LlamaCPP, Argv: []string{"./llama-server"}, Container: &events.Container{Image: "image"}},
	}
	for _, line := range []string{"./wrap ./llama-server", "nice ./wrap ./llama-server", "bin/llama-server", "bare/llama-server", "bin/vllm serve m", "own/vllm serve m", "./llama-server other", "gone/llama-server"} {
		launches = append(launches, launch(line))
	}
	for _, l := range launches {
		switch list, err := listOf(t.Context(), l, f.dir, variables); {
		case list != nil:
			t.Fatalf("%q gave a list", l.Argv)
		case err != nil:
			t.Fatalf("%q: %v", l.Argv, err)
		case f.asked() != "":
			t.Fatalf("%q was run with %q", l.Argv, f.asked())
		}
	}
}

func TestAnEngineThatHangsIsEndedWithItsChildren(t *testing.T) {
	f := newFolder(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil {
			if _, err := os.Stat(filepath.Join(f.dir, "holding")); err == nil {
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	}()
	if list, err := listOf(ctx, launch("./llama-server"), f.dir, append([]string{"FAULT=hang"}, variables...)); list != nil || err == nil {
		t.Fatalf("%+v, %v", list, err)
	}
	if free, err := flock.New(filepath.Join(f.dir, "held")).TryLock(); !free {
		t.Errorf("the child lives on: %v", err)
	}
}

func TestAPythonEngineIsAskedOnceForEachVersion(t *testing.T) {
	python := testenv.Program(t, "python3")
	t.Setenv("GAINSAY_CACHE", t.TempDir())
	f := newFolder(t)
	// Like an older vLLM, it has no --help=all.
	install := func(flag string) {
		f.write("site/vllm/cli.py", `import argparse
def main():
    open("asked", "a").write(".")
    parser = argparse.ArgumentParser()
    serve = parser.add_subparsers().add_parser("serve")
    serve.add_argument("--port")
    serve.add_argument("`+flag+`")
    parser.parse_args()
`)
	}
	f.write("site/vllm/__init__.py", "")
	f.write("vllm", "#!/bin/sh\n'''exec' \""+python+"\" \"$0\" \"$@\"\n' '''\nimport sys\nfrom vllm.cli import main\nsys.exit(main())\n")
	l := launch("./vllm serve model")
	l.Env = map[string]string{"PYTHONPATH": filepath.Join(f.dir, "site")}
	want := func(flag, asked string) {
		t.Helper()
		switch list, err := listOf(t.Context(), l, f.dir, variables); {
		case err != nil:
			t.Fatalf("unexpected error: %v", err)
		case list == nil || list.Find(flag) == nil:
			t.Fatalf("the list lacks %s: %+v", flag, list)
		case f.asked() != asked:
			t.Fatalf("the engine was run with %q, want %q", f.asked(), asked)
		}
	}
	install("--old")
	want("--old", "..")
	want("--old", "..")
	install("--newer")
	want("--newer", "....")
}

func TestReviewReportsEachFlagOnceUnderTheLaunchThatAddedIt(t *testing.T) {
	f := newFolder(t)
	plan := &events.Plan{
		Dir:    f.dir,
		Server: events.Server{Baseline: launch("./llama-server -m model.gguf --treads 2 -ub=64")},
		Variants: []events.Variant{
			{Name: "fine", ExtraArgs: []string{"--flash_attn=on"}},
			{Name: "value", ExtraArgs: []string{"-ctk", "q9"}},
			{Name: "new", ExtraArgs: []string{"--turbo"}, ExtraEnvs: map[string]string{"MORE": "--turbo\n"}},
			{Name: "old", ExtraArgs: []string{"--turbo"}},
			{Name: "broken", ExtraEnvs: map[string]string{"FAULT": "fail"}},
			{Name: "script", Command: []string{"./serve.sh"}, ExtraArgs: []string{"--whatever"}},
		},
		Search: &events.Search{Levers: []events.Lever{{Name: "size", Settings: []events.Setting{{Args: []string{"--ubatch", "1"}}, {Args: []string{"--ubatch", "2"}}}}}},
	}
	found, err := Review(t.Context(), plan, variables, io.Discard)
	want := Findings{
		Lacking: []string{
			"baseline: llama-server has no flag --treads. Did you mean --threads?",
			"baseline: llama-server does not take -ub=VALUE. Put a space in place of the =.",
			"variant old: llama-server has no flag --turbo. The nearest is -ub.",
			"the search's size: llama-server has no flag --ubatch. Did you mean --ubatch-size?",
		},
		Doubtful: []string{"variant value: llama-server does not list this value of -ctk. It lists f16, q8_0, q4_0."},
		Unchecked: []string{
			"variant broken: the flags were not checked: asking llama-server --help: it ended with exit status 3.",
			"variant script: the flags were not checked: the command starts the engine through another program or a script.",
		},
	}
	switch {
	case err != nil:
		t.Errorf("unexpected error: %v", err)
	case fmt.Sprintf("%q", found) != fmt.Sprintf("%q", want):
		t.Errorf("got %q\nwant %q", found, want)
	case strings.Count(f.asked(), "\n") != 3:
		t.Errorf("the engines were run with %q, want 3 runs", f.asked())
	}

	found, err = Review(t.Context(), plan, append([]string{"FAULT=fail"}, variables...), io.Discard)
	switch {
	case err != nil:
		t.Errorf("unexpected error: %v", err)
	case len(found.Lacking) > 0 || len(found.Unchecked) != 2:
		t.Errorf("with a failing engine: got %q, want only 2 unchecked launches", found)
	case strings.Count(f.asked(), "\n") != 4:
		t.Errorf("the engines were run with %q, want 4 runs in all", f.asked())
	}

	plan.Server.Requires.Labels = map[string]string{"gpu": "H100"}
	if found, err := Review(t.Context(), plan, variables, io.Discard); err != nil || len(found.Lacking) > 0 || len(found.Unchecked) != 1 {
		t.Errorf("for other machines: %q, %v", found, err)
	}
}
