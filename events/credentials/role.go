// Package credentials makes and reads what a fleet needs to keep its roles
// apart: a TLS certificate for the servers, and for each role a NATS account, a
// user and a signing key.
//
// The streams live in the operator's account. Every other role has an account
// of its own that imports only what the role may do. Permissions in one shared
// account would not be enough, because they do not cover reply subjects: any
// client could have the server deliver an answer into another role's chain.
package credentials

import "gainsay/events"

// Role is what a client is allowed to be.
type Role string

// The roles.
const (
	Operator  = Role(events.Operator)
	Submitter = Role("submitter") // starts and stops sessions, and so writes to the operator's chains
	Gate      = Role(events.Gate)
	Launcher  = Role(events.Launcher)
	Scorer    = Role(events.Scorer)
	Report    = Role(events.Report)
	Analyst   = Role("analyst")
)

// Roles lists every role.
func Roles() []Role { return []Role{Operator, Submitter, Gate, Launcher, Scorer, Report, Analyst} }

// File is the name of the role's file in a folder of credentials.
func (r Role) File() string { return string(r) + ".creds" }

// importedAPI is the prefix under which the other accounts import the operator's JetStream API.
// The usual prefix cannot be used, because the server itself answers there.
const importedAPI = "gainsay-api."

// API returns the prefix of JetStream's API for the role, or "" for the usual one.
func (r Role) API() string {
	if r == Operator {
		return ""
	}
	return importedAPI
}

func (r Role) inbox() string { return "_INBOX_" + string(r) }

func (r Role) writer() events.Writer {
	if r == Submitter {
		return events.Operator
	}
	return events.Writer(r)
}

// The subjects of events/eventlog, as the server's configuration needs them.
const (
	notices = "gainsay-stored.>"
	blobs   = "$O.GAINSAY.>"
	fleet   = "gainsay-fleet."
)

var streams = []string{"GAINSAY", "OBJ_GAINSAY", "GAINSAY_FLEET"}

// stores returns the subjects on which the role may store messages.
func (r Role) stores() []string {
	chains := events.Chain{Session: "*", Writer: r.writer(), Name: "*"}.Subject()
	bulletins := fleet + string(r) + ".>"
	switch r {
	case Operator, Launcher, Report:
		return []string{chains, bulletins, blobs}
	case Submitter:
		return []string{chains, blobs}
	case Gate, Scorer:
		return []string{chains, bulletins}
	}
	return nil
}
