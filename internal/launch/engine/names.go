package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// flagTable holds lines of names for one flag each, the main name first.
type flagTable struct {
	main   map[string]string
	sorted []string
}

// lazily reads a table when it is first used, since most runs of the program use none.
func lazily(text string) func() flagTable {
	return sync.OnceValue(func() flagTable {
		t := flagTable{main: map[string]string{}}
		for line := range strings.Lines(text) {
			names := strings.Fields(line)
			for _, name := range names {
				t.main[name] = names[0]
			}
		}
		t.sorted = slices.Sorted(maps.Keys(t.main))
		return t
	})
}

// exactNames gives a Spelling's MainName from the text of a table, which needs only the flags that have several names.
func exactNames(text string) func(string) (string, bool) {
	table := lazily(text)
	return func(name string) (string, bool) {
		main, known := table().main[name]
		return main, known
	}
}

// argparseNames is exactNames for a program that parses with Python's argparse,
// which also takes any prefix that only one flag has. So the table lists every flag.
func argparseNames(text string) func(string) (string, bool) {
	table := lazily(text)
	return func(name string) (main string, known bool) {
		t := table()
		if main, known = t.main[name]; known || !strings.HasPrefix(name, "--") {
			return main, known
		}
		first, _ := slices.BinarySearch(t.sorted, name)
		for _, full := range t.sorted[first:] {
			if !strings.HasPrefix(full, name) {
				break
			}
			if known && t.main[full] != main {
				return "", false
			}
			main, known = t.main[full], true
		}
		return main, known
	}
}
