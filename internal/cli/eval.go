package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/secret"
	"gainsay/internal/cli/console"
	"gainsay/internal/cli/selftest"
	"gainsay/internal/plan"
	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/sessions"
)

// EvalOptions are the flags of eval. They name either a plan file, or a running server and what to ask it.
type EvalOptions struct {
	Plan PlanOptions
	// Accuracy is nil when the plan file is to be used. APIKeyVariable is empty when there is no key.
	Accuracy                   *plan.Accuracy
	URL, Model, APIKeyVariable string
	// Name is the session's. Label and Runtime are its row and column in a matrix.
	Name, Label, Runtime string
	BaselineScore        *float64
	Dry                  bool
}

// Eval scores a server's answers, as a session of its own.
func Eval(ctx context.Context, out Output, at Location, o EvalOptions) error {
	resolved, err := o.resolve(ctx, out)
	if err != nil {
		return err
	}
	resolved.Plan.Name = cmp.Or(o.Name, resolved.Plan.Name)
	described := events.EvaluationDescribed{Model: ptr.NonZero(o.Label), Runtime: ptr.NonZero(o.Runtime), BaselineScore: o.BaselineScore}
	if err := cmp.Or(sessions.RefuseCredential(&resolved.Plan), sessions.RefuseCredential(&described)); err != nil {
		return err
	}
	if o.Dry {
		return printDryRun(out, resolved)
	}
	if err := cmp.Or(evaluation.Preflight(ctx, &resolved.Plan), at.refuseCredentials("eval")); err != nil {
		return err
	}
	return withNewSession(ctx, out, at, resolved, func(s *store.Store, id string) error {
		if described != (events.EvaluationDescribed{}) {
			if err := sessions.Request(ctx, s.Log(), id, &described); err != nil {
				return err
			}
		}
		return runSession(ctx, out, at, s, id)
	})
}

func (o EvalOptions) resolve(ctx context.Context, out Output) (*plan.Resolved, error) {
	// A dry run grades nothing, so it needs no sandbox.
	o.Plan.EvalOnly, o.Plan.Unsandboxed = true, o.Plan.Unsandboxed || o.Dry
	if o.Accuracy == nil {
		return o.Plan.load(ctx, out)
	}
	resolved, err := plan.ResolveAccuracy(ctx, *o.Accuracy, o.URL, ".", withEnvironment(o.Plan.Options, out))
	if err != nil {
		return nil, err
	}
	p := &resolved.Plan
	p.Name, p.Server.Model = p.Accuracy.Task, ptr.NonZero(o.Model)
	if o.APIKeyVariable != "" {
		p.Server.APIKey = new(secret.Ref(o.APIKeyVariable))
	}
	return resolved, nil
}

func printDryRun(out Output, resolved *plan.Resolved) error {
	var data []byte
	for _, blob := range resolved.Blobs {
		if cited := resolved.Plan.Accuracy.Data; cited != nil && cited.SHA256 == fmt.Sprintf("%x", sha256.Sum256(blob)) {
			data = blob
		}
	}
	dry, err := evaluation.Dry(&resolved.Plan, data)
	if err != nil {
		return err
	}
	return printDocument(out, dry, console.DryRun)
}

// Selftest checks the scoring on known answers: of one task, or of all if task is empty.
func Selftest(ctx context.Context, out Output, task string, unsandboxed bool) error {
	result, err := selftest.Run(ctx, task, unsandboxed)
	if err != nil {
		return err
	}
	return failUnless(result.OK, printDocument(out, result, console.Selftest))
}
