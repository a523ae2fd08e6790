package secret

import (
	"regexp"
	"strings"
)

var (
	// namedValues each match a name and its value inside longer text.
	namedValues = []*regexp.Regexp{namedValue, regexp.MustCompile(`(?:^|\s)(--?[\w.-]+) +["']?([^\s"';-][^\s"';]*)`)}
	// knownFormatValues each match one kind of credential in knownFormat, and capture all of it in their last group.
	knownFormatValues = []*regexp.Regexp{
		regexp.MustCompile(`(?i)authorization\W{1,4}(?:bearer|basic) +([^\s"']+)`),
		regexp.MustCompile(`://[^/\s:@]*:([^/\s@]+)@`),
		regexp.MustCompile(`\b((?:hf_|sk-|gh[pousr]_)[\w-]+)`),
	}
)

// Replace returns value with a reference in place of each literal credential, so that [IsLiteral] is false for it. It calls
// variable to choose the variable for each one, with the flag or key that it was given under, which may be empty.
func Replace(name, value string, variable func(name, credential string) string) string {
	if isNamedCredential(name, reference.ReplaceAllString(value, "\x00")) {
		return Ref(variable(name, value))
	}
	replaced := value
	for _, pattern := range namedValues {
		replaced = replaceLastGroup(pattern, replaced, func(m []string) string {
			if strings.EqualFold(m[1], "authorization") || !isNamedCredential(m[1], m[2]) {
				return m[2]
			}
			return Ref(variable(m[1], m[2]))
		})
	}
	for _, pattern := range knownFormatValues {
		replaced = replaceLastGroup(pattern, replaced, func(m []string) string {
			if !knownFormat.MatchString(m[0]) {
				return m[1]
			}
			return Ref(variable(name, m[1]))
		})
	}
	if IsLiteral(name, replaced) {
		return Ref(variable(name, value))
	}
	return replaced
}

// replaceLastGroup replaces the last group of each match that holds no reference yet.
func replaceLastGroup(pattern *regexp.Regexp, s string, with func(groups []string) string) string {
	return pattern.ReplaceAllStringFunc(s, func(match string) string {
		at := pattern.FindStringSubmatchIndex(match)
		if at == nil || reference.MatchString(match) {
			return match
		}
		return match[:at[len(at)-2]] + with(pattern.FindStringSubmatch(match)) + match[at[len(at)-1]:]
	})
}
