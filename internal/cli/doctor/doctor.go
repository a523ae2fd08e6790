// Package doctor says which of the things that Gainsay can use are on this machine,
// and how to get or repair the rest. It changes nothing.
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
	// Warning is something that is present but has a problem, which does not stop sessions.
	Warning Status = "warning"
	// Broken is something that stops every session.
	Broken Status = "broken"
)

// Run runs all the checks at once. o names the store to check.
func Run(ctx context.Context, o store.Options) Report {
	probes := []func(context.Context) []Check{
		checkEngines, checkGPUs, checkContainers, checkSandbox,
		func(ctx context.Context) []Check { return checkStorage(ctx, o) },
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

func (c Check) problem(status Status, detail, remedy string) Check {
	c.Status, c.Detail, c.Remedy = status, detail, &remedy
	return c
}

// failed reports an error. Its hints, if it has any, replace the default remedy.
func (c Check) failed(status Status, err error, remedy string) Check {
	if hints := errors.GetAllHints(err); len(hints) > 0 {
		remedy = strings.Join(hints, " ")
	}
	return c.problem(status, err.Error(), remedy)
}
