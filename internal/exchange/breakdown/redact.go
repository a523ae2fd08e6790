package breakdown

import (
	"strings"

	"gainsay/internal/base/secret"
	"gainsay/internal/launch/argv"
)

// split reads a line of arguments, and turns any credential in it into a reference.
func split(line string) []string {
	// A header's name and its value are words of their own, so the line is searched as a whole first.
	words, flag := strings.Fields(secret.Replace("", line, func(_, _ string) string { return "REDACTED" })), ""
	for i, word := range words {
		prefix, operand := "", word
		if argv.IsFlag(word) {
			if flag, operand, _ = strings.Cut(word, "="); operand == "" {
				continue
			}
			prefix = flag + "="
		}
		if secret.IsLiteral(flag, operand) || i > 0 && strings.EqualFold(words[i-1], "bearer") {
			words[i] = prefix + secret.Ref("REDACTED")
		}
	}
	return words
}

// conceal turns the credentials among variables into references.
func conceal(env envs) map[string]string {
	out := map[string]string{}
	for name, value := range env {
		out[name] = value
		if secret.IsLiteral(name, value) {
			out[name] = secret.Ref(name)
		}
	}
	return out
}

// prose shortens a source's free text, and removes any credential from it.
func prose(text string) string {
	const most = 500
	if text = strings.Join(split(text), " "); len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
