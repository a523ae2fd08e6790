package wording

import "strings"

const (
	slip   = 2
	within = 5
)

func Nearest(word string, known []string) (best string, near bool) {
	least := 0
	for _, candidate := range known {
		d := slip * distance(word, candidate)
		// timeout is nearer to request_timeout than its letters alone say.
		if len(word) > 2 && (strings.Contains(candidate, word) || len(candidate) > 2 && strings.Contains(word, candidate)) {
			d = min(d, within)
		}
		if best == "" || d < least {
			best, least = candidate, d
		}
	}
	return best, least <= max(len(word), within)
}

func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
