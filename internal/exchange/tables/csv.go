package tables

import (
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// csvWriter names its columns by Row's parquet tags. Unlike encoding/csv it quotes all
// text, which is how a reader can tell empty text from null.
type csvWriter[Row any] struct {
	w      io.Writer
	fields [][]int
	line   []byte
}

func newCSVWriter[Row any](w io.Writer) (*csvWriter[Row], error) {
	c := &csvWriter[Row]{w: w}
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Row]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("parquet"), ","); name != "" {
			names, c.fields = append(names, name), append(c.fields, field.Index)
		}
	}
	_, err := io.WriteString(w, strings.Join(names, ",")+"\n")
	return c, err
}

func (c *csvWriter[Row]) Write(rows []Row) (int, error) {
	c.line = c.line[:0]
	for i := range rows {
		row := reflect.ValueOf(&rows[i]).Elem()
		for _, field := range c.fields {
			c.line = append(appendCell(c.line, row.FieldByIndex(field)), ',')
		}
		c.line[len(c.line)-1] = '\n'
	}
	_, err := c.w.Write(c.line)
	return len(rows), err
}

func (*csvWriter[Row]) Close() error { return nil }

func appendCell(line []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			return line
		}
		return appendCell(line, v.Elem())
	case reflect.Bool:
		return strconv.AppendBool(line, v.Bool())
	case reflect.Int, reflect.Int64:
		return strconv.AppendInt(line, v.Int(), 10)
	case reflect.Float64:
		return strconv.AppendFloat(line, v.Float(), 'f', -1, 64)
	case reflect.Slice: // of numbers
		line = append(line, `"[`...)
		for i := range v.Len() {
			if i > 0 {
				line = append(line, ',')
			}
			line = appendCell(line, v.Index(i))
		}
		return append(line, `]"`...)
	case reflect.Struct:
		return v.Interface().(time.Time).UTC().AppendFormat(line, "2006-01-02T15:04:05.000000Z")
	}
	line = append(line, '"')
	if needsApostrophe(v.String()) {
		line = append(line, '\'')
	}
	return append(append(line, strings.ReplaceAll(v.String(), `"`, `""`)...), '"')
}

// needsApostrophe reports whether a spreadsheet could run the text as a formula. It ignores leading white space, which
// some spreadsheets trim. Text that starts with an apostrophe gets another, so that a reader can always remove the
// first one.
func needsApostrophe(text string) bool {
	return strings.IndexAny(text, "'\t\r") == 0 || strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0
}
