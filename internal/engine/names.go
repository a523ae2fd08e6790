package engine

import (
	"maps"
	"slices"
	"strings"
)

// aliases reads lines of names for one flag each, the main name first.
func aliases(table string) map[string]string {
	main := mainNames(table)
	maps.DeleteFunc(main, func(name, mainName string) bool { return name == mainName })
	return main
}

// argparseAliases is aliases for a program that parses with Python's argparse,
// which also takes any prefix that only one flag has. So the table lists every flag.
func argparseAliases(table string) map[string]string {
	main, all := mainNames(table), aliases(table)
	names := slices.Sorted(maps.Keys(main))
	for i, name := range names {
		// In sorted order, the nearest other flag on each side shares the most with this one.
		shared := len("--")
		for _, step := range []int{-1, 1} {
			j := i
			for j >= 0 && j < len(names) && main[names[j]] == main[name] {
				j += step
			}
			if j >= 0 && j < len(names) {
				shared = max(shared, commonLength(name, names[j]))
			}
		}
		for end := shared + 1; end < len(name) && strings.HasPrefix(name, "--"); end++ {
			if _, exact := main[name[:end]]; !exact {
				all[name[:end]] = main[name]
			}
		}
	}
	return all
}

// mainNames maps every name in a table to the first on its line.
func mainNames(table string) map[string]string {
	main := map[string]string{}
	for line := range strings.Lines(table) {
		names := strings.Fields(line)
		for _, name := range names {
			main[name] = names[0]
		}
	}
	return main
}

func commonLength(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
