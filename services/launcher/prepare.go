package launcher

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/badinput"
	"gainsay/internal/proc"
	"gainsay/internal/secret"
	"gainsay/internal/task"
)

// shortestSecret keeps a variable such as USE_AUTH_TOKEN=1 from masking every 1 in a log.
const shortestSecret = 8

// prepare gathers what a request needs. It runs before the claim, so what this
// machine lacks is held against no variant and leaves no mark on the session.
func (l *launcher) prepare(ctx context.Context, r *request) (*attempt, error) {
	a := &attempt{launcher: l, request: r}
	for _, step := range []func(context.Context) error{a.readPlan, a.readData, a.findSecrets, a.findPrograms, a.findRemote} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *attempt) readPlan(ctx context.Context) error {
	chain, found := events.Control(a.request.session.id), false
	err := a.launcher.log.Reader(eventlog.Filter{Session: chain.Session, Writer: chain.Writer, Chain: chain.Name}).Read(ctx, func(e *events.Event) error {
		if started, ok := e.Data.(*events.SessionStarted); ok && !found {
			a.plan, found = started.Plan, true
		}
		return nil
	})
	if err == nil && !found {
		err = errors.Newf("session %s has no start", chain.Session)
	}
	return errors.Wrap(err, "reading the plan")
}

func (a *attempt) readData(ctx context.Context) (err error) {
	get := func(blob *events.Blob) ([]byte, error) {
		if blob == nil {
			return nil, nil
		}
		return a.launcher.log.GetBlob(ctx, *blob)
	}
	for _, t := range a.request.Trials {
		if len(t.Loads) > 0 && a.plan.Workload == nil || t.Questions != nil && a.plan.Accuracy == nil {
			return errors.AssertionFailedf("attempt %s asks for what the plan does not have", a.request.Attempt)
		}
		if len(t.Loads) > 0 && a.workload == nil {
			if a.workload, err = get(a.plan.Workload.Data); err != nil {
				return errors.Wrap(err, "reading the workload")
			}
		}
		if t.Questions != nil {
			items, err := get(a.plan.Accuracy.Data)
			if err == nil {
				a.task, err = task.Open(*a.plan.Accuracy, items)
			}
			if err != nil {
				return errors.Wrap(err, "reading the questions")
			}
		}
	}
	return nil
}

func (a *attempt) findSecrets(context.Context) error {
	texts := slices.Clone(a.clientCommand())
	if key := a.plan.Server.APIKey; key != nil {
		texts = append(texts, *key)
	}
	for _, t := range a.request.Trials {
		texts = slices.Concat(texts, t.Launch.Argv, t.Launch.EnvArgs, slices.Collect(maps.Values(t.Launch.Env)))
	}
	for _, text := range texts {
		_, values, err := secret.Fill(text, os.LookupEnv)
		if err != nil {
			return errors.WithHint(err, "The session is intact, and `gainsay resume` continues it.")
		}
		a.secrets = append(a.secrets, values...)
	}
	// A server inherits these though the plan never names them, and may print them.
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); secret.IsCredential(name) && len(value) >= shortestSecret {
			a.secrets = append(a.secrets, value)
		}
	}
	return nil
}

func (a *attempt) findPrograms(context.Context) error {
	const resume = "Put it back, then run `gainsay resume`."
	a.dir = a.plan.Dir
	if info, err := os.Stat(a.dir); err != nil || !info.IsDir() {
		if a.plan.NeedsDir {
			return badinput.Errorf(resume, "the plan's commands use files in %s, and that folder is gone", a.dir)
		}
		a.dir = a.slot.scratch()
	}
	var launches []events.Launch
	if command := a.clientCommand(); len(command) > 0 {
		launches = append(launches, events.Launch{Argv: command})
	}
	for _, t := range a.request.Trials {
		// A variant that loses its program by changing PATH has itself to blame.
		if l := t.Launch; a.plan.Server.URL == nil && len(l.Argv) > 0 && l.Env["PATH"] == a.plan.Server.Baseline.Env["PATH"] {
			launches = append(launches, l)
		}
	}
	for _, l := range launches {
		if _, err := proc.Find(fill(l.Argv[0]), a.dir, a.environment(l.Env, l.Unset)); err != nil {
			return badinput.Errorf(resume, "%s", a.scrub(err.Error()))
		}
	}
	return nil
}

// clientCommand is the outside client's command, when the request will run one.
func (a *attempt) clientCommand() []string {
	loads := slices.ContainsFunc(a.request.Trials, func(t events.Trial) bool { return len(t.Loads) > 0 })
	if !loads || a.plan.Workload.Kind != "command" {
		return nil
	}
	return a.plan.Workload.Command
}

func (a *attempt) scrub(text string) string { return secret.Scrub(text, a.secrets) }

// fill puts the secrets into a text that findSecrets has checked.
func fill(text string) string {
	filled, _, _ := secret.Fill(text, os.LookupEnv)
	return filled
}
