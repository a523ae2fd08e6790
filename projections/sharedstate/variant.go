package sharedstate

import (
	"gainsay/events"
	"gainsay/projections/evidence"
)

// Variant is a change that the session tries.
type Variant struct {
	events.Variant
	// Queued is unknown for a variant of the plan.
	Queued evidence.Fact[events.VariantQueued]
	// Proposal is the event that offered it, if one did.
	Proposal events.Ref
	// Cycle is the session's when it was added.
	Cycle int

	earlierRecipe bool
}

// Origin says where it came from.
func (v Variant) Origin() events.Origin {
	switch {
	case v.earlierRecipe:
		return events.FromEarlier
	case !v.Queued.Known():
		return events.FromPlan
	}
	return v.Queued.Data.Origin
}

// Searched reports whether the search came up with it.
func (v Variant) Searched() bool {
	return v.Origin() == events.FromProbe || v.Origin() == events.FromSearch
}

// Pending returns the variants that have no verdict yet.
func (s *State) Pending() []Variant { return s.Variants[min(len(s.Verdicts), len(s.Variants)):] }

// Variant returns the variant of that name.
func (s *State) Variant(name string) (Variant, bool) {
	i, ok := s.byName[name]
	if !ok {
		return Variant{}, false
	}
	return s.Variants[i], true
}

// HasVariant reports whether a variant of the session has that name.
func (s *State) HasVariant(name string) bool {
	_, ok := s.byName[name]
	return ok
}

func (s *State) addVariant(v Variant) {
	s.byName[v.Name], s.Variants = len(s.Variants), append(s.Variants, v)
}
