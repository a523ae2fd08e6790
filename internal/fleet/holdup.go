package fleet

import (
	"context"
	"fmt"

	"gainsay/events/eventlog"
	"gainsay/projections/sharedstate"
)

// HoldUp explains why the fleet is not making progress on a session, or returns "" if no reason is known.
func HoldUp(ctx context.Context, log *eventlog.Log, s *sharedstate.State) string {
	status, err := Read(ctx, log)
	if err != nil || !s.Started.Known() {
		return ""
	}
	for _, p := range status.Parked {
		if p.Session == s.Session {
			return fmt.Sprintf("the %s has parked the session: %s", p.Service, p.Reason)
		}
	}
	var hardware *string
	if open := s.Open(); open != nil {
		hardware = open.Request.Data.Hardware
	}
	return status.Obstacle(s.Plan(), hardware)
}
