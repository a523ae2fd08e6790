package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"gainsay/internal/cli/console"
)

// plainLogger writes each record as a sentence, for a person who is watching the command.
func plainLogger(w io.Writer) *slog.Logger { return slog.New(sentences{w: w}) }

// sentences is a log handler that puts a record's attributes in brackets after its message.
type sentences struct {
	w     io.Writer
	attrs []slog.Attr
}

func (sentences) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h sentences) WithGroup(string) slog.Handler { return h }

func (h sentences) WithAttrs(attrs []slog.Attr) slog.Handler {
	return sentences{h.w, slices.Concat(h.attrs, attrs)}
}

func (h sentences) Handle(_ context.Context, r slog.Record) error {
	line := r.Message
	if r.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	var details []string
	for _, a := range slices.AppendSeq(slices.Clone(h.attrs), r.Attrs) {
		if value := a.Value.Resolve().String(); value != "" {
			details = append(details, strings.ReplaceAll(a.Key, "_", " ")+" "+value)
		}
	}
	if details != nil {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	_, err := fmt.Fprintln(h.w, console.OneLine(masked(line)))
	return err
}
