package cli

import (
	"context"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/audit"
	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange/bundle"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/internal/verdict/earlier"
	"gainsay/projections/sharedstate"
)

// predecessor is the session that a run starts from.
type predecessor struct {
	state    sharedstate.State
	imported bool
	// blobs hold its plan's data, if that plan is to run again.
	blobs [][]byte
}

// continued resolves the plan of a run that starts from the session or the bundle that o.From names.
func (o RunOptions) continued(ctx context.Context, out Output, at Location) (*plan.Resolved, error) {
	old, err := o.readPredecessor(ctx, out, at)
	if err != nil {
		return nil, err
	}
	var resolved *plan.Resolved
	if o.Path != "" {
		resolved, err = o.load(ctx, out)
	} else {
		resolved, err = plan.Again(earlier.OwnPlan(&old.state), old.blobs, withEnvironment(o.Options, out))
	}
	if err != nil {
		return nil, err
	}
	resolved.Plan = earlier.Borrow(&old.state, resolved.Plan)
	resolved.Plan.Earlier.Imported = old.imported
	return resolved, nil
}

func (o RunOptions) readPredecessor(ctx context.Context, out Output, at Location) (*predecessor, error) {
	old := &predecessor{}
	if isBundlePath(o.From) {
		return old, withBundle(ctx, out, o.From, func(b *bundle.Bundle) error {
			if err := b.Events(ctx, old.state.Apply); err != nil {
				return err
			}
			old.imported = true
			return o.checkPredecessor(at, old)
		})
	}
	return old, at.withSession(ctx, o.From, func(s *store.Store, id string) error {
		view, err := sessions.Read(ctx, s.Log(), id)
		if err != nil {
			return err
		}
		head, err := s.Log().BundleHead(ctx, id)
		if err != nil {
			return err
		}
		old.state, old.imported = view.State, head != nil
		if err := o.checkPredecessor(at, old); err != nil || o.Path != "" {
			return err
		}
		for _, blob := range audit.Blobs(&old.state.Started.Data.Plan) {
			data, err := s.Log().GetBlob(ctx, blob)
			if err != nil {
				return err
			}
			old.blobs = append(old.blobs, data)
		}
		return nil
	})
}

// checkPredecessor refuses a session that has nothing to lend, and never lets someone else's plan run in place of the user's own.
func (o RunOptions) checkPredecessor(at Location, old *predecessor) error {
	s, was := &old.state, old.state.Plan()
	origin := foreignOrigin(at, s)
	if old.imported {
		origin = "a bundle"
	}
	const another = "Name a session that measured a server's speed; 'gainsay sessions' lists them."
	withPlan := "Give a plan of your own: " + at.commandLine("run", "--from", o.From, DefaultPlan)
	switch {
	case s.Imported.Known():
		return badinput.Errorf(another, "session %s holds another tool's results, with no launches to start from", s.Session)
	case was.Workload == nil:
		return badinput.Errorf(another, "session %s only evaluated a model, so it has no launches to start from", s.Session)
	case s.Withdrawn.Known():
		return badinput.Errorf("Run the plan without --from, or name another session.", "session %s was withdrawn, so its figures are not used", s.Session)
	case o.Path != "":
	case origin != "":
		return badinput.Errorf(withPlan, "nothing was run: the plan of session %s comes from %s, and its commands would run with your rights", s.Session, origin)
	case was.Rerun != nil:
		return badinput.Errorf(withPlan, "session %s is a rerun of %s, and has no plan of its own", s.Session, was.Rerun.Session)
	}
	return nil
}

// noteEarlier says what a new session has borrowed, or else names a session of the store that it could have started from.
func (o RunOptions) noteEarlier(ctx context.Context, out Output, at Location, s *store.Store, id string, p *events.Plan) {
	catalog := sessions.Catalog{StateDir: s.StateDir()}
	if p.Earlier != nil {
		out.note(summary.EarlierOf(p, nil).Sentences()...)
	} else if found := catalog.Fitting(ctx, s.Log(), p); found != nil {
		out.note("an earlier session has tuned this server; to start from what it learnt: " + at.commandLine("run", "--from", found.ID, o.Path))
	}
	catalog.RememberLine(id, p)
}
