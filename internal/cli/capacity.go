package cli

import (
	"cmp"
	"context"
	"math/rand/v2"

	"gainsay/events"
	"gainsay/internal/base/secret"
	"gainsay/internal/plan"
	"gainsay/internal/session/evaluation"
)

// CapacityOptions are the flags of capacity. Those that are text are written as in a plan, and empty when they were not given.
type CapacityOptions struct {
	// Prompts is a file of requests, in place of the workload's kind and data.
	Prompts                    string
	URL, Model, APIKeyVariable string
	Workload                   plan.Workload
	// Seed is nil for a random one.
	Seed                           *int64
	Name, Budget, GPUs             string
	Limits, TargetRate, GPUHourUSD string
}

// Capacity finds the capacity of a running server, as a session of its own.
func Capacity(ctx context.Context, out Output, at Location, o CapacityOptions) (err error) {
	f := plan.File{
		Name: o.Name, Seed: cmp.Or(o.Seed, new(rand.Int64N(seedRange))), Workload: o.Workload, Server: plan.Server{URL: o.URL, Model: o.Model},
	}
	if f.Grading, f.Cost, err = plan.ReadSizing(o.Limits, o.TargetRate, o.GPUHourUSD); err != nil {
		return err
	}
	if err := plan.SetGiven(&f, "budget", o.Budget); err != nil {
		return err
	}
	if f.Grading.Objective = events.ObjectiveCapacity; o.GPUs != "" {
		f.Server.Requires = plan.Requires{"gpus": o.GPUs}
	}
	if o.APIKeyVariable != "" {
		f.Server.APIKey = secret.Ref(o.APIKeyVariable)
	}
	flags := map[string]string{"name": "--name", "grading.objective": "--limits", "server.requires.gpus": "--gpus", "server.api_key": "--api-key-env"}
	usePrompts(&f, flags, o.Prompts)
	resolved, err := plan.Resolve(ctx, f, ".", withEnvironment(plan.Options{}, out), flags)
	if err != nil {
		return err
	}
	if err := evaluation.Preflight(ctx, &resolved.Plan); err != nil {
		return err
	}
	return runPlan(ctx, out, at, "capacity", resolved)
}
