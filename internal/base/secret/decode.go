package secret

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
)

const escapeStarts = "%\\\x1b"

// escape matches a percent-encoded byte, an escape of JSON or Python, or a terminal's colour code.
var escape = regexp.MustCompile(`^(?:%[[:xdigit:]]{2}|\\(?:u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[nrt[:punct:]])|\x1b\[[\d;]*[A-Za-z])`)

// decoded is a text with one layer of escapes undone.
type decoded struct {
	text string
	// ends holds the offset after each escape, in text and in its source.
	ends []struct{ text, source int }
}

func decode(source string) (d decoded) {
	var b strings.Builder
	for done := 0; ; {
		n := strings.IndexAny(source[done:], escapeStarts)
		if n < 0 {
			d.text = b.String() + source[done:]
			return d
		}
		code := escape.FindString(source[done+n:])
		if code == "" {
			n++
		}
		b.WriteString(source[done : done+n])
		if done += n + len(code); code != "" {
			b.WriteString(unescape(code))
			d.ends = append(d.ends, struct{ text, source int }{b.Len(), done})
		}
	}
}

// source returns the offset in the source of an offset in the text.
func (d decoded) source(offset int) int {
	i := sort.Search(len(d.ends), func(i int) bool { return d.ends[i].text > offset })
	if i == 0 {
		return offset
	}
	return d.ends[i-1].source + offset - d.ends[i-1].text
}

func unescape(code string) string {
	switch code[0] {
	case '\x1b':
		return ""
	case '%':
		code = `\x` + code[1:]
	}
	if meaning, err := strconv.Unquote(`"` + code + `"`); err == nil {
		return meaning
	}
	return code[1:]
}
