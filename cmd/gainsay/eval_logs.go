package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/badinput"
	"gainsay/internal/console"
	"gainsay/internal/summary"
)

func init() { register(logsCommand) }

func logsCommand(a *app) *cobra.Command {
	var variant string
	cmd := &cobra.Command{
		Use:     "logs [SESSION]",
		GroupID: groupAnalysis,
		Short:   "Print what a session's servers wrote to stderr and stdout",
		Long:    "A launch's output is stored when it ends. A server that was already running has none.",
		Example: "  gainsay logs\n  gainsay logs my-session --variant fp8-kv",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withView(cmd.Context(), args, func(log *eventlog.Log, view *summary.View) error {
				if _, known := view.State.Variant(variant); variant != "" && !known {
					return unknownVariant(view, variant)
				}
				outputs, err := launchOutputs(cmd.Context(), log, view, variant)
				switch {
				case err != nil:
					return err
				case a.json:
					return a.printJSON(outputs)
				case len(outputs) == 0:
					fmt.Fprintln(a.stderr, "No such launch has any output on record.")
				}
				for _, o := range outputs {
					fmt.Fprintf(a.stdout, "== %s, attempt %s, %s\n%s\n", console.Word(o.Of), o.Attempt, o.Stream, console.Text(strings.TrimRight(o.Text, "\r\n")))
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&variant, "variant", "", "print only the launches of the variant `NAME`")
	return cmd
}

func unknownVariant(view *summary.View, name string) error {
	hint := "it has none; leave out --variant"
	var names []string
	for _, v := range view.State.Variants {
		names = append(names, v.Name)
	}
	if len(names) > 0 {
		hint = fmt.Sprintf("it has %.400s", strings.Join(names, ", "))
	}
	return badinput.Errorf(hint, "the session has no variant %q", name)
}

func launchOutputs(ctx context.Context, log *eventlog.Log, view *summary.View, variant string) ([]summary.Output, error) {
	outputs := []summary.Output{}
	for _, attempt := range view.State.Attempts {
		request := attempt.Request.Data
		for _, t := range attempt.Trials {
			of := *cmp.Or(request.Variant, new(string(request.Purpose)))
			if !t.Ended.Known() || variant != "" && (of != variant || t.Side != events.Candidate) {
				continue
			}
			for i, blob := range []*events.Blob{t.Ended.Data.Stderr, t.Ended.Data.Stdout} {
				if blob == nil {
					continue
				}
				text, err := log.GetBlob(ctx, *blob)
				if err != nil {
					return nil, err
				}
				outputs = append(outputs, summary.Output{
					Of: fmt.Sprintf("%s (%s)", of, t.Side), Attempt: request.Attempt, Stream: []string{"stderr", "stdout"}[i], Text: string(text),
				})
			}
		}
	}
	return outputs, nil
}
