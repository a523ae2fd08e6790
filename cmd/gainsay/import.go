package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/exchange/formats"
	"gainsay/internal/session/sessions"
)

func init() { register(importCommand) }

func importCommand(a *app) *cobra.Command {
	var options exchange.Options
	var format, name, model, runtime string
	cmd := &cobra.Command{
		Use:     "import PATH",
		GroupID: groupAnalysis,
		Short:   "Store another tool's results as a session",
		Long: "Import reads exactly the file or folder named, and tells its format by its content.\n" +
			"It stores all of it or nothing. Another tool's figures are marked as carrying no evidence.\n" + formatList(formats.Imported()),
		Example: "  gainsay import results/raw/my-model\n  gainsay import results/raw/my-model --rescore --runtime mlx",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			in, err := formats.Open(args[0], format, options)
			if err != nil {
				return err
			}
			if in.Format == formats.Bundle {
				if name+model+runtime != "" {
					return badinput.Errorf("leave out --name, --model and --runtime", "a bundle is imported unchanged")
				}
				return a.importBundle(ctx, args[0])
			}
			im, err := in.Read(ctx)
			if err != nil {
				return err
			}
			relabel(im, name, model, runtime)
			return a.withStore(ctx, true, func(s *store.Store) error {
				id, err := im.Store(ctx, s.Log())
				if err != nil {
					return err
				}
				return a.printStored(ctx, s, id)
			})
		},
	}
	a.readingFlags(cmd, &options)
	flags := cmd.Flags()
	flags.StringVar(&format, "format", "", "read it as `FORMAT`, whatever it looks like")
	flags.StringVar(&name, "name", "", "the session's `NAME`")
	flags.StringVar(&model, "model", "", "the model's `NAME`, which is its row in a matrix")
	flags.StringVar(&runtime, "runtime", "", "the runtime's `NAME`, which is its column in a matrix")
	return cmd
}

func relabel(im *exchange.Import, name, model, runtime string) {
	im.Name = cmp.Or(name, im.Name)
	if model != "" {
		im.Model = cmp.Or(im.Model, &events.Model{})
		im.Model.Name = model
	}
	if runtime != "" {
		im.Runtime = &runtime
	}
}

func (a *app) importBundle(ctx context.Context, path string) error {
	return a.withBundle(ctx, path, func(b *bundle.Bundle) error {
		return a.withStore(ctx, true, func(s *store.Store) error {
			id, err := b.Import(ctx, s.Log(), sessions.User())
			if err != nil {
				return err
			}
			return a.printStored(ctx, s, id)
		})
	})
}
