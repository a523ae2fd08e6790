package input

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/limit"
)

func textOf(saved string) (*text, error) {
	return newText("f", section([]byte(saved)), limit.PlanBytes)
}

func contentOf(saved string) (string, error) {
	t, err := textOf(saved)
	if err != nil {
		return "", err
	}
	content, err := t.all()
	return string(content), err
}

func rowsOf(saved string, required ...string) (rows []Row, err error) {
	t, err := textOf(saved)
	if err == nil {
		err = t.each(Columns{Required: required}, func(row Row) error { rows = append(rows, row); return nil })
	}
	return rows, err
}

func FuzzRows(f *testing.F) {
	for _, seed := range []string{"a,b\n1,\"2\"\n", "t\na;b\n5\" x;2", `[{"a":1},]`, `{"a":"b"}{`, "\xff\xfea\x00", "```\na\n\xe9\n```\x1a", "```\n```"} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, saved string, need bool) {
		var required []string
		if need {
			required = []string{"a"}
		}
		rows, err := rowsOf(saved, required...)
		if err != nil && !badinput.Is(err) {
			t.Fatalf("not bad input: %v", err)
		}
		content, _ := contentOf(saved)
		if !utf8.ValidString(content) || strings.ContainsAny(content, "\r\x00") {
			t.Fatalf("the content is %q", content)
		}
		line := 1
		for _, row := range rows {
			if _, ok := row.Fields["a"]; need && !ok || row.Line < line || row.Line > 1+strings.Count(content, "\n") {
				t.Fatalf("bad row %v", row)
			}
			line = row.Line
		}
	})
}

// The padding moves the text across the boundary of the decoder's 4 KiB buffer.
func FuzzSavingChangesNothing(f *testing.F) {
	for before := range uint8(12) {
		f.Add("é\n\n汉\ufeff😀\nx", before)
	}
	f.Fuzz(func(t *testing.T, text string, before uint8) {
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00\x1a") || strings.Contains(text, "\n\ufeff") {
			return
		}
		text = strings.Repeat("x", 4096-int(before)) + text
		for name, saved := range map[string]string{
			"plain":  text,
			"CRLF":   strings.ReplaceAll(text, "\n", "\r\n"),
			"joined": strings.ReplaceAll(text, "\n", "\r\r\n\ufeff"),
			"UTF-16": wide(text, unicode.BigEndian, unicode.UseBOM),
		} {
			if got, err := contentOf(saved); got != text {
				t.Errorf("%s gives %q, %v", name, strings.TrimLeft(got, "x"), err)
			}
		}
	})
}

func FuzzCellsComeBackAsWritten(f *testing.F) {
	f.Add("Café, or\nnot?", `5" disk`, uint8(1))
	f.Add("a;b", "```", uint8(0))
	f.Fuzz(func(t *testing.T, a, b string, format uint8) {
		if !utf8.ValidString(a+" "+b) || strings.ContainsAny(a+b, "\r\x00\ufeff") {
			return
		}
		var saved bytes.Buffer
		if at := int(format) % (len(separators) + 1); at < len(separators) {
			w := csv.NewWriter(&saved)
			w.Comma = separators[at]
			_ = w.WriteAll([][]string{{"id", "a", "b"}, {"one", a, b}})
		} else {
			_ = json.NewEncoder(&saved).Encode(map[string]string{"a": a, "b": b})
		}
		rows, err := rowsOf(saved.String(), "a", "b")
		if err != nil || len(rows) != 1 || rows[0].Fields["a"] != a || rows[0].Fields["b"] != b {
			t.Errorf("%q gives %v, %v", &saved, rows, err)
		}
	})
}

func FuzzStandardJSONKeepsWhatIsStandard(f *testing.F) {
	f.Add([]byte(`{"NaN": ["\"", "-Infinity\\"]}`))
	f.Add([]byte("[NaN,\n-Infinity]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		got := StandardJSON(text)
		if json.Valid(text) && !bytes.Equal(got, text) || bytes.Count(got, newline) != bytes.Count(text, newline) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
