package page

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/dossier"
	"gainsay/services/report/internal/plot"
)

// fidelitySection compares each variant's replies with the baseline's.
type fidelitySection struct {
	Plot *gainPlot
	// Faults heads the table of broken replies, which has only those that occurred.
	Faults []events.Fault
	Rows   []fidelityRow
}

type fidelityRow struct {
	Name, Anchor, Link string
	Test               *events.FidelityTest
	// Broken has an entry for each of the section's faults.
	Broken  []summary.BrokenCount
	Changed int
	Worst   []change
	Open    bool

	tone, outcome, reason string
}

// change is a request with the two replies side by side.
type change struct {
	dossier.Change
	// Where says at which token they part, and what the baseline found likely there.
	Where string
	Sides [2]changeSide
}

// changeSide is a reply in three parts: what both share, its first word after that, and the rest.
type changeSide struct {
	Who, Link, Tone    string
	Shared, Word, Rest string
	Faults             []events.Fault
}

func (b *builder) fidelity() *fidelitySection {
	s := b.page.Document
	if s.Fidelity == nil {
		return nil
	}
	section := &fidelitySection{}
	if own := s.Baseline.Fidelity; own != nil {
		section.Rows = append(section.Rows, fidelityRow{Name: b.page.Words.again(), Link: "#baseline", Test: own, tone: plain, reason: "its divergence from itself"})
	}
	for i, v := range s.Verdicts {
		// There are many probes, so only one that failed the check gets a row.
		if v.Fidelity == nil || v.Origin == events.FromProbe && v.Reason != events.FidelityDrop {
			continue
		}
		changes := b.quoted.Changes[v.Variant]
		row := fidelityRow{Name: v.Variant, Anchor: repliesAnchor(i), Link: "#" + verdictAnchor(i), Test: v.Fidelity, Changed: changes.Count}
		switch {
		case v.Fidelity.Passed:
			row.tone, row.outcome = good, "passed"
		case v.Reason == events.FidelityDrop:
			row.tone, row.outcome = bad, "refused"
		default:
			row.tone, row.outcome = warn, "not proven"
		}
		row.reason = fidelityReason(v.Fidelity, s.Fidelity.MaxDivergence)
		// The first variant that is refused shows why without a click.
		row.Open = row.tone == bad && !slices.ContainsFunc(section.Rows, func(r fidelityRow) bool { return r.Open })
		for _, c := range changes.Worst {
			row.Worst = append(row.Worst, b.change(c, v.Variant))
		}
		section.Rows = append(section.Rows, row)
	}
	if len(section.Rows) == 0 {
		return nil
	}
	section.countFaults()
	section.Plot = divergencesOf(s.Fidelity, section.Rows)
	return section
}

func fidelityReason(t *events.FidelityTest, margin float64) string {
	switch {
	case t.Passed:
		return "within the margin"
	case ptr.Value(t.Divergence)-ptr.Value(t.BaselineDivergence) > margin:
		return "beyond the margin"
	case !t.BrokenPassed && slices.ContainsFunc(summary.Broken(t), func(n summary.BrokenCount) bool { return n.Candidate > n.Baseline }):
		return "breaks replies"
	}
	return "too close to call"
}

func (f *fidelitySection) countFaults() {
	for _, row := range f.Rows {
		for _, n := range summary.Broken(row.Test) {
			if !slices.Contains(f.Faults, n.Fault) {
				f.Faults = append(f.Faults, n.Fault)
			}
		}
	}
	for i, row := range f.Rows {
		f.Rows[i].Broken = make([]summary.BrokenCount, len(f.Faults))
		for _, n := range summary.Broken(row.Test) {
			f.Rows[i].Broken[slices.Index(f.Faults, n.Fault)] = n
		}
	}
}

// divergencesOf gives each row a band of its own, since the baseline's divergence depends on the requests and the method.
func divergencesOf(check *summary.Fidelity, rows []fidelityRow) *gainPlot {
	// A damaged model can be at a hundred times the margin, where the margin itself could no longer be seen.
	const reach = 5
	values := []float64{0}
	for _, row := range rows {
		limit := ptr.Value(row.Test.BaselineDivergence) + check.MaxDivergence
		values = append(values, 1.2*limit, min(max(ptr.Value(row.Test.Divergence), ptr.Value(row.Test.DivergenceInterval)[1]), reach*limit))
	}
	scale := plot.Linear(values...)
	p := &gainPlot{Axis: &gainAxis{Ticks: scale.Ticks}, Caption: fmt.Sprintf(
		"Divergence from the baseline’s greedy replies, in nats a token, with its interval, on up to %s. The shaded band runs from the baseline’s "+
			"divergence from itself to the margin, %g beyond that. To pass, a variant must be proven not to go past it.",
		check.Asks(), check.MaxDivergence)}
	for _, row := range rows {
		t := row.Test
		own := ptr.Value(t.BaselineDivergence)
		if row.outcome == "" {
			own = ptr.Value(t.Divergence)
		}
		line := gainRow{
			Name: row.Name, Anchor: strings.TrimPrefix(row.Link, "#"), Tone: row.tone, Outcome: row.outcome, Reason: row.reason,
			Figure: summary.Nats(t.Divergence), Under: summary.NatsInterval(t.DivergenceInterval),
			Axis: &gainAxis{Ticks: scale.Ticks, Band: new(scale.Span(own, own+check.MaxDivergence))},
		}
		if len(row.Worst) > 0 {
			line.Anchor = row.Anchor
		}
		if t.Divergence != nil {
			line.Whisker = scale.Whisker(*t.Divergence, t.DivergenceInterval)
		}
		p.Rows = append(p.Rows, line)
	}
	return p
}

func (b *builder) change(c dossier.Change, variant string) change {
	side := func(who, tone, rest string, at dossier.Recorded, faults []events.Fault) changeSide {
		start := len(rest) - len(strings.TrimLeftFunc(rest, unicode.IsSpace))
		end := len(rest)
		if n := strings.IndexFunc(rest[start:], unicode.IsSpace); n >= 0 {
			end = start + n
		}
		return changeSide{who, b.serverPath("events", at.Attempt, at.Event), tone, c.Shared + rest[:start], rest[start:end], rest[end:], faults}
	}
	shown := change{Change: c, Sides: [2]changeSide{side("Baseline", good, c.Reference, c.Before, nil), side(variant, bad, c.Reply, c.After, c.Faults)}}
	if c.Differs {
		shown.Where = fmt.Sprintf("They part at token %d, with a divergence of %s nats up to there.", c.Position, summary.Nats(&c.Nats))
	}
	if t := c.Token; t != nil && len(t.Top) > 0 {
		var likeliest []string
		for i := range min(len(t.Top), len(t.TopLogProbs), 3) {
			likeliest = append(likeliest, fmt.Sprintf("%q %s", t.Top[i], wording.Share(new(math.Exp(t.TopLogProbs[i])))))
		}
		shown.Where += " The baseline’s likeliest tokens were " + strings.Join(likeliest, ", ") + "."
	}
	return shown
}

// fidelityTile shows the recipe's divergence, or the baseline's own when nothing was kept.
func fidelityTile(s *summary.Document, baseline string) tile {
	own := ptr.Value(s.Baseline.Fidelity)
	t := tile{"Divergence", summary.Nats(own.Divergence), "nats a token", "The baseline’s from itself, on " + count(own.Requests, "request") + ".", baseline}
	for _, v := range s.Verdicts {
		if n := len(s.Best.Stack); n > 0 && v.Variant == s.Best.Stack[n-1] && v.Fidelity != nil {
			t.Figure, t.Event = summary.Nats(v.Fidelity.Divergence), v.ID
			t.Text = fmt.Sprintf("Against the baseline’s own %s, on %s. Proven to add at most %g.",
				summary.Nats(v.Fidelity.BaselineDivergence), count(v.Fidelity.Requests, "request"), s.Fidelity.MaxDivergence)
			if s.Mode == events.ModeRegression {
				t.Title = "Divergence, " + v.Variant
			}
		}
	}
	return t
}
