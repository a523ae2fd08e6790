package environ_test

import (
	"slices"
	"testing"

	"gainsay/internal/base/environ"
)

func TestALaterPairWinsAndAValueKeepsItsEqualsSigns(t *testing.T) {
	got := environ.Pairs(environ.Map([]string{"B=old", "A=x=y", "EMPTY=", "B=new"}))
	if want := []string{"A=x=y", "B=new", "EMPTY="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWithoutGoesByTheNameAndLeavesItsArgumentAlone(t *testing.T) {
	pairs := []string{"LD_PRELOAD=x", "OLD_ONE=LD_PRELOAD"}
	got := environ.Without(pairs, func(name string) bool { return environ.Matches([]string{"LD_*"}, name) })
	if !slices.Equal(got, []string{"OLD_ONE=LD_PRELOAD"}) || pairs[0] != "LD_PRELOAD=x" {
		t.Errorf("got %q from %q", got, pairs)
	}
}
