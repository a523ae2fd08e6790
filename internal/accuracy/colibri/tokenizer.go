package colibri

import (
	"math"
	"slices"
	"strings"

	"github.com/dlclark/regexp2/v2"
	"golang.org/x/text/unicode/norm"
)

// tokenizer is a byte-level BPE that gives the same ids as Hugging Face's tokenizers.
type tokenizer struct {
	// added holds the ids of the added tokens, which are cut out whole. They are looked for either in the raw text or
	// after normalization. A pattern is nil if it has no tokens.
	added                     map[string]int32
	addedRaw, addedNormalized *regexp2.Regexp
	nfc                       bool
	// splits cut the remaining text into words. The patterns use look-ahead, which package regexp lacks.
	splits []*regexp2.Regexp
	vocab  map[string]int32
	// ranks orders the merges, and the lowest is applied first.
	ranks map[merge]int
	// ignoreMerges takes a word that is in the vocabulary as one token.
	ignoreMerges bool
}

// byteLetters holds the printable character that GPT-2's vocabulary format uses for each byte.
var byteLetters = func() (letters [256]string) {
	spare := rune(256)
	for b := range rune(256) {
		if letters[b] = string(b); b <= ' ' || b >= 0x7f && b <= 0xa0 || b == 0xad {
			letters[b] = string(spare)
			spare++
		}
	}
	return letters
}()

func (t *tokenizer) encode(text string) []int32 {
	return t.aroundAdded(t.addedRaw, text, func(text string) []int32 {
		if t.nfc {
			text = norm.NFC.String(text)
		}
		return t.aroundAdded(t.addedNormalized, text, func(text string) []int32 { return t.words(t.splits, text) })
	})
}

// aroundAdded gives the added tokens that pattern finds their own ids, and encodes the text between them with rest.
func (t *tokenizer) aroundAdded(pattern *regexp2.Regexp, text string, rest func(string) []int32) (ids []int32) {
	for i, part := range split(pattern, text) {
		if i%2 == 1 {
			ids = append(ids, t.added[part])
		} else {
			ids = append(ids, rest(part)...)
		}
	}
	return ids
}

// split cuts text at both ends of every match, so that the parts with odd indexes are the matches.
func split(pattern *regexp2.Regexp, text string) (parts []string) {
	at := 0
	if pattern != nil {
		matches, _ := pattern.FindAllStringIndex(text, -1) // cannot fail, since the patterns have no timeout and no stack limit
		for _, m := range matches {
			parts, at = append(parts, text[at:m[0]], text[m[0]:m[1]]), m[1]
		}
	}
	return append(parts, text[at:])
}

// words applies each split in turn, and encodes the words that result.
func (t *tokenizer) words(splits []*regexp2.Regexp, text string) (ids []int32) {
	if len(splits) == 0 || text == "" {
		return t.word(text)
	}
	for _, part := range split(splits[0], text) {
		ids = append(ids, t.words(splits[1:], part)...)
	}
	return ids
}

func (t *tokenizer) word(word string) (ids []int32) {
	tokens := make([]string, len(word))
	for i := range tokens {
		tokens[i] = byteLetters[word[i]]
	}
	if id, ok := t.vocab[strings.Join(tokens, "")]; ok && t.ignoreMerges {
		return []int32{id}
	}
	for {
		at, lowest := -1, math.MaxInt
		for i := range len(tokens) - 1 {
			if rank, ok := t.ranks[merge{tokens[i], tokens[i+1]}]; ok && rank < lowest {
				at, lowest = i, rank
			}
		}
		if at < 0 {
			break
		}
		tokens = slices.Replace(tokens, at, at+2, tokens[at]+tokens[at+1])
	}
	for _, token := range tokens {
		if id, ok := t.vocab[token]; ok { // Hugging Face also drops a byte that the vocabulary lacks
			ids = append(ids, id)
		}
	}
	return ids
}
