package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/load"
	"gainsay/internal/load/render"
	"gainsay/internal/metrics"
	"gainsay/internal/openai"
	"gainsay/internal/plan"
	"gainsay/internal/sim"
)

func init() { register(benchCommand) }

type benchFlags struct {
	url, model, keyVariable string
	seed                    int64
	records, vllmResult     string
}

func benchCommand(a *app) *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench --url URL [flags]",
		Short: "Measure a running server under load",
		Long: "Measure a running server under load. Nothing is stored.\n\n" +
			"Most flags are the keys of a plan's workload. With neither --requests nor --duration,\n" +
			"it sends 8 requests for each stream, and at least 32. It exits with 1 if the measurement is invalid.",
		Example: "  gainsay bench --url http://127.0.0.1:8000 --concurrency 64 --duration 60s\n" +
			"  gainsay bench --url http://127.0.0.1:8000 --rate 5 --goodput '{ttft_ms: 500}' --json\n" +
			"  gainsay bench --url http://127.0.0.1:8000 --kind mooncake --data trace.jsonl --concurrency 256",
		GroupID: groupMeasuring,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := f.config(cmd)
			if err != nil {
				return err
			}
			return a.bench(cmd.Context(), cfg, f)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.url, "url", "", "the server's root `URL`, with or without /v1")
	flags.StringVar(&f.model, "model", "", "the model's `NAME` (default: the first that the server lists)")
	flags.StringVar(&f.keyVariable, "api-key-env", "OPENAI_API_KEY", "the `VARIABLE` that holds the API key")
	flags.Int64Var(&f.seed, "seed", 0, "picks prompts and arrival times (default: a new one, so that a second run finds nothing cached)")
	flags.StringVar(&f.records, "records", "", "write each request's record to `FILE`, as JSON Lines")
	flags.StringVar(&f.vllmResult, "vllm-json", "", "write the result to `FILE` as vllm bench serve would")
	for _, key := range plan.Keys[plan.Workload]() {
		if key.Name != "command" && key.Name != "result" {
			usage := strings.Replace(key.Usage, "prompts, mooncake, agentx or command", "prompts, mooncake or agentx", 1)
			flags.String(strings.ReplaceAll(key.Name, "_", "-"), "", strings.ToLower(usage[:1])+strings.TrimSuffix(usage[1:], "."))
		}
	}
	return cmd
}

func (f benchFlags) config(cmd *cobra.Command) (load.Config, error) {
	flags := cmd.Flags()
	target := openai.Target{URL: f.url, Model: f.model, APIKey: strings.TrimSpace(os.Getenv(f.keyVariable))}
	switch {
	case f.url == "":
		return load.Config{}, usageError(cmd, errors.New("--url is required"))
	case target.APIKey == "" && flags.Changed("api-key-env"):
		return load.Config{}, badinput.Errorf("give the name of a variable, not the key", "--api-key-env names a variable that is not set")
	}
	var section plan.Workload
	for _, key := range plan.Keys[plan.Workload]() {
		if flag := flags.Lookup(strings.ReplaceAll(key.Name, "_", "-")); flag != nil && flag.Changed {
			if err := plan.Set(&section, key.Name, flag.Value.String()); err != nil {
				return load.Config{}, err
			}
		}
	}
	if section.Kind == "command" {
		return load.Config{}, badinput.Errorf("run that client yourself, or from a plan", "--kind: bench cannot run an outside client")
	}
	resolved, err := plan.ResolveWorkload(section, ".", plan.Options{Environ: os.Environ(), Progress: cmd.ErrOrStderr()})
	if err != nil {
		return load.Config{}, err
	}
	w := *resolved.Plan.Workload
	cfg := load.Config{Target: target, Workload: w, Load: events.Load{
		Seed: f.seed, Concurrency: w.Concurrency, Rate: w.Rate, Requests: w.Requests, Duration: w.Duration, WarmupRequests: w.WarmupRequests,
	}}
	if len(resolved.Blobs) > 0 {
		cfg.Data = resolved.Blobs[0]
	}
	if !flags.Changed("seed") {
		cfg.Load.Seed = rand.Int64N(1e9)
	}
	if w.Requests == nil && w.Duration == nil {
		cfg.Load.Requests = new(max(8*w.Concurrency, 32))
	}
	return cfg, nil
}

func (a *app) bench(ctx context.Context, cfg load.Config, f benchFlags) error {
	// A path that cannot be written should fail before the run, not after it.
	records, err := openOutput("--records", f.records)
	if err != nil {
		return err
	}
	defer records.discard()
	vllmResult, err := openOutput("--vllm-json", f.vllmResult)
	if err != nil {
		return err
	}
	defer vllmResult.discard()

	simulated := isSimulator(ctx, cfg.Target)
	progress := startBenchProgress(a.stderr, cfg.Load)
	cfg.Record = func(batch []events.Request) error {
		progress.add(batch)
		return records.appendLines(batch)
	}
	result, err := load.Run(ctx, cfg)
	progress.clear()
	if err != nil {
		return err
	}
	if vllmResult != nil {
		err = errors.CombineErrors(render.VLLM(vllmResult.buffer, cfg, result, time.Now()), vllmResult.keep())
	}
	err = errors.CombineErrors(err, records.keep())
	if simulated {
		result.Notes = append(result.Notes, "simulated: the server is Gainsay's simulator, which runs no model")
	}
	if err = errors.CombineErrors(a.printBench(cfg, result), err); err != nil {
		return err
	}
	return benchVerdict(result)
}

func isSimulator(ctx context.Context, target openai.Target) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	models, _ := target.Models(ctx) // the load reports whatever is wrong with the server
	return len(models) > 0 && models[0].OwnedBy == sim.Owner
}

func (a *app) printBench(cfg load.Config, result load.Result) error {
	switch {
	case a.json:
		for _, note := range result.Notes {
			fmt.Fprintf(a.stderr, "note: %s\n", note)
		}
		return a.printJSON(result.Metrics)
	case result.GaveUp != nil && *result.Metrics.Completed == 0:
		return nil
	}
	fmt.Fprintf(a.stdout, "%-15s%q, seed %d\n", "Model", result.Model, cfg.Load.Seed)
	return render.Table(a.stdout, result)
}

// benchVerdict is nil for a valid measurement.
func benchVerdict(result load.Result) error {
	if result.GaveUp != nil || result.Metrics.Valid {
		return result.GaveUp
	}
	err := errors.Newf("the measurement is invalid: %s", strings.Join(result.Metrics.InvalidReasons, ", "))
	for _, reason := range result.Metrics.InvalidReasons {
		switch reason {
		case metrics.ShortReplies:
			err = errors.WithHint(err, "the server ignores ignore_eos or ran out of context; --output-tokens natural lets replies end by themselves")
		case metrics.ClientBound:
			err = errors.WithHint(err, "give the client a core of its own, or lower the load")
		}
	}
	return err
}
