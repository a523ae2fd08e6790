package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// ProposeOptions are the arguments and flag of propose.
type ProposeOptions struct {
	Session, Path string
	Wait          bool
}

// Propose adds the variants in a file to a session that is running.
func Propose(ctx context.Context, out Output, at Location, o ProposeOptions) error {
	text, err := readText(ctx, out, o.Path, "the variants")
	if err != nil {
		return err
	}
	return at.withView(ctx, o.Session, func(s *store.Store, view *summary.View) error {
		state := &view.State
		switch {
		case state.Ended.Known() || state.WindDown.Known() || state.Stop.Known():
			return badinput.Errorf("Run a plan with these variants. With await_proposals: true, a session stays open until it is stopped.",
				"session %s has ended or is winding down, and takes no more variants", state.Session)
		case state.Plan().Workload == nil || state.Plan().Rerun != nil:
			return badinput.Errorf("Name a session that tunes a server.", "session %s tries no variants", state.Session)
		}
		proposal, err := plan.ParseProposal(text, o.Path, state.Plan(), state.Takes, plan.Options{Environ: os.Environ(), Elsewhere: at.URL != ""})
		if err != nil {
			return err
		}
		return sendProposal(ctx, out, s.Log(), state.Session, proposal, o.Wait)
	})
}

func sendProposal(ctx context.Context, out Output, log *eventlog.Log, id string, proposal *plan.Proposal, wait bool) error {
	out.note(proposal.Notes...)
	sent, err := sessions.Propose(ctx, log, id, &events.VariantsProposed{By: sessions.User(), Variants: proposal.Variants})
	if err != nil {
		return err
	}
	view := &summary.View{}
	if wait {
		progress := console.NewProgress(out.Stderr)
		err = follow(ctx, log, id, view, progress, func() bool { return view.State.Ended.Known() || len(view.Proposal(sent).Pending) == 0 })
		if progress.Close(); ctx.Err() != nil {
			return ExitInterrupted
		}
	} else {
		view, err = sessions.Read(ctx, log, id)
	}
	if err != nil {
		return err
	}

	doc := view.Proposal(sent)
	doc.Notes = proposal.Notes
	err = printDocument(out, doc, console.Proposal)
	skipped := slices.ContainsFunc(doc.Verdicts, func(v summary.Verdict) bool { return v.Reason == events.OutOfBudget })
	if err == nil && (skipped || view.State.Ended.Known() && len(doc.Pending) > 0) {
		fmt.Fprintln(out.Stderr, "The session ended before it had judged them all.")
		return ExitFailed
	}
	return err
}
