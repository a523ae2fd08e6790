package main

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"gainsay/internal/cli"
	"gainsay/internal/sim"
)

func newRoot(out io.Writer) *cobra.Command { return rootCommand(cli.Output{Stdout: out, Stderr: out}) }

// gainsayCalls returns the arguments of each call of gainsay in a shell's text.
func gainsayCalls(text string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, err
	}
	config := &expand.Config{
		Env:       expand.FuncEnviron(func(string) string { return "value" }),
		CmdSubst:  func(w io.Writer, _ *syntax.CmdSubst) error { _, err := io.WriteString(w, "value"); return err },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "file", nil },
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "gainsay" {
			args, failed := expand.Fields(config, call.Args[1:]...)
			calls, err = append(calls, args), errors.Join(err, failed)
		}
		return true
	})
	return calls, err
}

// parseCall takes a command line as far as it goes without running, and returns the command that it names.
func parseCall(args []string) (*cobra.Command, error) {
	root := newRoot(io.Discard)
	root.InitDefaultVersionFlag()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return root, err
	}
	if cmd.DisableFlagParsing {
		var said strings.Builder
		known := simulatorFlags()
		for _, word := range rest {
			// A rule declares the flag that it names.
			if name, isFlag := strings.CutPrefix(word, "--"); isFlag && !slices.Contains(known, word) && !strings.Contains(said.String(), name+"=") {
				return cmd, errors.Newf("unknown flag %s", word)
			}
			said.WriteString(word + " ")
		}
		return cmd, nil
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return cmd, err
	}
	return cmd, errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func simulatorFlags() (names []string) {
	var help strings.Builder
	sim.Help(&help)
	for _, match := range regexp.MustCompile(`(?m)^  (--[a-z0-9-]+)`).FindAllStringSubmatch(help.String(), -1) {
		names = append(names, match[1])
	}
	return names
}

func TestEveryHelpPageHasAnExampleThatParses(t *testing.T) {
	t.Parallel()
	var page bytes.Buffer
	for cmd := range commands(newRoot(&page)) {
		page.Reset()
		cmd.HelpFunc()(cmd, nil)
		_, examples, _ := strings.Cut(page.String(), "\nExamples:\n")
		examples, _, _ = strings.Cut(examples, "\n\n")
		calls, err := gainsayCalls(examples)
		if err != nil {
			t.Errorf("the examples of %s are no shell: %v", cmd.CommandPath(), err)
		}
		shown := false
		for _, args := range calls {
			called, err := parseCall(args)
			if err != nil {
				t.Errorf("the example %q of %s: %v", args, cmd.CommandPath(), err)
			}
			shown = shown || strings.HasPrefix(called.CommandPath()+" ", cmd.CommandPath()+" ")
		}
		if !shown {
			t.Errorf("the help of %s has no example of it", cmd.CommandPath())
		}
	}
	for _, wrong := range []string{"run plan.yaml --no-evals", "show a b", "serve gates", "simulate --prot 1", "replay --at"} {
		if _, err := parseCall(strings.Fields(wrong)); err == nil {
			t.Errorf("the example %q would pass", wrong)
		}
	}
}

// These flags reword the descriptions of a plan's keys, which silently stops working when a description changes.
func TestHelpGivesACommandsOwnDefaults(t *testing.T) {
	t.Parallel()
	for call, want := range map[string]string{
		"compare max-pairs": "(default 160)", "compare max-loss-pct": "(default 5)", "capacity concurrency": "(default: no cap)", "eval seed": "(default 1)",
	} {
		name, flag, _ := strings.Cut(call, " ")
		cmd, _, _ := newRoot(io.Discard).Find([]string{name})
		if usage := cmd.Flag(flag).Usage; !strings.HasSuffix(usage, want) {
			t.Errorf("%s --%s is described as %q, without %s", name, flag, usage, want)
		}
	}
}
