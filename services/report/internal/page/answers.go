package page

import (
	"fmt"
	"math"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/projections/scorecard"
	"gainsay/services/report/internal/dossier"
)

// sittingRow is one pass through the task. The baseline's first has only a name and a card.
type sittingRow struct {
	dossier.Contrast
	Anchor, Name, Link string
	// Lost and Won are the verdict's counts, and Change says them in words.
	Lost, Won, Change string
	Flips             []flip
}

type flip struct {
	Item, Prompt  string
	Before, After reply
	Unsteady      bool
}

type reply struct {
	dossier.Reply
	Who, Link string
}

func (b *builder) sittings() []sittingRow {
	first := b.Answers.First("")
	if first == nil || !slices.ContainsFunc(first.Answers, func(a *scorecard.Answer) bool { return a != nil }) {
		return nil
	}
	baseline := b.cite(b.State.Baseline.Ref.ID)
	all := []sittingRow{{Name: b.page.Words.Baseline, Link: baseline, Contrast: dossier.Contrast{Card: first.Sheet().Card()}}}
	if b.page.Kind == summary.KindEvaluation {
		all[0].Name = ptr.Or(b.page.Model, "The server")
	}
	for i, c := range b.quoted.Contrasts {
		row := sittingRow{Contrast: c, Anchor: flipsAnchor(i), Name: c.Variant}
		if c.Variant == "" {
			row.Name, row.Link = b.page.Words.again(), baseline
			row.Change = wording.Percent(b.page.Baseline.FlipPct) + " of its answers flip by themselves"
		} else if at := b.verdictOf(c.Variant); at >= 0 {
			row.Link = "#" + verdictAnchor(at)
		}
		if t := c.Test; t != nil {
			row.Lost, row.Won = fmt.Sprint(math.Round(10*t.Lost)/10), fmt.Sprint(math.Round(10*t.Won)/10)
			row.Change = fmt.Sprintf("lost %s and won %s of %s", row.Lost, row.Won, count(t.Items, "answer"))
		}
		row.Flips = b.flips(c.Flips, row.Name)
		all = append(all, row)
	}
	return all
}

func flipsAnchor(contrast int) string { return fmt.Sprintf("flips-%d", contrast+1) }

func repliesAnchor(verdict int) string { return fmt.Sprintf("replies-%d", verdict+1) }

// changesOf returns the links to what the page quotes of a verdict's changed answers and replies. If the verdict refused
// the variant for one of those, cause is its anchor.
func (b *builder) changesOf(verdict int) (links []fact, cause string) {
	v := b.page.Verdicts[verdict]
	add := func(text, anchor string, refused bool) {
		if links = append(links, fact{Value: text, Link: "#" + anchor}); refused {
			cause = anchor
		}
	}
	for i, c := range b.quoted.Contrasts {
		if c.Variant == v.Variant && len(c.Flips) > 0 {
			add("See its changed answers", flipsAnchor(i), c.Refused)
		}
	}
	if len(b.quoted.Changes[v.Variant].Worst) > 0 {
		add("See its changed replies", repliesAnchor(verdict), v.Reason == events.FidelityDrop || v.Reason == events.FidelityUnproven)
	}
	return links, cause
}

// harm is the verdict that decided a regression test, when it did so for the answers and not for the speed.
type harm struct{ Tone, Title, Text, Link string }

func (b *builder) harm() *harm {
	tried := b.page.Weightiest()
	if b.page.Mode != events.ModeRegression || len(tried) == 0 || b.page.Status == events.StatusWithdrawn {
		return nil
	}
	v := tried[0]
	if _, cause := b.changesOf(b.verdictOf(v.Variant)); cause != "" {
		return &harm{tone(v.Outcome, v.Reason), v.Variant + ": " + summary.ReasonWords(v.Reason), v.Detail, "#" + cause}
	}
	return nil
}

// verdictOf returns the index of a variant's verdict, or -1.
func (b *builder) verdictOf(name string) int {
	return slices.IndexFunc(b.page.Verdicts, func(v summary.Verdict) bool { return v.Variant == name })
}

// flips labels the baseline's reply to each question, and the other reply as that of who.
func (b *builder) flips(quoted []dossier.Flip, who string) (all []flip) {
	for _, f := range quoted {
		all = append(all, flip{f.Item, f.Prompt, reply{f.Before, b.page.Words.Baseline, b.cite(f.Before.Event)}, reply{f.After, who, b.cite(f.After.Event)}, f.Unsteady})
	}
	return all
}
