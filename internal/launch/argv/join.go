package argv

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"gainsay/internal/base/badinput"
)

var needsNoQuotes = regexp.MustCompile(`^[A-Za-z0-9_./:,@%+-][A-Za-z0-9_./:,@%+=-]*$`)

// Quote returns text that any POSIX shell reads as the one word s.
func Quote(s string) string {
	if needsNoQuotes.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Join returns a line that any POSIX shell splits into these arguments.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// JoinForVariable returns the value of a variable that gives these words when a
// script expands it without quotes. JSON is compacted. A value that word
// splitting would still cut up or drop is bad input, named by its flag.
func JoinForVariable(words []string) (string, error) {
	joined := make([]string, len(words))
	flag := "the first argument"
	for i, word := range words {
		prefix, value := "", word
		if IsFlag(word) {
			name, attached, found := strings.Cut(word, "=")
			flag, prefix, value = name, name, attached
			if found {
				prefix += "="
			}
		}
		var compact bytes.Buffer
		if isJSON(value) && json.Compact(&compact, []byte(value)) == nil {
			value = compact.String()
		}
		joined[i] = prefix + value
		if joined[i] == "" || strings.ContainsAny(value, " \t\n") {
			return "", badinput.Errorf(
				"A script splits the args_env variable at whitespace and removes no quotes. Put this flag in the script or in server.command; in JSON, a space can be written \\u0020.",
				"the value of %s is empty or holds whitespace, so it cannot travel in args_env", flag)
		}
	}
	return strings.Join(joined, " "), nil
}
