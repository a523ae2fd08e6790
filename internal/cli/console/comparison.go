package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gainsay/internal/base/wording"
	"gainsay/internal/session/evaluation"
)

// Comparison prints two runs' scorecards, both paired tables, and the items that flipped.
func Comparison(w io.Writer, c *evaluation.Comparison) error {
	p := newPage(w)
	var rows [][]string
	for i, run := range []*evaluation.RunSummary{&c.A, c.B} {
		if run == nil {
			continue
		}
		side := "AB"[i : i+1]
		p.line("%s  %s", bold.Render(side+": "+OneLine(run.Name)), faint.Render(describeRun(run)))
		rows = append(rows, cardRow(side, run.Scorecard, run.Itemised))
	}
	p.nextTable("lrrrrrrrrr", cardHeader(OneLine(c.A.Task)), rows)
	p.line("")
	if c.B == nil {
		p.warnIf(!c.Complete, "INCOMPLETE: answers are missing.")
		p.prose("", referenceLine(c.Reference))
		return p.flush(w)
	}
	if !c.Complete {
		p.prose("", yellow.Render(fmt.Sprintf("INCOMPLETE: answers are missing, and %s left out. The rest need not be a fair sample.", wording.Count(c.Unpaired, "item"))))
	}
	p.table("", "lrrrrrrl", []string{"paired", "items", "both", "only A", "only B", "neither", "McNemar p", ""},
		[][]string{pairedRow("empty counted as wrong", c.Table), pairedRow("answered by both", c.Answered)})
	p.line("")
	empties := fmt.Sprintf("%d in A, %d in B, %d in both", c.EmptyA, c.EmptyB, c.EmptyBoth)
	if c.EmptyBoth > 0 {
		empties += ": " + firstItems(c.EmptyBothItems)
	}
	p.prose("Empty: ", empties)
	flips := map[string][]string{}
	for _, f := range c.Flipped {
		kind := fmt.Sprintf("A %s, B %s", f.A, f.B)
		flips[kind] = append(flips[kind], f.Item)
	}
	for _, kind := range slices.Sorted(maps.Keys(flips)) {
		p.line("\n%s", bold.Render(fmt.Sprintf("Flipped, %s (%d)", OneLine(kind), len(flips[kind]))))
		p.prose("  ", firstItems(flips[kind]))
	}
	p.noteList(c.Notes)
	return p.flush(w)
}

var warningOf = map[string]string{"imported": "imported, no evidence", "simulated": "SIMULATED"}

func describeRun(run *evaluation.RunSummary) string {
	parts := []string{run.Model + " on " + run.Runtime}
	if run.Session != nil {
		parts = append(parts, *run.Session)
	}
	for _, label := range run.Labels() {
		parts = append(parts, warningOf[label])
	}
	return OneLine(strings.Join(parts, ", "))
}

func pairedRow(name string, t evaluation.Table) []string {
	const significance = 0.05
	row := append([]string{name}, numbers(t.Items, t.Both, t.OnlyA, t.OnlyB, t.Neither)...)
	switch {
	case t.McNemarP == nil:
		return append(row, wording.Unmeasured, "")
	case *t.McNemarP >= significance:
		return append(row, wording.PValue(*t.McNemarP), "no difference shown")
	case t.OnlyA > t.OnlyB:
		return append(row, wording.PValue(*t.McNemarP), "A is better")
	}
	return append(row, wording.PValue(*t.McNemarP), "B is better")
}

func firstItems(items []string) string {
	const most = 40
	text := OneLine(strings.Join(items[:min(len(items), most)], ", "))
	if len(items) > most {
		text += fmt.Sprintf(", and %d more that --json lists", len(items)-most)
	}
	return text
}
