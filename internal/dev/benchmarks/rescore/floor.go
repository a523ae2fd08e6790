package main

import (
	"context"
	_ "embed"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/internal/accuracy/humaneval"
	"gainsay/internal/accuracy/sandbox"
	"gainsay/internal/base/input"
	"gainsay/internal/exchange"
)

//go:embed floor.py
var floorSource string

// leastTimeLimit is the shortest time limit that EvalPlus gives an input.
const leastTimeLimit = time.Second

// minimumCPUTime returns the CPU time that any harness must spend to reach the run's verdicts:
// that of the solutions that pass, and one time limit for each that timed out.
func minimumCPUTime(ctx context.Context, run *exchange.Import, samples string, cores int) (time.Duration, error) {
	set, err := humaneval.Parse("the data", run.Data, humaneval.Plus, 0)
	if err != nil {
		return 0, err
	}
	rows, err := input.Rows(samples, "task_id", "solution")
	if err != nil {
		return 0, err
	}
	solutions := map[string]string{}
	for _, row := range rows {
		solutions[row.Fields["task_id"]] = row.Fields["solution"]
	}
	pool, err := sandbox.Open(ctx, sandbox.Config{Program: floorSource, MemoryBytes: 4 << 30})
	if err != nil {
		return 0, err
	}
	defer pool.Close()

	var total atomic.Int64
	var group errgroup.Group
	group.SetLimit(cores)
	for item, a := range run.Answers {
		switch p := &set.Problems[item]; {
		case strings.HasSuffix(a.Detail, string(sandbox.TimedOut)):
			total.Add(int64(leastTimeLimit))
		case a.Status == events.Correct:
			group.Go(func() error {
				spent, err := timeCalls(ctx, pool, p, solutions[p.ID])
				total.Add(int64(spent))
				return errors.Wrapf(err, "timing the solution to %s", p.ID)
			})
		}
	}
	err = group.Wait()
	return time.Duration(total.Load()), err
}

func timeCalls(ctx context.Context, pool *sandbox.Pool, p *humaneval.Problem, solution string) (time.Duration, error) {
	outcome, err := pool.Run(ctx, sandbox.Job{
		Parts: [][]byte{[]byte(solution), []byte(p.EntryPoint), p.BaseInput, p.PlusInput},
		CPU:   2 * time.Minute, Wall: 10 * time.Minute, ResultBytes: 32,
	})
	if err != nil {
		return 0, err
	}
	if outcome.Ending != sandbox.Returned {
		return 0, errors.Newf("it %s", outcome.Ending)
	}
	return time.ParseDuration(string(outcome.Result))
}
