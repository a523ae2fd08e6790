package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"gainsay/internal/base/input"
	"gainsay/internal/base/limit"
)

// readText reads a file, or standard input if from is empty or "-". At a terminal it first asks the user to paste what.
func readText(ctx context.Context, out Output, from, what string) ([]byte, error) {
	if from == "" || from == "-" {
		from = "/dev/stdin"
		if stdinIsTerminal() {
			fmt.Fprintf(out.Stderr, "Paste %s, then press Enter and Ctrl-D.\n", what)
		}
	}
	return unlessInterrupted(ctx, func() ([]byte, error) { return input.ReadAtMost(from, limit.PlanBytes) })
}

func stdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// confirm asks a yes-or-no question. An empty reply and Ctrl-C both mean no.
func confirm(ctx context.Context, out Output, question string) bool {
	fmt.Fprint(out.Stderr, question)
	reply, _ := unlessInterrupted(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	reply = strings.ToLower(strings.TrimSpace(reply))
	return reply == "y" || reply == "yes"
}

// unlessInterrupted waits for work that cannot be cancelled. If ctx ends first, it returns and leaves the work running until the process exits.
func unlessInterrupted[T any](ctx context.Context, work func() (T, error)) (none T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := work()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
