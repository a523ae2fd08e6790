package eventlog

import (
	"cmp"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

func checkName(what, name string) error {
	if events.ValidName(name) {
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
	tokens := []string{f.Session, string(f.Writer), f.Chain}
	for i, what := range []string{"session", "writer", "chain"} {
		if tokens[i] == "" {
			tokens[i] = "*"
		} else if err := checkName(what, tokens[i]); err != nil {
			return "", err
		}
	}
	return strings.Join(tokens, "."), nil
}

// SessionOf returns the session of an event's subject, which is its second token.
func SessionOf(subject string) string {
	_, rest, _ := strings.Cut(subject, ".")
	session, _, _ := strings.Cut(rest, ".")
	return session
}
