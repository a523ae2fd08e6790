package console

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strconv"
	"strings"

	"gainsay/internal/base/wording"
)

const legend = "A score counts every unanswered item as a failure. — is unmeasured or withdrawn, never zero. " +
	"An imported figure carries no evidence. Whether two cells really differ is for gainsay compare to say."

// Title names the table.
func (t *MatrixTable) Title() string {
	title := fmt.Sprintf("%s, %d items", t.Task, t.Items)
	if t.Scoring != nil {
		title += ", scored by " + *t.Scoring
	}
	if t.DataHash != nil {
		title += fmt.Sprintf(", data %.16s", *t.DataHash)
	}
	return title
}

// Figure is the cell's score, or what stands in for one.
func (c *MatrixCell) Figure() string {
	switch {
	case c == nil || c.Withdrawn != nil:
		return "—"
	case c.Missing != nil && *c.Missing > 0:
		return "INCOMPLETE"
	case c.Score == nil:
		return "no score"
	}
	return wording.Share(c.Score)
}

// Remark is what must be read with the figure.
func (c *MatrixCell) Remark() string {
	switch {
	case c == nil:
		return ""
	case c.Withdrawn != nil:
		return "withdrawn: " + *c.Withdrawn
	}
	parts := []string{counted(c.Empty, "empty"), counted(c.Truncated, "truncated")}
	if c.Errored != nil && *c.Errored > 0 {
		parts = append(parts, counted(c.Errored, "errored"))
	}
	if c.Missing != nil && *c.Missing > 0 {
		parts = append(parts, counted(c.Missing, "missing"))
	}
	if c.Imported {
		parts = append(parts, "imported")
	}
	if c.Simulated {
		parts = append(parts, "simulated")
	}
	return strings.Join(parts, ", ")
}

func counted(n *int, what string) string {
	if n == nil {
		return "? " + what
	}
	return strconv.Itoa(*n) + " " + what
}

// grid returns the table's header and rows, with each text passed through escape.
func (t *MatrixTable) grid(escape func(string) string) (header []string, rows [][]string) {
	header = []string{"model"}
	for _, runtime := range t.Runtimes {
		header = append(header, escape(runtime))
	}
	for _, r := range t.Rows {
		row := []string{escape(r.Model)}
		for _, c := range r.Cells {
			text := c.Figure()
			if c != nil {
				text += " (" + escape(c.Remark()) + ")"
			}
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	return header, rows
}

// Text writes the matrix for a terminal.
func (m *Matrix) Text(w io.Writer) error {
	for _, t := range m.Tables {
		header, rows := t.grid(Word)
		fmt.Fprintf(w, "%s\n\n", Word(t.Title()))
		if err := Table(w, strings.Repeat("l", len(header)), header, rows); err != nil {
			return err
		}
		for _, note := range t.Notes {
			fmt.Fprintf(w, "note: %s\n", Word(note))
		}
		fmt.Fprintln(w)
	}
	_, err := fmt.Fprintln(w, strings.ReplaceAll(legend, "zero. ", "zero.\n"))
	return err
}

var markup = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "_", `\_`, "`", "\\`", "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`, "<", "&lt;", ">", "&gt;", "&", "&amp;")

func plain(text string) string { return markup.Replace(Word(text)) }

// Markdown writes the matrix as GitHub's Markdown.
func (m *Matrix) Markdown(w io.Writer) error {
	var b bytes.Buffer
	for _, t := range m.Tables {
		header, rows := t.grid(plain)
		fmt.Fprintf(&b, "## %s\n\n| %s |\n|%s\n", plain(t.Title()), strings.Join(header, " | "), strings.Repeat("---|", len(header)))
		for _, row := range rows {
			fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		}
		for _, note := range t.Notes {
			fmt.Fprintf(&b, "\n%s\n", plain(note))
		}
		b.WriteString("\n")
	}
	b.WriteString(legend + "\n")
	_, err := b.WriteTo(w)
	return err
}

//go:embed matrix.html
var pageSource string

var matrixPage = template.Must(template.New("matrix").Parse(pageSource))

// HTML writes the matrix as one page that loads nothing else.
func (m *Matrix) HTML(w io.Writer) error {
	return matrixPage.Execute(w, struct {
		*Matrix
		Legend string
	}{m, legend})
}
