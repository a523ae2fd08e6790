package console

import (
	"io"

	"gainsay/internal/base/wording"
	"gainsay/internal/cli/selftest"
)

// Selftest prints each check of the graders, and then whether all passed.
func Selftest(w io.Writer, result *selftest.Result) error {
	var rows [][]string
	failed := 0
	for _, c := range result.Checks {
		verdict := "ok"
		if c.Got != c.Want {
			verdict, failed = "FAILED: got "+c.Got, failed+1
		}
		rows = append(rows, []string{c.Task, c.Case, c.Want, verdict})
	}
	p := newPage(w)
	p.table("", "llll", []string{"task", "case", "expected", ""}, rows)
	for _, skipped := range result.Skipped {
		p.line("skipped %s", wording.Printable(skipped))
	}
	if failed > 0 {
		p.line("\nselftest FAILED: %d of %d checks", failed, len(rows))
	} else {
		p.line("\nselftest OK: %d checks", len(rows))
	}
	return p.flush(w)
}
