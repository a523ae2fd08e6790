package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/plan/flaglist"
)

func flagCheckFlag(cmd *cobra.Command, skip *bool) {
	cmd.Flags().BoolVar(skip, "no-flag-check", false, "do not hold the plan's flags against the engine's --help")
}

// checkFlags refuses a plan with a flag that its engine lacks, and returns notes on what is in doubt.
func (a *app) checkFlags(ctx context.Context, plan *events.Plan, environ []string) (notes []string, err error) {
	found, err := flaglist.Review(ctx, plan, environ, a.stderr)
	if err != nil || len(found.Lacking) == 0 {
		return slices.Concat(found.Doubtful, found.Unchecked), err
	}
	what := found.Lacking[0]
	if n := len(found.Lacking); n > 1 {
		what = fmt.Sprintf("%d flags would stop a launch\n  %s", n, strings.Join(found.Lacking, "\n  "))
	}
	return nil, badinput.Errorf("If the engine takes a flag that its help leaves out, add --no-flag-check.", "%s", console.Text(what))
}

// warnOfFlags never stops a run: the help may be incomplete, and a flag that is really lacking costs one launch.
func (a *app) warnOfFlags(ctx context.Context, plan *events.Plan, environ []string) error {
	found, err := flaglist.Review(ctx, plan, environ, a.stderr)
	for _, finding := range slices.Concat(found.Lacking, found.Doubtful) {
		a.warn(finding)
	}
	return err
}
