package summary

import (
	"slices"

	"gainsay/events"
)

// Search is how far a session's search has come.
type Search struct {
	// Levers names the settings that the search may change.
	Levers []string `json:"levers"`
	// Probes counts the single launches that it tried, and Cycles its rounds of search, validation and sweep.
	Probes int `json:"probes"`
	Cycles int `json:"cycles"`
	// Detail says why it paused or stopped; null while it goes on.
	Detail *string `json:"detail"`
}

func (v *View) search(doc *Document) *Search {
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

// IsSetback reports whether a probe had more against it than its speed, such as a crash, a broken limit or lost answers.
func IsSetback(reason events.Reason) bool {
	return reason != events.GainUnproven && reason != events.GainBelowThreshold && reason != events.Regressed
}

// IsProbe reports whether a variant is one of the search's probes.
func (v *View) IsProbe(name string) bool {
	variant, _ := v.State.Variant(name)
	return variant.Origin() == events.FromProbe
}

// Undecided names the pending variants of a document that could be kept, which leaves out the probes.
func (v *View) Undecided(s *Document) []string {
	return slices.DeleteFunc(slices.Clone(s.Pending), v.IsProbe)
}

// Probes returns the verdicts on the search's probes.
func (s *Document) Probes() []Verdict {
	return slices.DeleteFunc(slices.Clone(s.Verdicts), func(v Verdict) bool { return v.Origin != events.FromProbe })
}

// Tried returns the verdicts on variants that could have been kept, which is all but the probes.
func (s *Document) Tried() []Verdict {
	return slices.DeleteFunc(slices.Clone(s.Verdicts), func(v Verdict) bool { return v.Origin == events.FromProbe })
}
