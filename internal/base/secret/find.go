package secret

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// span is where a credential is in a text.
type span struct {
	// from is where the text that gives it away starts, such as its name.
	from, start, end int
	// name is the flag or key that it was given under, if any.
	name string
}

// finder returns the credentials of one kind in a text, in any order.
type finder func(text string) []span

// find runs the finders on a text and on its decoded forms. The spans are in order, and do not overlap.
func find(text string, finders ...finder) []span {
	const deepestEncoding = 3
	found := findDecoding(text, deepestEncoding, finders)
	slices.SortStableFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var merged []span
	for _, s := range found {
		if n := len(merged) - 1; n >= 0 && s.start < merged[n].end {
			last := &merged[n]
			last.from, last.end, last.name = min(last.from, s.from), max(last.end, s.end), cmp.Or(last.name, s.name)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func findDecoding(text string, depth int, finders []finder) (found []span) {
	// NUL cannot occur in an argument or a variable, so it can stand for a reference.
	if strings.Contains(text, "${secret:") {
		text = reference.ReplaceAllStringFunc(text, func(ref string) string { return strings.Repeat("\x00", len(ref)) })
	}
	for _, f := range finders {
		found = append(found, f(text)...)
	}
	// Only the lines that have an escape are decoded, and searched again.
	for offset := 0; depth > 0; {
		at := strings.IndexAny(text[offset:], escapeStarts)
		if at < 0 {
			break
		}
		offset += strings.LastIndexByte(text[offset:offset+at], '\n') + 1
		line, _, _ := strings.Cut(text[offset:], "\n")
		if d := decode(line); d.text != line {
			for _, s := range findDecoding(d.text, depth-1, finders) {
				found = append(found, span{from: offset + d.source(s.from), start: offset + d.source(s.start), end: offset + d.source(s.end), name: s.name})
			}
		}
		offset += len(line)
	}
	return found
}

// replace returns the text with each span replaced.
func replace(text string, spans []span, with func(span) string) string {
	var b strings.Builder
	done := 0
	for _, s := range spans {
		b.WriteString(text[done:s.start] + with(s))
		done = s.end
	}
	return b.String() + text[done:]
}

// eachIndex yields the offset of every occurrence of part, also of those that overlap.
func eachIndex(text, part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; ; at++ {
			n := strings.Index(text[at:], part)
			if at += n; n < 0 || !yield(at) {
				return
			}
		}
	}
}
