package selftest

import (
	"gainsay/events"
	"gainsay/internal/colibri"
)

// colibriKnown is the question that colibri's own harness scores as its self-test.
var colibriKnown = []string{"-3.000000 1 0", "-2.000000 1 1", "-5.000000 1 0"}

// colibriPrints returns the reply that those lines of stdout make.
func colibriPrints(lines ...string) []events.Reply {
	var all []colibri.Score
	for _, text := range lines {
		line, err := colibri.Classify(text)
		if err != nil {
			return nil
		}
		if score, ok := line.(colibri.Score); ok {
			all = append(all, score)
		}
	}
	return []events.Reply{colibri.Reply(all)}
}
