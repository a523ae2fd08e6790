package sim

import (
	"slices"
	"strings"
	"testing"
)

func FuzzAnUnknownFlagChangesNoRule(f *testing.F) {
	f.Add("--ttft 5ms --prefix-cache --effect kv=fp8&N>2:speed=1.3,wrong=*;launch<3:noise=0.1 --kv fp8")
	f.Add("--allow threads,seed --threads -1 2 --speed=2")
	f.Fuzz(func(t *testing.T, line string) {
		// That flag reads the file that it names.
		if strings.Contains(line, "effects") {
			return
		}
		words := strings.Fields(line)
		a, err := parseArgs(words)
		if err != nil {
			return
		}
		const unknown = "--not-named-here"
		b, err := parseArgs(slices.Concat(words, []string{"--allow-unknown", unknown}))
		if err != nil || len(a.effects) != len(b.effects) {
			t.Fatalf("with %s: %v", unknown, err)
		}
		getenv := func(string) (string, bool) { return "3", true }
		errA, errB := a.applyEffects(1, getenv), b.applyEffects(1, getenv)
		if !strings.Contains(line, "allow-unknown") && (errA == nil) != (errB == nil) || errA == nil && !(a.Speed > 0) {
			t.Errorf("speed %v, with %v and %v", a.Speed, errA, errB)
		}
	})
}
