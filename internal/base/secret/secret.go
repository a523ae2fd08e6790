// Package secret keeps credentials out of everything that is stored or shown.
//
// A plan refers to a credential as ${secret:NAME}, and only that reference is recorded. The process that needs the value
// fills it in, and masks it in any output that it captures. No error from this package holds a credential.
//
// A credential that comes in any other way is recognised by its name, by what surrounds it, or by the shape of a known
// service's tokens. Each of these also applies under percent-encoding and backslash escapes.
package secret

import (
	"regexp"
	"slices"

	"gainsay/internal/base/badinput"
)

var reference = regexp.MustCompile(`\$\{secret:([A-Za-z_][A-Za-z0-9_]*)\}`)

// Ref returns the reference to the variable name.
func Ref(name string) string { return "${secret:" + name + "}" }

// Names returns the variables that s refers to, in order.
func Names(s string) []string {
	var names []string
	for _, m := range reference.FindAllStringSubmatch(s, -1) {
		names = append(names, m[1])
	}
	return names
}

// Cut splits s around its first reference.
func Cut(s string) (before, name, after string, found bool) {
	m := reference.FindStringSubmatchIndex(s)
	if m == nil {
		return s, "", "", false
	}
	return s[:m[0]], s[m[2]:m[3]], s[m[1]:], true
}

// Fill replaces each reference in s with its variable's value, and returns the
// values so that they can be scrubbed. An unset or empty variable is bad input.
func Fill(s string, lookup func(string) (string, bool)) (filled string, values []string, err error) {
	for {
		before, name, after, found := Cut(s)
		filled += before
		if !found {
			return filled, values, nil
		}
		value, _ := lookup(name)
		if value == "" {
			return "", nil, badinput.Errorf("Export "+name+" in the shell that runs gainsay.",
				"%s needs the variable %s, which is unset or empty", Ref(name), name)
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
		filled, s = filled+value, after
	}
}
