package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/secret"
	"gainsay/internal/base/wording"
	"gainsay/internal/cli/console"
	"gainsay/internal/session/summary"
)

// Output is where a command prints. Its result goes to Stdout, and progress, notes and warnings go to Stderr.
type Output struct {
	Stdout, Stderr io.Writer
	// JSON asks for the result as one JSON document instead of text.
	JSON bool
}

// printDocument prints a command's result as JSON if that was asked for, and otherwise renders it as text.
func printDocument[T any](out Output, document T, render func(io.Writer, T) error) error {
	if !out.JSON {
		return render(out.Stdout, document)
	}
	enc := json.NewEncoder(out.Stdout)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(document)
}

// print is printDocument for a result whose text is already known, and may be empty.
func (out Output) print(document any, text string) error {
	return printDocument(out, document, func(w io.Writer, _ any) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func (out Output) printSession(view *summary.View) error {
	return printDocument(out, view.Session(), func(w io.Writer, _ *summary.Document) error { return console.Session(w, view) })
}

// note prints remarks that do not stop the command.
func (out Output) note(texts ...string) {
	for _, text := range texts {
		fmt.Fprintf(out.Stderr, "note: %s\n", wording.Printable(masked(text)))
	}
}

// warn prints something that the user should act on.
func (out Output) warn(text string) {
	fmt.Fprintf(out.Stderr, "warning: %s\n", wording.Printable(masked(text)))
}

// warnSkipped says why a listing leaves out a session.
func (out Output) warnSkipped(err error) { out.warn(console.OneLine(err.Error())) }

// PrintError prints an error after a prefix, and then its hints.
func (out Output) PrintError(prefix string, err error) {
	fmt.Fprintf(out.Stderr, "%s: %s\n", prefix, masked(err.Error()))
	for _, hint := range errors.GetAllHints(err) {
		fmt.Fprintf(out.Stderr, "hint: %s\n", strings.ReplaceAll(masked(hint), "\n", "\n      "))
	}
}

// masked removes credentials from a message, which may quote whatever a user typed or a server said.
func masked(text string) string { return secret.Scrub(text, secret.ValuesIn(os.Environ())) }
