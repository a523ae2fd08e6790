package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/console"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

// Resume runs an interrupted session to its end, and prints it.
func Resume(ctx context.Context, out Output, at Location, session string) error {
	if err := at.refuseCredentials("resume"); err != nil {
		return err
	}
	return at.live().withChosen(ctx, out, session, resumable, func(s *store.Store, view *summary.View) error {
		id := view.State.Session
		fmt.Fprintf(out.Stderr, "session %s\n", id)
		if view.State.Imported.Known() {
			return badinput.Errorf("'gainsay sessions' lists the others", "session %s was imported, so there is nothing to resume", id)
		}
		if version := view.State.Rules; version > events.RulesVersion {
			return badinput.Errorf("Upgrade gainsay to go on with it.",
				"session %s uses version %d of the decision rules, and this version of gainsay knows only %d", id, version, events.RulesVersion)
		}
		if owner := view.State.Started.Data.Owner; session == "" && owner != sessions.User() && !view.State.Ended.Known() {
			return badinput.Errorf("To run its commands with your rights, name it: "+at.commandFor("resume", id), "the session was started by %q", owner)
		}
		return runSession(ctx, out, at, s, id)
	})
}

// Stop asks a session to skip its remaining variants, validate what it has kept, and end.
func Stop(ctx context.Context, out Output, at Location, session string) error {
	return at.live().withView(ctx, session, func(s *store.Store, view *summary.View) error {
		if session == "" {
			var err error
			if view, err = at.chooseToStop(ctx, out, s, view); err != nil {
				return err
			}
		}
		id := view.State.Session
		if view.State.Ended.Known() {
			fmt.Fprintf(out.Stderr, "Session %s has already ended.\n", summary.ShortID(id))
			return out.print(view.Session(), "")
		}
		if err := sessions.Request(ctx, s.Log(), id, &events.StopRequested{By: sessions.User()}); err != nil {
			return err
		}
		fmt.Fprintf(out.Stderr, "Session %s will validate what it has kept, and end.\n", summary.ShortID(id))
		if resume := view.Progress().Resume; resume != nil {
			fmt.Fprintf(out.Stderr, "Nothing is running it, so that will happen when you go on with:\n  %s\n", *resume)
		}
		return out.print(view.Session(), "")
	})
}

// chooseToStop picks the session for a stop that names none. A stop cannot be taken back, so it reaches past the latest
// session only for the one that is running, and never takes another user's.
func (at Location) chooseToStop(ctx context.Context, out Output, s *store.Store, view *summary.View) (_ *summary.View, err error) {
	if view.State.Ended.Known() {
		unfinished := at.matching(ctx, s, summary.Listing.Unfinished)
		live := slices.DeleteFunc(slices.Clone(unfinished), func(row summary.Listing) bool { return row.Status == summary.StatusInterrupted })
		if len(live) != 1 {
			for _, row := range unfinished {
				out.note(fmt.Sprintf("the earlier session %s is %s. To stop it: %s", console.OneLine(row.Name), row.Status, at.commandFor("stop", row.Session)))
			}
			return view, nil
		}
		if view, err = at.read(ctx, s.Log(), live[0].Session); err != nil {
			return nil, err
		}
		out.note("using " + describeRow(live[0]) + ", the only session that is running")
	}
	if owner := view.State.Started.Data.Owner; owner != sessions.User() {
		return nil, badinput.Errorf("To stop it all the same, name it: "+view.Command("stop"), "the session was started by %q", owner)
	}
	return view, nil
}

// WithdrawOptions are the argument and flag of withdraw.
type WithdrawOptions struct{ Session, Reason string }

// Withdraw records that a session's figures should not be used.
func Withdraw(ctx context.Context, out Output, at Location, o WithdrawOptions) error {
	// An unset shell variable gives an empty name, which must not withdraw the latest session.
	if o.Reason = strings.TrimSpace(o.Reason); o.Reason == "" || o.Session == "" {
		return badinput.Errorf("the reason is shown in place of the figures", "withdraw needs a session and a --reason")
	}
	return at.live().withSession(ctx, o.Session, func(s *store.Store, id string) error {
		if err := sessions.Request(ctx, s.Log(), id, &events.SessionWithdrawn{By: sessions.User(), Reason: o.Reason}); err != nil {
			return err
		}
		fmt.Fprintf(out.Stderr, "Session %s is withdrawn. Nothing was deleted.\n", summary.ShortID(id))
		if !out.JSON {
			return nil
		}
		return printStored(ctx, out, s, id)
	})
}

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
	return at.live().withView(ctx, o.Session, func(s *store.Store, view *summary.View) error {
		state := &view.State
		switch {
		case state.Ended.Known() || state.WindDown.Known() || state.Stop.Known():
			return badinput.Errorf("Run a plan with these variants. With await_proposals: true, a session stays open until it is stopped.",
				"session %s has ended or is winding down, and takes no more variants", state.Session)
		case state.Plan().Workload == nil || state.Plan().Rerun != nil:
			return badinput.Errorf("Name a session that tunes a server.", "session %s tries no variants", state.Session)
		}
		proposal, err := plan.ParseProposal(text, o.Path, state.Plan(), state.HasVariant, plan.Options{Environ: os.Environ(), Elsewhere: at.URL != ""})
		if err != nil {
			return err
		}
		refusal := refusedVariants(*state.Plan(), state.Best, proposal.Variants)
		// The gate gives each refused variant a verdict and tries the others, but under version 1 of the rules it would run them all.
		if refusal != nil && state.Rules < 2 {
			return refusal
		}
		return cmp.Or(sendProposal(ctx, out, s.Log(), state.Session, proposal, o.Wait), refusal)
	})
}

// refusedVariants names the proposed variants that the plan does not allow on the stack so far, and is nil if there are none.
func refusedVariants(p events.Plan, stack events.Launch, variants []events.Variant) error {
	if p.TestsRegression() {
		stack = p.Server.Baseline
	}
	p.Server.Syntax = cmp.Or(p.Server.Syntax, engine.Syntax())
	var lines, hints []string
	for _, v := range variants {
		if err := cmp.Or(recipe.CheckProposal(&p, v), recipe.CheckServesAll(&p, stack, v)); err != nil {
			lines, hints = append(lines, fmt.Sprintf("variant %q is refused: %v", v.Name, err)), append(hints, errors.GetAllHints(err)...)
		}
	}
	if lines == nil {
		return nil
	}
	return badinput.Errorf(strings.Join(slices.Compact(hints), "\n"), "%s", strings.Join(lines, "\n"))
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
