package plan

import (
	"encoding/json"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"gainsay/internal/base/limit"
	"gainsay/internal/plan/yamlfile"
)

// parseYAML reads one YAML or JSON document. Its errors never quote the text, which may hold a credential.
func parseYAML(text string) (*node, error) {
	if len(text) > limit.PlanBytes {
		return nil, atLine(1, "Keep data in files of its own, and name those in the plan.", "the plan is larger than %d MiB", limit.PlanBytes>>20)
	}
	if json.Valid([]byte(text)) {
		text = jsonAsYAML(text)
	}
	docs, err := yamlfile.TopNodes(text)
	switch {
	case err != nil:
		return nil, syntaxError(err, text)
	case len(docs) == 0:
		return &node{line: 1}, nil
	case len(docs) > 1:
		return nil, atLine(docs[1].Line, "Remove the --- line, or split the file.", "a second YAML document starts here, and a plan is only one")
	}
	b := builder{anchors: map[*yaml.Node]anchor{}}
	return b.build(docs[0], 0)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// jsonAsYAML rewrites what JSON allows and YAML does not: tabs as indentation, and some escapes.
func jsonAsYAML(text string) string {
	return jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(quoted string) string {
		var value string
		if json.Unmarshal([]byte(quoted), &value) != nil {
			return quoted
		}
		return strconv.QuoteToASCII(value)
	})
}

var parserPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// searchedBytes is the largest text that faultyLine searches, since the search parses it many times.
const searchedBytes = 64 << 10

// faultyLine finds the line of a syntax error, as the shortest prefix of the text that fails in the same way. The parser
// itself only names the line where the enclosing section starts, which is used for texts too long to search.
func faultyLine(err error, text string, rows []string) int {
	if m := parserPrefix.FindStringSubmatch(err.Error()); m != nil && len(text) > searchedBytes {
		line, _ := strconv.Atoi(m[1]) // it names none for the first
		return min(max(line, 1), len(rows))
	}
	return 1 + sort.Search(len(rows)-1, func(i int) bool {
		_, partial := yamlfile.TopNodes(strings.Join(rows[:i+1], ""))
		return partial != nil && partial.Error() == err.Error()
	})
}

func syntaxError(err error, text string) error {
	rows := strings.SplitAfter(text, "\n")
	line := faultyLine(err, text, rows)
	cause := parserPrefix.ReplaceAllString(err.Error(), "")
	hint := `Indent with spaces, and line up the keys of a section. Put a value that holds ": " or " #", or opens with { [ * & or a quote, in single quotes or under a | line.`
	if strings.HasPrefix(cause, "unknown anchor") { // The only message that quotes the text.
		cause = "this alias has no anchor before it"
	} else if strings.HasPrefix(cause, "exceeded max depth") {
		return tooDeep(line)
	}
	// Pasted text often has fences or no-break spaces, and the parser may only fail on a later line.
	for i, row := range rows[:line] {
		if strings.HasPrefix(row, "```") {
			return atLine(i+1, "Remove it.", "this is not valid YAML or JSON: the line is a Markdown fence")
		}
		if strings.ContainsRune(row, '\u00a0') {
			return atLine(i+1, "Type an ordinary space in its place.", "this is not valid YAML or JSON: the line has a no-break space")
		}
	}
	return atLine(line, hint, "this is not valid YAML or JSON: %s", cause)
}

func tooDeep(line int) error {
	return atLine(line, "No key of a plan needs so many levels.", "values are nested more than %d deep", limit.PlanDepth)
}

type anchor struct {
	node *node
	size int
}

// builder turns the parser's values into nodes. It adds up the size that they would have with every alias expanded, in order
// to refuse an alias bomb.
type builder struct {
	anchors map[*yaml.Node]anchor
	size    int
}

func (b *builder) build(source *yaml.Node, depth int) (*node, error) {
	n, before := &node{kind: scalar, line: source.Line}, b.size
	switch {
	case depth > limit.PlanDepth:
		return nil, tooDeep(n.line)
	case source.Style&yaml.TaggedStyle != 0 && source.Tag != "!!str":
		return nil, atLine(n.line, "Quote a value that opens with !.", "YAML tags other than !!str are not supported")
	case source.Kind == yaml.AliasNode:
		// An anchor is unfinished when the alias is inside it, and expanding that would never end.
		a, finished := b.anchors[source.Alias]
		if b.size += a.size; !finished || b.size > limit.PlanExpandedBytes {
			return nil, atLine(n.line, "Write the values out, with fewer aliases of aliases.", "aliases expand the plan beyond %d MiB", limit.PlanExpandedBytes>>20)
		}
		if depth+a.node.height > limit.PlanDepth {
			return nil, tooDeep(n.line)
		}
		return a.node, nil
	case source.Kind == yaml.SequenceNode:
		n.kind = list
	case source.Tag == "!!null":
		n.kind = null
	default:
		n.text, n.quoted = source.Value, source.Style != 0
	}
	for _, child := range source.Content {
		item, err := b.build(child, depth+1)
		if err != nil {
			return nil, err
		}
		n.items, n.height = append(n.items, item), max(n.height, item.height+1)
	}
	if source.Kind == yaml.MappingNode {
		if err := n.toMapping(); err != nil {
			return nil, err
		}
	}
	b.size += nodeBytes + len(n.text)
	if source.Anchor != "" {
		b.anchors[source] = anchor{n, b.size - before}
	}
	return n, nil
}

// toMapping turns items that alternate between keys and values into a mapping. Its own keys take precedence over those that
// << merges in.
func (n *node) toMapping() error {
	pairs := n.items
	*n = node{kind: mapping, line: n.line, height: n.height}
	seen := map[string]int{}
	var merged []*node
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		switch first, repeated := seen[key.text]; {
		case key.is("<<") && value.kind == list:
			merged = append(merged, value.items...)
		case key.is("<<"):
			merged = append(merged, value)
		case key.kind != scalar:
			return atLine(key.line, "Quote it.", "a key is %s, not text", key.describe())
		case repeated:
			return atLine(key.line, "Keep one of them.", "the key %s is given twice, first on line %d", safeName(key.text), first)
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
