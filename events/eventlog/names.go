package eventlog

import (
	"cmp"
	"regexp"

	"gainsay/events"
	"gainsay/internal/badinput"
)

// A name is one token of a subject, so it has no dot, space or wildcard.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)

func checkName(what, name string) error {
	if namePattern.MatchString(name) {
		return nil
	}
	return badinput.Errorf("A name has 1 to 128 ASCII letters, digits, hyphens and underscores.", "%.140q cannot be the name of a %s", name, what)
}

func checkChain(c events.Chain) error {
	return cmp.Or(checkName("session", c.Session), checkName("writer", string(c.Writer)), checkName("chain", c.Name))
}

// Filter selects whole chains. An empty field matches any.
type Filter struct {
	Session string
	Writer  events.Writer
	Chain   string
}

// tokens returns the filter as the part of a subject after its prefix.
func (f Filter) tokens() (string, error) {
	writer := string(f.Writer)
	err := checkChain(events.Chain{Session: cmp.Or(f.Session, "any"), Writer: cmp.Or(f.Writer, "any"), Name: cmp.Or(f.Chain, "any")})
	return cmp.Or(f.Session, "*") + "." + cmp.Or(writer, "*") + "." + cmp.Or(f.Chain, "*"), err
}
