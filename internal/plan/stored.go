package plan

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/engine"
)

// Again resolves the plan that a session stored, for a new session on this machine. It reads no file, since blobs hold the
// plan's data as it was then. It applies the options, and checks that the folder, the program and the secrets are still here.
func Again(stored events.Plan, blobs [][]byte, options Options) (*Resolved, error) {
	r, err := newResolver(stored.Dir, options)
	if err != nil {
		return nil, err
	}
	r.Plan, r.Blobs = stored, blobs
	p := &r.Plan
	if p.Server.Syntax == nil {
		p.Server.Syntax = engine.Syntax()
	}
	p.Notes = slices.DeleteFunc(append([]string{}, p.Notes...), func(note string) bool { return strings.HasPrefix(note, loadNote) })
	if options.Budget != nil {
		p.Budget = options.Budget
	}
	r.checksAgain()
	r.noteLoad()
	if len(blobs) > 0 {
		r.notef("the requests and questions are the copies that the earlier session stored; name the plan's file to read its data again")
	}
	if err := r.stillHere(); err != nil {
		if p := (*problem)(nil); errors.As(err, &p) {
			err = p.cause // There is no file or line to point to.
		}
		return nil, errors.Wrap(err, "the earlier session's plan")
	}
	return &r.Resolved, nil
}

// checksAgain applies the options to copies of the plan's checks. The sandbox is waived only for one run at a time.
func (r *resolver) checksAgain() {
	p := &r.Plan
	if r.NoEval && !p.HasQualityGate() {
		p.Accuracy, p.Fidelity = nil, nil
	}
	sandboxed := func(a *events.Accuracy) *events.Accuracy {
		if a != nil {
			a = new(*a)
			a.Unsandboxed = r.Unsandboxed
		}
		return a
	}
	if p.Accuracy = sandboxed(p.Accuracy); p.Fidelity != nil {
		p.Fidelity = new(*p.Fidelity)
		if p.Fidelity.StandIn = sandboxed(p.Fidelity.StandIn); p.Fidelity.SittingTime != nil {
			p.Fidelity.SittingTime = r.sittingTime(Fidelity{})
		}
	}
}

func (r *resolver) stillHere() error {
	p := &r.Plan
	launches, err := json.Marshal([]any{p.Server.Baseline, p.Server.APIKey, p.Server.StopCommand, p.Variants, p.Search, ptr.Value(p.Workload).Command})
	if err != nil {
		return err
	}
	for _, name := range secret.Names(string(launches)) {
		if err := r.checkReferences("server", secret.Ref(name)); err != nil {
			return err
		}
	}
	if !r.exists(p.Dir) {
		if p.NeedsDir {
			return badinput.Errorf("Name the plan's file where it is now: gainsay run --from SESSION PLAN", "its folder %s is gone, and its commands have relative paths", p.Dir)
		}
		here, err := newResolver(".", r.Options)
		if err != nil {
			return err
		}
		p.Dir = here.Plan.Dir
	}
	base := p.Server.Baseline
	if len(base.Argv) == 0 {
		return nil
	}
	e, err := engine.Get(base.Engine)
	if err != nil {
		return err
	}
	r.noteMissingModel("baseline", e, base)
	_, err = r.program("server.command", e, base.Argv, base.Env, base.Container)
	return err
}
