package plan

import (
	"slices"
	"strings"
)

// nodeBytes is what each value counts for in the size of a plan, besides its text.
const nodeBytes = 32

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// node is a YAML value with its aliases and merges resolved. A scalar is kept
// as it was written, so that the key decides whether 007 or no is text.
type node struct {
	kind kind
	line int
	text string
	// quoted marks a scalar that can only be text.
	quoted bool
	// keys and items pair up in a mapping; a list has only items.
	keys, items []*node
	// height counts the levels below.
	height int
}

func (n *node) describe() string {
	switch {
	case n.kind == scalar && !n.quoted && isNumber(n.text):
		return "a number"
	case n.kind == scalar && n.quoted:
		return "quoted text"
	}
	return [...]string{null: "nothing", scalar: "text", list: "a list", mapping: "a mapping"}[n.kind]
}

// word returns n as text. To YAML an unquoted {port} is a mapping, which nobody means where text is wanted.
func (n *node) word() (text string, ok bool) {
	if len(n.keys) == 1 && n.items[0].kind == null && slices.Contains(marks, n.keys[0].text) {
		return "{" + n.keys[0].text + "}", true
	}
	return n.text, n.kind == scalar
}

// marks are what the launcher fills in, between braces.
var marks = strings.Fields("port url model result result_dir concurrency seed requests")

// is reports whether n is one of these unquoted words, in any letter case.
func (n *node) is(words ...string) bool {
	return n.kind == scalar && !n.quoted && slices.Contains(words, strings.ToLower(n.text))
}
