package search

import (
	"regexp"
	"slices"
	"strings"
)

// lacksFlag matches an engine's complaint about a flag itself, and not about its value.
var lacksFlag = regexp.MustCompile(`(?i)(unrecognized|unknown|unexpected|no such) (argument|option|flag)|invalid argument: -|not defined`)

// Refused reads an engine's complaint about the launch of p, and returns the settings that it
// rules out, each as a point of its own. It returns nil when the complaint names none of p's flags.
func (s *Space) Refused(p Point, complaint string) []Point {
	_, flags := s.spelling.Flags(strings.FieldsFunc(complaint, func(r rune) bool { return strings.ContainsRune(" \t\n:,/\"'", r) }))
	var named []choice
	for lever, level := range p {
		if level > 0 && slices.ContainsFunc(flags, s.changes[lever][level-1].sets) {
			named = append(named, choice{lever, level})
		}
	}
	baseline := make(Point, len(p))
	if !lacksFlag.MatchString(complaint) {
		if len(named) != 1 {
			return nil // it may be about two settings together
		}
		return []Point{baseline.with(named[0].lever, named[0].level)}
	}
	var refused []Point
	for _, n := range named {
		for i, c := range s.changes[n.lever] {
			if slices.ContainsFunc(flags, c.sets) {
				refused = append(refused, baseline.with(n.lever, i+1))
			}
		}
	}
	return refused
}
