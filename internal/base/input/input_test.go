package input

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"gainsay/internal/base/badinput"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mes données.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func zipped(s string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, _ = w.Write([]byte(s))
	_ = w.Close()
	return buf.String()
}

func wide(s string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	s, _ = unicode.UTF16(order, mark).NewEncoder().String(s)
	return s
}

func TestATableReadsTheSameHoweverItWasSaved(t *testing.T) {
	const plain = "prompt,answer\n\"Café, or\nnot?\",007\n5\" disk,1.50\n"
	const body = "\"Café, or\nnot?\";007\n5\" disk;1.50\n"
	want := []map[string]string{{"prompt": "Café, or\nnot?", "answer": "007"}, {"prompt": `5" disk`, "answer": "1.50"}}
	for name, content := range map[string]string{
		"plain":            plain,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":           wide(plain, unicode.LittleEndian, unicode.UseBOM),
		"gzip":             zipped(wide(plain, unicode.BigEndian, unicode.UseBOM)),
		"fenced":           "```csv\n" + plain + "```\n",
		"semicolons":       "sep=;\nPrompt; ANSWER \n" + body,
		"spaced":           "prompt; answer\n" + strings.ReplaceAll(body, ";", "; "),
		"tabs":             "prompt\tanswer\n" + strings.ReplaceAll(body, ";", "\t"),
		"title and blanks": "Quiz, draft 2, March;\n\n;\nprompt;answer;;\n;\n" + body + "\n;;\n",
		"joined":           "prompt;answer\n\ufeffprompt;answer\n" + body,
		"JSON Lines":       `{"Prompt":"Café, or\nnot?","answer":"007","id":null}` + "\n\n" + `{"prompt":"5\" disk","answer":1.50}`,
		"JSON array":       "[\n" + `{"prompt":"Café, or\nnot?","answer":"007"},` + "\n" + `{"prompt":"5\" disk",` + "\n" + `"answer":1.50}]`,
	} {
		t.Run(name, func(t *testing.T) {
			rows, err := Rows(save(t, content), "prompt", "answer")
			if err != nil {
				t.Fatal(err)
			}
			var got []map[string]string
			for _, row := range rows {
				got = append(got, row.Fields)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRowsKnowTheirLines(t *testing.T) {
	for _, content := range []string{
		"Title\na;b\n\"1\n\";2\n3,0,0;4\n",
		"\n\n{\"a\":1}\n\n{\"a\":[2]}\n",
		"[\n\n{\"a\":1}\n,\n{\"a\":2}]",
	} {
		rows, err := Rows(save(t, content))
		switch {
		case err != nil:
			t.Errorf("unexpected error: %v", err)
		case len(rows) != 2 || rows[0].Line != 3 || rows[1].Line != 5:
			t.Errorf("%q gave %v, want rows on lines 3 and 5", content, rows)
		}
	}
}

func TestASingleColumnIsFoundByItsName(t *testing.T) {
	rows, err := Rows(save(t, "My list\nprompt\nhello; you\nprompt me\n"), "prompt")
	if err != nil || len(rows) != 2 || rows[0].Fields["prompt"] != "hello; you" {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestABrokenFileIsRefusedWithCauseLineAndHint(t *testing.T) {
	for content, want := range map[string]string{
		"":                                       "has no rows",
		"a,b\n":                                  "has no rows",
		"a,c\n1,2\n":                             `:1: no column is named "b"`,
		"a,b,A\n1,2,3\n":                         `:1: two columns are named "a"`,
		"a,b\n1,2\n1,234,5\n":                    ":3: the row has 3 cells",
		"a,b\n1,2\n3\n":                          `:3: the row has no value for "b"`,
		"a,b\n5\" x,1\n\"open,2\n3,4\n":          ":3: a quoted cell does not end",
		"a,b\né,2\ncaf\xe9,2\n":                  ":3: the file is not Unicode",
		"a,b\n\xcf\xf0\xe8\xe2\xe5\xf2,2\n":      ":2: the file is not Unicode",
		"\ufeffa,b\ncaf\xe9,2\n":                 ":2: the file is not Unicode",
		"a,b\nx,1\ny,2\nTotal,3\n,\n":            ":4: the last row looks like a spreadsheet's total",
		"\n```csv\na,b\n1\n```\n":                `:4: the row has no value for "b"`,
		"a,b\n\x00":                              ":2: a zero byte",
		"\xff\xfea\x00b":                         ":1: the file is UTF-16 but has half a character",
		"\xff\xfea\x00\n\x00\x00\xd8b\x00\n\x00": ":2: the file is UTF-16 but has half a character",
		"\xff\xfe\x00\x00a\x00\x00\x00":          "UTF-32",
		"a,b\r1,2\r\xe9":                         ":3: the file is not Unicode",
		"a,b\n" + strings.Repeat("é,2\r\n", 9000) + "\xe9,2\n": ":9002: the file is not Unicode",
		"// note\n{\"a\":1}":                  ":1: the record that starts here is not valid JSON",
		"PK\x03\x04":                          "spreadsheet",
		zipped("a,b\n1,2\n")[:20]:             "damaged gzip",
		"{\"a\":1,\"b\":2}\n{\"a\":1,\"b\":":  ":2: the file ends inside",
		"{\"a\":1,\"b\":2}\n{'a':1}":          ":2: the record that starts here is not valid JSON",
		"{\"a\":1,\"b\":2}\n[1]":              ":2: [1] is not a JSON object",
		"{\"a\":1,\"b\":2}\n}\n{}":            ":2: text follows",
		"[{\"a\":1,\"b\":2}\n":                "not closed",
		`{"a":1,"b":2,"B":3}`:                 `:1: the record has "b" twice`,
		`{"a":1,"b":null}`:                    `no value for "b"`,
		`{"a":` + strings.Repeat("[", 20_000): "exceeded max depth",
	} {
		_, err := Rows(save(t, content), "a", "b")
		switch {
		case !badinput.Is(err):
			t.Errorf("%.40q: want bad input, got %v", content, err)
		case !strings.Contains(err.Error(), want):
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		case errors.FlattenHints(err) == "":
			t.Errorf("the error has no hint: %v", err)
		}
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		if _, err := ReadFile(path); !badinput.Is(err) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAGzipBombIsRefusedWithoutBeingKept(t *testing.T) {
	path := save(t, strings.Repeat(zipped(strings.Repeat("a", 1<<20)), 64))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := ReadAtMost(path, 32<<20)
	runtime.ReadMemStats(&after)
	switch {
	case !badinput.Is(err):
		t.Fatalf("want bad input, got %v", err)
	case !strings.Contains(err.Error(), "limit of 32 MiB"):
		t.Fatalf("got %v, want the limit of 32 MiB", err)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
		t.Errorf("refusing it took %d bytes", used)
	}
}

func TestLinesSkipsBlanksAndKeepsNumbers(t *testing.T) {
	got := map[int]string{}
	for number, line := range Lines([]byte("a\n \n\n b")) {
		got[number] = string(line)
	}
	if diff := cmp.Diff(map[int]string{1: "a", 4: " b"}, got); diff != "" {
		t.Error(diff)
	}
}
