package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gainsay/internal/launch/argv"
)

// yamlWriter writes YAML with its comments aligned in one column.
type yamlWriter struct{ strings.Builder }

const commentColumn = 32

func (p *yamlWriter) line(text, comment string) {
	if comment != "" {
		text += strings.Repeat(" ", max(commentColumn-len(strings.TrimPrefix(text, "\n")), 2)) + "# " + comment
	}
	p.WriteString(text + "\n")
}

// key leaves out a key that has no value.
func (p *yamlWriter) key(name, value, comment string) {
	if value != "" {
		p.line(name+": "+value, comment)
	}
}

var (
	plainText = regexp.MustCompile(`^(?:[A-Za-z_/][\w./@:+-]*[\w/]|[A-Z]|[0-9]+[hms](?:[0-9]+[ms])*)$`)
	notText   = regexp.MustCompile(`(?i)^(?:y|n|yes|no|on|off|true|false|null)$`)
	counts    = regexp.MustCompile(`^(?:-?[0-9]+|\[ *[0-9]+ *, *[0-9]+ *\])$`)
)

// scalar writes text so that every version of YAML reads that text. Empty stays empty.
func scalar(text string) string {
	if text == "" || plainText.MatchString(text) && !notText.MatchString(text) {
		return text
	}
	return quoted(text)
}

func quoted(text string) string {
	if printable(text) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) })
}

// tokens writes a number or a range without quotes, and anything else as text.
func tokens(given string) string {
	if counts.MatchString(given) {
		return given
	}
	return scalar(given)
}

// commandValue writes a command as a line for a shell if that splits into the same words, and otherwise as a list.
func commandValue(words []string, program int, indent string) string {
	line := shellLine(words, program, indent)
	want := argv.CommandOf(words)
	if got, err := argv.SplitCommand(line, nil); err != nil || !slices.Equal(got.Words, want.Words) || !printable(strings.Join(words, "")) {
		return list(words, indent)
	}
	return "|\n" + indent + line
}

func argumentsValue(words []string, indent string) string {
	if !printable(strings.Join(words, "")) {
		return list(words, indent)
	}
	return "|\n" + indent + shellLine(words, 1, indent)
}

const lineWidth = 100

var placeholders = regexp.MustCompile(`\{port\}|\{entrypoint\}|\$\{secret:\w+\}`)

// shellLine quotes words for a shell. If the line is too long, each flag from index first onwards starts a new line.
func shellLine(words []string, first int, indent string) string {
	long := len(strings.Join(words, " ")) > lineWidth
	var line strings.Builder
	for i, word := range words {
		switch {
		case long && i >= first && argv.IsFlag(word):
			line.WriteString(" \\\n" + indent + "  ")
		case i > 0:
			line.WriteString(" ")
		}
		if bare := placeholders.ReplaceAllString(word, "x"); argv.Quote(bare) != bare {
			word = argv.Quote(word)
		}
		line.WriteString(word)
	}
	return line.String()
}

func list(words []string, indent string) string {
	var text strings.Builder
	for _, word := range words {
		fmt.Fprintf(&text, "\n%s- %s", indent, quoted(word))
	}
	return text.String()
}
