package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The limits lie far above any real plan.
const (
	maxBytes = 1 << 20
	maxDepth = 64
	// maxExpanded bounds the bytes that a plan holds once its aliases are written out.
	maxExpanded = 8 << 20
	// nodeBytes is what each value counts for besides its text.
	nodeBytes = 32
)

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

// parseYAML reads one YAML or JSON document. Its errors never quote the text, which may hold a credential.
func parseYAML(text string) (*node, error) {
	if len(text) > maxBytes {
		return nil, atLine(1, "Keep data in files of its own, and name those in the plan.", "the plan is larger than %d MiB", maxBytes>>20)
	}
	tokens := lexer.Tokenize(text)
	if err := checkDepth(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(err, text)
	}
	b := builder{anchors: map[string]anchor{}}
	root := &node{line: 1}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.kind != null {
			return nil, atLine(lineOf(doc.Body), "Remove the --- line, or split the file.", "a second YAML document starts here, and a plan is only one")
		}
		if root, err = b.build(doc.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// checkDepth comes before the parser, whose cost grows with the square of the depth.
func checkDepth(tokens token.Tokens) error {
	flow, inline := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow--
		case token.SequenceEntryType, token.MappingKeyType, token.TagType:
			if inline++; t.Prev == nil || t.Prev.Position.Line != t.Position.Line {
				inline = 0
			}
		default:
			inline = 0
		}
		if flow+inline > maxDepth {
			return atLine(t.Position.Line, "No key of a plan needs so many levels.", "values are nested more than %d deep", maxDepth)
		}
	}
	return nil
}

// quotation matches from where the parser's message starts to quote more than a character.
var quotation = regexp.MustCompile(`(?s)\s*(?:"[^"]{2}|: |\(|\[\d).*`)

func syntaxError(err error, text string) error {
	const hint = `Indent with spaces, and line up the keys of a section. Put a value that holds ": " or " #", or opens with { [ * & or a quote, in single quotes or under a | line.`
	var located yaml.Error
	if !errors.As(err, &located) || located.GetToken() == nil {
		return atLine(1, hint, "this is not valid YAML or JSON")
	}
	line, cause := located.GetToken().Position.Line, quotation.ReplaceAllString(located.GetMessage(), "")
	// Pasting leaves these behind, and the parser stumbles only later.
	for i, row := range strings.Split(text, "\n") {
		if strings.HasPrefix(row, "```") {
			return atLine(i+1, "Remove it.", "this is not valid YAML or JSON: the line is a Markdown fence")
		}
		if i <= line && strings.ContainsRune(row, '\u00a0') {
			return atLine(i+1, "Type an ordinary space in its place.", "this is not valid YAML or JSON: the line has a no-break space")
		}
	}
	return atLine(line, hint, "this is not valid YAML or JSON: %s", cause)
}

type anchor struct {
	node *node
	size int
}

type builder struct {
	anchors map[string]anchor
	size    int
}

func lineOf(n ast.Node) int {
	if t := n.GetToken(); t != nil {
		return t.Position.Line
	}
	return 1
}

func (b *builder) build(source ast.Node) (*node, error) {
	n := &node{kind: scalar, line: lineOf(source)}
	switch s := source.(type) {
	case *ast.NullNode:
		n.kind = null
	case *ast.StringNode:
		n.text, n.quoted = s.Value, s.Token.Type == token.SingleQuoteType || s.Token.Type == token.DoubleQuoteType
	case *ast.LiteralNode:
		n.text, n.quoted = s.Value.Value, true
	case *ast.MappingKeyNode:
		return b.build(s.Value)
	case *ast.TagNode:
		if s.Start.Value != "!!str" {
			return nil, atLine(n.line, "Quote a value that opens with !.", "YAML tags other than !!str are not supported")
		}
		inner, err := b.build(s.Value)
		if err != nil || inner.kind != scalar {
			return inner, err
		}
		n.text, n.quoted = inner.text, true
	case *ast.AnchorNode:
		before := b.size
		inner, err := b.build(s.Value)
		b.anchors[s.Name.GetToken().Value] = anchor{inner, b.size - before}
		return inner, err
	case *ast.AliasNode:
		a, ok := b.anchors[s.Value.GetToken().Value]
		if !ok {
			return nil, atLine(n.line, "Quote a value that opens with *.", "this alias has no anchor before it")
		}
		if b.size += a.size; b.size > maxExpanded {
			return nil, atLine(n.line, "Write the values out, with fewer aliases of aliases.", "aliases expand the plan beyond %d MiB", maxExpanded>>20)
		}
		return a.node, nil
	case *ast.SequenceNode:
		n.kind = list
		for _, value := range s.Values {
			item, err := b.build(value)
			if err != nil {
				return nil, err
			}
			n.items = append(n.items, item)
		}
	case *ast.MappingNode:
		if err := b.fill(n, s.Values); err != nil {
			return nil, err
		}
	case *ast.MappingValueNode:
		if err := b.fill(n, []*ast.MappingValueNode{s}); err != nil {
			return nil, err
		}
	default:
		n.text = source.GetToken().Value
	}
	b.size += nodeBytes + len(n.text)
	return n, nil
}

// fill makes n the mapping of these pairs. Its own keys beat those that << merges in.
func (b *builder) fill(n *node, pairs []*ast.MappingValueNode) error {
	n.kind = mapping
	seen := map[string]int{}
	var merged []*node
	for _, pair := range pairs {
		key, err := b.build(pair.Key)
		if err != nil {
			return err
		}
		value, err := b.build(pair.Value)
		if err != nil {
			return err
		}
		switch first, repeated := seen[key.text]; {
		case pair.Key.IsMergeKey() && value.kind == list:
			merged = append(merged, value.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case key.kind != scalar:
			return atLine(key.line, "Quote it.", "a key is %s, not text", key.describe())
		case repeated:
			return atLine(key.line, "Keep one of them.", "the key %s is given twice, first on line %d", shown(key.text), first)
		default:
			seen[key.text] = key.line
			n.keys, n.items = append(n.keys, key), append(n.items, value)
		}
	}
	for _, m := range merged {
		if m.kind != mapping {
			return atLine(n.line, "Give << an alias of a mapping.", "<< cannot merge %s", m.describe())
		}
		for i, key := range m.keys {
			if _, own := seen[key.text]; !own {
				seen[key.text] = key.line
				n.keys, n.items = append(n.keys, key), append(n.items, m.items[i])
			}
		}
	}
	return nil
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
