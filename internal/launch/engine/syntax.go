package engine

import (
	"cmp"
	_ "embed" // for the syntax of version 1
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
)

// Syntax returns how this version reads each engine's command line, for a new session to record.
func Syntax() *events.Syntax {
	syntax := &events.Syntax{Engines: map[string]events.EngineSyntax{}, VariablePrefixes: variablePrefixes, Loaders: loaders}
	for _, e := range engines {
		syntax.Engines[e.Name] = events.EngineSyntax{Spelling: events.Spelling(e.Spelling), Roles: e.FlagRoles}
	}
	return syntax
}

// syntaxV1 is the syntax of the sessions that started under version 1 of the rules, which recorded none.
// Their verdicts depend on it, so it never changes.
//
//go:embed syntax_v1.json
var syntaxV1 []byte

var readSyntaxV1 = sync.OnceValue(func() *events.Syntax {
	var syntax events.Syntax
	if err := json.Unmarshal(syntaxV1, &syntax); err != nil {
		panic(errors.Wrap(err, "reading the embedded syntax_v1.json"))
	}
	return &syntax
})

// SyntaxOf returns the syntax by which a session reads command lines.
func SyntaxOf(server events.Server) *events.Syntax {
	if server.Syntax == nil {
		return readSyntaxV1()
	}
	return server.Syntax
}

// Recorded is [Get] with the syntax that a session has recorded in place of this version's.
func Recorded(server events.Server, name string) (Engine, error) {
	e, err := Get(name)
	recorded, known := SyntaxOf(server).Engines[name]
	if !known {
		return Engine{}, cmp.Or(err, badinput.Errorf("Start a new session.", "the session started before Gainsay supported the engine %q", name))
	}
	e.Spelling, e.FlagRoles = argv.Spelling(recorded.Spelling), recorded.Roles
	return e, err
}

// aliases reads a flag table, in which each line holds the names of one flag with the main name first.
func aliases(table string) map[string]string {
	main := map[string]string{}
	for line := range strings.Lines(table) {
		if names := strings.Fields(line); len(names) > 1 {
			for _, alias := range names[1:] {
				main[alias] = names[0]
			}
		}
	}
	return main
}

// names returns every name in a flag table, sorted.
func names(table string) []string { return slices.Sorted(strings.FieldsSeq(table)) }

// customaryEndings only name a flag's unit or kind, so that --tp is --tp-size in every version of an engine.
var customaryEndings = strings.Fields("-bytes -len -length -name -path -size -static -utilization")
