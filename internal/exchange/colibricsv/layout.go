package colibricsv

import (
	"encoding/csv"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/input"
)

// maxLineBytes is far longer than any real row or comment.
const maxLineBytes = 64 << 10

var (
	columnNames   = strings.Split(columns, ",")
	harnessLayout = layoutOf(columns)
)

// layout is how a run's rows are written, which a spreadsheet may have changed.
type layout struct {
	separator rune
	width     int
	// positions gives the index of the cell that holds each of columnNames.
	positions []int
}

// layoutOf returns nil unless the line names every column once.
func layoutOf(line string) *layout {
	for _, separator := range ",;\t" {
		l := &layout{separator: separator}
		names := input.ColumnNames(l.cells(line))
		for _, name := range columnNames {
			if at := slices.Index(names, name); at >= 0 && !slices.Contains(names[at+1:], name) {
				l.positions = append(l.positions, at)
			}
		}
		l.width = len(names)
		if len(l.positions) == len(columnNames) {
			return l
		}
	}
	return nil
}

// cells returns nil for a line that is too long.
func (l *layout) cells(line string) []string {
	switch {
	case len(line) > maxLineBytes:
		return nil
	case !strings.Contains(line, `"`):
		return strings.Split(line, string(l.separator))
	}
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma = l.separator
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = l.separator != '\t'
	cells, _ := reader.Read() // lazy quotes take any line
	return cells
}

// fields returns a row's values in the order of columnNames.
func (l *layout) fields(line string) ([]string, error) {
	cells := l.cells(line)
	if len(cells) <= slices.Max(l.positions) || strings.TrimSpace(strings.Join(cells[min(l.width, len(cells)):], "")) != "" {
		return nil, errors.Newf("%.80q is not a row of %s", line, columns)
	}
	fields := make([]string, len(l.positions))
	for i, at := range l.positions {
		fields[i] = strings.TrimSpace(cells[at])
		// A spreadsheet that does not separate with commas may use them as the decimal mark.
		if i == atLogProb && l.separator != ',' {
			fields[i] = strings.Replace(fields[i], ",", ".", 1)
		}
	}
	return fields, nil
}
