package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func withdrawCommand(g *globals) *cobra.Command {
	var o cli.WithdrawOptions
	cmd := &cobra.Command{
		Use:   "withdraw SESSION --reason TEXT",
		Short: "Say that a session's figures should not be used; nothing is deleted",
		Long: `A withdrawn session's cell in a matrix is blank and gives the reason, and compare refuses
the session. Its events stay, and 'gainsay show' still prints it. It cannot be undone.`,
		Example: `  gainsay withdraw on-mlx --reason "the server had the wrong model loaded"`,
		Args:    cobra.ExactArgs(1),
		RunE:    call(g, cli.Withdraw, &o, &o.Session),
	}
	cmd.Flags().StringVar(&o.Reason, "reason", "", "why, as `TEXT`")
	return cmd
}
