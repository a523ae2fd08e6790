package catalogue

import (
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/launch/engine"
)

func TestEveryLimitOfTheCatalogueAlsoBindsProposals(t *testing.T) {
	for _, e := range engine.All() {
		for _, entry := range catalogues()[e.Name] {
			same := func(l events.Limit) bool { return slices.Contains(l.Names, entry.flagOrVariable()) }
			if entry.Limit != nil && (entry.Ordered || entry.Values == nil) && !slices.ContainsFunc(e.Limits, same) {
				t.Errorf("the Limits of %s lack %s", e.Name, entry.flagOrVariable())
			}
		}
	}
}
