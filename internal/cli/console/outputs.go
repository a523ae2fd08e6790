package console

import (
	"fmt"
	"io"
	"strings"

	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// Outputs prints what launches wrote, each stream under a heading.
func Outputs(w io.Writer, outputs []summary.Output) error {
	for _, o := range outputs {
		if _, err := fmt.Fprintf(w, "== %s, attempt %s, %s\n%s\n", Word(o.Of), Word(o.Attempt), o.Stream, wording.Printable(strings.TrimRight(o.Text, "\r\n"))); err != nil {
			return err
		}
	}
	return nil
}
