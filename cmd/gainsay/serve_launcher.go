package main

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gainsay/events"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
	"gainsay/internal/fleet/daemon"
	"gainsay/services/launcher"
)

const (
	// A shorter lease would expire at any brief pause of the process or the network.
	shortestLease = 100 * time.Millisecond
	maxSlots      = 1024
)

func launcherCommand(g *globals, o *cli.ServeOptions) *cobra.Command {
	drain := daemon.Drain{Begin: make(chan struct{})}
	member := launcher.Member{Drain: drain.Begin}
	config := launcher.Config{Member: &member}
	var labels []string
	cmd := &cobra.Command{
		Use:   "launcher --allow PROGRAM",
		Short: "Run trials on this host",
		Long: `A launcher divides this host's GPUs into slots, and runs any session's trials that
fit them. It runs only the programs that --allow names, on the host or in an
image that --allow-image names.

SIGTERM drains it: it claims nothing more, and exits when its attempts have ended.
After --grace, a second signal or Ctrl-C, they are interrupted and run elsewhere.`,
		Example: "  gainsay serve launcher --allow vllm --secret HF_TOKEN --label rack=b2\n  gainsay serve launcher --allow llama-server --slots 2",
		Args:    withUsageHint(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			switch {
			case cmd.Flags().Changed("slots") && (member.Slots < 1 || member.Slots > maxSlots):
				return badinput.Errorf("leave it out for one slot to each GPU", "--slots must be from 1 to %d, not %d", maxSlots, member.Slots)
			case config.Lease < shortestLease:
				return badinput.Errorf("the default is 30s", "--lease must be at least %s, not %s", shortestLease, config.Lease)
			}
			if member.Labels, err = parseLabels(labels); err != nil {
				return err
			}
			if err := member.Check(); err != nil {
				return err
			}
			o.Drain = &drain
			return cli.Serve(cmd.Context(), g.out, g.log, *o, events.Launcher, func(ctx context.Context, s *store.Store, logger *slog.Logger) error {
				config := config
				config.Logger, config.StateDir = logger, cmp.Or(config.StateDir, g.log.LauncherStateDir(s))
				return launcher.Run(ctx, s.Log(), config)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&member.Allow, "allow", nil, "let plans run `PROGRAM`, a path or a name on PATH (required; repeatable)")
	flags.StringArrayVar(&member.AllowImages, "allow-image", nil, "let plans run an allowed program in an image that matches `PATTERN`, such as vllm/vllm-openai (repeatable)")
	flags.StringArrayVar(&member.AllowRunArgs, "allow-run-arg", nil, "let a container have the run `FLAG`, such as --ipc=host or --volume=/models:/models:ro (repeatable)")
	flags.StringSliceVar(&member.AllowEnv, "allow-env", nil, "let plans set the loader variable `NAME`, such as LD_LIBRARY_PATH")
	flags.StringSliceVar(&member.Secrets, "secret", nil, "let plans use the variable `NAME` as ${secret:NAME}")
	flags.IntVar(&member.Slots, "slots", 0, "divide the host into `N` slots (default one for each GPU, or 1)")
	flags.StringArrayVar(&labels, "label", nil, "give the slots the label `KEY=VALUE`, for a plan's requires")
	flags.StringVar(&member.Name, "name", "", "appear in the fleet as `HOST` (default the machine's name)")
	flags.DurationVar(&config.Lease, "lease", 30*time.Second, "how long this launcher may be silent before its attempts run elsewhere")
	flags.DurationVar(&drain.Grace, "grace", 10*time.Minute, "how long running attempts may take to finish after SIGTERM")
	flags.StringVar(&config.StateDir, "state-dir", "", "keep locks and markers in the local folder `DIR` (default under $XDG_STATE_HOME, or in the store)")
	return cmd
}

func parseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if key == "" || value == "" || key == "gpus" || key == "exclusive" {
			return nil, badinput.Errorf("write KEY=VALUE, such as rack=b2; in a plan, gpus and exclusive are no labels", "--label: %q is not a label", pair)
		}
		labels[key] = value
	}
	return labels, nil
}
