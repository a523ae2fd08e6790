package main

import (
	"gainsay/events"
	"gainsay/internal/audit/replay"
	"gainsay/internal/audit/rerun"
	"gainsay/internal/audit/verify"
	"gainsay/internal/cli/doctor"
	"gainsay/internal/cli/selftest"
	"gainsay/internal/plan"
	"gainsay/internal/plan/scaffold"
	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/forecast"
	"gainsay/internal/session/summary"
	"gainsay/projections/leaderboard"
	"gainsay/projections/lineage"
)

// documents lists what has a schema besides the events.
var documents = []document{
	{name: "envelope", value: Envelope{}},
	{name: "plan", value: plan.File{}, input: true},
	{name: "session", value: summary.Document{}},
	{name: "sessions", value: []summary.Listing{}},
	{name: "proposal", value: summary.Proposal{}},
	{name: "metrics", value: events.Metrics{}},
	{name: "comparison", value: evaluation.Comparison{}},
	{name: "matrix", value: evaluation.Matrix{}},
	{name: "eval-dry", value: evaluation.DryRun{}},
	{name: "selftest", value: selftest.Result{}},
	{name: "logs", value: []summary.Output{}},
	{name: "verification", value: verify.Report{}},
	{name: "trace", value: lineage.Trace{}},
	{name: "rerun", value: rerun.Result{}},
	{name: "replay", value: replay.Result{}},
	{name: "leaderboard", value: leaderboard.Leaderboard{}},
	{name: "doctor", value: doctor.Report{}},
	{name: "check", value: forecast.Preview{}},
	{name: "init", value: scaffold.Draft{}},
	{name: "recipe", value: summary.Best{}},
}

// document is a kind of JSON or YAML file.
type document struct {
	// name is the schema's file name, without .json.
	name  string
	value any
	// input marks a YAML file that people write. Its keys are optional where
	// their json tags let them be omitted, and unknown ones are refused.
	input bool
}
