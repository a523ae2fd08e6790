package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/term"

	"gainsay/internal/base/input"
	"gainsay/internal/base/limit"
)

// readText reads a file, or else standard input, for which a terminal is asked to paste what. Ctrl-C ends the wait for either.
func (a *app) readText(ctx context.Context, from, what string) ([]byte, error) {
	read := func() ([]byte, error) { return input.ReadAtMost(from, limit.PlanBytes) }
	if from == "" || from == "-" {
		from = "/dev/stdin"
		// A socket cannot be opened by that name, and neither a socket nor a terminal carries a saved file.
		if info, err := os.Stdin.Stat(); err == nil && info.Mode()&(fs.ModeSocket|fs.ModeCharDevice) != 0 {
			read = func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, limit.PlanBytes)) }
		}
		if term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprintf(a.stderr, "Paste %s, then press Enter and Ctrl-D.\n", what)
		}
	}
	return unlessInterrupted(ctx, read)
}

// agrees asks on the terminal. No reply is a no, and so is Ctrl-C.
func (a *app) agrees(ctx context.Context, question string) bool {
	fmt.Fprint(a.stderr, question)
	reply, _ := unlessInterrupted(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	reply = strings.ToLower(strings.TrimSpace(reply))
	return reply == "y" || reply == "yes"
}

// unlessInterrupted waits for work that may not heed ctx, and leaves it to the process's exit once ctx ends.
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
