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

// Proposal is what became of the variants of one proposal.
type Proposal struct {
	Session string               `json:"session"`
	Status  events.SessionStatus `json:"status"`
	// Pending names those that have no verdict yet.
	Pending  []string  `json:"pending"`
	Verdicts []Verdict `json:"verdicts"`
	// Best is the session's, which the next proposal is tried on top of.
	Best  Best     `json:"best"`
	Notes []string `json:"notes"`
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

// Proposal follows up the variants that one event proposed.
func (v *View) Proposal(offer events.Ref) *Proposal {
	s, session := &v.State, v.Session()
	doc := &Proposal{Session: s.Session, Status: s.Status(), Pending: []string{}, Verdicts: []Verdict{}, Best: session.Best, Notes: []string{}}
	for _, waiting := range s.Proposals {
		for i := 0; waiting.Ref == offer && i < len(waiting.Data.Variants); i++ {
			doc.Pending = append(doc.Pending, waiting.Data.Variants[i].Name)
		}
	}
	for i, variant := range s.Variants {
		switch {
		case variant.Proposal != offer:
		case i < len(session.Verdicts):
			doc.Verdicts = append(doc.Verdicts, session.Verdicts[i])
		default:
			doc.Pending = append(doc.Pending, variant.Name)
		}
	}
	return doc
}
