// Gainsay finds the settings that make an LLM inference server faster, and
// proves that each one helps and costs no accuracy.
//
// This package declares the commands, their flags and their help. What they do is in internal/cli.
package main

import (
	"context"
	"os"
	"os/signal"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/cli"
	"gainsay/internal/fleet/daemon"
)

func main() { os.Exit(int(execute())) }

func execute() cli.ExitStatus {
	ctx, stop := signal.NotifyContext(context.Background(), daemon.Signals...)
	defer stop()
	// Shortly after the first signal the default handling returns, so a second Ctrl-C kills the process. A resume cleans up after that.
	context.AfterFunc(ctx, func() { time.AfterFunc(daemon.Echo, stop) })

	// Any value of NO_COLOR means no colour, but the styling library accepts only those that parse as true.
	if os.Getenv("NO_COLOR") != "" {
		_, _ = os.Setenv("NO_COLOR", "1"), os.Unsetenv("CLICOLOR_FORCE") // these fail only on a bad name
	}

	out := cli.Output{Stdout: os.Stdout, Stderr: os.Stderr}
	err := rootCommand(out).ExecuteContext(ctx)
	var status cli.ExitStatus
	switch {
	case err == nil || errors.As(err, &status):
		return status
	case ctx.Err() != nil:
		return cli.ExitInterrupted
	}
	out.PrintError("gainsay", err)
	if badinput.Is(err) {
		return cli.ExitBadInput
	}
	return cli.ExitFailed
}
