package console

import (
	"fmt"
	"io"
	"strings"

	"gainsay/internal/audit/replay"
	"gainsay/internal/audit/verify"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// Verification prints whether the session verified, then what was checked and what was not.
func Verification(w io.Writer, r *verify.Report) error {
	p := newPage(w)
	answer := green.Render("Verified")
	if !r.OK {
		answer = red.Render("NOT VERIFIED")
	}
	if r.Session != nil {
		answer += "  " + faint.Render(*r.Session)
	}
	p.line("%s\n", answer)
	for _, problem := range r.Problems {
		p.line("%s%s", red.Render("problem: "), OneLine(problem))
	}
	if r.OK {
		p.prose("Record     ", fmt.Sprintf("%s and %s match their hashes", wording.Count(r.Events, "event"), wording.Count(r.Blobs, "blob")))
		p.prose("Metrics    ", fmt.Sprintf("%s computed again, from %s", wording.Count(r.Loads, "load"), wording.Count(r.Requests, "request record")))
		p.prose("Grades     ", wording.Count(r.Grades, "answer")+" graded again")
		if r.Comparisons > 0 {
			p.prose("Replies    ", fmt.Sprintf("%d compared again", r.Comparisons))
		}
		p.prose("Decisions  ", fmt.Sprintf("%d made again by the rules, with %s", r.Decisions, wording.Count(r.Verdicts, "verdict")))
	}
	if r.Signer != nil {
		standing := "unchecked"
		if r.SignerChecked {
			standing = "pinned"
		}
		p.line("Signer     %s (%s, over %s)", OneLine(*r.Signer), standing, wording.Count(r.SignedEvents, "event"))
	}
	p.noteList(r.Notes)
	return p.flush(w)
}

// Replay prints which event the replay stopped at. Then it prints the session as it stood, or, if other settings were
// given, the verdicts that they would change.
func Replay(w io.Writer, r *replay.Result) error {
	p, at := newPage(w), r.Replay.At
	p.line("%s\n", faint.Render(fmt.Sprintf("At event %d of %d, %s, %s", at.Number, r.Replay.Events, OneLine(at.Type), at.Time.Local().Format("2006-01-02 15:04:05.000"))))
	if len(r.Replay.Settings) == 0 {
		if err := p.flush(w); err != nil {
			return err
		}
		return Session(w, r.View)
	}
	p.line("%s  %s", bold.Render(OneLine(r.Name)), faint.Render(r.Session))
	whatIf := OneLine(strings.Join(r.Replay.Settings, ", "))
	if r.Capacity == nil || len(r.Replay.Variants) > 0 {
		whatIf += fmt.Sprintf(": %d of %s would change.", len(r.Replay.Changed), wording.Count(len(r.Replay.Variants), "verdict"))
	}
	p.prose("What if ", whatIf)
	if r.Search != nil {
		p.prose("", fmt.Sprintf("That leaves out the search's %s. Under these rules it might have proposed other variants.", wording.Count(r.Search.Probes, "probe")))
	}
	p.warnIf(r.Simulated, simulatedWarning)
	p.result(&r.Document)
	p.answer(&r.Document)
	var rows [][]string
	for _, v := range r.Replay.Variants {
		now, nowGain, remarks := "undecided", wording.Unmeasured, []string{}
		if v.Now != nil {
			now, nowGain = outcomeAndReason(v.Now.Outcome, v.Now.Reason), wording.Gain(v.Now.GainPct)
		}
		if v.Changed() {
			remarks = append(remarks, bold.Render("changed"))
		}
		if v.Was.KeptUnchecked || v.Now != nil && v.Now.KeptUnchecked {
			remarks = append(remarks, summary.NotChecked)
		}
		if v.OffPath {
			remarks = append(remarks, "on another stack")
		}
		rows = append(rows, []string{OneLine(v.Variant), outcomeAndReason(v.Was.Outcome, v.Was.Reason), wording.Gain(v.Was.GainPct), now, nowGain, strings.Join(remarks, ", ")})
	}
	if len(rows) > 0 {
		p.nextTable("llrlrl", []string{"variant", "recorded", "gain", "under these rules", "gain", ""}, rows)
		p.measured(r.View, &r.Document)
		p.layouts(&r.Document)
	}
	if len(r.Replay.RunsOut) > 0 {
		p.line("\n%s", bold.Render("Where the evidence runs out"))
	}
	for _, gap := range r.Replay.RunsOut {
		p.prose("- ", OneLine(gap))
	}
	p.recipe(&r.Document)
	return p.flush(w)
}
