// Package doctor says what this machine has of the things that Gainsay can use,
// and how to get or mend the rest. It installs, makes and changes nothing.
package doctor

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events/store"
	"gainsay/internal/base/buildinfo"
)

// Report is what `gainsay doctor --json` prints.
type Report struct {
	// OK is false when any check is broken.
	OK      bool    `json:"ok"`
	Version string  `json:"version"`
	Commit  *string `json:"commit"`
	Checks  []Check `json:"checks"`
}

// Check is one finding.
type Check struct {
	Area   string `json:"area" jsonschema:"enum=engine,enum=gpu,enum=container,enum=sandbox,enum=store,enum=bus"`
	Name   string `json:"name"`
	Status Status `json:"status" jsonschema:"enum=ok,enum=absent,enum=warning,enum=broken"`
	Detail string `json:"detail"`
	// Remedy is null when the status is ok.
	Remedy *string `json:"remedy"`
}

// Status says how much a finding matters.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// Absent is something that only some plans need.
	Absent Status = "absent"
	// Warning is something that is there and falls short, while sessions can still run.
	Warning Status = "warning"
	// Broken is something that stops every session.
	Broken Status = "broken"
)

// Run makes every check, with the store that o names.
func Run(ctx context.Context, o store.Options) Report {
	probes := []func(context.Context) []Check{
		engines, gpus, containers, sandboxed,
		func(ctx context.Context) []Check { return storage(ctx, o) },
	}
	found := make([][]Check, len(probes))
	var probing sync.WaitGroup
	for i, probe := range probes {
		probing.Go(func() { found[i] = probe(ctx) })
	}
	probing.Wait()
	report := Report{Checks: slices.Concat(found...)}
	report.Version, report.Commit = buildinfo.Read()
	report.OK = !slices.ContainsFunc(report.Checks, func(c Check) bool { return c.Status == Broken })
	return report
}

func (c Check) ok(detail string) Check {
	c.Status, c.Detail = OK, detail
	return c
}

func (c Check) is(status Status, detail, remedy string) Check {
	c.Status, c.Detail, c.Remedy = status, detail, &remedy
	return c
}

// failed takes the remedy from the error's hints, where it has any.
func (c Check) failed(status Status, err error, remedy string) Check {
	if hints := errors.GetAllHints(err); len(hints) > 0 {
		remedy = strings.Join(hints, " ")
	}
	return c.is(status, err.Error(), remedy)
}
