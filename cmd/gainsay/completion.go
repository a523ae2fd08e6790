package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gainsay/internal/accuracy/task"
	"gainsay/internal/cli"
	"gainsay/internal/exchange/formats"
	"gainsay/internal/launch/engine"
)

// addCompletion adds the completion command, and tells the shell what each argument and flag takes.
func addCompletion(root *cobra.Command, at *cli.Location) {
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print a shell's completion script"
	completion.Args, completion.SuggestionsMinimumDistance = noSuchCommand, typoDistance
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	completion.Example = "  source <(gainsay completion bash)"
	examples := map[string]string{
		"bash":       "gainsay completion bash > ~/.local/share/bash-completion/completions/gainsay",
		"zsh":        "gainsay completion zsh > ~/.zfunc/_gainsay",
		"fish":       "gainsay completion fish > ~/.config/fish/completions/gainsay.fish",
		"powershell": "gainsay completion powershell > gainsay.ps1",
	}
	for _, shell := range completion.Commands() {
		shell.Example = "  " + examples[shell.Name()]
		shell.Args = withUsageHint(cobra.NoArgs)
	}
	for cmd := range commands(root) {
		if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
				return completeArgument(cmd, *at, args, typed)
			}
		}
		for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
			flags.VisitAll(func(f *pflag.Flag) {
				if complete := completeFlag(cmd, f, at); complete != nil {
					_ = cmd.RegisterFlagCompletionFunc(f.Name, complete) // it fails where the command has registered its own
				}
			})
		}
	}
}

func completeFlag(cmd *cobra.Command, f *pflag.Flag, at *cli.Location) cobra.CompletionFunc {
	if choices := flagChoices[cmd.Name()+" --"+f.Name]; choices != nil {
		return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	}
	switch placeholder, _ := pflag.UnquoteUsage(f); {
	case placeholder == "SESSION":
		return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return cli.Choices(cmd.Context(), *at, typed, cli.SessionChoices), cobra.ShellCompDirectiveDefault
		}
	case placeholder == "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case slices.Contains([]string{"URL", "NAME", "N", "TEXT", "TIME", "VARIABLE", "SCORE", "int", "duration"}, placeholder):
		return cobra.NoFileCompletions
	}
	return nil
}

// flagChoices holds the values of each flag that takes one of a fixed set.
var flagChoices = map[string][]string{
	"export --format":    formatChoices(formats.Exported),
	"import --format":    formatChoices(formats.Imported),
	"export --table":     {"requests", "answers", "trials", "verdicts"},
	"report --format":    cli.ReportFormats,
	"recipe --format":    recipeFormats,
	"matrix --format":    {"text", "markdown", "html"},
	"serve --log-format": {"json", "text"},
	"bench --api":        {"chat", "completions"},
	"bench --kind":       {"synthetic", "prompts", "mooncake", "agentx"},
	"eval --task":        task.Names(),
	"init --engine":      engine.Names(),
}

func formatChoices(all []formats.Format) (choices []string) {
	for _, f := range all {
		choices = append(choices, cobra.CompletionWithDesc(f.Name, f.Holds))
	}
	return choices
}

// argumentName matches the words in a usage line that stand for arguments, before its first flag.
var argumentName = regexp.MustCompile(`[A-Z][A-Z|]*(\.\.\.)?`)

// completeArgument chooses what to offer by the name that the next argument has in the command's usage line.
func completeArgument(cmd *cobra.Command, at cli.Location, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	usage, rest, _ := strings.Cut(cmd.Use, " -")
	names, name := argumentName.FindAllString(usage, -1), ""
	if len(args) < len(names) {
		name = names[len(args)]
	} else if len(names) > 0 && strings.HasSuffix(usage, "...]") {
		name = names[len(names)-1]
	}
	switch name {
	case "PLAN":
		return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
	case "DIR":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case "SESSION":
		return cli.Choices(cmd.Context(), at, typed, cli.SessionChoices), cobra.ShellCompDirectiveNoFileComp
	case "SESSION|BUNDLE", "A", "B", "RUN...":
		return cli.Choices(cmd.Context(), at, typed, cli.SessionChoices), cobra.ShellCompDirectiveDefault
	case "VERDICT":
		return cli.Choices(cmd.Context(), at, typed, cli.VerdictChoices), cobra.ShellCompDirectiveNoFileComp
	case "", "HOST":
		if !strings.Contains(rest, "COMMAND") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
	return nil, cobra.ShellCompDirectiveDefault
}
