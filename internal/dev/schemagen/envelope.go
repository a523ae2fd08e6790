package main

import (
	"encoding/json"
	"time"
)

// Envelope is what every event has in common. It is CloudEvents 1.0 JSON.
type Envelope struct {
	SpecVersion string `json:"specversion" jsonschema:"enum=1.0"`
	// ID is a version 7 UUID.
	ID string `json:"id" jsonschema:"format=uuid"`
	// Source names the chain, as urn:gainsay:SESSION:WRITER:CHAIN.
	Source string `json:"source" jsonschema:"pattern=^urn:gainsay:"`
	// Type ends in the version of the payload. Readers ignore types that they do not know.
	Type string `json:"type" jsonschema:"pattern=^gainsay[.][a-z_.]+[.]v[0-9]+$"`
	// Time is the writer's clock, in UTC.
	Time        time.Time `json:"time"`
	ContentType string    `json:"datacontenttype" jsonschema:"enum=application/json"`
	Session     string    `json:"session" jsonschema:"pattern=^[A-Za-z0-9_-]+$"`
	// Writer is the role that appends to the chain.
	Writer string `json:"writer" jsonschema:"pattern=^[A-Za-z0-9_-]+$"`
	Chain  string `json:"chain" jsonschema:"pattern=^[A-Za-z0-9_-]+$"`
	// Index is the event's position in its chain, from 0.
	Index int `json:"chainindex" jsonschema:"minimum=0"`
	// Prev is the SHA-256 of the stored bytes of the event before, or empty at index 0.
	Prev string `json:"prevhash" jsonschema:"pattern=^([0-9a-f]{64})?$"`
	// Causes names the events that led to this one, as ID:HASH words with spaces between.
	Causes string `json:"causes" jsonschema:"pattern=^([0-9a-f-]{36}:[0-9a-f]{64}( |$))*$"`
	// Signature is empty in an unsigned event.
	Signature string `json:"signature"`
	// Data is the payload, which the schema of the event's type describes.
	Data json.RawMessage `json:"data" jsonschema:"type=object"`
}
