package wording

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Costs are in half edits, so that a substring can rank between two edits and three.
const (
	editCost      = 2
	substringCost = 5
)

// Nearest returns the known word that is closest to word, and whether it is close enough to suggest.
func Nearest(word string, known []string) (best string, near bool) {
	least := 0
	for _, candidate := range known {
		d := editCost * levenshtein.ComputeDistance(word, candidate)
		// A part of a word is a likely mistake however many edits it is away, as with timeout for request_timeout.
		if len(word) > 2 && (strings.Contains(candidate, word) || len(candidate) > 2 && strings.Contains(word, candidate)) {
			d = min(d, substringCost)
		}
		if best == "" || d < least {
			best, least = candidate, d
		}
	}
	return best, least <= max(len(word), substringCost)
}
