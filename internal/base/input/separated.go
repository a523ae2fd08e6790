package input

import (
	"bytes"
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/limit"
)

// The header must be among this many records at the top of a file.
const headerSearch = 50

var separators = []rune{',', ';', '\t'}

// records reads a table one record at a time.
type records struct {
	window *window
	reader *csv.Reader
	// count is the number of records read, including blank ones.
	count int
}

func newRecords(source io.Reader, separator rune) *records {
	w := newWindow(source, limit.RowBytes, byte(separator))
	return &records{window: w, reader: newCSV(w, separator)}
}

func newCSV(source io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(source)
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return reader
}

// next returns the next record, which may be blank, and its line.
func (r *records) next() (cells []string, line int, err error) {
	cells, err = r.reader.Read()
	line = r.window.lineAfter("\n")
	written, beyond := r.window.advance(r.reader.InputOffset())
	r.count++
	switch {
	case beyond != nil: // the parser may have reported a syntax error in the truncated record
		err = beyond
	case errors.Is(err, csv.ErrBareQuote):
		// A quote inside a bare cell (5" disk) is plain text. Only this record is
		// read leniently, so that an unclosed quote cannot swallow later ones.
		lenient := newCSV(bytes.NewReader(written), r.reader.Comma)
		lenient.LazyQuotes, lenient.TrimLeadingSpace = true, r.reader.TrimLeadingSpace
		cells, err = lenient.Read()
	}
	if err != nil {
		return nil, line, err
	}
	return cells, line, nil
}

func filled(cells []string) int {
	n := 0
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// header is a record that may name the columns.
type header struct {
	separator rune
	line      int
	names     []string
	matches   int // required and usual names among names
	// spaced says that a space follows each separator, so that space is not part of a value.
	spaced bool
}

// ColumnNames spells a header's cells as [Row.Fields] does: "Input Length" is input_length.
func ColumnNames(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = strings.Join(strings.Fields(fieldName(cell)), "_")
	}
	return names
}

// findHeader tries each separator, and picks the first record with the most expected names. If no record has any, it picks
// the first that has several cells.
func (t *table) findHeader(head []byte) (header, error) {
	best := header{line: 1}
	for _, separator := range separators {
		source := newRecords(bytes.NewReader(head), separator)
		for tried := 0; tried < headerSearch; {
			cells, line, err := source.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil && filled(cells) == 0 {
				continue
			}
			tried++
			h := header{separator: separator, line: line, names: ColumnNames(cells)}
			h.spaced = separator != '\t' && len(cells) > 1 &&
				!slices.ContainsFunc(cells[1:], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
			for _, name := range t.Required {
				if slices.Contains(h.names, name) {
					h.matches++
				}
			}
			if slices.ContainsFunc(t.Usual, func(name string) bool { return slices.Contains(h.names, name) }) {
				h.matches++
			}
			if h.beats(best) {
				best = h
			}
		}
	}
	for _, name := range t.Required {
		if !slices.Contains(best.names, name) {
			return best, t.errorf(best.line,
				"Start the table with a header that names "+strings.Join(t.Required, " and ")+", separated by commas, semicolons or tabs. JSON Lines is read too.",
				"no column is named %q (this line has: %.200s)", name, list(best.names))
		}
	}
	if best.names == nil {
		return best, t.errorf(1, "Start the table with a line that names its columns.", "no header was found")
	}
	if len(best.names) > limit.Columns {
		return best, t.errorf(best.line, "Check that this is the right file.", "the header has more than the limit of %d columns", limit.Columns)
	}
	return best, nil
}

func (h header) beats(other header) bool {
	if h.matches != other.matches {
		return h.matches > other.matches
	}
	width, otherWidth := filled(h.names), filled(other.names)
	switch {
	case h.line < other.line:
		return width > 1 || width > otherWidth
	case h.line == other.line:
		return width > otherWidth
	}
	// A later, wider record displaces only a title, which has a single cell.
	return width > otherWidth && otherWidth <= 1 && h.matches == 0
}

func (t *table) readSeparated(head []byte, content io.Reader) error {
	h, err := t.findHeader(head)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, name := range h.names {
		if name != "" && seen[name] {
			return t.errorf(h.line, twiceHint, "two columns are named %.200q", name)
		}
		seen[name] = true
	}
	source := newRecords(content, h.separator)
	source.reader.TrimLeadingSpace = h.spaced
	const quoteHint = `Close the quote, and write a quote inside a quoted cell twice: "a ""b"" c".`
	var last []string
	var lastLine int
	for {
		cells, line, err := source.next()
		if refusal := t.limitError(source.window, line, err, "Check that this is the right file, and that every quote is closed."); refusal != nil {
			return refusal
		}
		malformed := errors.HasType(err, (*csv.ParseError)(nil))
		switch {
		case errors.Is(err, io.EOF) && t.taken > 1 && isTotal(last):
			return t.errorf(lastLine, "Delete the row. If it is data, move it up, or use JSON Lines.", "the last row looks like a spreadsheet's total, not like data")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !malformed:
			return unreadable(err)
		case source.count > limit.Rows:
			return t.tooManyRows(line)
		case line <= h.line:
		case err != nil:
			return t.errorf(line, quoteHint, "a quoted cell does not end where its closing quote should be")
		case filled(cells) == 0:
		case h.repeats(cells):
		default:
			if err := t.addCells(h, line, cells); err != nil {
				return err
			}
			last, lastLine = cells, line
		}
	}
}

// repeats reports whether a row is the header again, as in tables that were joined with cat.
func (h header) repeats(cells []string) bool {
	const spaces = 16 // a cell that is much longer than the name cannot match, so it is not normalised
	return slices.EqualFunc(cells, h.names, func(cell, name string) bool {
		return len(cell) <= len(name)+spaces && ColumnNames([]string{cell})[0] == name
	})
}

var totalRow = regexp.MustCompile(`(?i)^\s*((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|average|mean):?(\s+-?\d[\d.,]*)+\s*$`)

func isTotal(cells []string) bool {
	return filled(cells) > 1 && totalRow.MatchString(strings.Join(cells, " "))
}

func (t *table) addCells(h header, line int, cells []string) error {
	named := len(h.names)
	for named > 0 && h.names[named-1] == "" {
		named--
	}
	if len(cells) > named && filled(cells[named:]) > 0 {
		return t.errorf(line, "Put double quotes round a cell that holds the separator.",
			"the row has %d cells separated by %q, but the header on line %d names %d", len(cells), h.separator, h.line, named)
	}
	row := Row{Line: line, Fields: make(map[string]string, min(named, len(cells)))}
	for i, name := range h.names[:min(named, len(cells))] {
		if name != "" {
			row.Fields[name] = strings.Clone(cells[i]) // without a copy, keeping one cell would keep its whole row in memory
		}
	}
	return t.add(row)
}
