package main

import (
	"cmp"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gainsay/internal/cli"
	"gainsay/internal/plan"
)

var (
	// The two forms of compare share --data.
	roundsWorkloadFlags = flagsOfSection[plan.Workload]("command", "result", "data")
	roundsGradingFlags  = flagsOfSection[plan.Grading]("mode", "per_gpu", "min_gain_pct", "noise_pct", "ladder")
)

// serversFlags are those that compare takes with two URLs.
type serversFlags struct {
	*pflag.FlagSet
	cli.CompareServersOptions
	both cli.RunningServer
}

func newServersFlags() *serversFlags {
	f := &serversFlags{FlagSet: pflag.NewFlagSet("servers", pflag.ContinueOnError)}
	f.SortFlags = false
	promptsFlag(f.FlagSet, &f.Prompts)
	f.DurationVar(&f.Budget, "budget", cli.DefaultCompareBudget, "the most `TIME` that the load and the checks may take")
	f.StringVar(&f.both.Model, "model", "", "the model's `NAME` on both servers (default: the first that each lists)")
	f.StringVar(&f.A.Model, "model-a", "", "the model's `NAME` on A")
	f.StringVar(&f.B.Model, "model-b", "", "the model's `NAME` on B")
	f.StringVar(&f.both.KeyVariable, "api-key-env", "", "the `VARIABLE` that holds a key for both servers (default: no key is sent)")
	f.StringVar(&f.A.KeyVariable, "api-key-env-a", "", "the `VARIABLE` that holds a key for A alone")
	f.StringVar(&f.B.KeyVariable, "api-key-env-b", "", "the `VARIABLE` that holds a key for B alone")
	f.StringVar(&f.CompareServersOptions.Name, "name", "compare", "the session's `NAME`")
	f.Int64Var(&f.Seed, "seed", 1, "picks the order of the rounds and the arrival times; prompts are fresh in every session")
	f.BoolVar(&f.NoEval, "no-eval", false, "do not compare the replies; the verdict says so")
	f.IntVar(&f.FidelityLimit, "fidelity-limit", 0, "compare the replies to at most `N` requests (default: as many as A answers in about 20 s)")
	roundsGradingFlags.add(f.FlagSet, "(default 2, and 5 for running servers)", "(default 5)",
		"that a variant gets (default 10). A regression test goes on until it decides or its budget ends, for up to 200 pairs, or 160 pairs of rounds on running servers", "of rounds (default 160)",
		"keeping a variant that gains nothing", "a wrong verdict",
		"What to improve: capacity, throughput_at_limits or a metric", "The metric to test", "that regression mode has to rule out", "that has to be ruled out",
		"Regression mode also guards TTFT and TPOT at 20", "TTFT and TPOT are also guarded at 20")
	roundsWorkloadFlags.add(f.FlagSet, "prompts, mooncake, agentx or command", "prompts, mooncake or agentx", "of a measurement", "of a round", "each measurement", "each server's first round")
	return f
}

// compareServers runs compare on two URLs. data is the value of --data.
func (f *serversFlags) compareServers(cmd *cobra.Command, g *globals, urls []string, data string) (err error) {
	o := f.CompareServersOptions
	if o.Workload, err = roundsWorkloadFlags.read(f.FlagSet); err != nil {
		return err
	}
	if o.Grading, err = roundsGradingFlags.read(f.FlagSet); err != nil {
		return err
	}
	o.Workload.Data = data
	if err := checkPromptsFlag(cmd, o.Prompts, o.Workload); err != nil {
		return err
	}
	switch {
	case len(urls) != 2 || !cli.IsServerAddress(urls[0]) || !cli.IsServerAddress(urls[1]):
		return usageError(cmd, errors.New("a server compares only with another server, so give two URLs"))
	case o.Budget <= 0:
		return usageError(cmd, errors.New("--budget must be above zero"))
	}
	for i, side := range []*cli.RunningServer{&o.A, &o.B} {
		*side = cli.RunningServer{URL: urls[i], Model: cmp.Or(side.Model, f.both.Model), KeyVariable: cmp.Or(side.KeyVariable, f.both.KeyVariable)}
	}
	return cli.CompareServers(cmd.Context(), g.out, g.log, o)
}

// givenAmong returns the name of the first flag of the command that was given and that wanted picks, or "".
func givenAmong(cmd *cobra.Command, wanted func(name string) bool) (name string) {
	cmd.LocalNonPersistentFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && name == "" && wanted(f.Name) {
			name = f.Name
		}
	})
	return name
}
