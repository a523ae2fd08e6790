package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/outfile"
	"gainsay/internal/cli/console"
	"gainsay/internal/load"
	"gainsay/internal/load/metrics"
	"gainsay/internal/load/openai"
	"gainsay/internal/load/render"
	"gainsay/internal/plan"
	"gainsay/internal/sim"
)

func init() { register(benchCommand) }

const (
	// Without --requests or --duration, each stream sends requestsPerStream, and all together at least fewestRequests.
	requestsPerStream = 8
	fewestRequests    = 32
	// seedRange keeps a drawn seed short enough to type again.
	seedRange = 1e9
	// modelListPatience bounds the question of whether the server is the simulator.
	modelListPatience = 2 * time.Second
)

type benchFlags struct {
	serverFlags
	seed                int64
	records, vllmResult string
}

// workloadFlags leaves out the keys of an outside client.
var workloadFlags = flagsOfSection[plan.Workload]("command", "result")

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
	f.add(flags)
	flags.Int64Var(&f.seed, "seed", 0, "picks prompts and arrival times (default: a new one, so that a second run finds nothing cached)")
	flags.StringVar(&f.records, "records", "", "write each request's record to `FILE`, as JSON Lines")
	flags.StringVar(&f.vllmResult, "vllm-json", "", "write the result to `FILE` as vllm bench serve would")
	workloadFlags.add(flags, "prompts, mooncake, agentx or command", "prompts, mooncake or agentx")
	return cmd
}

func (f benchFlags) config(cmd *cobra.Command) (load.Config, error) {
	flags := cmd.Flags()
	if f.url == "" {
		return load.Config{}, usageError(cmd, errors.New("--url is required"))
	}
	key, err := f.key(flags)
	if err != nil {
		return load.Config{}, err
	}
	target := openai.Target{URL: f.url, Model: f.model, APIKey: key}
	section, err := workloadFlags.read(flags)
	if err != nil {
		return load.Config{}, err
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
		cfg.Load.Seed = rand.Int64N(seedRange)
	}
	if w.Requests == nil && w.Duration == nil {
		cfg.Load.Requests = new(max(requestsPerStream*w.Concurrency, fewestRequests))
	}
	return cfg, nil
}

func (a *app) bench(ctx context.Context, cfg load.Config, f benchFlags) error {
	// A path that cannot be written should fail before the run, not after it.
	records, err := outfile.Open("--records", f.records)
	if err != nil {
		return err
	}
	defer records.Discard()
	vllmResult, err := outfile.Open("--vllm-json", f.vllmResult)
	if err != nil {
		return err
	}
	defer vllmResult.Discard()

	simulated := isSimulator(ctx, cfg.Target)
	progress := console.StartLoadProgress(a.stderr, cfg.Load)
	cfg.Record = func(batch []events.Request) error {
		progress.Add(batch)
		if f.records == "" {
			return nil
		}
		return appendLines(records, batch)
	}
	result, err := load.Run(ctx, cfg)
	progress.Close()
	if err != nil {
		return err
	}
	if f.vllmResult != "" {
		err = errors.CombineErrors(render.VLLM(vllmResult, cfg, result, time.Now()), vllmResult.Close())
	}
	err = errors.CombineErrors(err, records.Close())
	if simulated {
		result.Notes = append(result.Notes, "simulated: the server is Gainsay's simulator, which runs no model")
	}
	if err = errors.CombineErrors(a.printBench(cfg, result), err); err != nil {
		return err
	}
	return benchVerdict(result)
}

func appendLines(file *outfile.File, batch []events.Request) error {
	enc := json.NewEncoder(file)
	for i := range batch {
		if err := enc.Encode(&batch[i]); err != nil {
			return err
		}
	}
	return file.Flush()
}

func isSimulator(ctx context.Context, target openai.Target) bool {
	ctx, cancel := context.WithTimeout(ctx, modelListPatience)
	defer cancel()
	models, _ := target.Models(ctx) // the load reports whatever is wrong with the server
	return len(models) > 0 && models[0].OwnedBy == sim.Owner
}

func (a *app) printBench(cfg load.Config, result load.Result) error {
	switch {
	case a.json:
		for _, note := range result.Notes {
			a.note(note)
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
