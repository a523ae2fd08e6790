package engine

import (
	"gainsay/events"
	"gainsay/internal/launch/argv"
)

var colibri = Engine{
	Name:     Colibri,
	Spelling: argv.Spelling{Programs: []string{"colibri"}},
	FlagRoles: events.FlagRoles{
		Serverless: true,
	},
	// Most of these change the scores, and none of those shows in the engine's stdout.
	Variables: []string{
		"ABLATE_SCORE", "CACHE_ROUTE", "CAP", "DSA", "DSA_TOPK", "EVAL_PREFIX", "EXPERT_BUDGET",
		"IDOT", "KV8", "KV_TQ", "RAM_GB", "SCORE_PREFIX", "TOPK", "TOPP",
	},
	modelVariable: "SNAP",
	signatures:    []signature{{text: "[SCORE] invalid request", cause: events.BadArgument}},
}
