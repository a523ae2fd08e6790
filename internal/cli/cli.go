// Package cli does the work of gainsay's commands, and prints their results. cmd/gainsay
// parses the flags and calls one function here for each command.
//
// Those functions take an [Output] to print to, the [Location] of the event log if they
// use it, and their own options. Where one takes a session, that is an id, a unique prefix
// of one or a name, and the empty string means the latest session.
package cli

import "fmt"

// ExitStatus is the error of a command that has already printed its outcome, so that only the status is left to report.
type ExitStatus int

// The exit statuses other than success.
const (
	ExitFailed       ExitStatus = 1
	ExitBadInput     ExitStatus = 2
	ExitInconclusive ExitStatus = 3
	ExitInterrupted  ExitStatus = 130
)

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// failUnless returns the error from printing a result, if there was one, and otherwise ExitFailed unless the result is ok.
func failUnless(ok bool, printErr error) error {
	if printErr == nil && !ok {
		return ExitFailed
	}
	return printErr
}
