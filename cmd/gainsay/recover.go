package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func recoverCommand(g *globals) *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "recover --to DIR",
		Short: "Copy the sound sessions of a damaged store to a new one",
		Long: `Recover copies each session whose events and blobs are all intact, byte for byte, and lists
those that it leaves out. In the new store they verify under the same key, and an
unfinished one can be resumed. The old store is not changed.`,
		Example: "  gainsay recover --to recovered\n  gainsay recover --store /data/.gainsay --to /other-disk/.gainsay",
		Args:    cobra.NoArgs,
		RunE:    call(g, cli.Recover, &to),
	}
	cmd.Flags().StringVar(&to, "to", "", "make the new store in `DIR`, which must be new or empty")
	return cmd
}
