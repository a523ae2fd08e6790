// Gainsay finds the settings that make an LLM inference server faster, and
// proves that each one helps and costs no accuracy.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/badinput"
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

func main() { os.Exit(int(execute())) }

func execute() exitStatus {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second Ctrl-C gets the default action, and a resume clears whatever that leaves
	// behind. The pause is for supervisors that signal both a process and its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })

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
	for _, hint := range errors.GetAllHints(err) {
		fmt.Fprintf(a.stderr, "hint: %s\n", strings.ReplaceAll(hint, "\n", "\n      "))
	}
	if badinput.Is(err) {
		return exitBadInput
	}
	return exitFailed
}
