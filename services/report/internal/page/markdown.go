package page

import (
	"fmt"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/services/report/internal/dossier"
)

const (
	// maxMarkdown leaves room for the footer and a caller's own lines within the 65,536 characters of a comment on GitHub.
	maxMarkdown = 50_000
	// maxListed bounds the variants that are listed, and maxBlock the bytes of a launch line or a sentence.
	maxListed = 30
	maxBlock  = 4000
)

var toneMarks = map[string]string{good: "✅ ", warn: "⚠️ ", bad: "❌ "}

// markdown is a document as a list of blocks.
type markdown struct {
	*sessionPage
	blocks []string
}

// Markdown returns a session's result for a pull request or a job summary. The dossier must be of redacted events.
func Markdown(d *dossier.Dossier) []byte {
	m := &markdown{sessionPage: briefOf(d)}
	m.result()
	m.sizing()
	m.comparisons()
	m.tiles()
	m.bottlenecks()
	m.variants(d.Undecided(m.Document))
	m.recipe()
	// The blocks are in order of importance, and each is whole, so any that do not fit can be left off the end.
	var out strings.Builder
	for _, block := range m.blocks {
		if out.Len()+len(block) > maxMarkdown {
			out.WriteString("The rest is left out for its length.\n\n")
			break
		}
		out.WriteString(block + "\n\n")
	}
	out.WriteString(m.footer())
	return []byte(out.String())
}

func (m *markdown) addf(format string, args ...any) {
	m.blocks = append(m.blocks, fmt.Sprintf(format, args...))
}

// sentence is [prose] of bounded length.
func sentence(text string) string {
	if len(text) > maxBlock {
		text = strings.ToValidUTF8(text[:maxBlock], "") + "…"
	}
	return prose(text)
}

// table adds a table whose cells are Markdown already. align has l or r for each column.
func (m *markdown) table(align string, rows ...[]string) {
	var rule, lines []string
	for _, side := range align {
		rule = append(rule, map[rune]string{'l': "---", 'r': "--:"}[side])
	}
	for _, row := range slices.Insert(rows, 1, rule) {
		line := "|"
		for _, cell := range row {
			line += " " + inCell.Replace(cell) + " |"
		}
		lines = append(lines, line)
	}
	m.addf("%s", strings.Join(lines, "\n"))
}

func (m *markdown) result() {
	tone, claim := string(m.Result.Tone), m.Result.Line()
	if status := capital(string(m.Status)); m.Status != events.StatusCompleted && m.Result.Figure != status {
		claim = status + " · " + claim
	}
	if m.Unfinished() {
		tone = warn // Whatever it has found so far, it must not look like a pass.
	}
	if m.Simulated {
		claim += " (simulated)"
	}
	m.addf("## %s%s", toneMarks[tone], sentence(claim))
	m.addf("%s · %s", code(m.Name), sentence(m.Result.Basis+" "+strings.TrimPrefix(m.Spent+".", ".")))
	if m.Resume != nil {
		m.addf("It stopped at %s. %s goes on with it.", prose(*m.Step), code(*m.Resume))
	} else if doing := m.Doing(); doing != "" {
		m.addf("%s.", sentence(capital(doing)))
	}
	for _, c := range m.Caveats {
		m.addf("> **%s.** %s", c.Title, sentence(c.Text))
	}
	if short := m.ShortBudget; short != nil {
		m.addf("> **A short budget.** %s", sentence(short.Text))
		if short.Command != nil {
			m.addf("%s", fenced("sh", *short.Command))
		}
	}
}

func (m *markdown) sizing() {
	a := m.Deployment
	if a == nil {
		return
	}
	var rows [][]string
	for _, cells := range slices.Insert(slices.Clone(a.Rows), 0, append([]string{""}, a.Columns...)) {
		var row []string
		for i, cell := range cells {
			if i == 0 || rows == nil {
				cell = capital(cell)
			}
			row = append(row, prose(shortened(cell)))
		}
		rows = append(rows, row)
	}
	m.table("l"+strings.Repeat("r", len(a.Columns)), rows...)
	if a.Remarks != nil {
		m.addf("%s", sentence(strings.Join(a.Remarks, " ")))
	}
}

func (m *markdown) comparisons() {
	for _, c := range m.Comparisons {
		rows := [][]string{{"", code(c.Anchor), code(c.Candidate), "Change", "Interval"}}
		for _, r := range c.Figures {
			rows = append(rows, []string{prose(r.Name + ", " + r.Unit), r.Anchor, r.Candidate, r.Change, r.Interval})
		}
		if c.Candidate == "" {
			for i := range rows {
				rows[i] = rows[i][:2]
			}
		}
		m.table("lrrrr"[:len(rows[0])], rows...)
		rows = [][]string{append([]string{"Guard"}, append(rows[0][1:], "Allowed", "Result")...)}
		for _, r := range c.Guards {
			rows = append(rows, []string{prose(r.Name + ", " + r.Unit), r.Anchor, r.Candidate, r.Change, r.Interval, r.Bound, toneMarks[r.Tone] + r.Status})
		}
		if c.Guards != nil {
			m.table("lrrrrrl", rows...)
		}
		m.addf("%s", c.Caption)
		if c.Fidelity != "" {
			m.addf("**Fidelity.** %s", prose(c.Fidelity))
		}
	}
}

func (m *markdown) tiles() {
	var lines []string
	for _, t := range m.Tiles {
		lines = append(lines, fmt.Sprintf("- **%s:** %s. %s", prose(t.Title), prose(t.Figure+" "+t.Unit), sentence(t.Text)))
	}
	if lines != nil {
		m.addf("%s", strings.Join(lines, "\n"))
	}
}

func (m *markdown) bottlenecks() {
	var lines []string
	for _, b := range m.Bottlenecks {
		line := fmt.Sprintf("- %s: **%s.** %s", code(b.Of), prose(b.Name), sentence(b.Evidence))
		if b.Advice != "" {
			line += " " + sentence(b.Advice)
		}
		lines = append(lines, line)
	}
	if lines != nil {
		m.addf("### Bottleneck\n\n%s", strings.Join(lines, "\n"))
	}
}

func (m *markdown) variants(undecided []string) {
	tried := m.Weightiest()
	// The headline of two running servers is their one verdict.
	if len(tried)+len(undecided) == 0 || m.Running && m.Mode == events.ModeRegression && m.StopReason != nil && len(tried) == 1 && len(undecided) == 0 {
		return
	}
	rows := [][]string{{"Variant", "Verdict", "Gain", "Interval", "Why"}}
	for _, v := range tried[:min(len(tried), maxListed)] {
		why := v.Detail
		if v.Origin == events.FromSearch {
			why = v.Note + ". " + why
		}
		if m.Imported != nil {
			why = "The source’s own verdict."
		}
		rows = append(rows, []string{
			code(v.Variant), prose(string(v.Outcome) + ": " + summary.ReasonWords(v.Reason)), wording.Gain(v.GainPct), wording.Interval(v.GainIntervalPct), prose(shortened(why)),
		})
	}
	for _, name := range undecided[:min(len(undecided), maxListed+1-len(rows))] {
		rows = append(rows, []string{code(name), "undecided", wording.Unmeasured, wording.Unmeasured, ""})
	}
	m.addf("### Verdicts")
	m.table("llrrl", rows...)
	if more := len(tried) + len(undecided) - (len(rows) - 1); more > 0 {
		m.addf("The table leaves out %s.", count(more, "more variant"))
	}
	if which := m.WhichInterval(); which != "" {
		m.addf("%s", prose(which))
	}
}

// shortened bounds the text of a cell.
func shortened(text string) string {
	const most = 400
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + " …"
}

func (m *markdown) recipe() {
	if m.Recipe == nil || m.Mode == events.ModeRegression {
		return
	}
	line, diff := *m.Best.Recipe, strings.Join(m.Best.DiffLines(), "\n")
	if len(line) > maxBlock || len(diff) > maxBlock {
		m.addf("### %s\n\nIt is too long to show. `gainsay recipe` prints it.", m.RecipeTitle())
		return
	}
	m.addf("### %s\n\n%s", m.RecipeTitle(), fenced("sh", line))
	if diff != "" {
		m.addf("%s:\n\n%s", summary.DiffTitle, fenced("diff", diff))
	}
	rows := [][]string{{"Change", summary.SharesTitle}}
	for _, share := range m.Recipe.Shares[:min(len(m.Recipe.Shares), maxListed)] {
		rows = append(rows, []string{code(shortened(share.Change)), share.Text()})
	}
	if len(rows) > 1 {
		m.table("lr", rows...)
	}
}

func (m *markdown) footer() string {
	var text strings.Builder
	text.WriteString("---\n\nGainsay " + code(m.Started.Version))
	for _, f := range m.Facts {
		if text.Len() > maxBlock {
			break
		} else if strings.Contains(f.Value, "://") {
			continue // A pull request may be public, and the servers' addresses are not.
		}
		fmt.Fprintf(&text, " · %s: %s", prose(shortened(f.Name)), prose(shortened(f.Value)))
	}
	fmt.Fprintf(&text, "\n\nServers’ errors are left out, since they can quote a request. %s has them.\n", code(m.Command("show")))
	return text.String()
}
