package earlier_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/plan"
	"gainsay/internal/verdict/earlier"
	"gainsay/projections/sharedstate"
)

const line = "vllm serve model --port {port}"

func resolve(t *testing.T, command, rest string) events.Plan {
	t.Helper()
	text := fmt.Sprintf("server: {command: %q}\n%s\n", command, rest)
	for key, value := range map[string]string{"workload": "{requests: 16}", "accuracy": "off"} {
		if !strings.Contains(rest, key+":") {
			text += key + ": " + value + "\n"
		}
	}
	resolved, err := plan.Parse(t.Context(), []byte(text), "plan.yaml", t.TempDir(), plan.Options{Elsewhere: true})
	testenv.Check(t, err)
	return resolved.Plan
}

// machine is a server without noise. Each word of a launch multiplies its speed, and a factor of 0 runs out of memory.
type machine struct {
	version string
	speeds  map[string]float64
	// unsteady is a word whose launches are by turns much faster and somewhat slower, and sloppy one that spoils the answers.
	unsteady, sloppy string
}

func (m machine) run(t *testing.T, p events.Plan) *sharedstate.State {
	t.Helper()
	s, turn := decidetest.Session{EngineVersion: m.version}, 0
	s.Start(p)
	testenv.Check(t, s.Finish(func(r *events.TrialRequested, trial events.Trial) decidetest.Server {
		speed := 1000 * math.Exp(0.002*math.Sin(float64(len(s.State.Attempts))))
		for _, word := range trial.Launch.Argv {
			if factor, known := m.speeds[word]; known {
				speed *= factor
			}
		}
		if slices.Contains(trial.Launch.Argv, m.unsteady) && r.Purpose == events.ForPair && trial.Side == events.Candidate {
			speed, turn = speed*[]float64{1.15, 0.87}[turn%2], turn+1
		}
		if speed == 0 {
			return decidetest.Server{Failure: &events.Failure{Cause: events.OutOfMemory, Detail: "CUDA out of memory"}}
		}
		return decidetest.Server{
			Measure: func(events.Load) events.Metrics { return decidetest.Throughput(speed) },
			Answer: func(question int) events.Status {
				if slices.Contains(trial.Launch.Argv, m.sloppy) && question%2 == 0 {
					return events.Wrong
				}
				return events.Correct
			},
		}
	}))
	return &s.State
}

func verdicts(s *sharedstate.State) (all []string) {
	for _, v := range s.Verdicts {
		all = append(all, fmt.Sprintf("%s %s", v.Data.Variant, v.Data.Reason))
	}
	return all
}

func wantVerdicts(t *testing.T, s *sharedstate.State, want ...string) {
	t.Helper()
	if got := verdicts(s); !slices.Equal(got, want) {
		t.Errorf("the verdicts are %q, want %q", got, want)
	}
}

var usual = machine{version: "1", speeds: map[string]float64{"--fast": 1.3, "--faster": 1.2, "--slow": 0.7, "--huge": 0}}

const usualVariants = `variants:
  - {name: huge, extra_args: --huge}
  - {name: fast, extra_args: --fast}
  - {name: slow, extra_args: --slow}
  - {name: faster, extra_args: --faster}
`

func TestTheRecipeIsProvenAfreshAndNothingSettledIsPaidForAgain(t *testing.T) {
	p := resolve(t, line, usualVariants)
	old := usual.run(t, p)
	// Each session of a chain knows what the first found.
	for range 3 {
		s := usual.run(t, earlier.Borrow(old, earlier.OwnPlan(old)))
		wantVerdicts(t, s, "earlier-recipe gain_proven", "huge settled_earlier", "fast in_recipe", "slow settled_earlier", "faster in_recipe")
		for _, a := range s.OfVariant("earlier-recipe") {
			if anchor := a.Side(events.Anchor); anchor != nil && !slices.Equal(anchor.Launch.Argv, p.Server.Baseline.Argv) {
				t.Errorf("the recipe was measured against %q, and not against the user's line", anchor.Launch.Argv)
			}
		}
		if gain := *s.Verdicts[0].Data.GainPct; math.Abs(gain-56) > 2 {
			t.Errorf("the recipe gains %.1f %%, want 56", gain)
		}
		old = s
	}
}

func TestWhatHasChangedIsTriedAgain(t *testing.T) {
	old := usual.run(t, resolve(t, line, usualVariants))
	upgraded, unknown := usual, usual
	upgraded.version, unknown.version = "2", ""
	for name, c := range map[string]struct {
		on            machine
		command, rest string
		edit          func(*events.Conditions)
		huge, slow    string
	}{
		"the engine's version":       {on: upgraded, huge: "out_of_memory", slow: "regressed"},
		"an engine with no version":  {on: unknown, huge: "out_of_memory", slow: "regressed"},
		"the hardware":               {on: usual, edit: func(c *events.Conditions) { c.Hardware = new("other") }, huge: "out_of_memory", slow: "regressed"},
		"the model's file":           {on: usual, edit: func(c *events.Conditions) { c.Model = &events.Model{SHA256: new("0")} }, huge: "out_of_memory", slow: "regressed"},
		"the line":                   {on: usual, command: " --seed 3", huge: "out_of_memory", slow: "regressed"},
		"the workload, after a boot": {on: usual, rest: "workload: {requests: 16, concurrency: 2}", huge: "settled_earlier", slow: "regressed"},
		"only the budget":            {on: usual, rest: "budget: 10h", huge: "settled_earlier", slow: "settled_earlier"},
	} {
		t.Run(name, func(t *testing.T) {
			p := earlier.Borrow(old, resolve(t, line+c.command, usualVariants+c.rest))
			if c.edit != nil {
				c.edit(&p.Earlier.Conditions)
			}
			wantVerdicts(t, c.on.run(t, p), "earlier-recipe gain_proven", "huge "+c.huge, "fast in_recipe", "slow "+c.slow, "faster in_recipe")
		})
	}
}

func TestAFindingFromBeforeAnUpgradeNeverBindsALaterSession(t *testing.T) {
	upgraded := usual
	upgraded.version = "2"
	first := usual.run(t, resolve(t, line, usualVariants))
	short := earlier.Borrow(first, resolve(t, line, usualVariants+"budget: 6m"))
	second := upgraded.run(t, short)
	if !second.Baseline.Known() || len(second.OfVariant("huge")) > 0 {
		t.Fatalf("the second session was meant to end just after its baseline: %q", verdicts(second))
	}
	third := upgraded.run(t, earlier.Borrow(second, resolve(t, line, usualVariants)))
	wantVerdicts(t, third, "earlier-recipe gain_proven", "huge out_of_memory", "fast in_recipe", "slow regressed", "faster in_recipe")
}

func TestAFailureIsTriedAgainOnTopOfSomethingNew(t *testing.T) {
	old := usual.run(t, resolve(t, line, "variants: [{name: huge, extra_args: --huge}]"))
	s := usual.run(t, earlier.Borrow(old, resolve(t, line, "variants: [{name: fast, extra_args: --fast}, {name: huge, extra_args: --huge}]")))
	wantVerdicts(t, s, "fast gain_proven", "huge out_of_memory")
}

func TestARecipeThatNoLongerHoldsIsRefusedAndItsPartsAreTried(t *testing.T) {
	rest := usualVariants + "accuracy: {task: recall}\nfidelity: off"
	old := usual.run(t, resolve(t, line, rest))
	broken := usual
	broken.sloppy = "--faster"
	s := broken.run(t, earlier.Borrow(old, earlier.OwnPlan(old)))
	wantVerdicts(t, s, "earlier-recipe accuracy_drop", "huge settled_earlier", "fast gain_proven", "slow regressed", "faster duplicate")
}

func TestAnUnprovenVariantGetsMorePairs(t *testing.T) {
	m := machine{version: "1", speeds: map[string]float64{"--shaky": 1.1}, unsteady: "--shaky"}
	const variant, pairs = "variants: [{name: shaky, extra_args: --shaky}]\n", "grading: {max_pairs: 4}\n"
	for _, mode := range []string{pairs, "grading: {max_pairs: 4, mode: regression}\n"} {
		old := m.run(t, resolve(t, line, variant+mode))
		wantVerdicts(t, old, "shaky gain_unproven")
		p := earlier.Borrow(old, earlier.OwnPlan(old))
		if most := p.Variants[0].MaxPairs; most == nil || *most < 8 {
			t.Errorf("with %s it gets %v pairs, want at least 8", mode, most)
		}
		if got := m.run(t, p).Verdicts[0].Data.Pairs; got <= 4 {
			t.Errorf("with %s its new test had %d pairs, want more than 4", mode, got)
		}
	}
	// A plan that lacks it, as a colleague's would, gets it too.
	p := earlier.Borrow(m.run(t, resolve(t, line, variant+pairs)), resolve(t, line, pairs))
	if len(p.Variants) != 1 || !slices.Equal(p.Variants[0].ExtraArgs, []string{"--shaky"}) || p.Variants[0].MaxPairs == nil {
		t.Errorf("the variants are %+v, want the unproven one with more pairs", p.Variants)
	}
}

func TestARegressionTestSkipsNothing(t *testing.T) {
	old := usual.run(t, resolve(t, line, usualVariants+"grading: {mode: regression}"))
	wantVerdicts(t, usual.run(t, earlier.Borrow(old, earlier.OwnPlan(old))), verdicts(old)...)
}

// recipeOf returns the words and variables that a plan's borrowed recipe adds and removes, and what was left out.
func recipeOf(p events.Plan) (changes, leftOut string) {
	if p.Earlier.Recipe != nil {
		v := p.Variants[0]
		changes = strings.TrimSpace(strings.Join(v.Command, " ") + " " + v.Note)
	}
	return changes, strings.Join(p.Earlier.LeftOut, "\n")
}

func TestOnlySoundChangesAreCarriedOntoAnotherPlan(t *testing.T) {
	const seqs = line + " --max-num-seqs 64"
	for name, c := range map[string]struct{ was, variant, now, rest, want, leftOut string }{
		"onto an edited line":     {seqs, "extra_args: --fast --max-num-seqs 256", seqs + " --seed 1", "", "--fast --max-num-seqs 256", ""},
		"a removal":               {line + " --slow", "remove_args: --slow", line + " --slow --seed 1", "", "without --slow", ""},
		"a flag the user changed": {seqs, "extra_args: --fast --max-num-seqs 256", line + " --max-num-seqs 96", "", "--fast", "--max-num-seqs of the recipe: your line has changed it"},
		"a recipe now deployed":   {line, "extra_args: --fast", line + " --fast", "", "", "your line already has"},
		"another engine":          {line, "extra_args: --fast", "llama-server -m model --port {port}", "", "", "it is for vllm, and your line runs llamacpp"},
		"a variable with code":    {line, "extra_args: --fast, extra_envs: {LD_PRELOAD: libx}", line, "", "--fast", "LD_PRELOAD, which can load other code"},
		"a flag with code":        {line, "extra_args: --fast --trust-remote-code", line, "", "--fast", "--trust-remote-code, which can load"},
		"an allowed flag":         {line, "extra_args: --fast --trust-remote-code", line, "allow_in_proposals: [--trust-remote-code]", "--fast --trust-remote-code", ""},
		"the plan's own flag":     {line, "extra_args: --fast --trust-remote-code", line, "variants: [{name: a, extra_args: --trust-remote-code}]", "--fast --trust-remote-code", ""},
		"another value":           {line, "extra_args: --fast, extra_envs: {LD_PRELOAD: libx}", line, "variants: [{name: a, extra_envs: {LD_PRELOAD: liby}}]", "--fast", "LD_PRELOAD"},
		"a secret":                {line, `extra_args: --fast, extra_envs: {A: "${secret:OTHER}"}`, line, "", "--fast", "the secret OTHER"},
		"a shorter context":       {line + " --max-model-len 8192", "extra_args: --fast --max-model-len 4096", line + " --max-model-len 8192", "", "--fast", "must serve whatever"},
		"a command":               {line, "command: other/vllm serve model, extra_args: --fast", line, "", "", "name another command"},
		"the plan's own command":  {line, "command: /b/vllm serve model, extra_args: --fast", line, "variants: [{name: a, command: /b/vllm serve model}]", "/b/vllm serve model --fast", ""},
		"a container":             {line, "container: {image: theirs}, extra_args: --fast", line, "", "", "change the container"},
	} {
		t.Run(name, func(t *testing.T) {
			old := usual.run(t, resolve(t, c.was, "variants: [{name: v, "+c.variant+"}]"))
			wantVerdicts(t, old, "v gain_proven")
			changes, leftOut := recipeOf(earlier.Borrow(old, resolve(t, c.now, c.rest)))
			if changes != c.want || !strings.Contains(leftOut, c.leftOut) || (leftOut == "") != (c.leftOut == "") {
				t.Errorf("it carries %q and leaves out %q, want %q and %q", changes, leftOut, c.want, c.leftOut)
			}
		})
	}
}

func TestTheSearchIsToldOfEarlierLaunchesInItsOwnLevers(t *testing.T) {
	m := machine{version: "1", speeds: map[string]float64{"128": 1.3, "512": 0}}
	levers := func(values string) string { return "search: {flags: {--max-num-seqs: [" + values + "]}}" }
	old := m.run(t, resolve(t, line+" --max-num-seqs 64", levers("128, 512")))
	check := func(p events.Plan) {
		t.Helper()
		gains := map[string]float64{}
		for _, l := range p.Earlier.Launches {
			gains[l.Settings["--max-num-seqs"]] = math.Round(10*math.Exp(l.LogRatio)) / 10
		}
		if gains[""] != 1 || gains["128"] != 1.3 {
			t.Errorf("the ratios are %v, want 1 for the baseline and 1.3 for 128", gains)
		}
		if !slices.ContainsFunc(p.Earlier.Verdicts, func(v events.EarlierVerdict) bool {
			return v.Settings["--max-num-seqs"] == "512" && v.Failure != nil && !v.Stale
		}) {
			t.Errorf("the verdicts lack the failure of 512: %+v", p.Earlier.Verdicts)
		}
	}
	p := earlier.Borrow(old, resolve(t, line+" --max-num-seqs 64", levers("32, 128, 256, 512")))
	check(p)
	// A session that gets nowhere passes on what it had borrowed.
	p.Budget = new(time.Second)
	check(earlier.Borrow(m.run(t, p), resolve(t, line+" --max-num-seqs 64", levers("128, 512"))))
}

func TestALongChainStaysWithinTheBound(t *testing.T) {
	p := resolve(t, line, usualVariants+"search: {flags: {--max-num-seqs: [128, 512]}}")
	old := usual.run(t, p)
	second := earlier.Borrow(old, p)
	second.Earlier.Launches = slices.Repeat(second.Earlier.Launches, 200)
	second.Budget = new(time.Second)
	third := earlier.Borrow(usual.run(t, second), p)
	if size := len(testenv.Must(json.Marshal(third.Earlier))); size > events.MaxEarlierBytes || size < events.MaxEarlierBytes/2 {
		t.Errorf("the record has %d bytes, want just under %d", size, events.MaxEarlierBytes)
	}
	if !slices.ContainsFunc(third.Earlier.Verdicts, func(v events.EarlierVerdict) bool { return v.Variant != nil && *v.Variant == "huge" }) {
		t.Error("the oldest verdict on a variant of the plan gave way to launches")
	}
}

func TestARecipeWithThePlansOwnImageKeepsTheBaselinesRunArguments(t *testing.T) {
	p := resolve(t, line, "variants: [{name: v, extra_args: --fast}]")
	p.Server.Baseline.Container = &events.Container{Image: "engine:1", RunArgs: []string{"--shm-size", "8g"}}
	p.Variants[0].Container = &events.Container{Image: "engine:2"}
	old := usual.run(t, p)
	s := usual.run(t, earlier.Borrow(old, p))
	wantVerdicts(t, s, "earlier-recipe gain_proven", "v in_recipe")
	if got := s.Best.Container; got.Image != "engine:2" || !slices.Equal(got.RunArgs, old.Best.Container.RunArgs) || len(got.RunArgs) == 0 {
		t.Errorf("the recipe's container is %+v, want %+v", got, old.Best.Container)
	}
}
