package launcher

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/machine/proc"
)

// prepare gathers what a request needs. It runs before the claim, so what this
// machine lacks is held against no variant and leaves no mark on the session.
func (a *attempt) prepare(ctx context.Context) error {
	if err := a.readData(ctx); err != nil {
		return err
	}
	if err := a.findMeans(ctx, a.request.launches(), a.clientCommand()); err != nil {
		return err
	}
	return a.findRemote(ctx)
}

// vet says why this machine could not see a whole session through, before it takes any part of it.
// A variant that arrives later is checked with the request that brings it, as every launch is.
func (l *launcher) vet(ctx context.Context, plan *events.Plan) error {
	launches := []events.Launch{plan.Server.Baseline}
	for _, v := range plan.Variants {
		if launch, _, err := recipe.Apply(plan.Server, plan.Server.Baseline, v); err == nil {
			launches = append(launches, launch)
		}
	}
	var client []string
	if plan.Workload != nil && plan.Workload.Kind == events.KindCommand {
		client = plan.Workload.Command
	}
	return (&attempt{launcher: l, plan: *plan, slot: l.slots[0]}).findMeans(ctx, launches, client)
}

// readData keeps what it reads with the session, so that a slot does not wait for it twice.
func (a *attempt) readData(ctx context.Context) (err error) {
	get := func(blob *events.Blob) ([]byte, error) {
		if blob == nil {
			return nil, nil
		}
		return a.launcher.log.GetBlob(ctx, *blob)
	}
	data := a.request.data
	data.Lock()
	defer data.Unlock()
	for _, t := range a.request.Trials {
		if len(t.Loads) > 0 && a.plan.Workload == nil || t.Questions != nil && a.plan.Accuracy == nil {
			return errors.AssertionFailedf("attempt %s asks for what the plan does not have", a.request.Attempt)
		}
		if len(t.Loads) > 0 && data.workload == nil {
			if data.workload, err = get(a.plan.Workload.Data); err != nil {
				return errors.Wrap(err, "reading the workload")
			}
		}
		if t.Questions != nil && data.task == nil {
			var opened task.Task
			items, err := get(a.plan.Accuracy.Data)
			if err == nil {
				opened, err = task.Open(*a.plan.Accuracy, items)
			}
			if err != nil {
				return errors.Wrap(err, "reading the questions")
			}
			data.task = opened
		}
	}
	a.workload, a.task = data.workload, data.task
	return nil
}

// findMeans checks that the commands may run here, and have their folder, programs and secrets.
func (a *attempt) findMeans(ctx context.Context, launches []events.Launch, client []string) error {
	const resume = "Put it back, then run `gainsay resume`."
	a.dir = a.plan.Dir
	if info, err := os.Stat(a.dir); err != nil || !info.IsDir() {
		if a.plan.NeedsDir {
			return badinput.Errorf(resume, "the plan's commands use files in %s, and that folder is gone", a.dir)
		}
		a.dir = a.slot.scratch()
	}
	server := a.plan.Server
	commands := []command{{argv: client}, {argv: server.StopCommand}}
	var contained []command
	reached := map[runtime]bool{}
	for _, l := range launches {
		c := command{argv: slices.Concat(l.Argv, l.EnvArgs), env: map[string]string{}, unset: l.Unset}
		maps.Copy(c.env, l.Env)
		if server.ArgsEnv != nil {
			c.env[*server.ArgsEnv] = ""
		}
		if l.Container != nil {
			if err := a.findContainer(ctx, *l.Container, c, reached); err != nil {
				return err
			}
			c.argv = slices.Concat(c.argv, l.Container.RunArgs)
			contained = append(contained, c)
		} else if a.startsServer() {
			commands = append(commands, c)
		}
	}
	if err := a.findSecrets(slices.Concat(commands, contained)); err != nil {
		return err
	}
	for _, c := range commands {
		if len(c.argv) == 0 {
			continue
		}
		program, err := a.policy.admit(c, a.dir)
		if err != nil {
			return err
		}
		// A variant that loses its program by changing PATH has itself to blame.
		if c.env != nil && c.env["PATH"] != server.Baseline.Env["PATH"] {
			continue
		}
		if _, err := proc.Find(fill(program), a.dir, a.environment(c.env, c.unset)); err != nil {
			return badinput.Errorf(resume, "%s", a.scrub(err.Error()))
		}
	}
	return nil
}

// findContainer checks that a container may run here, and that its runtime answers unless it has been reached already.
func (a *attempt) findContainer(ctx context.Context, c events.Container, inside command, reached map[runtime]bool) error {
	if err := a.policy.admitContainer(c, inside); err != nil {
		return err
	}
	r, err := findRuntime(c)
	if err != nil || reached[r] {
		return err
	}
	reached[r] = true
	return r.reach(ctx)
}

// startsServer is false when the plan's server is already running.
func (a *attempt) startsServer() bool {
	return a.plan.Server.URL == nil || len(a.plan.Server.StopCommand) > 0
}

// clientCommand is the outside client's command, when the request will run one.
func (a *attempt) clientCommand() []string {
	loads := slices.ContainsFunc(a.request.Trials, func(t events.Trial) bool { return len(t.Loads) > 0 })
	if !loads || a.plan.Workload.Kind != events.KindCommand {
		return nil
	}
	return a.plan.Workload.Command
}
