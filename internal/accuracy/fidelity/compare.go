package fidelity

import (
	"strings"
	"unicode/utf8"

	"gainsay/events"
)

// Compare returns the evidence of one request, but for the Reply that names it. The reference is nil when the reply is
// itself the reference. Where there is nothing to compare, KL and Regret are null, and never 0.
func Compare(spec events.Fidelity, request Request, reference, reply *events.ReplyRecorded) events.ReplyComparison {
	body := bodyOf(request)
	asked, own := demandsOf(body), positions(reply)
	c := events.ReplyComparison{Request: reply.Request, Structured: body.Structured(), Faults: asked.faults(limitOf(spec, request, body), reference, reply)}
	if reply.Error != nil {
		return c
	}
	flat := flatten(reply)
	c.Called = len(reply.ToolCalls) > 0
	c.Sound = sound(own, c.Structured)
	if reference == nil {
		// Tokens that do not spell the reply, such as their ids, are of no use.
		c.Sound = c.Sound && newReference(own, flat, nil).byText(flat).tokens > 0
		return c
	}
	theirs := positions(reference)
	if reference.Error != nil || !sound(theirs, c.Structured) {
		return c
	}
	found := newReference(theirs, flatten(reference), asked.stops).byText(flat)
	if found.tokens == 0 {
		return c
	}
	if c.Sound {
		if kl, exact, ok := byTokens(theirs, own, found, c.Structured); ok && exact.tokens > 0 {
			c.KL, found = &kl, exact
		}
	}
	c.Tokens, c.Regret, c.Differs = found.tokens, &found.regret, found.differs
	return c
}

// Parting shows two replies side by side. Each is Shared, followed by its own rest.
type Parting struct {
	Shared, Reference, Reply string
}

// Part splits two replies at the start of the word in which they first differ. A reply is shown as its reasoning, its
// text, its tool calls and its error, each on lines of its own.
func Part(reference, reply *events.ReplyRecorded) Parting {
	a, b := shown(reference), shown(reply)
	n := commonPrefix(a, b)
	if a == b {
		return Parting{Shared: a}
	}
	for n > 0 && (n < len(a) && !utf8.RuneStart(a[n]) || inWord(a, n) || inWord(b, n)) {
		n--
	}
	return Parting{Shared: a[:n], Reference: a[n:], Reply: b[n:]}
}

// inWord reports whether there is an ASCII letter on both sides of an offset.
func inWord(s string, offset int) bool {
	letter := func(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
	return offset < len(s) && letter(s[offset-1]) && letter(s[offset])
}

func shown(r *events.ReplyRecorded) string {
	var lines []string
	reasoning, text := thinkingApart(r)
	if reasoning = strings.TrimSpace(reasoning); reasoning != "" {
		lines = append(lines, "[reasoning] "+reasoning)
	}
	if text != "" {
		lines = append(lines, text)
	}
	for _, call := range r.ToolCalls {
		lines = append(lines, call.Name+"("+call.Arguments+")")
	}
	if r.Error != nil {
		lines = append(lines, "[error] "+*r.Error)
	}
	return strings.Join(lines, "\n")
}
