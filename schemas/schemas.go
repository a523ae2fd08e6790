// Package schemas holds the JSON Schemas of Gainsay's events and documents.
//
// They are generated from the Go types. An event's schema is named after its
// type, as in gainsay.trial.ready.v1.json, and builds on envelope.json.
package schemas

import "embed"

//go:generate go run ../internal/dev/schemagen

// Files holds every schema.
//
//go:embed *.json
var Files embed.FS
