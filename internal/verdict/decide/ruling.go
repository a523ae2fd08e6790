package decide

import (
	"fmt"
	"strings"

	"gainsay/events"
)

// ruling is the gist of a verdict. The zero ruling is none yet.
//
// Its detail is recorded, and verify writes it again, so the words are part of the rules.
type ruling struct {
	outcome events.Outcome
	reason  events.Reason
	detail  string
}

func rulef(outcome events.Outcome, reason events.Reason, format string, args ...any) ruling {
	return ruling{outcome, reason, fmt.Sprintf(format, args...)}
}

func overLimits(broken []string) ruling {
	return rulef(events.Revert, events.LimitExceeded, "It breaks a limit: %s.", strings.Join(broken, "; "))
}

func (c *candidate) tradeoff() ruling { return ruling{events.Recorded, events.Tradeoff, c.guardFell()} }

// conclude records the verdict, with the figures that reading the evidence has put into it.
func (c *candidate) conclude(r ruling) step {
	c.verdict.Outcome, c.verdict.Reason, c.verdict.Detail = r.outcome, r.reason, r.detail
	c.likelyKeep = r.outcome == events.Keep
	return record(c.verdict, append([]events.Ref{c.s.Baseline.Ref}, evidence(c.attempts)...)...)
}
