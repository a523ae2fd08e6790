package summary

import (
	"slices"

	"gainsay/events"
)

// Search is how far a session's search has come.
type Search struct {
	// Levers names what it may change.
	Levers []string `json:"levers"`
	// Probes counts its screens, and Cycles its rounds of search, validation and sweep.
	Probes int `json:"probes"`
	Cycles int `json:"cycles"`
	// Detail says why it paused or stopped; null while it goes on.
	Detail *string `json:"detail"`
}

func (v *View) search(doc *Session) *Search {
	space := v.State.Plan().Search
	if space == nil {
		return nil
	}
	out := &Search{Cycles: v.State.Cycle + 1, Probes: len(doc.Probes())}
	for _, l := range space.Levers {
		out.Levers = append(out.Levers, l.Name)
	}
	if pause := v.State.SearchPause; pause.Known() {
		out.Detail = &pause.Data.Detail
	}
	return out
}

// Probes returns the verdicts on the search's screens.
func (s *Session) Probes() []Verdict {
	return slices.DeleteFunc(slices.Clone(s.Verdicts), func(v Verdict) bool { return v.Origin != events.FromProbe })
}

// Tried returns the other verdicts: those on variants that could have been kept.
func (s *Session) Tried() []Verdict {
	return slices.DeleteFunc(slices.Clone(s.Verdicts), func(v Verdict) bool { return v.Origin == events.FromProbe })
}
