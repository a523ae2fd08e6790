package search_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/dev/decidetest"
	"gainsay/internal/dev/estimates"
	"gainsay/internal/dev/landscape"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/plan"
	"gainsay/internal/verdict/layout"
	"gainsay/projections/sharedstate"
)

// sizing is one session that sizes a deployment with search: auto.
type sizing struct {
	estimates.Landscape
	// tensor is the parallelism of the user's line.
	tensor int
	seed   uint64
	// launches is the budget, counted one after another.
	launches int
	// unread hides the model from the plan, and harms says which layouts lose accuracy.
	unread bool
	harms  func(layout.Layout) bool
	// offer is what the gate is told of the slots, and helps a flag that gains a fifth on any layout.
	offer events.CapacityObserved
	helps string
}

func layoutOf(s *sharedstate.State, l events.Launch) layout.Layout {
	return layout.Of(recipe.Flags(s.Plan().Server, l))
}

// play runs the session through the real gate. The plan knows nothing of the hardware, which the gate learns from the claims, as in a fleet.
func (z sizing) play(t testing.TB) *sharedstate.State {
	t.Helper()
	dir, w := t.TempDir(), z.Workload
	if !z.unread {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "config.json"), z.Config, 0o600))
	}
	text := fmt.Sprintf(`server: {command: vllm serve %s -tp %d --max-model-len 9000}
workload: {input_tokens: %d, output_tokens: %d}
grading: {objective: capacity, limits: {ttft_p99_ms: %d, tpot_p50_ms: %d}}
fidelity: off
search: auto
seed: %d
budget: %s`, dir, z.tensor, w.Input, w.Output, w.TTFT, w.TPOT, z.seed, time.Duration(z.launches)*launchTime)
	s := decidetest.Session{Host: z.Host}
	s.Start(testenv.Must(plan.Parse(t.Context(), []byte(text), "plan.yaml", dir, plan.Options{Elsewhere: true})).Plan)
	rng := rand.New(rand.NewPCG(z.seed, uint64(len(z.String())*z.tensor)))
	world := func(_ *events.TrialRequested, trial events.Trial) decidetest.Server {
		at := layoutOf(&s.State, trial.Launch)
		rate, failure := z.Rate(at)
		if failure != "" {
			return decidetest.Server{Boot: launchTime, Failure: &events.Failure{Cause: failure}}
		}
		if slices.Contains(trial.Launch.Argv, z.helps) {
			rate *= 1.2
		}
		return decidetest.Server{
			Boot: launchTime - 10*time.Second, Measure: decidetest.Capacity(rate * math.Exp(landscape.Noise*rng.NormFloat64())),
			Complete: func(m *events.LoadMeasured) {
				m.Metrics.InputTokens, m.Metrics.OutputTokens = new(*m.Metrics.Completed*w.Input), new(*m.Metrics.Completed*w.Output)
			},
			Answer: func(question int) events.Status {
				if place := question % 100; place < 10 || place < 20 && z.harms != nil && z.harms(at) {
					return events.Wrong
				}
				return events.Correct
			},
		}
	}
	if z.offer.Slots > 1 {
		testenv.Check(t, s.FinishOn(z.offer.Slots, world))
		return &s.State
	}
	if z.offer.Slots > 0 {
		s.Append(events.Decisions("s"), &z.offer)
	}
	if testenv.Check(t, s.Finish(world)); s.State.Launches > z.launches {
		t.Errorf("%s: %d launches on a budget of %d", z, s.State.Launches, z.launches)
	}
	return &s.State
}

// share is the true capacity for each GPU of what a session has proven, over the best that keeps its accuracy.
func (z sizing) share(s *sharedstate.State) float64 {
	proven := s.Plan().Server.Baseline
	if s.Validation.Known() && s.Validation.Data.Confirmed {
		proven = s.Best
	}
	at := layoutOf(s, proven)
	harmless := func(l layout.Layout) bool { return z.harms == nil || !z.harms(l) }
	if !harmless(at) {
		return 0
	}
	rate, _ := z.Rate(at)
	return rate / float64(at.GPUs()) / z.Best(harmless)
}

// sizings returns sessions of 40 launches for each of a model's landscapes in which some layout meets the limits.
// They start from 16-bit weights on the fewest GPUs that hold them, and on all eight.
func sizings(model string) (all []sizing) {
	for _, l := range testenv.Must(estimates.Load(model)) {
		starts := slices.DeleteFunc([]int{1, 2, 4, 8}, func(tensor int) bool {
			_, failure := l.Rate(layout.Layout{Tensor: tensor, Pipeline: 1})
			return failure != ""
		})
		if len(starts) == 0 || l.Best(func(layout.Layout) bool { return true }) == 0 {
			continue
		}
		for _, tensor := range slices.Compact([]int{starts[0], starts[len(starts)-1]}) {
			all = append(all, sizing{Landscape: l, tensor: tensor, seed: 1, launches: 40})
		}
	}
	return all
}

// oneSizing returns the session that starts from the most GPUs in one landscape.
func oneSizing(model, gpu, workload string) (found sizing) {
	for _, z := range sizings(model) {
		if strings.Contains(z.Host.GPUs[0].Name, gpu) && z.Workload.Name == workload {
			found = z
		}
	}
	return found
}

func TestFortyLaunchesProveNearlyTheBestLayout(t *testing.T) {
	dense, experts := oneSizing("Qwen3-32B", "H100", "chat"), oneSizing("Qwen3-235B-A22B", "B200", "chat")
	unread, unknown, parallel, harmful := dense, dense, experts, dense
	unread.unread, parallel.offer.Slots = true, 4
	unknown.Host.GPUs = slices.Repeat([]events.GPU{{Name: "Next year's", MemoryBytes: dense.Host.GPUs[0].MemoryBytes}}, 8)
	harmful.harms = func(l layout.Layout) bool { return l.NarrowWeights }
	for name, z := range map[string]sizing{
		"dense": dense, "experts": experts, "an unread model": unread, "an unknown GPU": unknown, "four slots": parallel,
		"FP8 weights are slow":      oneSizing("Qwen3-30B-A3B", "H100", "chat"),
		"FP8 weights lose accuracy": harmful, "the line meets the limits at no rate": oneSizing("Qwen3-32B", "L40S", "long prompts"),
	} {
		s := z.play(t)
		if share := z.share(s); share < 0.9 {
			t.Errorf("%s: it proved %.0f %% of the best, with %q", name, 100*share, s.Best.Argv)
		}
		if !strings.Contains(strings.Join(s.Best.Argv, " "), "--max-model-len 9000") {
			t.Errorf("%s: the context is lost from %q", name, s.Best.Argv)
		}
	}
}

func TestAFormatIsNotCondemnedByALayoutThatIsPoorInAnyFormat(t *testing.T) {
	s := oneSizing("Llama-4-Scout-17B-16E-Instruct", "L40S", "chat").play(t) // The first probes have FP8 weights, and meet the limits at no rate.
	if best := layoutOf(s, s.Best); !best.NarrowWeights || best.Tensor != 2 {
		t.Errorf("it kept %+v", best)
	}
}

func TestNoLaunchTakesMoreGPUsThanASlotHasOrMoreMemoryThanAGPU(t *testing.T) {
	z := oneSizing("Qwen3-32B", "L40S", "long replies") // Only four GPUs or more meet these limits, and one cannot hold 16-bit weights.
	z.tensor, z.launches = 2, 30
	for _, z.offer = range []events.CapacityObserved{{Slots: 1, MostGPUs: 2}, {Slots: 1, Box: &events.Box{GPUs: 3, MostSlots: 1}}} {
		s := z.play(t)
		if len(s.Verdicts) < 5 {
			t.Errorf("the search gave up after %d probes", len(s.Verdicts))
		}
		for _, v := range s.Verdicts {
			if l := v.Data.Launch; *l.GPUs > 2 || *l.GPUs == 1 && !layoutOf(s, *l).NarrowWeights {
				t.Errorf("%s launched %q", v.Data.Variant, l.Argv)
			}
		}
	}
}

func TestTheOtherLeversAreSearchedOnTheLayoutThatWon(t *testing.T) {
	z := oneSizing("Meta-Llama-3.1-8B", "H100", "chat")
	z.launches, z.helps = 80, "--api-server-count"
	if s := z.play(t); z.share(s) < 0.9 || !slices.Contains(s.Best.Argv, z.helps) {
		t.Errorf("it proved %.0f %% of the best layout, with %q", 100*z.share(s), s.Best.Argv)
	}
}

// BenchmarkLayouts prints the figures of docs/benchmarks.md, and fails when the held-out models miss a target.
// The constants of the search and of its estimate were chosen on the models that it calls tuned. Keep the others out of any tuning.
func BenchmarkLayouts(b *testing.B) {
	heldOut := strings.Fields("MiMo-7B-Base Qwen3.5-27B gemma-4-26B-A4B Llama-4-Maverick-17B-128E-Instruct")
	seen := strings.Fields(`Llama-4-Scout-17B-16E-Instruct Qwen3-30B-A3B Qwen3-235B-A22B Qwen3-32B Qwen3.5-35B-A3B Qwen3-Coder-480B-A35B-Instruct
		Qwen3-8B Meta-Llama-3.1-8B Meta-Llama-3.1-70B Meta-Llama-3.1-405B`)
	for _, set := range []struct {
		name   string
		models []string
	}{
		{"held-out", heldOut},
		{"tuned", seen},
	} {
		b.Run(set.name, func(b *testing.B) {
			var all []float64
			for _, model := range set.models {
				var shares, own, launches []float64
				for _, z := range sizings(model) {
					s := z.play(b)
					shares, launches = append(shares, z.share(s)), append(launches, float64(s.Launches))
					rate, _ := z.Rate(layout.Layout{Tensor: z.tensor, Pipeline: 1})
					own = append(own, rate/float64(z.tensor)/z.Best(func(layout.Layout) bool { return true }))
					if z.share(s) < worstShare {
						fmt.Printf("%s, from TP %d, seed %d: %.0f %% with %+v\n", z, z.tensor, z.seed, 100*z.share(s), layoutOf(s, s.Best))
					}
				}
				fmt.Printf("| %s | %d | %.0f | %.0f %% | %.1f %% | %.1f %% |\n", model, len(shares), stat.Mean(launches, nil), 100*median(own), 100*median(shares), 100*slices.Min(shares))
				all = append(all, shares...)
			}
			fmt.Printf("| All | %d | | | %.1f %% | %.1f %% |\n", len(all), 100*median(all), 100*slices.Min(all))
			if set.name == "held-out" && (median(all) < medianShare || slices.Min(all) < worstShare) {
				b.Error("a target is missed")
			}
		})
	}
}

// The targets.
const medianShare, worstShare = 0.95, 0.85

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
