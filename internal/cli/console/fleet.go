package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"gainsay/internal/base/wording"
	"gainsay/internal/fleet"
)

// shownByHardware are the labels that a slot's hardware already spells out.
var shownByHardware = []string{"host", "os", "arch", "cpu", "gpu", "driver"}

// Fleet prints a table of hosts, one of running attempts, and a line for each thing that needs an operator.
func Fleet(w io.Writer, s *fleet.Status, now time.Time) error {
	var hosts, trials [][]string
	for _, l := range s.Launchers {
		hosts, trials = append(hosts, hostRows(l)...), append(trials, trialRows(l, now)...)
	}
	p := newPage(w)
	if len(hosts) == 0 {
		p.line("No launcher is running. Start one with: gainsay serve launcher --allow PROGRAM")
	} else {
		p.table("", "llrrll", []string{"host", "state", "slots", "busy", "hardware", "labels"}, hosts)
	}
	p.nextTable("lllllllr", []string{"host", "slot", "session", "name", "owner", "attempt", "trial", "for"}, trials)
	if lines := fleetProblems(s, now); len(lines) > 0 {
		p.line("\n%s", strings.Join(eachOneLine(lines...), "\n"))
	}
	return p.flush(w)
}

// trialRows has a row for each attempt, which may take several neighbouring slots.
func trialRows(l fleet.Launcher, now time.Time) (rows [][]string) {
	for i := 0; i < len(l.Slots); i++ {
		t, first := l.Slots[i].Trial, i
		if t == nil {
			continue
		}
		for i+1 < len(l.Slots) && sameAttempt(t, l.Slots[i+1].Trial) {
			i++
		}
		slots, what := strconv.Itoa(first), string(t.Purpose)
		if i > first {
			slots += "-" + strconv.Itoa(i)
		}
		if t.Variant != nil {
			what += " " + *t.Variant
		}
		rows = append(rows, eachOneLine(l.Host, slots, t.Session, t.Name, t.Owner, t.Attempt, what, between(t.Since, now)))
	}
	return rows
}

func sameAttempt(t, other *fleet.Assignment) bool {
	return other != nil && other.Session == t.Session && other.Attempt == t.Attempt
}

// between writes the time from one moment to another. It is never negative, even when the hosts' clocks disagree.
func between(from, to time.Time) string { return wording.Duration(max(to.Sub(from), 0)) }

func hostState(l fleet.Launcher) string {
	switch {
	case l.Draining && slices.ContainsFunc(l.Slots, func(s fleet.Slot) bool { return s.Trial != nil }):
		return "draining"
	case l.Draining:
		return "drained"
	case l.Aside != nil || !slices.ContainsFunc(l.Slots, func(s fleet.Slot) bool { return s.Aside == nil }):
		return "set aside"
	}
	return "ready"
}

// hostRows has a row for each kind of slot, with the labels that its hardware does not show.
func hostRows(l fleet.Launcher) (rows [][]string) {
	kinds := map[string][]fleet.Slot{}
	for _, s := range l.Slots {
		kinds[s.Hardware] = append(kinds[s.Hardware], s)
	}
	for _, hardware := range slices.Sorted(maps.Keys(kinds)) {
		slots := kinds[hardware]
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(slots[0].Labels)) {
			if !slices.Contains(shownByHardware, key) {
				labels = append(labels, key+"="+slots[0].Labels[key])
			}
		}
		all := len(slots)
		busy := len(slices.DeleteFunc(slots, func(s fleet.Slot) bool { return s.Trial == nil }))
		rows = append(rows, eachOneLine(l.Host, hostState(l), strconv.Itoa(all), strconv.Itoa(busy), hardware, strings.Join(labels, " ")))
	}
	return rows
}

func fleetProblems(s *fleet.Status, now time.Time) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	aside := func(what string, a *fleet.Aside) {
		if a == nil {
			return
		}
		if a.Session != nil {
			what += ", from session " + *a.Session + ","
		}
		add("set aside: %s for another %s: %s", what, between(now, a.Until), a.Reason)
	}
	for _, d := range s.Drains {
		add("drained: %s, by %s, %s ago", d.Host, d.By, between(d.Since, now))
	}
	for _, l := range s.Launchers {
		aside(l.Host, l.Aside)
		for i, slot := range l.Slots {
			aside(fmt.Sprintf("%s slot %d", l.Host, i), slot.Aside)
		}
		for _, r := range l.Refusals {
			add("refused: session %s, by %s: %s", r.Session, l.Host, r.Reason)
		}
	}
	for _, p := range s.Parked {
		add("parked: session %s, by the %s, for %s: %s", p.Session, p.Service, between(p.Since, now), p.Reason)
	}
	return lines
}

// eachOneLine escapes text that launchers have sent, in place.
func eachOneLine(texts ...string) []string {
	for i, text := range texts {
		texts[i] = OneLine(text)
	}
	return texts
}
