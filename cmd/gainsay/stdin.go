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

	"gainsay/internal/input"
	"gainsay/internal/limit"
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
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// agrees asks on the terminal. Ctrl-C is a no.
func (a *app) agrees(ctx context.Context, question string) bool {
	fmt.Fprint(a.stderr, question)
	replies := make(chan string, 1)
	go func() {
		reply, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no reply is a no
		replies <- strings.ToLower(strings.TrimSpace(reply))
	}()
	select {
	case reply := <-replies:
		return reply == "y" || reply == "yes"
	case <-ctx.Done():
		return false
	}
}
