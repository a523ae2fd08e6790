// Package yamlfile reads the YAML files of other tools, with their aliases and merge keys resolved.
package yamlfile

import (
	"bytes"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v3"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/limit"
)

// noBreakSpace matches one that indents a line or follows its key.
var noBreakSpace = regexp.MustCompile(`(?m)^[ -]*(?:[\w.-]+:)?\x{a0}`)

// Documents returns the top node of each document that has one. No node under it is an alias, and no mapping has a merge key
// or repeats a key: the last value wins. Errors never quote the text, which may hold a credential.
func Documents(text []byte) (docs []*yaml.Node, err error) {
	if at := noBreakSpace.FindIndex(text); at != nil {
		return nil, badinput.Errorf("Type an ordinary space in its place.", "line %d has a no-break space, which YAML takes for text", 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	docs, err = TopNodes(string(text))
	if err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "yaml: "), " '")
		return nil, badinput.Errorf(`Indent with spaces, and put a value that holds ": " or opens with { [ * & in quotes.`, "this is not valid YAML: %s", cause)
	}
	r := resolver{}
	for i, top := range docs {
		if docs[i] = r.resolve(top, 0); r.size > limit.PlanExpandedBytes {
			return nil, badinput.Errorf("Write the values out, with fewer aliases of aliases.",
				"with its aliases expanded, the file is beyond %d MiB or nested more than %d deep", limit.PlanExpandedBytes>>20, limit.PlanDepth)
		}
	}
	return docs, nil
}

// TopNodes returns the top node of each document that has one, as it is written, or the parser's own error.
func TopNodes(text string) (docs []*yaml.Node, err error) {
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, err
		}
		if top := doc.Content[0]; top.Tag != "!!null" {
			docs = append(docs, top)
		}
	}
}

// resolver copies nodes, and gives up once their size is past the limit.
type resolver struct{ size int }

func (r *resolver) resolve(n *yaml.Node, depth int) *yaml.Node {
	const nodeBytes = 16
	if r.size += nodeBytes + len(n.Value); depth > limit.PlanDepth || r.size > limit.PlanExpandedBytes {
		r.size += limit.PlanExpandedBytes
		return &yaml.Node{}
	}
	if n.Kind == yaml.AliasNode {
		return r.resolve(n.Alias, depth)
	}
	out := *n
	out.Anchor, out.Content = "", nil
	for _, child := range n.Content {
		out.Content = append(out.Content, r.resolve(child, depth+1))
	}
	if n.Kind == yaml.MappingNode {
		out.Content = merge(&out)
	}
	return &out
}

// merge returns a mapping's keys and values, with those that << brings in where it lacks them.
func merge(n *yaml.Node) (content []*yaml.Node) {
	var bases []*yaml.Node
	at := map[string]int{}
	for key, value := range Pairs(n) {
		switch i, repeated := at[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		case key.Tag == "!!merge":
			bases = append(bases, value)
		case repeated:
			content[i] = value
		default:
			at[key.Value], content = len(content)+1, append(content, key, value)
		}
	}
	for _, base := range bases {
		for key, value := range Pairs(base) {
			if _, own := at[key.Value]; !own {
				at[key.Value], content = len(content)+1, append(content, key, value)
			}
		}
	}
	return content
}

// Pairs yields the keys and values of a mapping, and nothing for any other node or for nil.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// Get follows keys down through mappings. It returns nil if one is missing, or the value is null.
func Get(n *yaml.Node, keys ...string) *yaml.Node {
	for _, want := range keys {
		var found *yaml.Node
		for key, value := range Pairs(n) {
			if key.Value == want && value.Tag != "!!null" {
				found = value
			}
		}
		n = found
	}
	return n
}

// Text returns the scalar under keys as it is written, or "".
func Text(n *yaml.Node, keys ...string) string {
	if n = Get(n, keys...); n == nil || n.Tag == "!!null" {
		return ""
	}
	return n.Value
}

// Items returns the list under keys. Any other value counts as a list of one.
func Items(n *yaml.Node, keys ...string) []*yaml.Node {
	switch n = Get(n, keys...); {
	case n == nil || n.Tag == "!!null":
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

// Texts is [Items] for a list of scalars.
func Texts(n *yaml.Node, keys ...string) (texts []string) {
	for _, item := range Items(n, keys...) {
		texts = append(texts, item.Value)
	}
	return texts
}
