package decide

import (
	"gainsay/events"
	"gainsay/projections/grading"
)

// probe gives the search's question its screen, and concludes. It never ends in a KEEP.
func (c *candidate) probe() step {
	accuracy := c.accuracy()
	if c.screen == nil {
		return c.ask(events.ForScreen, accuracy.missing, c.answersFirst())
	}
	own := []grading.Reading{*c.screen}
	screening := c.test().Screen(scores(c.anchors), c.screen.Score, c.past.noise(c.axis))
	finding, dropped := c.judgeScreen(screening)
	switch {
	case finding.outcome == events.Failed: // the screen's own ruling stands
	case accuracy.reason != "":
		finding = accuracy.revert()
	case breaks(own) != nil && breaks(c.anchors) == nil:
		finding = overLimits(breaks(own))
	case dropped:
	case !c.guardHolds():
		finding = c.tradeoff()
	default:
		finding = rulef(events.Recorded, events.GainUnproven, "The search asked only for its screen.")
	}
	return c.conclude(finding)
}

func (c *candidate) answersFirst() bool {
	return c.variant.Queued.Known() && c.variant.Queued.Data.AnswersFirst
}
