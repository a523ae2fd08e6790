// Rescore times Gainsay and EvalPlus on the same HumanEval+ samples, with the
// same Python and cores. It fails if their verdicts differ, or if Gainsay is not
// three times as fast up to EvalPlus's verdicts.
//
//	go run ./internal/dev/benchmarks/rescore -run FOLDER [-data HumanEvalPlus.jsonl.gz]
//
// The folder holds samples.raw.jsonl and samples.jsonl, with one sample a problem.
// EvalPlus gets the sanitised samples. Gainsay reads the folder as `import --rescore`
// does, so its time includes extracting the code, as well as reading the data and
// starting the sandbox. A round in which either side adds to its cache of expected
// outputs does not count. Neither keeps a verdict from one round to the next.
//
// Use an idle machine, since EvalPlus's limits go by the clock and fail slow but correct solutions on a busy one.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/diskcache"
	"gainsay/internal/exchange"
	"gainsay/internal/exchange/evalplus"
)

const targetSpeedup = 3

// verdicts says, by task id, which tests a sample passed.
type verdicts map[string]passes

type passes struct{ base, plus bool }

func main() {
	folder := flag.String("run", "", "a `folder` with samples.raw.jsonl and samples.jsonl")
	data := flag.String("data", "", "HumanEvalPlus.jsonl.gz (default: download it)")
	rounds := flag.Int("rounds", 3, "timed runs of each side")
	flag.Parse()
	if *folder == "" || *rounds < 1 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := benchmark(ctx, *folder, *data, *rounds)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%v\n%s\n", err, errors.FlattenHints(err))
		os.Exit(1)
	}
}

func benchmark(ctx context.Context, folder, data string, rounds int) (err error) {
	if data == "" {
		if data, err = task.CodeData(ctx, humaneval.Plus, os.Stderr); err != nil {
			return err
		}
	}
	cache, err := diskcache.Dir()
	if err != nil {
		return err
	}
	other, err := installEvalPlus(ctx, cache)
	if err != nil {
		return err
	}
	if err := os.Setenv("GAINSAY_PYTHON", other.program("python")); err != nil {
		return err
	}
	cores := runtime.GOMAXPROCS(0)
	fmt.Printf("%s against Gainsay, on %d cores\n", evalPlusRelease, cores)

	cached := func() int { return countFiles(filepath.Join(cache, "expected")) + countFiles(other.cache()) }
	var ratios, ceilings []float64
	var differences []string
	for len(ratios) < rounds {
		before := cached()
		theirs, theirTime, err := other.evaluate(ctx, data, filepath.Join(folder, "samples.jsonl"), cores)
		if err != nil {
			return err
		}
		started := time.Now()
		run, err := rescore(ctx, data, folder)
		if err != nil {
			return err
		}
		ourTime, ours := time.Since(started), verdictsOf(run.Answers)
		times := fmt.Sprintf("EvalPlus %.1f s, Gainsay %.1f s", theirTime.Seconds(), ourTime.Seconds())
		if cached() != before {
			fmt.Printf("warm-up: %s\n", times)
			continue
		}
		own, err := minimumCPUTime(ctx, run, filepath.Join(folder, "samples.jsonl"), cores)
		if err != nil {
			return err
		}
		floor := own.Seconds() / float64(cores)
		ratios, ceilings = append(ratios, theirTime.Seconds()/ourTime.Seconds()), append(ceilings, theirTime.Seconds()/floor)
		differences = append(differences, ours.differences(theirs)...)
		fmt.Printf("round %d: %s, the solutions alone %.1f s; %s\n", len(ratios), times, floor, ours)
	}
	ratio := median(ratios)
	fmt.Printf("Median ratio: %.2f times as fast. A harness that cost nothing would reach %.2f.\n", ratio, median(ceilings))
	if differences != nil {
		slices.Sort(differences)
		return errors.WithHint(errors.Newf("the verdicts differ:\n%s", strings.Join(slices.Compact(differences), "\n")),
			"EvalPlus times each input by the clock, so a busy machine makes it fail slow but correct solutions.")
	}
	fmt.Println("The verdicts are the same.")
	if ratio < targetSpeedup {
		return errors.Newf("the target is %d times as fast", targetSpeedup)
	}
	return nil
}

func countFiles(folder string) int {
	entries, _ := os.ReadDir(folder) // a cache that is not there yet is empty
	return len(entries)
}

func rescore(ctx context.Context, data, folder string) (*exchange.Import, error) {
	source, err := exchange.Open(folder)
	if err != nil {
		return nil, err
	}
	run, err := evalplus.Read(ctx, source, exchange.Options{Rescore: true, Data: data})
	if err != nil {
		return nil, err
	}
	for q, a := range run.Answers {
		switch {
		case a.Status == events.Missing || q >= run.Evaluation.Items:
			return nil, errors.Newf("%s needs one sample for each of the %d problems", folder, run.Evaluation.Items)
		case a.Status == events.Errored:
			return nil, errors.Newf("%s: %s", a.ItemID, a.Detail)
		}
	}
	return run, nil
}

func verdictsOf(answers []events.GradedAnswer) verdicts {
	all := verdicts{}
	for _, a := range answers {
		all[a.ItemID] = passes{a.Marks["base"], a.Marks["plus"]}
	}
	return all
}

func (v verdicts) String() string {
	var base, plus int
	for _, p := range v {
		if p.base {
			base++
		}
		if p.plus {
			plus++
		}
	}
	return fmt.Sprintf("%d base and %d plus passes of %d", base, plus, len(v))
}

func (v verdicts) differences(other verdicts) (lines []string) {
	for id, ours := range v {
		if theirs, ok := other[id]; !ok || theirs != ours {
			lines = append(lines, fmt.Sprintf("%s: Gainsay %+v, EvalPlus %+v", id, ours, theirs))
		}
	}
	return lines
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}
