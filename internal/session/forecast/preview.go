// Package forecast estimates what a plan will cost before its session starts.
package forecast

import (
	"cmp"
	"fmt"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/plan"
	"gainsay/internal/session/summary"
	"gainsay/internal/verdict/decide"
	"gainsay/internal/verdict/stats"
)

// Preview is what a plan would run, and what it would cost.
type Preview struct {
	Name    string          `json:"name"`
	Mode    events.Mode     `json:"mode"`
	Grading summary.Grading `json:"grading"`
	// Sizing is null unless the objective is capacity.
	Sizing *summary.Sizing `json:"sizing"`
	// Model is null when it was not read.
	Model *events.ModelConfig `json:"model"`
	// Task and Fidelity are the checks of the answers, and each is null when the plan lacks it.
	Task     *summary.Task     `json:"task"`
	Fidelity *summary.Fidelity `json:"fidelity"`
	Baseline Command           `json:"baseline"`
	// Variants are shown on top of the baseline. In a session, each also gets the KEEPs before it.
	Variants []Command `json:"variants"`
	// Levers are what the search may change, and null without one.
	Levers   []events.Lever  `json:"levers"`
	Launches decide.Launches `json:"launches"`
	// LaunchTime and Hours are null when there is nothing to go by. They leave out the time for answers and downloads.
	LaunchTime *LaunchTime `json:"launch_time"`
	Hours      *Hours      `json:"hours"`
	// Budget is null when the plan has none.
	Budget *Budget `json:"budget"`
	// Downloads are what a session on this machine would fetch.
	Downloads []plan.Download `json:"downloads"`
	// Missing says what this machine lacks to run the plan, which therefore could not be checked.
	Missing []string `json:"missing"`
	// ExpectedFalseKeeps bounds the number of KEEPs that chance alone would give, if no variant changes anything.
	ExpectedFalseKeeps float64  `json:"expected_false_keeps"`
	Notes              []string `json:"notes"`
}

// Command is one launch, with {port} still to be chosen.
type Command struct {
	Name   string            `json:"name"`
	Engine string            `json:"engine"`
	Argv   []string          `json:"argv"`
	Env    map[string]string `json:"env"`
	// Line is the launch as sh would run it.
	Line string `json:"line"`
	// URL is set, and the rest empty, for a server that is already running.
	URL *string `json:"url"`
	// DuplicateOf names an earlier variant that is the same launch.
	DuplicateOf *string `json:"duplicate_of"`
}

// Hours is a range of durations.
type Hours struct {
	Fewest  float64 `json:"fewest"`
	Typical float64 `json:"typical"`
	Most    float64 `json:"most"`
}

// NewPreview describes a plan. each is nil unless the time of a launch was given or has been measured.
func NewPreview(resolved *plan.Resolved, each *LaunchTime) (*Preview, error) {
	downloads, plan := append([]plan.Download{}, resolved.Downloads...), &resolved.Plan
	p := &Preview{
		Model: plan.Model, LaunchTime: cmp.Or(each, estimate(plan)), Downloads: downloads, Missing: append([]string{}, resolved.Missing...),
		Name: plan.Name, Mode: plan.Grading.Mode, Grading: summary.GradingOf(plan.Grading), Task: summary.TaskOf(plan.Accuracy),
		Fidelity: summary.FidelityOf(plan.Fidelity), Variants: []Command{}, Launches: decide.PlanLaunches(plan), Notes: append([]string{}, plan.Notes...),
		ExpectedFalseKeeps: float64(len(plan.Variants)) * plan.Grading.FalseKeepRate, Sizing: summary.SizingOf(plan),
	}
	var err error
	if p.Baseline, err = command(plan.Server, "baseline", plan.Server.Baseline); err != nil {
		return nil, err
	}
	if plan.Search != nil {
		p.Levers = plan.Search.Levers
	}
	seen := map[string]*string{}
	for _, v := range plan.Variants {
		launch, _, err := recipe.Apply(plan.Server, plan.Server.Baseline, v)
		if err != nil {
			return nil, errors.Wrapf(err, "variant %s", v.Name)
		}
		c, err := command(plan.Server, v.Name, launch)
		if err != nil {
			return nil, err
		}
		fingerprint := recipe.Fingerprint(plan.Server, launch)
		if c.DuplicateOf = seen[fingerprint]; c.DuplicateOf == nil {
			seen[fingerprint] = &v.Name
		}
		p.Variants = append(p.Variants, c)
	}
	if p.LaunchTime != nil {
		hours := func(launches int) float64 { return float64(launches) * p.LaunchTime.Duration().Hours() }
		p.Hours = &Hours{hours(p.Launches.Fewest), hours(p.Launches.Typical), hours(p.Launches.Most)}
	}
	if plan.Budget != nil {
		p.Budget = budgetOf(plan, p.Launches.Typical, p.LaunchTime)
	}
	// A real server under load changes about this share of its answers from one launch to the next.
	const usualFlipPct = 4
	if a := plan.Accuracy; a != nil && a.Task != events.QualityGate && plan.TriesVariants() {
		if need := stats.ItemsNeeded(a.MaxDropPct, usualFlipPct); need > 2*a.Items {
			p.Notes = append(p.Notes, fmt.Sprintf("%d items resolve a margin of %g points only if few answers flip by themselves. At %d%% flips it takes about %d.",
				a.Items, a.MaxDropPct, usualFlipPct, need))
		}
	}
	return p, nil
}

func command(server events.Server, name string, launch events.Launch) (Command, error) {
	if server.IsRunning() {
		return Command{Name: name, Engine: launch.Engine, Argv: []string{}, Env: map[string]string{}, URL: new(server.RunningAt(launch).URL)}, nil
	}
	argv, env, err := recipe.Preview(server, launch)
	if err != nil {
		return Command{}, errors.Wrapf(err, "the launch of %s", name)
	}
	if env == nil {
		env = map[string]string{}
	}
	return Command{Name: name, Engine: launch.Engine, Argv: argv, Env: env, Line: recipe.Shell(argv, env, launch.Unset)}, nil
}
