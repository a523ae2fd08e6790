// Package environ reads and edits an environment in the form that os.Environ
// gives it, as NAME=value pairs. It never touches the process's own.
package environ

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Map returns each variable's value. If a name is repeated the last value wins, as it does in a child process.
func Map(pairs []string) map[string]string {
	values := make(map[string]string, len(pairs))
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

// Pairs is the reverse of [Map], in the order of the names.
func Pairs(values map[string]string) []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return pairs
}

// Without returns a copy of pairs that lacks the variables for which drop holds.
func Without(pairs []string, drop func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(pairs), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return drop(name)
	})
}

// Matches reports whether a name fits any of the patterns, which are as for [path.Match].
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
