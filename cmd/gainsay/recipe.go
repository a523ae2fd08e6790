package main

import (
	"fmt"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/summary"
)

func init() { register(recipeCommand) }

func recipeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "recipe [SESSION]",
		GroupID: groupTuning,
		Short:   "Print the best launch line, quoted for sh",
		Long: `Recipe prints the line exactly as it was measured, and nothing else on stdout. Its
server listens on loopback, at the port of its last trial: change both to serve others.`,
		Example: "  gainsay recipe > serve.sh\n  sh -c \"$(gainsay recipe)\"",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withView(cmd.Context(), args, func(_ *eventlog.Log, view *summary.View) error {
				s := view.Session()
				if s.Best.Recipe == nil {
					return errors.WithHint(errors.Newf("session %s has no recipe: it has not measured a launch line", s.Session),
						"see why with: "+a.commandLine("show", s.Session))
				}
				for _, caveat := range recipeCaveats(s) {
					fmt.Fprintln(a.stderr, "note:", caveat)
				}
				if a.json {
					return a.printJSON(s.Best)
				}
				_, err := fmt.Fprintln(a.stdout, *s.Best.Recipe)
				return err
			})
		},
	}
}

func recipeCaveats(s *summary.Session) (caveats []string) {
	if s.Status == events.StatusWithdrawn {
		caveats = append(caveats, "this session has been withdrawn")
	}
	if len(s.Best.Stack) > 0 && s.Mode != events.ModeRegression && !s.Validation.Confirmed {
		caveats = append(caveats, "this recipe is unconfirmed: no validation has shown its gain")
	}
	if len(s.Best.Stack) > 0 && !s.Best.AccuracyChecked {
		caveats = append(caveats, "this recipe's accuracy was not checked")
	}
	return caveats
}
