package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/cli/console"
	"gainsay/internal/exchange/formats"
	"gainsay/internal/launch/engine"
	"gainsay/internal/session/sessions"
)

// completionPatience is how long a press of Tab waits for the store.
const completionPatience = 2 * time.Second

// addCompletion adds the completion command, and tells the shell what each argument and flag takes.
func (a *app) addCompletion(root *cobra.Command) {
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
		shell.Args = noArguments
	}
	for cmd := range commands(root) {
		if cmd.ValidArgsFunction == nil && !cmd.HasSubCommands() {
			cmd.ValidArgsFunction = a.completeOperand
		}
		for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
			flags.VisitAll(func(f *pflag.Flag) {
				if complete := completeFlag(cmd, f); complete != nil {
					_ = cmd.RegisterFlagCompletionFunc(f.Name, complete) // it fails where the command has registered its own
				}
			})
		}
	}
}

func completeFlag(cmd *cobra.Command, f *pflag.Flag) cobra.CompletionFunc {
	if choices := flagChoices(cmd.Name(), f.Name); choices != nil {
		return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	}
	switch placeholder, _ := pflag.UnquoteUsage(f); {
	case placeholder == "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case slices.Contains([]string{"URL", "NAME", "N", "TEXT", "VARIABLE", "SCORE", "int", "duration"}, placeholder):
		return cobra.NoFileCompletions
	}
	return nil
}

func flagChoices(command, flag string) (choices []string) {
	switch command + " --" + flag {
	case "export --format":
		for _, f := range formats.Exported() {
			choices = append(choices, cobra.CompletionWithDesc(f.Name, f.Holds))
		}
	case "import --format":
		for _, f := range formats.Imported() {
			choices = append(choices, cobra.CompletionWithDesc(f.Name, f.Holds))
		}
	case "export --table":
		return []string{"requests", "answers", "trials"}
	case "recipe --format":
		return recipeFormats
	case "matrix --format":
		return []string{"text", "markdown", "html"}
	case "serve --log-format":
		return []string{"json", "text"}
	case "bench --api":
		return []string{"chat", "completions"}
	case "bench --kind":
		return []string{"synthetic", "prompts", "mooncake", "agentx"}
	case "eval --task":
		return task.Names()
	case "init --engine":
		return engine.Names()
	}
	return choices
}

// operandName matches the words in a usage line that stand for operands, before its first flag.
var operandName = regexp.MustCompile(`[A-Z][A-Z|]*(\.\.\.)?`)

// completeOperand goes by the operand's name in the command's usage line.
func (a *app) completeOperand(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	usage, rest, _ := strings.Cut(cmd.Use, " -")
	names, name := operandName.FindAllString(usage, -1), ""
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
		return a.fromStore(cmd, typed, sessionChoices), cobra.ShellCompDirectiveNoFileComp
	case "SESSION|BUNDLE", "A", "B", "RUN...":
		return a.fromStore(cmd, typed, sessionChoices), cobra.ShellCompDirectiveDefault
	case "VERDICT":
		return a.fromStore(cmd, typed, verdictChoices), cobra.ShellCompDirectiveNoFileComp
	case "", "HOST":
		if !strings.Contains(rest, "COMMAND") {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// fromStore returns the choices that start with typed. It makes no store, says
// nothing of one that fails, and leaves one that is slow to the process's exit.
func (a *app) fromStore(cmd *cobra.Command, typed string, list func(context.Context, *eventlog.Log) []string) []string {
	if a.chooseLog(cmd) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	choices, _ := unlessInterrupted(ctx, func() ([]string, error) {
		s, err := store.Open(ctx, store.Options{Dir: a.storeDir, URL: a.natsURL, Credentials: a.credsFile})
		if err != nil {
			return nil, err
		}
		defer s.Close()
		return list(ctx, s.Log()), nil
	})
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) })
}

// plainWord matches the names that every shell takes as they are. Names come from anyone's plans.
var plainWord = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+-]*$`)

// sessionChoices offers a session's name where that finds it, and otherwise its id.
func sessionChoices(ctx context.Context, log *eventlog.Log) (choices []string) {
	all, _ := sessions.List(ctx, log)
	named := map[string]bool{}
	for _, h := range slices.Backward(all) {
		if !named[h.Name] && plainWord.MatchString(h.Name) {
			choices = append(choices, cobra.CompletionWithDesc(h.Name, h.ID))
		} else {
			choices = append(choices, cobra.CompletionWithDesc(h.ID, console.Word(h.Name)))
		}
		named[h.Name] = true
	}
	return choices
}

func verdictChoices(ctx context.Context, log *eventlog.Log) (choices []string) {
	id, err := sessions.Find(ctx, log, "")
	if err != nil {
		return nil
	}
	view, err := sessions.Read(ctx, log, id)
	if err != nil {
		return nil
	}
	s := view.Session()
	for _, v := range s.Verdicts {
		if plainWord.MatchString(v.Variant) {
			choices = append(choices, cobra.CompletionWithDesc(v.Variant, string(v.Outcome)))
		}
	}
	if s.Validation.ID != nil {
		choices = append(choices, "validation")
	}
	return choices
}
