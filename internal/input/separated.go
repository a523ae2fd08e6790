package input

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
)

// The header must be among this many records at the top of a file.
const headerSearch = 50

var separators = []rune{',', ';', '\t'}

// records reads a table one record at a time.
type records struct {
	data   []byte
	reader *csv.Reader
}

func newRecords(data []byte, separator rune) *records {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return &records{data: data, reader: reader}
}

// next returns the next record that is not blank, and its line.
func (r *records) next() (cells []string, line int, err error) {
	for filled(cells) == 0 {
		start := r.reader.InputOffset()
		cells, err = r.reader.Read()
		var parse *csv.ParseError
		switch {
		case err == nil:
			line, _ = r.reader.FieldPos(0)
		case !errors.As(err, &parse):
			return nil, 0, err
		case errors.Is(err, csv.ErrBareQuote):
			// A quote inside a bare cell (5" disk) is plain text. Only this record is
			// read leniently, so that an unclosed quote cannot swallow later ones.
			lenient := newRecords(r.data[start:r.reader.InputOffset()], r.reader.Comma).reader
			lenient.LazyQuotes, lenient.TrimLeadingSpace, line = true, r.reader.TrimLeadingSpace, parse.StartLine
			if cells, err = lenient.Read(); err != nil {
				return nil, line, err
			}
		default:
			return nil, parse.StartLine, err
		}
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
	matches   int // required names among names
	// spaced says that a space follows each separator, so it is no part of a value.
	spaced bool
}

func fieldNames(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = fieldName(cell)
	}
	return names
}

// findHeader picks the first record with the most required names. With none to
// go by, it picks the first of the widest.
func (t *table) findHeader() (header, error) {
	best := header{line: 1}
	for _, separator := range separators {
		source := newRecords(t.data, separator)
		for range headerSearch {
			cells, line, err := source.next()
			if errors.Is(err, io.EOF) {
				break
			}
			h := header{separator: separator, line: line, names: fieldNames(cells)}
			h.spaced = separator != '\t' && len(cells) > 1 &&
				!slices.ContainsFunc(cells[1:], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
			for _, name := range t.required {
				if slices.Contains(h.names, name) {
					h.matches++
				}
			}
			if h.beats(best) {
				best = h
			}
		}
	}
	for _, name := range t.required {
		if !slices.Contains(best.names, name) {
			return best, t.errorf(best.line,
				"Start the table with a header that names "+strings.Join(t.required, " and ")+", separated by commas, semicolons or tabs. JSON Lines is read too.",
				"no column is named %q (this line has: %.200s)", name, list(best.names))
		}
	}
	if best.names == nil {
		return best, t.errorf(1, "Start the table with a line that names its columns.", "no header was found")
	}
	return best, nil
}

func (h header) beats(other header) bool {
	if h.matches != other.matches {
		return h.matches > other.matches
	}
	width, otherWidth := filled(h.names), filled(other.names)
	// A later, wider record displaces only a title, which has a single cell.
	return width > otherWidth && (h.line <= other.line || otherWidth <= 1 && h.matches == 0) ||
		width > 1 && h.line < other.line
}

func (t *table) readSeparated() error {
	h, err := t.findHeader()
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, name := range h.names {
		if name != "" && seen[name] {
			return t.errorf(h.line, "Remove or rename one. Letter case is ignored in names.", "two columns are named %q", name)
		}
		seen[name] = true
	}
	source := newRecords(t.data, h.separator)
	source.reader.TrimLeadingSpace = h.spaced
	for {
		cells, line, err := source.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case line <= h.line:
		case err != nil:
			return t.errorf(line, `Close the quote, and write a quote inside a quoted cell twice: "a ""b"" c".`,
				"a quoted cell does not end where its closing quote should be")
		case slices.Equal(fieldNames(cells), h.names): // tables joined with cat
		default:
			if err := t.addCells(h, line, cells); err != nil {
				return err
			}
		}
	}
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
			row.Fields[name] = cells[i]
		}
	}
	return t.add(row)
}
