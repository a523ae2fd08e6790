package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"gainsay/internal/console"
	"gainsay/internal/fleet"
)

// printFleet prints a table of hosts, one of running attempts, and a line for each thing that needs an operator.
func printFleet(w io.Writer, s *fleet.Status, now time.Time) error {
	var hosts, trials [][]string
	for _, l := range s.Launchers {
		hosts = append(hosts, hostRows(l)...)
		for i := 0; i < len(l.Slots); i++ {
			t, first := l.Slots[i].Trial, i
			if t == nil {
				continue
			}
			for i+1 < len(l.Slots) && l.Slots[i+1].Trial != nil && l.Slots[i+1].Trial.Session == t.Session && l.Slots[i+1].Trial.Attempt == t.Attempt {
				i++
			}
			slots, what := strconv.Itoa(first), string(t.Purpose)
			if i > first {
				slots += "-" + strconv.Itoa(i)
			}
			if t.Variant != nil {
				what += " " + *t.Variant
			}
			trials = append(trials, words(l.Host, slots, t.Session, t.Name, t.Owner, t.Attempt, what, console.Duration(max(now.Sub(t.Since), 0))))
		}
	}
	if len(hosts) == 0 {
		fmt.Fprintln(w, "No launcher is running. Start one with: gainsay serve launcher --allow PROGRAM")
	} else if err := console.Table(w, "llrrll", []string{"host", "state", "slots", "busy", "hardware", "labels"}, hosts); err != nil {
		return err
	}
	if len(trials) > 0 {
		fmt.Fprintln(w)
		if err := console.Table(w, "lllllllr", []string{"host", "slot", "session", "name", "owner", "attempt", "trial", "for"}, trials); err != nil {
			return err
		}
	}
	if lines := troubles(s, now); len(lines) > 0 {
		_, err := fmt.Fprintf(w, "\n%s\n", strings.Join(words(lines...), "\n"))
		return err
	}
	return nil
}

// hostRows has a row for each kind of slot, with the labels that its hardware does not show.
func hostRows(l fleet.Launcher) (rows [][]string) {
	state := "ready"
	if l.Draining {
		state = "drained"
	} else if l.Aside != nil || !slices.ContainsFunc(l.Slots, func(s fleet.Slot) bool { return s.Aside == nil }) {
		state = "set aside"
	}
	kinds := map[string][]fleet.Slot{}
	for _, s := range l.Slots {
		if kinds[s.Hardware] = append(kinds[s.Hardware], s); l.Draining && s.Trial != nil {
			state = "draining"
		}
	}
	for _, hardware := range slices.Sorted(maps.Keys(kinds)) {
		slots := kinds[hardware]
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(slots[0].Labels)) {
			if !slices.Contains([]string{"host", "os", "arch", "cpu", "gpu", "driver"}, key) {
				labels = append(labels, key+"="+slots[0].Labels[key])
			}
		}
		all := len(slots)
		busy := len(slices.DeleteFunc(slots, func(s fleet.Slot) bool { return s.Trial == nil }))
		rows = append(rows, words(l.Host, state, strconv.Itoa(all), strconv.Itoa(busy), hardware, strings.Join(labels, " ")))
	}
	return rows
}

func troubles(s *fleet.Status, now time.Time) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	aside := func(what string, a *fleet.Aside) {
		if a == nil {
			return
		}
		if a.Session != nil {
			what += ", from session " + *a.Session + ","
		}
		add("set aside: %s for another %s: %s", what, console.Duration(max(a.Until.Sub(now), 0)), a.Reason)
	}
	for _, d := range s.Drains {
		add("drained: %s, by %s, %s ago", d.Host, d.By, console.Duration(max(now.Sub(d.Since), 0)))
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
		add("parked: session %s, by the %s, for %s: %s", p.Session, p.Service, console.Duration(max(now.Sub(p.Since), 0)), p.Reason)
	}
	return lines
}

// words makes what launchers have posted safe to show.
func words(texts ...string) []string {
	for i, text := range texts {
		texts[i] = console.Word(text)
	}
	return texts
}
