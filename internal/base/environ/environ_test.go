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

func TestWithoutMatchesOnlyNamesAndCopiesItsArgument(t *testing.T) {
	pairs := []string{"LD_PRELOAD=x", "OLD_ONE=LD_PRELOAD"}
	got := environ.Without(pairs, func(name string) bool { return environ.Matches([]string{"LD_*"}, name) })
	switch {
	case !slices.Equal(got, []string{"OLD_ONE=LD_PRELOAD"}):
		t.Errorf("got %q, want only OLD_ONE", got)
	case pairs[0] != "LD_PRELOAD=x":
		t.Errorf("the argument was changed to %q", pairs)
	}
}
