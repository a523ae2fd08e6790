package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
	"gainsay/internal/plan/scaffold"
)

func init() { register(initCommand) }

type initFlags struct {
	scaffold.Choices
	from, output string
	force        bool
}

func initCommand(a *app) *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:     "init [flags] -- COMMAND...",
		GroupID: groupTuning,
		Short:   "Write a plan from a server's launch line",
		Long: `Init writes a short plan whose baseline is your launch line, and starts nothing. Give the
line after --, as it is or as one quoted string, or in a file or on standard input. It
may be a 'docker run' line, and may come with its exports, redirections and prompt.

Review the plan's budget and workload. Then 'gainsay run' tunes the server.`,
		Example: `  gainsay init -- vllm serve Qwen/Qwen3-8B --max-model-len 8192
  gainsay init --budget 30m --concurrency 4 -- llama-server -m model.gguf
  gainsay init --from serve.sh -o tuning/plan.yaml`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error { return a.initPlan(cmd, args, f) },
	}
	flags := cmd.Flags()
	// Without the --, a server's own --model would otherwise be taken for ours.
	flags.SetInterspersed(false)
	flags.StringVarP(&f.output, "output", "o", defaultPlan, "write the plan to `FILE`, or with - to standard output")
	flags.BoolVar(&f.force, "force", false, "replace the plan if it exists")
	flags.StringVar(&f.from, "from", "", "read the line from `FILE`")
	flags.StringVar(&f.Name, "name", "", "the session's `NAME` (default: the model's)")
	flags.StringVar(&f.Budget, "budget", "", "the most `TIME` that trials may take together (default 8h; 2h for llamacpp, mlx and ollama)")
	flags.StringVar(&f.Engine, "engine", "", "the server's `ENGINE`, when a script hides it")
	flags.StringVar(&f.Model, "model", "", "the `MODEL` to ask for, when the server has several")
	flags.StringVar(&f.Objective, "objective", "", "the `METRIC` to improve (default output_throughput)")
	flags.StringVar(&f.Concurrency, "concurrency", "", "keep `N` requests in flight")
	flags.StringVar(&f.InputTokens, "input-tokens", "", "a prompt's length: `N` or [MIN, MAX]")
	flags.StringVar(&f.OutputTokens, "output-tokens", "", "a reply's length: `N`, [MIN, MAX] or natural")
	flags.StringVar(&f.Prompts, "prompts", "", "measure with the prompts in `FILE`")
	return cmd
}

func (a *app) initPlan(cmd *cobra.Command, args []string, f initFlags) error {
	toFile := f.output != "-"
	if toFile && (f.output == "" || strings.HasSuffix(f.output, "/") || isFolder(f.output)) {
		return badinput.Errorf("name the file, such as: -o "+filepath.Join(f.output, defaultPlan), "-o names a folder")
	}
	dir, err := os.Getwd()
	if err != nil {
		return errors.Wrap(err, "finding the current folder")
	}
	o := scaffold.Options{Choices: f.Choices, Environ: append(os.Environ(), "PWD="+dir), WorkDir: dir, PlanDir: dir, Schema: "./" + scaffold.SchemaFile}
	launch, err := a.readLaunch(cmd.Context(), args, f.from, o.Environ)
	if err != nil {
		return err
	}
	if toFile {
		if o.PlanDir, err = filepath.Abs(filepath.Dir(f.output)); err != nil {
			return errors.Wrap(err, "finding the plan's folder")
		}
	} else if o.Schema, err = scaffold.CachedSchema(); err != nil {
		launch.Notes = append(launch.Notes, "the plan names no schema for editors: "+err.Error())
	}
	draft, err := scaffold.New(cmd.Context(), launch, o)
	if err != nil {
		return err
	}
	if toFile {
		if err := scaffold.Write(f.output, draft.Text, f.force); err != nil {
			return err
		}
		draft.Path = &f.output
	}
	return a.printDraft(draft)
}

// readLaunch takes the line from the arguments, a file or standard input.
func (a *app) readLaunch(ctx context.Context, args []string, from string, environ []string) (argv.Pasted, error) {
	if from == "" && len(args) == 1 && args[0] == "-" {
		args = nil
	}
	if len(args) > 0 {
		_, err := os.Stat(args[0])
		name, _, assigns := strings.Cut(args[0], "=")
		switch program := err == nil; {
		case from != "":
			return argv.Pasted{}, badinput.Errorf("give one of them", "there is a line in the arguments and another in --from")
		case len(args) == 1 && !program:
			return argv.SplitPasted(args[0], environ)
		case strings.ContainsAny(args[0], " \t\n") && !program && (!assigns || !argv.IsVariableName(name)):
			return argv.Pasted{}, badinput.Errorf("Quote all of the line or none of it, and put the flags of init before it.", "more arguments follow a quoted line")
		}
		return argv.PastedWords(args)
	}
	text, err := a.readText(ctx, from, "the server's launch line")
	if err != nil {
		return argv.Pasted{}, err
	}
	return argv.SplitPasted(string(text), environ)
}

func (a *app) printDraft(d *scaffold.Draft) error {
	for _, note := range d.Notes {
		a.note(note)
	}
	if d.Problem != nil {
		a.warn("the plan cannot run here yet: " + *d.Problem)
	}
	if a.json {
		return a.printJSON(d)
	}
	if d.Path == nil {
		_, err := io.WriteString(a.stdout, d.Text)
		return err
	}
	var named []string
	if *d.Path != defaultPlan {
		named = []string{*d.Path}
	}
	review := "Review its budget and workload"
	if !d.Search {
		review = "This engine has no catalogue to search, so add the changes to try. " + review
	}
	_, err := fmt.Fprintf(a.stdout, "Wrote %s for the engine %s. %s, then:\n  %s\n  %s\n", *d.Path, d.Engine, review,
		a.commandLine(append([]string{"check"}, named...)...), a.commandLine(append([]string{"run"}, named...)...))
	return err
}
