package recipe

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"gainsay/internal/base/secret"
	"gainsay/internal/launch/argv"
)

// Shell returns a line that makes sh run exactly these words, with env added to
// its environment and the unset names taken out. ${secret:NAME} becomes "$NAME".
func Shell(words []string, env map[string]string, unset []string) string {
	var line []string
	for _, name := range unset {
		if _, set := env[name]; !set {
			line = append(line, "-u", argv.Quote(name))
		}
	}
	if len(line) > 0 {
		line = slices.Insert(line, 0, "env")
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		line = append(line, name+"="+quote(env[name]))
	}
	for i, word := range words {
		text := quote(word)
		// Unquoted, such a first word would be shell syntax and not a program.
		if i == 0 && text == word && (syntax.IsKeyword(word) || strings.Contains(word, "=")) {
			text = "'" + word + "'"
		}
		line = append(line, text)
	}
	return strings.Join(line, " ")
}

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

func quote(word string) string {
	before, name, after, found := secret.Cut(word)
	if !found {
		return argv.Quote(word)
	}
	text := `"$` + name + `"`
	if before != "" {
		text = argv.Quote(before) + text
	}
	if after != "" {
		text += quote(after)
	}
	return text
}
