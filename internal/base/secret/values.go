package secret

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"gainsay/internal/base/environ"
)

// ValuesIn returns the credentials in an environment, found by each variable's name and by its value's shape. It leaves out
// those that are so short that masking them would spoil a log. They are still masked where their name is printed with them.
func ValuesIn(pairs []string) (values []string) {
	const shortest, shortestWord = 6, 8
	for name, value := range environ.Map(pairs) {
		// A variable that is a credential as a whole may also hold one that is printed alone, as a URL holds its password.
		for _, s := range slices.Concat(findIn(name, value), findIn("", value)) {
			written := value[s.start:s.end]
			for _, v := range []string{written, decode(written).text, written[len(scheme.FindString(written)):]} {
				if len(v) >= shortestWord || len(v) >= shortest && !isPlain(v) {
					values = append(values, v)
				}
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// findCopies finds the whole values, leaving out those that other text could hold by chance.
func findCopies(values []string) finder {
	return func(text string) (found []span) {
		for _, v := range values {
			if len(v) >= shortestToken && looksRandom(v) {
				found = append(found, findExactly(text, v)...)
			}
		}
		return found
	}
}

func findExactly(text, value string) (found []span) {
	for at := range eachIndex(text, value) {
		found = append(found, span{from: at, start: at, end: at + len(value)})
	}
	return found
}

// shortestPiece is the least of a credential that is masked on its own, as when a line is cut short or wrapped.
const shortestPiece = 12

// smallNumber matches what cannot be masked without spoiling the figures in a result file. It also matches nothing at all.
var smallNumber = regexp.MustCompile(`^\d{0,5}$`)

// findValues finds the values as they are and in base64, and long pieces of them. A logger puts a prefix on every line, so
// each line of a value counts as one.
func findValues(values []string) finder {
	var exact, inPieces []string
	for _, value := range values {
		lines := strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
		for _, line := range lines {
			if line = strings.TrimSpace(line); smallNumber.MatchString(line) || len(lines) > 1 && isPlain(strings.Trim(line, "{}[]")) {
				continue
			}
			exact = append(append(exact, line), inBase64(line)...)
			if strings.Contains(line, " ") {
				exact = append(exact, strings.ReplaceAll(line, " ", "+")) // as in a URL's query
			}
			// The pieces of a sentence, a path or a URL are ordinary text.
			if len(line) > shortestPiece && looksRandom(line) && !filePath.MatchString(line) {
				inPieces = append(inPieces, line)
			}
		}
	}
	return func(text string) (found []span) {
		for _, v := range exact {
			found = append(found, findExactly(text, v)...)
		}
		for _, v := range inPieces {
			found = append(found, findPieces(text, v)...)
		}
		return found
	}
}

// findPieces looks for each block of a value, and follows it both ways. Any piece that is long enough holds a whole block.
func findPieces(text, value string) (found []span) {
	const block = shortestPiece / 2
	for i := 0; i+block <= len(value); i += block {
		for at := range eachIndex(text, value[i:i+block]) {
			before, after := 0, block
			for before < min(at, i) && text[at-before-1] == value[i-before-1] {
				before++
			}
			for after < min(len(text)-at, len(value)-i) && text[at+after] == value[i+after] {
				after++
			}
			if before+after >= shortestPiece {
				found = append(found, span{from: at - before, start: at - before, end: at + after})
			}
		}
	}
	return found
}

// inBase64 returns what a value becomes inside base64, such as a Basic header's, at each of the three offsets that it can have.
func inBase64(value string) (forms []string) {
	for skip := range 3 {
		if whole := (len(value) - skip) / 3 * 3; whole >= 6 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(value[skip:skip+whole])))
		}
	}
	return forms
}
