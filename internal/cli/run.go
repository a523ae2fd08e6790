package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli/demo"
	"gainsay/internal/plan"
	"gainsay/internal/plan/flaglist"
)

// DefaultPlan is the file that init writes, and that check and run read unless they are given another.
const DefaultPlan = "plan.yaml"

// PlanOptions name a plan file, and say how it is resolved.
type PlanOptions struct {
	plan.Options
	Path string
	// NoFlagCheck skips comparing the plan's flags with the engine's --help.
	NoFlagCheck bool
}

// withEnvironment adds this process's variables to o, lets it ask a model hub, and has it report downloads on stderr.
func withEnvironment(o plan.Options, out Output) plan.Options {
	o.Environ, o.AskHub, o.Progress = os.Environ(), true, out.Stderr
	return o
}

func (o PlanOptions) load(ctx context.Context, out Output) (*plan.Resolved, error) {
	return plan.Load(ctx, o.Path, withEnvironment(o.Options, out))
}

// RunOptions are the argument and flags of run.
type RunOptions struct {
	PlanOptions
	// From names the session or the bundle to start from, if any. With no Path, that session's plan is run.
	From string
	// If BaselineScore is given, the session notes that it is ignored.
	BaselineScore *float64
}

// Run runs a plan to its end, and prints the session.
func Run(ctx context.Context, out Output, at Location, o RunOptions) error {
	resolve := o.load
	if o.From != "" {
		resolve = func(ctx context.Context, out Output) (*plan.Resolved, error) { return o.continued(ctx, out, at) }
	}
	resolved, err := resolve(ctx, out)
	if err != nil {
		return err
	}
	if o.BaselineScore != nil {
		resolved.Plan.Notes = append(resolved.Plan.Notes, "--baseline-score is ignored: variants are held only against the baseline's own measured answers")
	}
	if !o.NoFlagCheck {
		// An unknown flag is only a warning here: the engine's help may be incomplete, and a wrong flag costs just one launch.
		found, err := flaglist.Review(ctx, &resolved.Plan, os.Environ(), out.Stderr)
		for _, finding := range slices.Concat(found.Lacking, found.Doubtful) {
			out.warn(finding)
		}
		if err != nil {
			return err
		}
	}
	if err := at.refuseCredentials("run"); err != nil {
		return err
	}
	return withNewSession(ctx, out, at, resolved, func(s *store.Store, id string) error {
		o.noteEarlier(ctx, out, at, s, id, &resolved.Plan)
		return runSession(ctx, out, at, s, id)
	})
}

// DemoOptions are the flags of demo.
type DemoOptions struct {
	Model                     string
	Real, Simulated, ShowPlan bool
}

// Demo tunes a small real model, or the simulator if the engine or the model cannot be had.
func Demo(ctx context.Context, out Output, at Location, o DemoOptions) error {
	text, err := demoPlan(ctx, out, o)
	if err != nil {
		return err
	}
	if o.ShowPlan {
		_, err := out.Stdout.Write(text)
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	resolved, err := plan.Parse(ctx, text, "the demo's plan", dir, withEnvironment(plan.Options{}, out))
	if err != nil {
		return err
	}
	if err := runPlan(ctx, out, at, "demo", resolved); err != nil {
		return err
	}
	fmt.Fprintf(out.Stderr, "\nNext: '%s' draws this session, and 'gainsay demo --show-plan' prints a plan to start from.\n",
		at.commandLine("report", "-o", "report.html"))
	return nil
}

func demoPlan(ctx context.Context, out Output, o DemoOptions) ([]byte, error) {
	if o.Simulated && (o.Real || o.Model != "") {
		return nil, badinput.Errorf("give one or the other", "--simulated does not go with --real or --model")
	}
	if o.ShowPlan && !o.Simulated {
		text, ready, err := demo.PreviewPlan(o.Model)
		if err == nil && !ready {
			out.note("some of the files that this plan names are not there until the demo has run")
		}
		return text, err
	}
	if !o.Simulated {
		text, err := demo.RealPlan(ctx, o.Model, out.Stderr)
		if err == nil || o.Real || badinput.Is(err) || ctx.Err() != nil {
			return text, err
		}
		out.PrintError("The real demo cannot run", err)
		fmt.Fprint(out.Stderr, "Tuning the simulator instead. Its figures are simulated.\n\n")
	}
	return demo.SimulatedPlan()
}
