package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"gainsay/internal/testenv"
)

// addWording adds the phrases of the packages whose text goes into events that verify works out again. It compares
// that text too, or a forger could rewrite a verdict's explanation. So a stored session fails once a phrase is reworded.
func (n nameSet) addWording(t *testing.T) {
	for _, name := range sourcesIn(t, "internal/decide", "internal/metrics", "projections/grading") {
		for node := range ast.Preorder(testenv.Must(parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution))) {
			if text, ok := node.(*ast.BasicLit); ok && strings.HasPrefix(text.Value, `"`) && strings.Contains(text.Value, " ") {
				n.add("wording", text.Value)
			}
		}
	}
}
