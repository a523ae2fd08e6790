package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
)

// fact is a named value in a list.
type fact struct{ Name, Value, Link string }

// facts says what was measured, and on what.
func (b *builder) facts() []fact {
	plan, started := b.State.Plan(), b.cite(b.State.Started.Ref.ID)
	var all []fact
	add := func(name, value, link string) {
		if value != "" && !slices.ContainsFunc(all, func(f fact) bool { return f.Name == name && f.Value == value }) {
			all = append(all, fact{name, value, link})
		}
	}
	for _, a := range b.State.OfPurpose(events.ForBaseline) {
		for _, t := range a.Trials {
			if ready := t.Ready.Data; ready != nil && len(all) == 0 {
				engine := t.Launch.Engine
				if ready.EngineVersion != nil {
					engine += " " + *ready.EngineVersion
				}
				add("Model", ready.Model.Name, b.cite(t.Ready.Ref.ID))
				add("Engine", engine, b.cite(t.Ready.Ref.ID))
				// The host of a running server's trials is only the client's.
				if !plan.Server.IsRunning() {
					add("Hardware", hardware(a.Claim.Data.Host), b.cite(a.Claim.Ref.ID))
				}
			}
		}
	}
	if plan.Server.IsRunning() {
		add(b.page.Words.Baseline, *plan.Server.URL, started)
		for _, v := range plan.Variants {
			if v.Running != nil {
				add(v.Name, v.Running.URL, started)
				if model := b.ModelOf(v.Name); model != b.ModelOf("") {
					add("Model of "+v.Name, model, started)
				}
			}
		}
	}
	if w := plan.Workload; w != nil {
		add("Workload", workloadWords(w, plan.SeeksCapacity()), started)
		add("Graded on", summary.MeasureOf(plan.Grading.Objective).Name+perGPU(plan), started)
		if guard := b.page.Grading.TputGuard; guard.Enabled {
			add("Guard", "total throughput within "+wording.Percent(guard.NoisePct), started)
		}
		for _, key := range slices.Sorted(maps.Keys(plan.Grading.Limits)) {
			add("Limit on "+summary.ShortName(key), fmt.Sprintf("%g %s", plan.Grading.Limits[key], summary.MeasureOf(key).Unit), started)
		}
	}
	return all
}

func perGPU(plan *events.Plan) string {
	if plan.Grading.PerGPU {
		return " per GPU"
	}
	return ""
}

func hardware(h events.Host) string {
	if len(h.GPUs) > 0 {
		return fmt.Sprintf("%d × %s", len(h.GPUs), h.GPUs[0].Name)
	}
	if h.CPU != nil {
		return *h.CPU + ", " + count(h.Cores, "core")
	}
	return h.Arch + ", " + count(h.Cores, "core")
}

func workloadWords(w *events.Workload, searched bool) string {
	span := func(r events.Range) string {
		if r.Min == r.Max {
			return number(&r.Min)
		}
		return number(&r.Min) + "–" + number(&r.Max)
	}
	words := w.Kind
	if w.Kind == events.KindSynthetic && w.OutputTokens != nil {
		words += fmt.Sprintf(", %s tokens in and %s out", span(w.InputTokens), span(*w.OutputTokens))
	}
	if w.SharedPrefixTokens > 0 {
		words += ", a shared prefix of " + count(w.SharedPrefixTokens, "token")
	}
	if len(w.ExtraBody) > 0 {
		words += ", with " + strings.Join(slices.Sorted(maps.Keys(w.ExtraBody)), ", ")
	}
	if w.Rate != nil {
		return fmt.Sprintf("%s, %g requests/s", words, *w.Rate)
	}
	if w.Uncapped || searched {
		return words
	}
	return fmt.Sprintf("%s, %d at once", words, w.Concurrency)
}

// remarks returns those of the session's notes that are not among the caveats already.
func (b *builder) remarks() (all []string) {
	for _, n := range b.page.Notes {
		if !slices.ContainsFunc(b.page.Caveats, func(c caveat) bool { return strings.Contains(c.Text, n.Text) }) {
			all = withRemarks(all, n.Text)
		}
	}
	return all
}

// withRemarks appends those of the texts that are not in the list yet.
func withRemarks(list []string, texts ...string) []string {
	for _, text := range texts {
		if !slices.Contains(list, capital(text)) {
			list = append(list, capital(text))
		}
	}
	return list
}
