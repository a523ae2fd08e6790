//go:build e2e

package fidelity_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"gainsay/events"
	"gainsay/internal/accuracy/ask"
	"gainsay/internal/accuracy/fidelity"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/ptr"
	"gainsay/internal/cli/demo"
	"gainsay/internal/dev/llamatest"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/openai"
	"gainsay/internal/verdict/stats"
)

var (
	repeats     = flag.Int("repeats", 10, "how often to try each change, with a fresh launch and another sample of requests")
	limit       = flag.Int("requests", 64, "the fidelity check's limit for a harmless change")
	recallItems = flag.Int("recall-items", 80, "how many items of recall to ask")
	margin      = flag.Float64("margin", 0.01, "max_divergence")
	repliesDir  = flag.String("replies", "", "a folder that keeps the replies, so that a second run launches nothing")
)

// damagingRequests is enough to drop a damaging change, which the test requires of it.
const damagingRequests = 24

// change is a way to launch llama-server, against Q8_0 weights and its defaults.
type change struct {
	name, args                     string
	harmless, q4, long, speculates bool
}

var changes = []change{
	{name: "A relaunch", harmless: true},
	{name: "Other batch sizes", args: "-np 4 -b 64 -ub 16", harmless: true},
	{name: "8-bit KV cache", args: "-fa on -ctk q8_0 -ctv q8_0", harmless: true},
	{name: "N-gram speculation", args: "--spec-type ngram-simple --spec-ngram-simple-size-n 3 --spec-ngram-simple-size-m 4", harmless: true, speculates: true},
	{name: "4-bit KV cache", args: "-fa on -ctk q4_0 -ctv q4_0"},
	{name: "Q4_0 weights", q4: true},
	{name: "RoPE base halved", args: "--rope-freq-base 50000", long: true},
}

// TestTableOfChanges measures the table in docs/benchmarks.md. It takes about two hours of one core, so its name keeps it out of
// `task e2e`, and with -replies DIR it resumes from that folder.
//
// Two launches of the baseline answer 96 short built-in requests. Each repeat is a fresh launch with another sample of them: 64 for a
// harmless change, and 24 for a damaging one, which must be dropped and not just unproven. The RoPE base is tested on 24 of 48
// questions about a document of about 1,200 tokens. The loss on recall is measured on 80 items with three keys.
func TestTableOfChanges(t *testing.T) {
	for size, get := range map[string]func(context.Context, io.Writer) (demo.ModelFiles, error){"135M": demo.Model, "360M": demo.LargerModel} {
		t.Run(size, func(t *testing.T) {
			program := testenv.Program(t, "llama-server")
			files := testenv.Must(get(t.Context(), io.Discard))
			m := &model{
				q8: files.Q8, q4: testenv.Must(demo.Quantize(t.Context(), program, files.F16, "Q4_0")),
				results: map[string][]stats.FidelityResult{}, recall: map[string]string{},
			}
			t.Cleanup(func() { t.Log("\n" + m.table()) })
			t.Run("short", func(t *testing.T) { t.Parallel(); m.tryChanges(t, false) })
			t.Run("long", func(t *testing.T) { t.Parallel(); m.tryChanges(t, true) })
			t.Run("recall", func(t *testing.T) { t.Parallel(); m.askRecall(t) })
		})
	}
}

type model struct {
	q8, q4  string
	mu      sync.Mutex
	results map[string][]stats.FidelityResult
	recall  map[string]string
}

// launched returns what use gets from a fresh launch, or what it got in an earlier run.
func launched[T any](t *testing.T, m *model, c change, what string, use func(*testing.T, openai.Target) T) T {
	t.Helper()
	file, args := m.q8, "-t 1 --cache-ram 0 -c 4096 -np 8 "+c.args
	if c.q4 {
		file = m.q4
	}
	return kept(t, c.name, filepath.Base(file)+c.name+args+what, func(t *testing.T) T {
		return use(t, llamatest.Serve(t, file, strings.Fields(args)...))
	})
}

// tryChanges tests each change as the gate does: against two launches of the baseline, and with more requests only while
// it is undecided. To save time the baseline answers one pool of requests, of which each repeat takes a sample.
func (m *model) tryChanges(t *testing.T, long bool) {
	rows, workload, slots := shortRows(t, *limit*3/2), shortPrompts(events.APIChat), ""
	if long {
		// One slot reads the shared document only once.
		rows, workload.API, workload.Concurrency, slots = longRows(), events.APICompletions, 1, " -np 1"
	}
	sample := func(t *testing.T, n int, seed int64) chosen {
		order := rand.New(rand.NewPCG(uint64(seed), 0)).Perm(len(rows))
		return choose(t, fidelity.Sources{Workload: workload, Path: rowsFile(t, n, func(i int) string { return rows[order[i]] }), Limit: n, Seed: seed})
	}
	replies := func(t *testing.T, check chosen, c change, first, end int) []events.ReplyRecorded {
		c.args += slots
		return launched(t, m, c, fmt.Sprint(check.spec.Data.SHA256, first, end), func(t *testing.T, target openai.Target) []events.ReplyRecorded {
			return check.ask(t, target, first, end, !c.speculates)
		})
	}
	// The launches take the pool in different orders, so that their batches differ as they do under load.
	var baseline [2]map[string]events.ReplyRecorded
	t.Run("baseline", func(t *testing.T) {
		for launch := range baseline {
			t.Run(fmt.Sprint(launch), func(t *testing.T) {
				t.Parallel()
				pool := sample(t, len(rows), int64(-1-launch))
				baseline[launch] = map[string]events.ReplyRecorded{}
				for i, r := range replies(t, pool, change{name: "Baseline"}, 0, len(rows)) {
					baseline[launch][string(pool.requests[i].Body)] = r
				}
			})
		}
	})
	if len(baseline[0]) == 0 || len(baseline[1]) == 0 {
		t.Skip("the baseline has not answered")
	}

	try := func(t *testing.T, c change, seed int64) {
		n := *limit
		if !c.harmless {
			n = damagingRequests
		}
		check := sample(t, min(n, len(rows)), seed)
		var sittings [2][]events.ReplyRecorded
		for launch := range sittings {
			for i, request := range check.requests {
				r := baseline[launch][string(request.Body)]
				r.Request = i
				sittings[launch] = append(sittings[launch], r)
			}
		}
		own := check.compare(sittings[0], sittings[1])
		var candidate stats.Replies
		spec := check.spec
		spec.MaxDivergence = *margin
		result := stats.CompareReplies(own, nil, spec)
		for ; result.Needs > 0; result = stats.CompareReplies(own, candidate, spec) {
			candidate = append(candidate, check.compare(sittings[0], replies(t, check, c, len(candidate), result.Needs))...)
		}
		t.Logf("%s: %s", c.name, testenv.Must(json.Marshal(result)))
		if result.Passed != c.harmless || result.Dropped == c.harmless {
			t.Errorf("%s: passed is %t, and dropped is %t", c.name, result.Passed, result.Dropped)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.results[c.name] = append(m.results[c.name], result)
	}
	for seed := range *repeats {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			for _, c := range changes {
				if c.long == long {
					t.Run(c.name, func(t *testing.T) { t.Parallel(); try(t, c, int64(seed)) })
				}
			}
		})
	}
}

// shortRows returns built-in requests of at most some tens of tokens.
func shortRows(t *testing.T, n int) (rows []string) {
	for _, r := range choose(t, fidelity.Sources{Workload: shortPrompts(events.APIChat)}).requests {
		if len(r.Body) < 220 && !fidelity.Structured(r) && len(rows) < n {
			rows = append(rows, string(r.Body))
		}
	}
	return rows
}

// longRows returns requests that each ask for one line of a document of about 1,200 tokens.
func longRows() (rows []string) {
	const lines = 60
	random := rand.New(rand.NewPCG(0, 0))
	pick := func(words string) string { all := strings.Fields(words); return all[random.IntN(len(all))] }
	var document strings.Builder
	for n := range lines {
		fmt.Fprintf(&document, "Order %d: %s sent %d %s to %s on %s.\n", 10+n, pick("Anna Bruno Chen David Emma Frank Greta Ivan"), 100+random.IntN(900),
			pick("pencils lemons tickets bricks stamps candles"), pick("Lisbon Paris Toronto Lima Cairo Denver"), pick("Monday Tuesday Friday Sunday"))
	}
	for _, n := range random.Perm(lines)[:48] {
		rows = append(rows, fmt.Sprintf(`{"prompt":%q,"max_tokens":8}`, fmt.Sprintf("%s\nQuestion: What does order %d say?\nAnswer: Order %[2]d:", &document, 10+n)))
	}
	return rows
}

// askRecall measures each change's loss on short items of recall, paired with the baseline, with a 95 % interval.
func (m *model) askRecall(t *testing.T) {
	spec := events.Accuracy{Task: "recall", Keys: new(3), Seed: 1, Repeats: 1, Concurrency: 8, RequestTimeout: time.Hour}
	blob := testenv.Must(task.Prepare(t.Context(), &spec, "", *recallItems, io.Discard))
	items := testenv.Must(task.Open(spec, blob))
	scores := func(c change) []float64 {
		return launched(t, m, c, fmt.Sprint("recall", *recallItems), func(t *testing.T, target openai.Target) []float64 {
			points := make([]float64, items.Len())
			testenv.Check(t, ask.Run(t.Context(), ask.Config{
				Target: target, Spec: spec, Task: items, Ranges: []events.Range{{Max: items.Len() - 1}},
				Record: func(answer events.ItemAnswered) error {
					grade, err := task.GradeAnswer(t.Context(), items, events.Ref{}, &answer)
					if grade.Status == events.Correct {
						points[answer.Question] = 100
					}
					return err
				},
			}))
			return points
		})
	}
	baseline := scores(change{name: "Baseline"})
	t.Logf("the baseline scores %.1f", stat.Mean(baseline, nil))
	for _, c := range changes {
		losses := scores(c)
		for i := range losses {
			losses[i] = baseline[i] - losses[i]
		}
		loss, sd := stat.MeanStdDev(losses, nil)
		// One item more keeps the interval open when no answer changed.
		half := 1.96 * math.Hypot(sd/math.Sqrt(float64(len(losses))), 100/float64(len(losses)))
		m.recall[c.name] = fmt.Sprintf("%.1f (%.1f to %.1f)", loss, loss-half, loss+half)
	}
}

func (m *model) table() string {
	table := "| Change | Measure | Divergence (least to most) | Baseline's own | Highest bound | Passed | Loss on `recall` |\n|---|---|---|---|---|---|---|\n"
	for _, c := range changes {
		var divergences, own, bounds []float64
		var methods []string
		passed := 0
		for _, r := range m.results[c.name] {
			divergences, own = append(divergences, ptr.Value(r.Divergence)), append(own, ptr.Value(r.BaselineDivergence))
			bounds, methods = append(bounds, ptr.Value(r.ExtraBound)), append(methods, r.Method)
			if r.Passed {
				passed++
			}
		}
		if len(bounds) == 0 {
			divergences, own, bounds = []float64{math.NaN()}, []float64{math.NaN()}, []float64{math.NaN()}
		}
		table += fmt.Sprintf("| %s | %s | %.4f (%.4f to %.4f) | %.4f | %.4f | %d of %d | %s |\n", c.name, strings.Join(slices.Compact(slices.Sorted(slices.Values(methods))), ", "),
			stat.Mean(divergences, nil), slices.Min(divergences), slices.Max(divergences), stat.Mean(own, nil), slices.Max(bounds), passed, len(methods), m.recall[c.name])
	}
	return table
}
