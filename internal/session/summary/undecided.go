package summary

import (
	"slices"

	"gainsay/events"
)

// Undecided names those of a document's pending variants that could be kept, which leaves out the probes.
func (v *View) Undecided(s *Session) []string {
	return slices.DeleteFunc(slices.Clone(s.Pending), func(name string) bool {
		variant, _ := v.State.Variant(name)
		return variant.Origin() == events.FromProbe
	})
}
