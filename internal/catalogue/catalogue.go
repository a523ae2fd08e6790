// Package catalogue holds what is worth tuning on each engine.
package catalogue

import (
	"gainsay/events"
	"gainsay/internal/flaglist"
)

// Situation is what is known when a search is planned.
type Situation struct {
	Server   events.Server
	Workload events.Workload
	Grading  events.Grading
	// Host is nil when the hardware is unknown, and Flags when the engine could not list them.
	Host  *events.Host
	Flags *flaglist.List
}

// Levers returns the levers that suit a situation, the most promising first, and notes on what was left out.
func Levers(_ Situation) (levers []events.Lever, notes []string) { return nil, nil }
