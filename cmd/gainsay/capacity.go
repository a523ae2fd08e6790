package main

import (
	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func capacityCommand(g *globals) *cobra.Command {
	var o cli.CapacityOptions
	var server serverFlags
	var seed int64
	cmd := &cobra.Command{
		Use:   "capacity --url URL --limits LIMITS [flags]",
		Short: "Find the rate that a running server sustains within limits, and what that costs",
		Long: `Capacity finds the highest arrival rate at which a running server meets the limits with a
stable queue, and from that the replicas for a target rate and the price of its tokens. It
overloads the server on the way, so do not aim it at one that has users. The figure covers
one launch; a plan with 'objective: capacity' measures several, and tries other layouts.

It is a session, so resume, report, verify and 'replay --set' work on it.

Exit status: 0 with a figure; 1 without one; 2 bad input; 130 interrupted.`,
		Example: "  gainsay capacity --url http://127.0.0.1:8000 --limits '{ttft_p99_ms: 800, tpot_p50_ms: 40}'\n" +
			"  gainsay capacity --url http://127.0.0.1:8000 --limits '{ttft_p99_ms: 800}' --gpus 2 \\\n" +
			"    --gpu-hour-usd 2.5 --target-rate 120 --prompts requests.jsonl --budget 20m",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			flags := cmd.Flags()
			if server.url == "" || o.Limits == "" {
				return usageError(cmd, errors.New("--url and --limits are required"))
			}
			o.URL, o.Model = server.url, server.model
			if key, err := server.key(flags); err != nil {
				return err
			} else if key != "" {
				o.APIKeyVariable = server.keyVariable
			}
			if o.Workload, err = workloadFlags.read(flags); err != nil {
				return err
			}
			if err := checkPromptsFlag(cmd, o.Prompts, o.Workload); err != nil {
				return err
			}
			if flags.Changed("seed") {
				o.Seed = &seed
			}
			return cli.Capacity(cmd.Context(), g.out, g.log, o)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	server.add(flags)
	promptsFlag(flags, &o.Prompts)
	flags.StringVar(&o.Limits, "limits", "", "the worst acceptable latencies, as `LIMITS` such as '{ttft_p99_ms: 800, tpot_p50_ms: 40}'")
	flags.StringVar(&o.GPUs, "gpus", "", "the server has `N` GPUs (default: it is counted and priced as a whole)")
	flags.StringVar(&o.GPUHourUSD, "gpu-hour-usd", "", "the `PRICE` of one GPU for an hour, in dollars")
	flags.StringVar(&o.TargetRate, "target-rate", "", "size a deployment for `N` requests a second")
	flags.StringVar(&o.Budget, "budget", "", "the most `TIME` to take; a shorter one gives a wider interval")
	flags.StringVar(&o.Name, "name", "capacity", "the session's `NAME`")
	flags.Int64Var(&seed, "seed", 0, "picks prompts and arrival times (default: a new one, so that a second run finds nothing cached)")
	workloadFlags.add(flags, "prompts, mooncake, agentx or command", "prompts or mooncake", "prompts, mooncake and agentx", "prompts and mooncake",
		"(default 16; an open loop has no cap unless this is set)", "(default: no cap)")
	// The search chooses the rates and the sizes. These are still read, so that a line of bench gets a message about each.
	for _, name := range []string{"rate", "requests", "duration"} {
		flags.Lookup(name).Hidden = true
	}
	return cmd
}
