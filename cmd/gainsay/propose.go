package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

func init() { register(proposeCommand) }

func proposeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "propose SESSION FILE",
		GroupID: groupTuning,
		Short:   "Add variants to a live session, from a script or an agent",
		Long: `Propose adds the variants in FILE, or on standard input if it is -, to a session that
has not ended. FILE is YAML or JSON: one variant, a list, or {variants: [...]}. They
get the same proof as the plan's own, and cannot change its workload, grading or
evaluation. A plan with await_proposals: true stays open until 'gainsay stop'.

Exit status: 0 taken; 1 the session ended before it judged them; 2 bad input.`,
		Example: `  gainsay propose my-session more.yaml
  echo '{"name": "fp8", "extra_args": "--kv-cache-dtype fp8"}' | gainsay propose my-session - --wait --json`,
		Args: cobra.ExactArgs(2),
	}
	wait := cmd.Flags().Bool("wait", false, "wait for their verdicts")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := a.readText(cmd.Context(), args[1], "the variants")
		if err != nil {
			return err
		}
		return a.withView(cmd.Context(), args, func(s *store.Store, view *summary.View) error {
			if err := takesProposals(view); err != nil {
				return err
			}
			options := plan.Options{Environ: os.Environ(), Elsewhere: a.natsURL != ""}
			proposal, err := plan.ParseProposal(text, args[1], view.State.Plan(), view.State.Takes, options)
			if err != nil {
				return err
			}
			return a.propose(cmd.Context(), s.Log(), view.State.Session, proposal, *wait)
		})
	}
	return cmd
}

func takesProposals(view *summary.View) error {
	s := &view.State
	switch {
	case s.Ended.Known() || s.WindDown.Known() || s.Stop.Known():
		return badinput.Errorf("Run a plan with these variants. With await_proposals: true, a session stays open until it is stopped.",
			"session %s has ended or is winding down, and takes no more variants", s.Session)
	case s.Plan().Workload == nil || s.Plan().Rerun != nil:
		return badinput.Errorf("Name a session that tunes a server.", "session %s tries no variants", s.Session)
	}
	return nil
}

func (a *app) propose(ctx context.Context, log *eventlog.Log, id string, proposal *plan.Proposal, wait bool) error {
	for _, note := range proposal.Notes {
		a.note(note)
	}
	offer, err := sessions.Propose(ctx, log, id, &events.VariantsProposed{By: sessions.User(), Variants: proposal.Variants})
	if err != nil {
		return err
	}
	view := &summary.View{}
	if wait {
		following, stop := context.WithCancel(ctx)
		defer stop()
		progress := console.NewProgress(a.stderr)
		err = follow(following, log, id, view, progress, func() {
			if view.State.Ended.Known() || len(view.Proposal(offer).Pending) == 0 {
				stop()
			}
		})
		if progress.Close(); ctx.Err() != nil {
			return exitInterrupted
		}
	} else {
		view, err = sessions.Read(ctx, log, id)
	}
	if err != nil {
		return err
	}

	doc := view.Proposal(offer)
	doc.Notes = proposal.Notes
	err = printDocument(a, doc, console.Proposal)
	skipped := slices.ContainsFunc(doc.Verdicts, func(v summary.Verdict) bool { return v.Reason == events.OutOfBudget })
	if err == nil && (skipped || view.State.Ended.Known() && len(doc.Pending) > 0) {
		fmt.Fprintln(a.stderr, "The session ended before it had judged them all.")
		return exitFailed
	}
	return err
}
