// Package catalogue reads an engine's list of levers, which are the flags and variables worth tuning, and selects those that
// suit one plan on one machine. It does no I/O.
//
// No lever fakes speed, changes the model file or the number of GPUs, turns
// off a cache that real traffic would use, or lowers what the server can accept or hold.
package catalogue

import (
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/engine"
	"gainsay/internal/plan/flaglist"
)

// Situation is what is known when a search is planned.
type Situation struct {
	Server   events.Server
	Workload events.Workload
	Grading  events.Grading
	// Listed reports whether the plan gives its own values for a flag or variable. It may be nil.
	Listed func(name string) bool
	// Host is nil when the hardware is unknown, and Flags when the engine could not list them.
	Host  *events.Host
	Flags *flaglist.List
	// PhysicalCores is 0 when unknown, and Host.Cores is used instead.
	PhysicalCores int
}

// Levers returns the levers that suit a situation, the most promising first, and notes on what was left out.
func Levers(s Situation) (levers []events.Lever, notes []string) {
	e, err := engine.Get(s.Server.Baseline.Engine)
	if err != nil || e.Catalogue == "" {
		return nil, []string{"the engine " + s.Server.Baseline.Engine + " has no catalogue"}
	}
	nw := newNarrower(s, e)
	var reasons []string
	leftOut := map[string][]string{}
	for _, entry := range catalogues()[e.Name] {
		lever, reason := nw.narrow(entry)
		switch last := len(levers) - 1; {
		case len(lever.Settings) == 0 && reason == "":
		case len(lever.Settings) == 0:
			if leftOut[reason] == nil {
				reasons = append(reasons, reason)
			}
			leftOut[reason] = append(leftOut[reason], entry.flagOrVariable())
		case last >= 0 && levers[last].Name == lever.Name:
			levers[last].Settings = append(levers[last].Settings, lever.Settings...)
			levers[last].Below, levers[last].AltersAnswers = nil, levers[last].AltersAnswers || lever.AltersAnswers
		default:
			levers = append(levers, lever)
		}
	}
	for _, reason := range reasons {
		notes = append(notes, fmt.Sprintf("left out %s: %s", strings.Join(slices.Compact(leftOut[reason]), ", "), reason))
	}
	if note := nw.limitsNote(catalogues()[e.Name]); note != "" {
		notes = append(notes, note)
	}
	return levers, append(notes, nw.caveats()...)
}

// caveats returns notes on what had to be assumed in choosing the levers.
func (nw *narrower) caveats() (notes []string) {
	if nw.Flags == nil {
		notes = append(notes, "the engine's flags could not be listed, so one that its version lacks costs a launch")
	}
	if nw.partlyUnseen {
		notes = append(notes, "settings inside a script or a file are not seen, so a lever may repeat one, and a limit is raised only if the command gives it")
	}
	return notes
}
