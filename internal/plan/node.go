package plan

import (
	"slices"
	"strings"
)

// nodeBytes is what each value adds to a plan's expanded size, on top of its text.
const nodeBytes = 32

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// node is a YAML value with its aliases and merges resolved. A scalar keeps its text as written, so that the type of its key
// decides whether 007 or no is a string, a number or a boolean.
type node struct {
	kind kind
	line int
	text string
	// quoted marks a scalar that can only be text.
	quoted bool
	// In a mapping, items[i] is the value of keys[i]. A list has only items.
	keys, items []*node
	// height is the number of nested levels below this node.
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

// word returns n as text. YAML parses an unquoted {port} as a mapping, so that form is turned back into the placeholder.
func (n *node) word() (text string, ok bool) {
	if len(n.keys) == 1 && n.items[0].kind == null && slices.Contains(placeholders, n.keys[0].text) {
		return "{" + n.keys[0].text + "}", true
	}
	return n.text, n.kind == scalar
}

// placeholders are the names in braces that the launcher replaces in a command.
var placeholders = strings.Fields("port url model result result_dir concurrency seed requests")

// is reports whether n is one of these unquoted words, in any letter case.
func (n *node) is(words ...string) bool {
	return n.kind == scalar && !n.quoted && slices.Contains(words, strings.ToLower(n.text))
}
