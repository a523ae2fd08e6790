// Rescore times Gainsay and EvalPlus on the same HumanEval+ samples, with the
// same Python and cores, and fails if their verdicts differ.
//
//	go run ./internal/benchmarks/rescore -run FOLDER [-data HumanEvalPlus.jsonl.gz]
//
// The folder holds samples.raw.jsonl and samples.jsonl, with one sample a problem.
// EvalPlus gets the sanitised samples. Gainsay gets the raw ones, so its time
// includes extracting the code, as well as reading the data and starting the
// sandbox. Each side runs once untimed, to fill its cache of expected outputs.
// Neither keeps a verdict from one run to the next.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/internal/humaneval"
	"gainsay/internal/input"
	"gainsay/internal/task"
)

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
	peer, err := installPeer(ctx)
	if err != nil {
		return err
	}
	if err := os.Setenv("GAINSAY_PYTHON", peer.program("python")); err != nil {
		return err
	}
	cores := runtime.GOMAXPROCS(0)
	fmt.Printf("%s against Gainsay, on %d cores\n", peerRelease, cores)

	var toExit, toVerdicts []float64
	var differences []string
	for round := range rounds + 1 {
		theirs, err := peer.evaluate(ctx, data, filepath.Join(folder, "samples.jsonl"), cores)
		if err != nil {
			return err
		}
		started := time.Now()
		ours, err := rescore(ctx, data, filepath.Join(folder, "samples.raw.jsonl"), cores)
		if err != nil {
			return err
		}
		took := time.Since(started).Seconds()
		name := "warm-up"
		if round > 0 {
			name = fmt.Sprint("round ", round)
			toExit, toVerdicts = append(toExit, theirs.exited.Seconds()/took), append(toVerdicts, theirs.written.Seconds()/took)
			differences = append(differences, ours.differences(theirs.verdicts)...)
		}
		fmt.Printf("%s: EvalPlus %.1f s (verdicts written after %.1f s), Gainsay %.1f s; %s\n",
			name, theirs.exited.Seconds(), theirs.written.Seconds(), took, ours)
	}
	fmt.Printf("Median ratio: %.2f times as fast (%.2f up to EvalPlus's verdicts, after which it idles).\n",
		median(toExit), median(toVerdicts))
	if differences != nil {
		slices.Sort(differences)
		return errors.WithHint(errors.Newf("the verdicts differ:\n%s", strings.Join(slices.Compact(differences), "\n")),
			"EvalPlus times each input by the clock, so a busy machine makes it fail slow but correct solutions.")
	}
	fmt.Println("The verdicts are the same.")
	return nil
}

// rescore grades raw replies as the scorer does: in order, one for each core at a time.
func rescore(ctx context.Context, data, samples string, cores int) (verdicts, error) {
	rows, err := input.Rows(samples, "task_id", "solution")
	if err != nil {
		return nil, err
	}
	replies := map[string]string{}
	for _, row := range rows {
		replies[row.Fields["task_id"]] = row.Fields["solution"]
	}
	spec := events.Accuracy{Task: string(humaneval.Plus)}
	blob, err := task.Prepare(ctx, &spec, data, 0, nil)
	if err != nil {
		return nil, err
	}
	if len(rows) != spec.Items || len(replies) != spec.Items {
		return nil, errors.Newf("%s needs one sample for each of the %d problems", samples, spec.Items)
	}
	t, err := task.Open(spec, blob)
	if err != nil {
		return nil, err
	}
	if closer, ok := t.(io.Closer); ok {
		defer closer.Close()
	}

	var group errgroup.Group
	var mu sync.Mutex
	all := verdicts{}
	group.SetLimit(cores)
	for item := range t.Len() {
		group.Go(func() error {
			status, detail, marks := t.Grade(ctx, item, []events.Reply{{Text: new(replies[t.ID(item)])}})
			if status == events.Errored {
				return errors.Newf("%s: %s", t.ID(item), detail)
			}
			mu.Lock()
			defer mu.Unlock()
			all[t.ID(item)] = passes{marks["base"], marks["plus"]}
			return nil
		})
	}
	return all, group.Wait()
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

func (v verdicts) differences(peer verdicts) (lines []string) {
	for id, ours := range v {
		if theirs, ok := peer[id]; !ok || theirs != ours {
			lines = append(lines, fmt.Sprintf("%s: Gainsay %+v, EvalPlus %+v", id, ours, theirs))
		}
	}
	return lines
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}
