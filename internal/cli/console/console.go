// Package console writes what commands print for people: sessions and their progress, audits, comparisons, and the
// matrix of models by runtimes, which also comes as Markdown and HTML.
//
// Colour goes only to a terminal, and NO_COLOR turns it off. Text that came from a plan or a server passes through
// [wording.Printable], so it cannot send control sequences to the terminal.
package console

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// pageWidth is the column at which prose wraps, unless the terminal is narrower.
const pageWidth = 100

var (
	bold   = lipgloss.NewStyle().Bold(true)
	faint  = lipgloss.NewStyle().Faint(true)
	green  = lipgloss.NewStyle().Foreground(lipgloss.Green).Bold(true)
	yellow = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	red    = lipgloss.NewStyle().Foreground(lipgloss.Red)
)

var tones = map[summary.Tone]lipgloss.Style{summary.Good: green, summary.Warn: yellow, summary.Bad: red, summary.Neutral: bold}

// terminalWidth returns the width of w, or 0 when it is no terminal.
func terminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return pageWidth
}

// page collects a screen of text.
type page struct {
	strings.Builder
	width int
}

func newPage(w io.Writer) *page {
	if width := terminalWidth(w); width > 0 {
		return &page{width: min(width, pageWidth)}
	}
	return &page{width: pageWidth}
}

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// prose wraps text, and indents every line but the first, which starts with lead.
func (p *page) prose(lead, text string) {
	indent := strings.Repeat(" ", lipgloss.Width(lead))
	// Lines break only at spaces: a library's wrap also breaks at hyphens, which splits flags and ids.
	for paragraph := range strings.SplitSeq(text, "\n") {
		line, empty := lead, true
		for word := range strings.FieldsSeq(paragraph) {
			switch {
			case empty:
			case lipgloss.Width(line)+1+lipgloss.Width(word) > p.width:
				p.line("%s", line)
				line = indent
			default:
				line += " "
			}
			line, empty = line+word, false
		}
		p.line("%s", strings.TrimRight(line, " "))
		lead = indent
	}
}

// styledProse wraps text, and styles each line by itself.
func (p *page) styledProse(style lipgloss.Style, text string) {
	wrapped := &page{width: p.width}
	wrapped.prose("", OneLine(text))
	for line := range strings.Lines(wrapped.String()) {
		p.line("%s", style.Render(strings.TrimSpace(line)))
	}
}

const simulatedWarning = "SIMULATED: these figures come from the simulator, not from a real engine."

func (p *page) warnIf(applies bool, warning string) {
	if applies {
		p.line("%s", yellow.Render(warning))
	}
}

// noteList prints notes after a blank line, if there are any.
func (p *page) noteList(notes []string) {
	if len(notes) > 0 {
		p.line("")
	}
	for _, note := range notes {
		p.prose(yellow.Render("note: "), wording.Printable(note))
	}
}

func (p *page) flush(w io.Writer) error {
	_, err := lipgloss.Fprint(w, p.String())
	return err
}

// columns lays rows out with two spaces between cells. align has an l or an r for each column.
func columns(align string, rows [][]string) []string {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			pad := strings.Repeat(" ", widths[i]-lipgloss.Width(cell))
			if align[i] == 'r' {
				cell, pad = pad+cell, ""
			}
			b.WriteString(cell + pad + "  ")
		}
		lines[n] = strings.TrimRight(b.String(), " ")
	}
	return lines
}

func (p *page) table(indent, align string, header []string, rows [][]string) {
	for i, line := range columns(align, append([][]string{header}, rows...)) {
		if i == 0 {
			line = faint.Render(line)
		}
		p.line("%s%s", indent, line)
	}
}

// nextTable prints a table after a blank line, or nothing if it has no rows.
func (p *page) nextTable(align string, header []string, rows [][]string) {
	if len(rows) > 0 {
		p.line("")
		p.table("", align, header, rows)
	}
}

// OneLine is [wording.Printable] for text that must stay on one line.
func OneLine(s string) string { return strings.ReplaceAll(wording.Printable(s), "\n", `\n`) }

func outcome(o events.Outcome) string {
	switch o {
	case events.Keep:
		return green.Render(string(o))
	case events.Failed:
		return red.Render(string(o))
	case events.Skipped:
		return faint.Render(string(o))
	}
	return yellow.Render(string(o))
}

func unit(metric string) string { return summary.MeasureOf(metric).Unit }

func outcomeAndReason(o events.Outcome, reason events.Reason) string {
	return outcome(o) + " " + OneLine("("+summary.ReasonWords(reason)+")")
}

// orDash writes an optional value of any type on one line, or a dash for nil.
func orDash[T any](v *T) string {
	if v == nil {
		return wording.Unmeasured
	}
	return OneLine(fmt.Sprint(*v))
}

func numbers(all ...int) (cells []string) {
	for _, n := range all {
		cells = append(cells, strconv.Itoa(n))
	}
	return cells
}
