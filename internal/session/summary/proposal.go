package summary

import "gainsay/events"

// Proposal is what became of the variants of one proposal.
type Proposal struct {
	Session string               `json:"session"`
	Status  events.SessionStatus `json:"status"`
	// Pending names those that have no verdict yet.
	Pending  []string  `json:"pending"`
	Verdicts []Verdict `json:"verdicts"`
	// Best is the session's best launch so far, which the next proposal is tried on top of.
	Best  Best     `json:"best"`
	Notes []string `json:"notes"`
}

// Proposal says what became of the variants that one event proposed.
func (v *View) Proposal(offer events.Ref) *Proposal {
	s, session := &v.State, v.Session()
	doc := &Proposal{Session: s.Session, Status: s.Status(), Pending: []string{}, Verdicts: []Verdict{}, Best: session.Best, Notes: []string{}}
	for _, waiting := range s.Proposals {
		if waiting.Ref != offer {
			continue
		}
		for _, variant := range waiting.Data.Variants {
			doc.Pending = append(doc.Pending, variant.Name)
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
