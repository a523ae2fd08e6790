package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events/store"
	"gainsay/internal/cli/console"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
)

func (a *app) printJSON(v any) error {
	enc := json.NewEncoder(a.stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// printDocument prints a command's result: as JSON if that was asked for, and otherwise as text.
func printDocument[T any](a *app, document T, text func(io.Writer, T) error) error {
	if a.json {
		return a.printJSON(document)
	}
	return text(a.stdout, document)
}

func (a *app) printSession(view *summary.View) error {
	if a.json {
		return a.printJSON(view.Session())
	}
	return console.Session(a.stdout, view)
}

func (a *app) printStored(ctx context.Context, s *store.Store, id string) error {
	view, err := sessions.Read(ctx, s.Log(), id)
	if err != nil {
		return err
	}
	return a.printSession(view)
}

// writtenFile is the JSON output of a command whose result is a file.
type writtenFile struct {
	Session string `json:"session"`
	File    string `json:"file"`
}

// note says something on stderr that does not stop the command.
func (a *app) note(text string) { fmt.Fprintf(a.stderr, "note: %s\n", console.Text(text)) }

// warn is note for something that the user should act on.
func (a *app) warn(text string) { fmt.Fprintf(a.stderr, "warning: %s\n", console.Text(text)) }

// warnOfSession reports a session that a listing leaves out.
func (a *app) warnOfSession(err error) { a.warn(console.Word(err.Error())) }

func (a *app) printHints(err error) {
	for _, hint := range errors.GetAllHints(err) {
		fmt.Fprintf(a.stderr, "hint: %s\n", strings.ReplaceAll(hint, "\n", "\n      "))
	}
}

// commandLine returns a gainsay command on this log, ready to paste. A NATS URL
// may hold a password, so it is never printed.
func (a *app) commandLine(args ...string) string {
	line := append([]string{"gainsay"}, args...)
	switch {
	case a.natsURL != "" && a.natsURL != os.Getenv("GAINSAY_NATS"):
		line = append(line, "--nats", "URL")
	case a.natsURL == "" && a.storeDir != defaultStore():
		line = append(line, "--store", a.storeDir)
	}
	return recipe.Shell(line, nil, nil)
}

// plainLogger is for a person who watches a command, and needs no times.
func plainLogger(w io.Writer) *slog.Logger {
	dropTime := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: dropTime}))
}
