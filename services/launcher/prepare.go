package launcher

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/fidelity"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/machine/proc"
)

// inputs are the plan's data. Each is nil until a trial needs it.
type inputs struct {
	workload []byte
	task     task.Task
	// requests are those of the fidelity check.
	requests []fidelity.Request
}

// sessionCache holds what a session's attempts share, so that it is read from the log only once.
type sessionCache struct {
	images  *pinnedImages
	servers comparedServers
	mu      sync.Mutex
	inputs  inputs
}

// prepare gathers what the attempt needs. It runs before the claim, so that something
// missing on this machine is not blamed on a variant and is not recorded in the session.
func (j *job) prepare(ctx context.Context) (err error) {
	if j.inputs, err = j.request.data.read(ctx, j.launcher.log, j.plan, j.request); err != nil {
		return err
	}
	hasLoads := slices.ContainsFunc(j.request.Trials, func(t events.Trial) bool { return len(t.Loads) > 0 })
	j.runner, err = newRunner(ctx, j.launcher.policy, j.slots[0], j.plan, j.request.launches(), hasLoads)
	if err != nil && j.request.triesAddedVariant() {
		// If all else can run here, the variant is at fault. It fails, so that it does not hold up those after it.
		others := plannedLaunches(j.plan)
		for _, t := range j.request.Trials {
			if t.Side != events.Candidate {
				others = append(others, t.Launch)
			}
		}
		j.refused = badArgument(err)
		j.runner, err = newRunner(ctx, j.launcher.policy, j.slots[0], j.plan, others, hasLoads)
	}
	if err == nil && j.plan.ComparesRunning() {
		err = j.request.data.servers.reachAll(ctx, j.plan, j.runner.secrets)
	} else if err == nil && j.plan.Server.IsRunning() {
		j.existing, err = connect(ctx, j.plan, j.runner.secrets)
	}
	if err != nil {
		return err
	}
	return j.checkModel(ctx)
}

// checkModel refuses to finish with one model the answers that another began, since the score would be neither's.
func (j *job) checkModel(ctx context.Context) error {
	was := j.request.Model
	if was == nil {
		return nil
	}
	refuse := func(format string, args ...any) error {
		return badinput.Errorf("Put that model back and resume, or start a new session.", "the answers so far came from another model: "+format, args...)
	}
	if e := j.existing; e != nil {
		name, path := j.runner.secrets.scrub(e.Model), j.runner.secrets.scrub(e.info(ctx).ModelPath)
		if name != was.Name {
			return refuse("the server had %s, and has %s", was.Name, name)
		} else if was.Path != nil && path != "" && path != *was.Path {
			return refuse("the server had %s, and has %s", *was.Path, path)
		}
	}
	if was.Path != nil && was.SHA256 != nil {
		l := launch{runner: j.runner, logger: j.launcher.Logger, stateDir: j.launcher.StateDir}
		if now := l.identifyModel(ctx, *was.Path); now.SHA256 != nil && *now.SHA256 != *was.SHA256 {
			return refuse("%s has changed", *was.Path)
		}
	}
	return nil
}

// triesAddedVariant reports whether the attempt is about a variant that came after the plan, from a proposal or the search.
func (r *request) triesAddedVariant() bool {
	name := r.Variant
	return name != nil && !slices.ContainsFunc(r.session.started.Plan.Variants, func(v events.Variant) bool { return v.Name == *name })
}

// checkPlan says why this machine could not run a whole session, before it claims any part of it.
// A variant that is added later is checked when it is requested, as every launch is.
func (l *launcher) checkPlan(ctx context.Context, plan *events.Plan) error {
	_, err := newRunner(ctx, l.policy, l.slots[0], plan, plannedLaunches(plan), plan.Workload != nil)
	return err
}

// plannedLaunches returns the baseline, and each of the plan's variants on top of it.
func plannedLaunches(plan *events.Plan) []events.Launch {
	launches := []events.Launch{plan.Server.Baseline}
	if plan.Rerun != nil && plan.Server.IsRunning() {
		return append(launches, plan.Rerun.Best)
	}
	for _, v := range plan.Variants {
		if launch, _, err := recipe.Apply(plan.Server, plan.Server.Baseline, v); err == nil {
			launches = append(launches, launch)
		}
	}
	return launches
}

func (c *sessionCache) read(ctx context.Context, log *eventlog.Log, plan *events.Plan, r *request) (_ inputs, err error) {
	get := func(blob *events.Blob) ([]byte, error) {
		if blob == nil {
			return nil, nil
		}
		return log.GetBlob(ctx, *blob)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range r.Trials {
		if len(t.Loads) > 0 && plan.Workload == nil || t.Questions != nil && plan.Task() == nil || t.Fidelity != nil && plan.Fidelity == nil {
			return inputs{}, errors.AssertionFailedf("attempt %s asks for what the plan does not have", r.Attempt)
		}
		if len(t.Loads) > 0 && c.inputs.workload == nil {
			if c.inputs.workload, err = get(plan.Workload.Data); err != nil {
				return inputs{}, errors.Wrap(err, "reading the workload")
			}
		}
		if t.Fidelity != nil && c.inputs.requests == nil {
			stored, err := get(&plan.Fidelity.Data)
			if err == nil {
				c.inputs.requests, err = fidelity.Open(*plan.Fidelity, stored)
			}
			if err != nil {
				return inputs{}, errors.Wrap(err, "reading the requests of the fidelity check")
			}
		}
		if t.Questions != nil && c.inputs.task == nil {
			var opened task.Task
			items, err := get(plan.Task().Data)
			if err == nil {
				opened, err = task.Open(*plan.Task(), items)
			}
			if err != nil {
				return inputs{}, errors.Wrap(err, "reading the questions")
			}
			if err := checkDistinct(plan, opened); err != nil {
				return inputs{}, err
			}
			c.inputs.task = opened
		}
	}
	return c.inputs, nil
}

// newRunner checks that the launches and the plan's other commands are allowed here, and that their
// folder, programs and secrets exist. The workload's command is checked only if there are loads to run.
func newRunner(ctx context.Context, p *policy, s *slot, plan *events.Plan, launches []events.Launch, hasLoads bool) (r runner, err error) {
	const resume = "Put it back, then run `gainsay resume`."
	r = runner{policy: p, slot: s, dir: plan.Dir}
	if info, err := os.Stat(r.dir); err != nil || !info.IsDir() {
		if plan.NeedsDir {
			return r, badinput.Errorf(resume, "the plan's commands use files in %s, and that folder is gone", r.dir)
		}
		r.dir = s.scratch()
	}
	server := plan.Server
	var onHost, inContainers []command
	if hasLoads && plan.Workload.Kind == events.KindCommand {
		onHost = append(onHost, command{argv: plan.Workload.Command})
	}
	onHost = append(onHost, command{argv: server.StopCommand})
	reached := map[runtime]bool{}
	for _, l := range launches {
		c := command{argv: slices.Concat(l.Argv, l.EnvArgs), env: map[string]string{}, unset: l.Unset}
		maps.Copy(c.env, l.Env)
		if server.ArgsEnv != nil {
			c.env[*server.ArgsEnv] = ""
		}
		if l.Container != nil {
			if err := checkRuntime(ctx, p, *l.Container, c, reached); err != nil {
				return r, err
			}
			c.argv = slices.Concat(c.argv, l.Container.RunArgs)
			inContainers = append(inContainers, c)
		} else if !plan.Server.IsRunning() {
			onHost = append(onHost, c)
		}
	}
	texts := []string{ptr.Value(server.APIKey), ptr.Value(server.URL)}
	for _, l := range append(plannedLaunches(plan), launches...) {
		if l.Running != nil {
			texts = append(texts, ptr.Value(l.Running.APIKey), l.Running.URL)
		}
	}
	for _, c := range slices.Concat(onHost, inContainers) {
		texts = append(texts, c.texts()...)
	}
	if r.secrets, err = findSecrets(p, texts); err != nil {
		return r, err
	}
	for _, l := range launches {
		if l.Container != nil {
			r.secrets = append(r.secrets, inEnvFiles(*l.Container, r.dir)...)
		}
	}
	for _, c := range onHost {
		if len(c.argv) == 0 {
			continue
		}
		program, err := p.resolve(c, r.dir)
		if err != nil {
			return r, err
		}
		// If a variant's own PATH hides its program, that variant fails at launch; this machine is not at fault.
		if c.env != nil && c.env["PATH"] != server.Baseline.Env["PATH"] {
			continue
		}
		if _, err := proc.Find(fill(program), r.dir, r.environment(c)); err != nil {
			return r, badinput.Errorf(resume, "%s", r.secrets.scrub(err.Error()))
		}
	}
	return r, nil
}

// checkRuntime checks that a container is allowed here, and that its runtime answers. Each runtime is asked once.
func checkRuntime(ctx context.Context, p *policy, c events.Container, inside command, reached map[runtime]bool) error {
	if err := p.checkContainer(c, inside); err != nil {
		return err
	}
	r, err := findRuntime(c)
	if err != nil || reached[r] {
		return err
	}
	reached[r] = true
	return r.ping(ctx)
}

// checkDistinct refuses to go on with, or to rerun, an earlier version's session in which over a tenth of the items are copies.
func checkDistinct(plan *events.Plan, t task.Task) error {
	if plan.Task().Data == nil || !plan.TriesVariants() {
		return nil
	}
	if distinct := task.Distinct(t); 10*distinct < 9*t.Len() {
		return badinput.Errorf("Run the plan again as a new session, which counts each prompt once.",
			"the session counts %d items but has only %s, so its accuracy check would be far too sure", t.Len(), wording.Count(distinct, "distinct prompt"))
	}
	return nil
}
