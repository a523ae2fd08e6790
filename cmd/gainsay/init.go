package main

import (
	"github.com/spf13/cobra"

	"gainsay/internal/cli"
)

func initCommand(g *globals) *cobra.Command {
	var o cli.InitOptions
	cmd := &cobra.Command{
		Use:   "init [flags] -- COMMAND...",
		Short: "Write a plan from a server's launch line",
		Long: `Init writes a short plan whose baseline is your launch line, and starts nothing. Give the
line after --, as it is or as one quoted string, or in a file or on standard input. It
may be a 'docker run' line, and may come with its exports, redirections and prompt.

--from also takes a whole script, whose arguments go after --, a Compose file, a
Kubernetes manifest, or a --config file of vLLM or SGLang. Nothing in them is run.

Review the plan's budget and workload. Then 'gainsay run' tunes the server.`,
		Example: `  gainsay init -- vllm serve Qwen/Qwen3-8B --max-model-len 8192
  gainsay init --budget 30m --concurrency 4 -- llama-server -m model.gguf
  gainsay init --limits '{ttft_p99_ms: 800}' --target-rate 120 --gpu-hour-usd 2.5 -- vllm serve Qwen/Qwen3-32B
  gainsay init --from serve.sh -o tuning/plan.yaml
  gainsay init --from compose.yaml --service llm`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Args = args
			return cli.Init(cmd.Context(), g.out, g.log, o)
		},
	}
	flags := cmd.Flags()
	// Flags end at the first argument, or a line given without -- would lose its own --model to ours.
	flags.SetInterspersed(false)
	flags.StringVarP(&o.Path, "output", "o", cli.DefaultPlan, "write the plan to `FILE`, or with - to standard output")
	flags.BoolVar(&o.Force, "force", false, "replace the plan if it exists")
	flags.StringVar(&o.From, "from", "", "read the launch from `FILE`")
	flags.StringVar(&o.Service, "service", "", "take the service, workload or container of that `NAME`, when the file has several servers")
	flags.StringVar(&o.Name, "name", "", "the session's `NAME` (default: the model's)")
	flags.StringVar(&o.Budget, "budget", "", "the most `TIME` that trials may take together (default 8h; 2h for llamacpp, mlx and ollama)")
	flags.StringVar(&o.Engine, "engine", "", "the server's `ENGINE`, when a script hides it")
	flags.StringVar(&o.Model, "model", "", "the `MODEL` to ask for, when the server has several")
	flags.StringVar(&o.Objective, "objective", "", "the `METRIC` to improve (default output_throughput, and capacity with --limits)")
	flags.StringVar(&o.Limits, "limits", "", "find the capacity within these `LIMITS`, such as '{ttft_p99_ms: 800, tpot_p50_ms: 40}'")
	flags.StringVar(&o.TargetRate, "target-rate", "", "size a deployment for `N` requests a second")
	flags.StringVar(&o.GPUHourUSD, "gpu-hour-usd", "", "the `PRICE` of one GPU for an hour, in dollars")
	flags.StringVar(&o.Concurrency, "concurrency", "", "keep `N` requests in flight")
	flags.StringVar(&o.InputTokens, "input-tokens", "", "a prompt's length: `N` or [MIN, MAX]")
	flags.StringVar(&o.OutputTokens, "output-tokens", "", "a reply's length: `N`, [MIN, MAX] or natural")
	flags.StringVar(&o.Prompts, "prompts", "", "fit the workload to the requests, prompts or trace in `FILE`")
	flags.StringVar(&o.FidelityLimit, "fidelity-limit", "", "compare the replies to at most `N` requests, which saves time on a slow server")
	return cmd
}
