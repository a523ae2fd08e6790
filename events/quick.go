package events

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// This file reads the exact bytes that Seal writes, several times faster than
// encoding/json does. At the first byte that it does not expect it gives up, and
// encoding/json has the last word, so the two never read an event differently.

// cursor walks JSON whose keys come in a known order, with no white space.
type cursor struct {
	rest string
	lost bool
}

// skip passes over literal, if that comes next.
func (c *cursor) skip(literal string) (found bool) {
	c.rest, found = strings.CutPrefix(c.rest, literal)
	return found
}

func (c *cursor) expect(literal string) { c.lost = c.lost || !c.skip(literal) }

// text reads the string that follows key.
func (c *cursor) text(key string) string {
	c.expect(key)
	if c.lost = c.lost || !strings.HasPrefix(c.rest, `"`); c.lost {
		return ""
	}
	if end := 1 + strings.IndexByte(c.rest[1:], '"'); end > 0 && plain(c.rest[1:end]) {
		s := c.rest[1:end]
		c.rest = c.rest[end+1:]
		return s
	}
	end := 1
	for ; end < len(c.rest) && c.rest[end] != '"'; end++ {
		if c.rest[end] == '\\' {
			end++
		}
	}
	var s string
	if c.lost = end >= len(c.rest) || json.Unmarshal([]byte(c.rest[:end+1]), &s) != nil; !c.lost {
		c.rest = c.rest[end+1:]
	}
	return s
}

// plain reports whether s is the same inside quotes as outside.
func plain(s string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	if strings.IndexByte(s, '\\') >= 0 {
		return false
	}
	// Eight bytes at a time: subtracting a space sets the high bit of any byte below it.
	for len(s) >= 8 {
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		if (word|(word-' '*ones))&highs != 0 {
			break
		}
		s = s[8:]
	}
	for i := range len(s) {
		if s[i] < ' ' {
			return false
		}
	}
	return utf8.ValidString(s)
}

// number reads the whole number, from 0 up, that follows key.
func (c *cursor) number(key string) int {
	c.expect(key)
	end := 0
	for end < len(c.rest) && c.rest[end]-'0' < 10 {
		end++
	}
	n, err := strconv.Atoi(c.rest[:end])
	c.lost, c.rest = c.lost || err != nil || end > 1 && c.rest[0] == '0', c.rest[end:]
	return n
}

func (c *cursor) flag(key string) bool {
	if c.expect(key); c.skip("true") {
		return true
	}
	c.expect("false")
	return false
}

func nullable[T any](c *cursor, key string, read func(key string) T) *T {
	if c.expect(key); c.skip("null") {
		return nil
	}
	return new(read(""))
}

// each calls item for every element of a list or object that has been opened, up to its end.
func (c *cursor) each(end string, item func()) {
	for first := true; !c.lost && !c.skip(end); first = false {
		if !first {
			c.expect(",")
		}
		item()
	}
}

// quickEnvelope splits an event without looking into its data, which is left for the caller to check.
func quickEnvelope(raw []byte) (w envelope, ok bool) {
	const dataKey = `,"data":`
	at := bytes.Index(raw, []byte(dataKey))
	if at < 0 || raw[len(raw)-1] != '}' {
		return w, false
	}
	c := cursor{rest: string(raw[:at])}
	w.SpecVersion, w.ID, w.Source, w.Type = c.text(`{"specversion":`), c.text(`,"id":`), c.text(`,"source":`), c.text(`,"type":`)
	c.expect(`,"time":`)
	// A time is read from its spelling, escapes and all.
	if end := strings.IndexByte(c.rest, ','); c.lost || end < 1 || c.rest[0] != '"' || w.Time.UnmarshalJSON(raw[at-len(c.rest):][:end]) != nil {
		return w, false
	}
	c.text("")
	w.ContentType, w.Session = c.text(`,"datacontenttype":`), c.text(`,"session":`)
	w.Writer, w.Chain, w.Index = Writer(c.text(`,"writer":`)), c.text(`,"chain":`), c.number(`,"chainindex":`)
	w.Prev, w.Causes, w.Signature = c.text(`,"prevhash":`), c.text(`,"causes":`), c.text(`,"signature":`)
	w.Data = raw[at+len(dataKey) : len(raw)-1]
	return w, !c.lost && c.rest == ""
}

// quickPayload reads the payloads that make up the bulk of a log. It changes p only when it reports true.
func quickPayload(data []byte, p Payload, skim bool) bool {
	switch p := p.(type) {
	case *RequestsRecorded:
		return skim && skimRequests(data, p)
	case *ItemAnswered:
		return readWhole(data, p, (*cursor).answer)
	case *AnswersGraded:
		return readWhole(data, p, (*cursor).grades)
	}
	return false
}

func readWhole[T any](data []byte, into *T, read func(*cursor) T) bool {
	c := cursor{rest: string(data)}
	value := read(&c)
	if c.lost || c.rest != "" {
		return false
	}
	*into = value
	return true
}

func skimRequests(data []byte, into *RequestsRecorded) bool {
	const record = `{"index":` // no string can hold this, as its quotes would be escaped
	c := cursor{rest: string(data[:min(len(data), 80)])}
	trial, load := c.number(`{"trial":`), c.number(`,"load":`)
	if c.expect(`,"requests":[` + record); c.lost || !bytes.HasSuffix(data, []byte("}]}")) {
		return false
	}
	*into = RequestsRecorded{Trial: trial, Load: load, Skimmed: bytes.Count(data, []byte(record))}
	return true
}

func (c *cursor) answer() ItemAnswered {
	a := ItemAnswered{Trial: c.number(`{"trial":`), Question: c.number(`,"question":`), ItemID: c.text(`,"item_id":`), Tries: []Reply{}}
	c.expect(`,"tries":[`)
	c.each("]}", func() {
		a.Tries = append(a.Tries, Reply{
			Text: nullable(c, `{"text":`, c.text), Reasoning: nullable(c, `,"reasoning":`, c.text),
			FinishReason: nullable(c, `,"finish_reason":`, c.text), OutputTokens: nullable(c, `,"output_tokens":`, c.number),
			Error:    nullable(c, `,"logprobs":null,"error":`, c.text),
			Duration: time.Duration(c.number(`,"duration_ns":`)), Clipped: c.flag(`,"clipped":`),
		})
		c.expect("}")
	})
	return a
}

func (c *cursor) grades() AnswersGraded {
	grades := make([]Grade, 0, strings.Count(c.rest, `{"question":`))
	c.expect(`{"grades":[`)
	c.each("]}", func() {
		g := Grade{
			Question: c.number(`{"question":`), Answer: Ref{c.text(`,"answer":{"id":`), c.text(`,"hash":`)},
			Status: Status(c.text(`},"status":`)), Detail: c.text(`,"detail":`),
		}
		if c.expect(`,"marks":`); !c.skip("null") {
			g.Marks = map[string]bool{}
			c.expect("{")
			c.each("}", func() {
				name := c.text("")
				g.Marks[name] = c.flag(":")
			})
		}
		c.expect("}")
		grades = append(grades, g)
	})
	return AnswersGraded{Grades: grades}
}
