package main

import (
	"context"
	"fmt"

	"gainsay/internal/console"
	"gainsay/internal/selftest"
)

func (a *app) selftest(ctx context.Context, task string, unsandboxed bool) error {
	result, err := selftest.Run(ctx, task, unsandboxed)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(result)
	} else {
		err = a.printSelftest(result)
	}
	if err == nil && !result.OK {
		return exitFailed
	}
	return err
}

func (a *app) printSelftest(result *selftest.Result) error {
	var rows [][]string
	failed := 0
	for _, c := range result.Checks {
		verdict := "ok"
		if c.Got != c.Want {
			verdict, failed = "FAILED: got "+c.Got, failed+1
		}
		rows = append(rows, []string{c.Task, c.Case, c.Want, verdict})
	}
	err := console.Table(a.stdout, "llll", []string{"task", "case", "expected", ""}, rows)
	for _, skipped := range result.Skipped {
		fmt.Fprintf(a.stdout, "skipped %s\n", console.Text(skipped))
	}
	if failed > 0 {
		fmt.Fprintf(a.stdout, "\nselftest FAILED: %d of %d checks\n", failed, len(rows))
	} else {
		fmt.Fprintf(a.stdout, "\nselftest OK: %d checks\n", len(rows))
	}
	return err
}
