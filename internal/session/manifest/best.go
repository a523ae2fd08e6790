package manifest

import (
	"reflect"

	"gainsay/projections/sharedstate"
)

// TakeBest fills in the source from a session's best launch, and from what the latest trial of that launch recorded.
func (s *Source) TakeBest(state *sharedstate.State) {
	s.Plan, s.Launch = state.Plan(), state.Best
	for _, attempt := range state.Attempts {
		for _, trial := range attempt.Trials {
			if trial.Ready.Known() && reflect.DeepEqual(trial.Launch, s.Launch) {
				s.Started, s.GPUs = trial.Started.Data.Container, attempt.Claim.Data.Host.GPUs
			}
		}
	}
}
