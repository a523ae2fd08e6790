package console

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/session/evaluation"
	"gainsay/internal/session/summary"
)

// evaluation prints the baseline's scorecard and where its answers came from, if the session has any.
func (p *page) evaluation(s *summary.Document) {
	card, e := s.Baseline.Accuracy, s.Evaluation
	if card == nil || e == nil {
		return
	}
	p.line("")
	if !card.Complete && (s.Status != events.StatusRunning || e.Ungraded > 0) {
		text := fmt.Sprintf("INCOMPLETE: %d of %d answers are missing, so there is no score.", card.Missing, card.Items)
		if e.Ungraded > 0 {
			text += fmt.Sprintf(" Of those, %d are recorded and wait to be run in the sandbox.", e.Ungraded)
		}
		p.prose("", yellow.Render(text))
	}
	p.table("", "lrrrrrrrrr", cardHeader("task"), [][]string{cardRow(s.Task.Name, *card, e.Itemised)})
	p.measures(s)
	if e.Reference != nil {
		p.prose("", referenceLine(e.Reference))
	}
	var rows [][]string
	for _, r := range e.Reported {
		rows = append(rows, []string{OneLine(r.Task), OneLine(r.Measure), wording.Figure(&r.Value), wording.Figure(r.Stderr), orDash(r.Items)})
	}
	p.nextTable("llrrr", []string{"as reported", "measure", "value", "stderr", "items"}, rows)
	p.provenance(s)
}

func cardHeader(first string) []string {
	return []string{first, "items", "correct", "wrong", "empty", "truncated", "errored", "missing", "score", "score_answered"}
}

// cardRow is a scorecard as a table row. It has question marks where the source does not count the kinds of failure
// separately.
func cardRow(name string, card events.Scorecard, itemised bool) []string {
	failures := []string{"?", "?", "?"}
	if itemised {
		failures = numbers(card.Empty, card.Truncated, card.Errored)
	}
	return slices.Concat([]string{OneLine(name)}, numbers(card.Items, card.Correct, card.Wrong), failures,
		[]string{strconv.Itoa(card.Missing), wording.Share(card.Score), wording.Share(card.ScoreAnswered)})
}

func (p *page) measures(s *summary.Document) {
	var parts []string
	e := s.Evaluation
	if e.Scoring != nil {
		parts = append(parts, "scored by "+OneLine(*e.Scoring))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Marks)) {
		parts = append(parts, OneLine(name)+": "+wording.Share(new(e.Marks[name])))
	}
	if _, isCode := e.Marks["base"]; isCode || s.Task.Repeats > 1 {
		byNumber := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
		for _, k := range slices.SortedFunc(maps.Keys(e.PassAt), byNumber) {
			parts = append(parts, "pass@"+OneLine(k)+": "+wording.Share(new(e.PassAt[k])))
		}
	}
	if len(parts) > 0 {
		p.prose("", strings.Join(parts, "; "))
	}
}

func referenceLine(r *summary.Reference) string {
	stated := "the stated baseline score of " + wording.Share(&r.BaselineScore)
	if r.Difference == nil {
		return "There is no score to hold against " + stated + "."
	}
	line := fmt.Sprintf("%+.1f points against %s", 100**r.Difference, stated)
	if r.P != nil {
		line += fmt.Sprintf(" (the score's 95%% interval is %s to %s; exact binomial p = %s)", wording.Share(&r.ScoreInterval[0]), wording.Share(&r.ScoreInterval[1]), wording.PValue(*r.P))
	}
	return line + ". That score was not measured here, so nothing is paired."
}

func (p *page) provenance(s *summary.Document) {
	from := s.Evaluation.Provenance
	server, idle, stderr := orDash(from.URL), wording.Unmeasured, "none recorded"
	if from.ServerCommand != nil {
		server = OneLine(recipe.Shell(from.ServerCommand, nil, nil))
	}
	if from.CPUIdlePct != nil {
		idle = fmt.Sprintf("%.0f%%", *from.CPUIdlePct)
	}
	if len(from.ServerStderr) > 0 {
		stderr = "gainsay logs " + summary.ShortID(s.Session)
	}
	model := cmp.Or(from.Model, &events.Model{Name: wording.Unmeasured})
	p.line("")
	for _, row := range [][2]string{
		{"Server", server},
		{"Runtime", orDash(from.Runtime) + ", version " + orDash(from.EngineVersion)},
		{"Model", OneLine(model.Name) + ", SHA-256 " + orDash(model.SHA256)},
		{"Data", orDash(from.DataHash)},
		{"Token limit", orDash(from.MaxTokens)},
		{"Host", orDash(from.Host) + ", CPU idle " + idle},
		{"Gainsay", OneLine(from.GainsayVersion) + ", commit " + orDash(from.GainsayCommit)},
		{"Stderr", stderr},
	} {
		p.line("%s%s", faint.Render(fmt.Sprintf("%-13s", row[0])), row[1])
	}
}

// DryRun prints what an evaluation would launch, and its first requests.
func DryRun(w io.Writer, dry *evaluation.DryRun) error {
	const shown = 3
	p := newPage(w)
	p.line("%s: %s, each asked %s, at temperature 0 with a limit of %s", bold.Render(dry.Task.Name),
		wording.Count(dry.Task.Items, "item"), wording.Count(dry.Task.Repeats, "time"), wording.Count(dry.MaxTokens, "token"))
	p.line("Server  %s\nData    %s", orDash(cmp.Or(dry.Command, dry.URL)), dry.DataHash)
	for _, key := range slices.Sorted(maps.Keys(dry.ExtraBody)) {
		p.line("Body    %s: %s", OneLine(key), OneLine(string(dry.ExtraBody[key])))
	}
	for _, r := range dry.Requests[:min(shown, len(dry.Requests))] {
		p.line("\n%s (%s)", bold.Render("Item "+OneLine(r.ItemID)), r.Form)
		p.line("  %s", strings.ReplaceAll(wording.Printable(r.Prompt), "\n", "\n  "))
		for _, c := range r.Continuations {
			p.line("  %s %q", faint.Render("continuation"), c)
		}
		for _, line := range r.ScoreLines {
			p.line("  %s %s", faint.Render("request"), line)
		}
		if len(r.Stop) > 0 {
			p.line("  %s %q", faint.Render("stop"), r.Stop)
		}
	}
	p.line("")
	if more := len(dry.Requests) - shown; more > 0 {
		p.line("--json lists the other %d.", more)
	}
	p.line("Nothing was sent, launched or stored.")
	return p.flush(w)
}
