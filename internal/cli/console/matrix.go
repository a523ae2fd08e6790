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
	"gainsay/internal/session/evaluation"
)

const matrixLegend = "A score counts every unanswered item as a failure. — is unmeasured or withdrawn, never zero. " +
	"An imported figure carries no evidence. Whether two cells really differ is for gainsay compare to say."

func matrixTitle(t *evaluation.MatrixTable) string {
	title := fmt.Sprintf("%s, %d items", t.Task, t.Items)
	if t.Scoring != nil {
		title += ", scored by " + *t.Scoring
	}
	if t.DataHash != nil {
		title += fmt.Sprintf(", data %.16s", *t.DataHash)
	}
	return title
}

// cellFigure is the cell's score, or a word or dash when it has none.
func cellFigure(c *evaluation.MatrixCell) string {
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

// cellRemark gives the counts and warnings that belong beside the score.
func cellRemark(c *evaluation.MatrixCell) string {
	switch {
	case c == nil:
		return ""
	case c.Withdrawn != nil:
		return "withdrawn: " + *c.Withdrawn
	}
	parts := []string{countOrUnknown(c.Empty, "empty"), countOrUnknown(c.Truncated, "truncated")}
	if c.Errored != nil && *c.Errored > 0 {
		parts = append(parts, countOrUnknown(c.Errored, "errored"))
	}
	if c.Missing != nil && *c.Missing > 0 {
		parts = append(parts, countOrUnknown(c.Missing, "missing"))
	}
	return strings.Join(append(parts, c.Labels()...), ", ")
}

func countOrUnknown(n *int, what string) string {
	if n == nil {
		return "? " + what
	}
	return strconv.Itoa(*n) + " " + what
}

// matrixGrid returns the table's header and rows, with each text passed through escape.
func matrixGrid(t *evaluation.MatrixTable, escape func(string) string) (header []string, rows [][]string) {
	header = []string{"model"}
	for _, runtime := range t.Runtimes {
		header = append(header, escape(runtime))
	}
	for _, r := range t.Rows {
		row := []string{escape(r.Model)}
		for _, c := range r.Cells {
			text := cellFigure(c)
			if c != nil {
				text += " (" + escape(cellRemark(c)) + ")"
			}
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	return header, rows
}

// MatrixText writes the matrix for a terminal.
func MatrixText(w io.Writer, m *evaluation.Matrix) error {
	p := newPage(w)
	for _, t := range m.Tables {
		header, rows := matrixGrid(t, OneLine)
		p.line("%s\n", OneLine(matrixTitle(t)))
		p.table("", strings.Repeat("l", len(header)), header, rows)
		for _, note := range t.Notes {
			p.line("note: %s", OneLine(note))
		}
		p.line("")
	}
	p.line("%s", strings.ReplaceAll(matrixLegend, "zero. ", "zero.\n"))
	return p.flush(w)
}

var markdownEscapes = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "_", `\_`, "`", "\\`", "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`, "<", "&lt;", ">", "&gt;", "&", "&amp;")

func escapeMarkdown(text string) string { return markdownEscapes.Replace(OneLine(text)) }

// MatrixMarkdown writes the matrix as GitHub's Markdown.
func MatrixMarkdown(w io.Writer, m *evaluation.Matrix) error {
	var b bytes.Buffer
	for _, t := range m.Tables {
		header, rows := matrixGrid(t, escapeMarkdown)
		fmt.Fprintf(&b, "## %s\n\n| %s |\n|%s\n", escapeMarkdown(matrixTitle(t)), strings.Join(header, " | "), strings.Repeat("---|", len(header)))
		for _, row := range rows {
			fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		}
		for _, note := range t.Notes {
			fmt.Fprintf(&b, "\n%s\n", escapeMarkdown(note))
		}
		b.WriteString("\n")
	}
	b.WriteString(matrixLegend + "\n")
	_, err := b.WriteTo(w)
	return err
}

//go:embed matrix.html
var matrixHTML string

var matrixPage = template.Must(template.New("matrix").Funcs(template.FuncMap{
	"title": matrixTitle, "figure": cellFigure, "remark": cellRemark,
}).Parse(matrixHTML))

// MatrixHTML writes the matrix as one page that loads nothing else.
func MatrixHTML(w io.Writer, m *evaluation.Matrix) error {
	return matrixPage.Execute(w, struct {
		*evaluation.Matrix
		Legend string
	}{m, matrixLegend})
}
