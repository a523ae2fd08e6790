package engine_test

import (
	"maps"
	"testing"

	"gainsay/events"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

func TestASessionReadsFlagsByItsOwnSyntax(t *testing.T) {
	later := engine.Syntax()
	vllm := later.Engines[engine.VLLM]
	vllm.Spelling.Aliases = maps.Clone(vllm.Spelling.Aliases)
	vllm.Spelling.Aliases["-made-up"] = "--max-num-seqs"
	later.Engines[engine.VLLM] = vllm

	with := func(flag string) events.Launch {
		return events.Launch{Engine: engine.VLLM, Argv: []string{"vllm", "serve", "model", flag, "64"}}
	}
	for name, c := range map[string]struct {
		syntax *events.Syntax
		flag   string
		same   bool
	}{
		"a session that recorded the alias":       {later, "-made-up", true},
		"a session that did not":                  {engine.Syntax(), "-made-up", false},
		"version 1, with an alias that it lacked": {nil, "-made-up", false},
		"version 1, with a spelling that it had":  {nil, "--max_num_seq", true},
	} {
		server := events.Server{Syntax: c.syntax}
		if same := recipe.Fingerprint(server, with(c.flag)) == recipe.Fingerprint(server, with("--max-num-seqs")); same != c.same {
			t.Errorf("%s: %s is the same as --max-num-seqs: %t, want %t", name, c.flag, same, c.same)
		}
	}
}
