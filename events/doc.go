// Package events defines the facts that Gainsay records, and their envelope.
//
// An event is CloudEvents 1.0 JSON. It belongs to one chain, which has one
// writer, and carries the SHA-256 of the event before it in that chain. The hash
// of an event covers its stored bytes, never a re-encoding.
//
// A session has these chains:
//
//	operator.control    what people asked for, starting with the plan
//	operator.imports    the bundles of a session that ran elsewhere
//	gate.decisions      what to measure, which evidence counts, and the verdicts
//	launcher.<attempt>  what happened under one lease on one slot
//	scorer.<attempt>    the grades of that attempt's answers
//	report.documents    the documents written about the session
//
// Raw evidence is integers: nanoseconds and counts. A figure that was not
// measured is null, never zero and never absent. Readers must ignore keys and
// event types that they do not know.
package events
