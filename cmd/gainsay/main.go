// Gainsay finds the settings that make an LLM inference server faster, and
// proves that each one helps and costs no accuracy.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/fleet/daemon"
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

const (
	exitFailed       exitStatus = 1
	exitBadInput     exitStatus = 2
	exitInconclusive exitStatus = 3
	exitInterrupted  exitStatus = 130
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// failUnless gives the status of a command that has printed its finding, or failed to.
func failUnless(ok bool, printing error) error {
	if printing == nil && !ok {
		return exitFailed
	}
	return printing
}

func main() { os.Exit(int(execute())) }

func execute() exitStatus {
	ctx, stop := signal.NotifyContext(context.Background(), daemon.Signals...)
	defer stop()
	// A second Ctrl-C gets the default action, and a resume clears whatever that leaves behind.
	context.AfterFunc(ctx, func() { time.AfterFunc(daemon.Echo, stop) })

	// Any value means no colour, while the styling library knows only those that spell true.
	if os.Getenv("NO_COLOR") != "" {
		_, _ = os.Setenv("NO_COLOR", "1"), os.Unsetenv("CLICOLOR_FORCE") // these fail only on a bad name
	}

	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	err := rootCommand(a).ExecuteContext(ctx)
	var status exitStatus
	switch {
	case err == nil || errors.As(err, &status):
		return status
	case ctx.Err() != nil:
		return exitInterrupted
	}
	fmt.Fprintf(a.stderr, "gainsay: %v\n", err)
	a.printHints(err)
	if badinput.Is(err) {
		return exitBadInput
	}
	return exitFailed
}
