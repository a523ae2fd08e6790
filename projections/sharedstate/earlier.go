package sharedstate

import "gainsay/events"

// Conditions returns the hardware, and the engine version and model of the baseline's last admitted launch.
func (s *State) Conditions() (c events.Conditions) {
	if s.Hardware.Known() {
		c.Hardware = &s.Hardware.Data.Hardware
	}
	for _, a := range s.OfPurpose(events.ForBaseline) {
		if t := a.Side(events.Anchor); a.Admitted && t != nil && t.Ready.Known() {
			c.EngineVersion, c.Model = t.Ready.Data.EngineVersion, &t.Ready.Data.Model
		}
	}
	return c
}

// LikeEarlier reports whether the session continues another, and its baseline has run on the same engine version, hardware and model.
// What that session found then still holds, unless it is marked as stale.
func (s *State) LikeEarlier() bool {
	earlier := s.Plan().Earlier
	return earlier != nil && s.Baseline.Known() && len(s.Conditions().Differences(earlier.Conditions)) == 0
}
