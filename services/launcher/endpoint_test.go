package launcher

import (
	"testing"

	"gainsay/internal/sim"
)

// The launcher must not import the simulator, so it has its own copy of the name.
func TestTheSimulatorIsRecognisedByItsOwnerName(t *testing.T) {
	if simulatorOwner != sim.Owner {
		t.Errorf("the launcher looks for %q, and the simulator says %q", simulatorOwner, sim.Owner)
	}
}
