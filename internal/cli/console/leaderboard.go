package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/projections/leaderboard"
)

// Leaderboard prints each ranking, and then the sessions that cannot be ranked.
func Leaderboard(w io.Writer, all leaderboard.Leaderboard) error {
	p := newPage(w)
	for _, board := range all.Boards {
		p.board(board)
	}
	if len(all.Boards) == 0 {
		p.line("No session can be ranked.\n")
	}
	if len(all.Apart) > 0 {
		var rows [][]string
		for _, e := range all.Apart {
			why := OneLine(*e.Detail)
			if !e.Evidence {
				why += " (imported, no evidence)"
			}
			rows = append(rows, []string{OneLine(e.Name), summary.ShortID(e.Session), summary.Spaced(string(*e.Reason)), why})
		}
		p.line("%s", bold.Render("Not ranked"))
		p.table("  ", "llll", []string{"name", "session", "reason", ""}, rows)
	}
	return p.flush(w)
}

func (p *page) board(b leaderboard.Board) {
	title := OneLine(b.Model)
	if b.ModelSHA256 != nil {
		title += fmt.Sprintf(" (weights %.8s)", OneLine(*b.ModelSHA256))
	}
	p.line("%s", bold.Render(title))
	p.line("%s %s", OneLine(b.Workload), faint.Render(fmt.Sprintf("(workload %.8s)", b.WorkloadID)))
	axis := OneLine(summary.MeasureOf(b.GradedOn).Name) + " in " + unit(b.GradedOn)
	if b.PerGPU {
		axis += ", load and throughput per GPU"
	}
	for _, key := range slices.Sorted(maps.Keys(b.Limits)) {
		axis += fmt.Sprintf(", %s within %g", OneLine(key), b.Limits[key])
	}
	if b.LowerIsBetter {
		axis += ", lowest first"
	}
	if b.Mode == events.ModeRegression {
		axis += ", baselines of regression tests"
	}
	p.line("%s", axis)
	p.warnIf(!b.Evidence, "IMPORTED: these figures are their sources' own, and carry no evidence.")
	var rows [][]string
	for _, e := range b.Entries {
		hardware := orDash(e.Hardware)
		if e.GPUs != nil && *e.GPUs > 0 {
			hardware += "; " + wording.Count(*e.GPUs, "GPU") + " used"
		}
		rows = append(rows, []string{
			strconv.Itoa(*e.Rank), OneLine(e.Name), wording.Figure(e.Value), wording.Figure(e.Baseline), wording.Gain(e.GainPct),
			orDash(e.Engine), hardware, summary.ShortID(e.Session), OneLine(strings.Join(e.Notes, "; ")),
		})
	}
	p.table("  ", "rlrrrllll", []string{"", "name", "best", "baseline", "gain", "engine", "hardware", "session", ""}, rows)
	p.line("")
}
