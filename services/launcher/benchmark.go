package launcher

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/outside"
)

// benchmark is one run of a program that measures by itself and writes a result.
type benchmark struct {
	command
	outside.Run
	limit time.Duration
}

// runScript is the driver of the engine script: its launch runs once for each load.
func (t *trial) runScript(ctx context.Context) error {
	argv, env, err := recipe.Bind(t.plan.Server, t.Launch, 0)
	if err != nil {
		return failf(events.BadArgument, "%v", err)
	}
	// What differs from load to load is no part of the launch, and goes on record with each.
	script := command{argv: argv, env: env, unset: t.Launch.Unset}
	if err := t.begin(script, nil); err != nil {
		return err
	}
	if err := t.ready(events.TrialReady{}); err != nil {
		return err
	}
	for i, load := range t.Loads {
		b, err := t.newBenchmark(script, load, nil)
		if err != nil {
			return err
		}
		earlier := t.output.text()
		m := &events.LoadMeasured{Trial: t.index, Load: i}
		mishap, err := t.runBenchmark(ctx, b, &t.output, m)
		if err != nil {
			return err
		}
		// A script may well report a failed quality gate in its status too.
		if failedGate := m.Quality != nil && m.Quality.Passed != nil && !*m.Quality.Passed; mishap != "" && !failedGate {
			return t.diagnose("the script "+mishap, t.output.since(earlier), i > 0)
		}
		if err := t.measured(m, t.latest); err != nil {
			return err
		}
	}
	return nil
}

// runClient fills in m by running the workload's command against the server.
func (t *trial) runClient(ctx context.Context, e *endpoint, m *events.LoadMeasured) (events.Ref, error) {
	b, err := t.newBenchmark(command{argv: t.plan.Workload.Command}, t.Loads[m.Load], e)
	if err != nil {
		return t.latest, err
	}
	var out output
	mishap, err := t.runBenchmark(ctx, b, &out, m)
	if mishap != "" {
		m.Metrics = outside.Invalid("client_failed", withLastLines("the client "+mishap, out.text()...))
	}
	m.Client.Stdout, m.Client.Stderr = t.store(out.stdout.Bytes()), t.store(out.stderr.Bytes())
	return t.latest, err
}

// newBenchmark tells c about the load, an empty folder for its result and the
// server, which is nil for a script.
func (t *trial) newBenchmark(c command, load events.Load, e *endpoint) (*benchmark, error) {
	// The result goes into the log, and a plan in the log need not have come through our checks.
	if name := t.plan.Workload.Result; name != nil && !filepath.IsLocal(*name) {
		return nil, failf(events.BadArgument, "workload.result leads out of the result's folder")
	}
	dir, err := os.MkdirTemp(t.slot.scratch(), "result-")
	if err != nil {
		return nil, errors.Wrap(err, "making a folder for the result")
	}
	w := t.plan.Workload
	b := &benchmark{command: command{env: loadVariables(w, load), unset: c.unset}, Run: outside.Run{Dir: dir, Script: e == nil}, limit: t.benchmarkLimit(load)}
	result := filepath.Join(dir, outside.Stem+".json")
	if w.Result != nil {
		b.Name, result = *w.Result, filepath.Join(dir, *w.Result)
	}
	// The plan's own variables stand, but for those that a measurement depends on.
	maps.Copy(b.env, c.env)
	b.env["RESULT_DIR"], b.env["RESULT_FILENAME"], b.env["RESULT_FILE"] = dir, outside.Stem, result
	if t.request.Purpose == events.ForSweep || len(t.Loads) > 1 {
		b.env["CONC"] = strconv.Itoa(load.Concurrency)
	}
	marks := []string{"{result_dir}", dir, "{result}", result, "{concurrency}", b.env["CONC"], "{seed}", b.env["SEED"], "{requests}", b.env["NUM_PROMPTS"]}
	if e != nil {
		root := strings.TrimSuffix(e.Endpoint("/"), "/")
		b.env["BASE_URL"], b.env["PORT"], b.env["MODEL"] = root, recipe.PortOf(root), e.Model
		if e.key != "" {
			b.env["OPENAI_API_KEY"] = e.key
		}
		marks = append(marks, "{url}", root, "{port}", b.env["PORT"], "{model}", e.Model)
	}
	replacer := strings.NewReplacer(marks...)
	for _, word := range c.argv {
		b.argv = append(b.argv, replacer.Replace(word))
	}
	return b, nil
}

// loadVariables describes a load under the names that InferenceX's scripts read.
func loadVariables(w *events.Workload, load events.Load) map[string]string {
	env := map[string]string{
		"CONC": strconv.Itoa(load.Concurrency), "NUM_WARMUPS": strconv.Itoa(load.WarmupRequests), "ISL": strconv.Itoa(w.InputTokens.Max),
		// NumPy takes no seed beyond 32 bits, and some parsers none beyond 31.
		"SEED": strconv.FormatInt(load.Seed&(1<<31-1), 10),
	}
	if w.OutputTokens != nil {
		env["OSL"] = strconv.Itoa(w.OutputTokens.Max)
	}
	if load.Requests != nil {
		env["NUM_PROMPTS"] = strconv.Itoa(*load.Requests)
	}
	if load.Duration != nil {
		env["DURATION"] = strconv.FormatFloat(load.Duration.Seconds(), 'f', -1, 64)
	}
	if load.Rate != nil {
		env["REQUEST_RATE"] = strconv.FormatFloat(*load.Rate, 'f', -1, 64)
	}
	return env
}

// benchmarkLimit allows for a boot, and for every request taking as long as it may.
func (t *trial) benchmarkLimit(load events.Load) time.Duration {
	requests, seconds := float64(load.WarmupRequests), t.plan.Server.ReadyTimeout.Seconds()
	if load.Requests != nil {
		requests += float64(*load.Requests)
	}
	if load.Duration != nil {
		seconds += load.Duration.Seconds()
	}
	if load.Rate != nil && *load.Rate > 0 {
		seconds += requests / *load.Rate
	}
	seconds += (1 + requests/float64(max(1, load.Concurrency))) * t.plan.Workload.RequestTimeout.Seconds()
	return fromSeconds(seconds)
}

// fromSeconds stops at some thirty years, well short of what would overflow.
func fromSeconds(seconds float64) time.Duration {
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}

// runBenchmark runs b to its end and puts its result into m. The mishap says how
// it ended, unless that was well.
func (t *trial) runBenchmark(ctx context.Context, b *benchmark, out *output, m *events.LoadMeasured) (mishap string, err error) {
	defer os.RemoveAll(b.Dir)
	// The model's name comes from the server, so it could hold anything.
	m.Client = &events.Client{Env: maps.Clone(b.env)}
	if name, ok := b.env["MODEL"]; ok {
		m.Client.Env["MODEL"] = t.scrub(name)
	}
	for _, word := range b.argv {
		m.Client.Argv = append(m.Client.Argv, t.scrub(word))
	}
	b.Started = time.Now()
	p, err := t.spawn(b.command, &out.stdout, &out.stderr)
	if err != nil {
		return "", err
	}
	select {
	case <-ctx.Done():
	case <-p.Exited():
	case <-time.After(b.limit):
	}
	state := p.State()
	if err := errors.CombineErrors(p.stop(), ctx.Err()); err != nil {
		return "", err
	}
	if state == nil {
		return fmt.Sprintf("was stopped after %s (server.ready_timeout and workload.request_timeout set that limit)", b.limit.Round(time.Millisecond)), nil
	}
	result := outside.Read(b.Run)
	m.Metrics, m.Quality, m.Result = result.Metrics, result.Quality, t.store([]byte(t.scrub(string(result.Text))))
	if !state.Success() {
		return exitText(state), nil
	}
	return "", nil
}
