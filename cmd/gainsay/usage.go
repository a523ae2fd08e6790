package main

import (
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gainsay/internal/base/badinput"
)

// typoDistance is the most edits by which a suggestion may differ from what was typed.
const typoDistance = 2

// usageError marks err as bad input, with the usage line as a hint. It returns nil for a nil err.
func usageError(cmd *cobra.Command, err error) error {
	if repeated := repeatedFlag(""); errors.As(err, &repeated) {
		err = repeated // The parser's own message quotes the value.
	}
	if unknown := (*pflag.NotExistError)(nil); errors.As(err, &unknown) {
		// The parser reports -json as an unknown -j, so take the whole word.
		typed := unknown.GetSpecifiedShortnames()
		if typed == "" {
			typed = unknown.GetSpecifiedName()
		}
		if near := nearFlags(cmd, typed); len(near) > 0 {
			err = errors.WithHint(err, didYouMean(near))
		}
	}
	return badinput.Mark(err, "usage: "+cmd.UseLine()+"\nsee '"+cmd.CommandPath()+" --help'")
}

func noSuchCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	near := parent.SuggestionsFor(args[0])
	if parent.Flags().Lookup(args[0]) != nil {
		near = []string{"--" + args[0]}
	}
	hint := "'" + parent.CommandPath() + " --help' lists the commands"
	if len(near) > 0 {
		hint = didYouMean(near)
	}
	return badinput.Errorf(hint, "unknown command %q", args[0])
}

// nearFlags returns the flags that are spelled like typed. Cobra suggests only commands, so each flag is wrapped in one.
func nearFlags(cmd *cobra.Command, typed string) []string {
	if len(typed) < 2 {
		return nil
	}
	names := &cobra.Command{SuggestionsMinimumDistance: min(typoDistance, len(typed)/2)}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names.AddCommand(&cobra.Command{Use: f.Name, Run: func(*cobra.Command, []string) {}})
		}
	})
	near := names.SuggestionsFor(strings.ReplaceAll(typed, "_", "-"))
	for i, name := range near {
		near[i] = "--" + name
	}
	return near
}

func didYouMean(near []string) string { return "did you mean " + strings.Join(near, " or ") + "?" }

// addHelp adds cobra's help command, and makes it fail on an unknown topic.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  gainsay help run\n  gainsay help serve launcher"
	help.Args = func(_ *cobra.Command, topic []string) error {
		found, rest, _ := root.Find(topic)
		return noSuchCommand(found, rest)
	}
}

func withUsageHint(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error { return usageError(cmd, check(cmd, args)) }
}
