// Package projections holds no code. Each package below it answers one question
// about a session, as a pure fold of its events.
//
// A projection is a type with an Apply method that a reader of the log hands each
// event to, as in the example. Nothing registers it and nothing stores it, so a new
// one touches no other package, and works on every session that is already recorded.
// It must pass over the payloads that it does not know, nil among them.
//
// Evidence is in the log before the gate has admitted it, and some never is. A
// projection that needs only what counts starts from package sharedstate.
package projections
