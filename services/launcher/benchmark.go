package launcher

import (
	"cmp"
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
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/outside"
)

// runClient fills in m by running the workload's command against the server.
func (w *work) runClient(ctx context.Context, e *endpoint, m *events.LoadMeasured) error {
	var out output
	problem, err := w.runBenchmark(ctx, command{argv: w.plan.Workload.Command}, e, &out, m)
	if err != nil {
		return err
	}
	if problem != "" {
		m.Metrics = outside.Invalid("client_failed", withLastLines("the client "+problem, out.text()...))
	}
	m.Client.Stdout, m.Client.Stderr = w.record.journal.storeOutput(&out)
	return nil
}

// runBenchmark runs an outside program that measures load m.Load by itself, and puts its result into m.
// e is nil for a script, which has no server. problem says how the program ended, if that was badly.
func (w *work) runBenchmark(ctx context.Context, c command, e *endpoint, out *output, m *events.LoadMeasured) (problem string, err error) {
	// The result file is stored in the log, and a submitted plan may have skipped validation.
	name := w.plan.Workload.Result
	if name != nil && !filepath.IsLocal(*name) {
		return "", failf(events.BadArgument, "workload.result leads out of the result's folder")
	}
	dir, err := os.MkdirTemp(w.runner.slot.scratch(), "result-")
	if err != nil {
		return "", errors.Wrap(err, "making a folder for the result")
	}
	defer os.RemoveAll(dir)
	c = w.fillBenchmark(c, w.loads[m.Load], e, dir)

	// The model's name comes from the server, so it could hold a secret.
	scrub := w.runner.secrets.scrub
	m.Client = &events.Client{Env: maps.Clone(c.env)}
	if model, ok := c.env["MODEL"]; ok {
		m.Client.Env["MODEL"] = scrub(model)
	}
	for _, word := range c.argv {
		m.Client.Argv = append(m.Client.Argv, scrub(word))
	}
	run := outside.Run{Dir: dir, Name: ptr.Value(name), Script: e == nil, Started: time.Now()}
	p, err := w.runner.start(c, out)
	if err != nil {
		return "", err
	}
	timeout := w.benchmarkTimeout(w.loads[m.Load])
	state, err := p.wait(ctx, timeout)
	if err != nil {
		return "", err
	}
	if state == nil {
		return fmt.Sprintf("was stopped after %s (server.ready_timeout and workload.request_timeout set that limit)", timeout.Round(time.Millisecond)), nil
	}
	result := outside.Read(run)
	result.HoldTo(w.plan.Workload, w.loads[m.Load])
	m.Metrics, m.Quality, m.Result = result.Metrics, result.Quality, w.record.journal.store([]byte(scrub(string(result.Text))))
	if !state.Success() {
		return exitText(state), nil
	}
	return "", nil
}

// fillBenchmark tells c about the load, the server and the folder for its result, through variables and {placeholders}.
func (w *work) fillBenchmark(c command, load events.Load, e *endpoint, dir string) command {
	env := loadVariables(w.plan.Workload, load)
	result := filepath.Join(dir, *cmp.Or(w.plan.Workload.Result, new(outside.Stem+".json")))
	// The plan's own variables win, except for those that the measurement depends on.
	maps.Copy(env, c.env)
	env["RESULT_DIR"], env["RESULT_FILENAME"], env["RESULT_FILE"] = dir, outside.Stem, result
	if w.sweep || len(w.loads) > 1 {
		env["CONC"] = strconv.Itoa(load.Concurrency)
	}
	placeholders := []string{"{result_dir}", dir, "{result}", result, "{concurrency}", env["CONC"], "{seed}", env["SEED"], "{requests}", env["NUM_PROMPTS"]}
	if e != nil {
		root := strings.TrimSuffix(e.Endpoint("/"), "/")
		env["BASE_URL"], env["PORT"], env["MODEL"] = root, recipe.PortOf(root), e.Model
		if e.key != "" {
			env["OPENAI_API_KEY"] = e.key
		}
		placeholders = append(placeholders, "{url}", root, "{port}", env["PORT"], "{model}", e.Model)
	}
	filled, replacer := command{env: env, unset: c.unset}, strings.NewReplacer(placeholders...)
	for _, word := range c.argv {
		filled.argv = append(filled.argv, replacer.Replace(word))
	}
	return filled
}

// loadVariables describes a load under the names that InferenceX's scripts read.
func loadVariables(w *events.Workload, load events.Load) map[string]string {
	env := map[string]string{
		"CONC": strconv.Itoa(load.Concurrency), "NUM_WARMUPS": strconv.Itoa(load.WarmupRequests), "ISL": strconv.Itoa(w.InputTokens.Max),
		// NumPy rejects a seed of more than 32 bits, and some parsers one of more than 31.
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

// benchmarkTimeout allows for a server's boot, and for every request to run until its own timeout.
func (w *work) benchmarkTimeout(load events.Load) time.Duration {
	requests, seconds := float64(load.WarmupRequests), w.plan.Server.ReadyTimeout.Seconds()
	if load.Requests != nil {
		requests += float64(*load.Requests)
	}
	if load.Duration != nil {
		seconds += load.Duration.Seconds()
	}
	if load.Rate != nil && *load.Rate > 0 {
		seconds += requests / *load.Rate
	}
	seconds += (1 + requests/float64(max(1, load.Concurrency))) * w.plan.Workload.RequestTimeout.Seconds()
	return fromSeconds(seconds)
}

// fromSeconds caps its result at about thirty years, so that it cannot overflow.
func fromSeconds(seconds float64) time.Duration {
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}

// runScript runs a trial of the engine "script", whose launch is itself a benchmark and runs once for each load.
func runScript(ctx context.Context, l *launch, w *work) error {
	script, err := l.command()
	if err != nil {
		return err
	}
	// The variables that differ from load to load are recorded with each load, and not here.
	if err := l.record.started(script, nil, nil); err != nil {
		return err
	}
	if err := l.record.ready(events.TrialReady{}); err != nil {
		return err
	}
	for i := range w.loads {
		earlier := l.output.text()
		m := &events.LoadMeasured{Load: i}
		problem, err := w.runBenchmark(ctx, script, nil, &l.output, m)
		if err != nil {
			return err
		}
		// A script whose quality gate failed may also exit non-zero. That is a result, not a crash.
		if failedGate := m.Quality != nil && m.Quality.Passed != nil && !*m.Quality.Passed; problem != "" && !failedGate {
			return l.diagnose("the script "+problem, l.output.since(earlier), i > 0)
		}
		if err := l.record.measured(m, l.record.latest); err != nil {
			return err
		}
	}
	return nil
}
