package input

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/badinput"
)

// MaxRows is the most rows that Rows returns.
const MaxRows = 2_000_000

// Row is one record of a table.
type Row struct {
	// Line is where the record starts, counted from 1.
	Line int
	// Fields maps lower-cased, trimmed names to values as they were written. A
	// JSON array or object stays JSON text, and a null is left out.
	Fields map[string]string
}

// jsonStart looks past comments and Markdown fences, so that they are refused as
// faults in JSON and not taken for a table's title.
var jsonStart = regexp.MustCompile(`^\s*((\x60{3}|//|#).*\n\s*)*(\{|\[\s*["\[\]{])`)

// Rows reads JSON Lines, a JSON array of objects, or a table separated by commas,
// semicolons or tabs. The content decides which, not the file's name. There is at
// least one row, and each has the required fields, though they may be blank.
func Rows(path string, required ...string) ([]Row, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseRows(path, data, required)
}

func parseRows(path string, data []byte, required []string) ([]Row, error) {
	t := table{path: path, data: data}
	for _, name := range required {
		t.required = append(t.required, fieldName(name))
	}
	var err error
	switch {
	case len(bytes.TrimSpace(data)) == 0:
	case jsonStart.Match(data):
		err = t.readJSON()
	default:
		err = t.readSeparated()
	}
	if err != nil {
		return nil, err
	}
	if len(t.rows) == 0 {
		return nil, badinput.Errorf("Check that this is the right file.", "%s has no rows", path)
	}
	return t.rows, nil
}

// table collects the rows of one file.
type table struct {
	path     string
	data     []byte
	required []string
	rows     []Row
}

func fieldName(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

func (t *table) errorf(line int, hint, format string, args ...any) error {
	return badinput.Errorf(hint, "%s:%d: "+format, append([]any{t.path, line}, args...)...)
}

func (t *table) add(row Row) error {
	for _, name := range t.required {
		if _, ok := row.Fields[name]; !ok {
			return t.errorf(row.Line, "Every row needs "+strings.Join(t.required, " and ")+".",
				"the row has no value for %q (it has %.200s)", name, list(slices.Sorted(maps.Keys(row.Fields))))
		}
	}
	if len(t.rows) == MaxRows {
		return t.errorf(row.Line, "Use a part of the file.", "more than the limit of %d rows", MaxRows)
	}
	t.rows = append(t.rows, row)
	return nil
}

func list(names []string) string {
	if len(names) == 0 {
		return "nothing"
	}
	return strings.Join(names, ", ")
}

const jsonHint = `Write one JSON object a line, such as {"name": "value"}, or one array of such objects.`

func (t *table) readJSON() error {
	decoder := json.NewDecoder(bytes.NewReader(t.data))
	array := bytes.TrimSpace(t.data)[0] == '['
	if array {
		if _, err := decoder.Token(); err != nil {
			return t.errorf(1, jsonHint, "%v", err)
		}
	}
	line, counted := 1, 0
	// next moves to the start of the next value, counting each byte once.
	next := func() int {
		rest := bytes.TrimLeft(t.data[decoder.InputOffset():], ", \t\n")
		start := max(counted, len(t.data)-len(rest))
		line += bytes.Count(t.data[counted:start], newline)
		counted = start
		return line
	}
	for decoder.More() {
		start := next()
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return t.errorf(start, "Complete or delete the last record.", "the file ends inside the record that starts here")
			}
			return t.errorf(start, jsonHint, "the record that starts here is not valid JSON: %v", err)
		}
		if err := t.addObject(start, raw); err != nil {
			return err
		}
	}
	if array {
		if end, err := decoder.Token(); err != nil || end != json.Delim(']') {
			return t.errorf(next(), "The file may have been cut short.", "the array is not closed")
		}
	}
	if len(bytes.TrimSpace(t.data[decoder.InputOffset():])) > 0 {
		return t.errorf(next(), jsonHint, "text follows the last record")
	}
	return nil
}

// addObject walks the object's keys itself, because decoding into a map would
// hide a repeated one.
func (t *table) addObject(line int, object []byte) error {
	if object[0] != '{' {
		return t.errorf(line, jsonHint, "%.40s is not a JSON object", object)
	}
	row, seen := Row{Line: line, Fields: map[string]string{}}, map[string]bool{}
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		var value json.RawMessage
		if key, err = decoder.Token(); err != nil {
			break
		}
		if err = decoder.Decode(&value); err != nil {
			break
		}
		text, _ := key.(string)
		name := fieldName(text)
		if seen[name] {
			return t.errorf(line, "Remove or rename one. Letter case is ignored in names.", "the record has %q twice", name)
		}
		seen[name] = true
		switch value[0] {
		case 'n':
		case '"':
			err = json.Unmarshal(value, &text)
			row.Fields[name] = text
		default:
			row.Fields[name] = string(value)
		}
	}
	if err != nil {
		return t.errorf(line, jsonHint, "%v", err)
	}
	return t.add(row)
}
