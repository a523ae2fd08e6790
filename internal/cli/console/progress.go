package console

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"charm.land/lipgloss/v2"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/session/summary"
	"gainsay/projections/sharedstate"
)

// quietFor is the longest that output to a file or pipe stays silent before it repeats the status.
const quietFor = 30 * time.Second

// Progress follows a running session, and prints a line for each decision. On a terminal it keeps one live status line
// below those. Elsewhere it prints a plain line for each attempt.
type Progress struct {
	mu    sync.Mutex
	w     io.Writer
	began time.Time
	// status is the live line that is on the screen.
	status   string
	attempt  *sharedstate.Attempt
	lastSaid time.Time
	// waitingFor is the cause of a wait that has been announced.
	waitingFor string
	// enoughS is the budget that the last warning named.
	enoughS float64
	// warnedOfFidelity says that a warning has named the cost of the fidelity check.
	warnedOfFidelity bool
}

// NewProgress returns a display that writes to w.
func NewProgress(w io.Writer) *Progress { return &Progress{w: w, began: time.Now()} }

// Write prints whole lines above the status line, so that a logger can share the screen.
func (p *Progress) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.say(wording.Printable(strings.TrimSuffix(string(b), "\n")))
	return len(b), nil
}

// Event prints a line for a decision that a person would want to hear of. s has already folded it.
func (p *Progress) Event(e *events.Event, s *sharedstate.State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch data := e.Data.(type) {
	case *events.MeasurementSized:
		p.say(fmt.Sprintf("each measurement is %s: %s", wording.Count(data.Requests, "request"), data.Basis))
	case *events.BaselineEstablished:
		if data.NoisePct != nil {
			p.say(fmt.Sprintf("baseline established over %s, which vary by %s", wording.Count(data.Launches, "launch"), wording.Percent(data.NoisePct)))
		}
		if t := data.Fidelity; t != nil && t.Divergence != nil {
			p.say(fmt.Sprintf("the baseline's replies diverge from its own by %s nats a token", summary.Nats(t.Divergence)))
		}
	case *events.VerdictReached:
		p.say(verdictLine(data, s))
	case *events.SearchPaused:
		p.say("search: " + wording.Printable(data.Detail))
	case *events.ValidationFinished:
		switch {
		case data.GainPct == nil && data.Confirmed:
			p.say("validation: " + summary.OnlyBestMeetsLimits)
		case data.Reused:
			p.say(fmt.Sprintf("no validation is needed: the KEEP's own pairs give %s (95%% interval %s)", wording.Gain(data.GainPct), wording.Interval(data.GainIntervalPct)))
		default:
			p.say(fmt.Sprintf("validation: %s (%s)", wording.Gain(data.GainPct), wording.Interval(data.GainIntervalPct)))
		}
	case *events.LoadMeasured:
		if s.Plan().SeeksCapacity() {
			p.say(faint.Render("  " + searchLine(&data.Metrics, s.Attempt(e.Chain.Name), data.Trial)))
		}
	case *events.NoteRecorded:
		p.say(yellow.Render("note: ") + wording.Printable(s.Notes[len(s.Notes)-1].Text))
	case *events.WindDownStarted:
		p.say("winding down: " + summary.StopWords(data.StopReason))
	case *events.SweepFinished:
		p.say(OneLine(strings.TrimSpace(fmt.Sprintf("sweep %s. %s", data.Status, s.Sweep.Data.Detail))))
	case *events.AttemptRevoked:
		if data.Reason == events.RevokedByLease {
			p.say(fmt.Sprintf("attempt %s is void, because its launcher fell silent", data.Attempt))
		}
	case *events.AttemptEnded:
		if f := data.Failure; f != nil && !f.Cause.BlamesLaunch() && f.Cause != events.Interrupted && !s.Ended.Known() {
			p.say(OneLine(fmt.Sprintf("attempt %s was cut short (%s): %s", e.Chain.Name, summary.ReasonWords(f.Cause), f.Detail)))
		}
	}
}

func verdictLine(v *events.VerdictReached, s *sharedstate.State) string {
	variant, _ := s.Variant(v.Variant)
	if variant.Origin() == events.FromProbe {
		return probeLine(v, variant.Note)
	}
	line := fmt.Sprintf("%s %s: %s", outcome(v.Outcome), OneLine(v.Variant), summary.ReasonWords(v.Reason))
	if v.GainPct != nil {
		line += fmt.Sprintf(", %s (%s)", wording.Gain(v.GainPct), wording.Interval(v.GainIntervalPct))
	}
	if t := v.Fidelity; t != nil && t.Divergence != nil {
		line += ", divergence " + summary.Nats(t.Divergence)
	}
	if v.KeptUnchecked() {
		line += "; " + summary.NotChecked
	}
	if variant.Searched() {
		line += "  " + faint.Render(OneLine(variant.Note))
	}
	return line
}

// Update shows what the session is doing now.
func (p *Progress) Update(view *summary.View) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, a := view.Progress(), view.State.Open()
	if now.Unfinished() && !view.State.WindDown.Known() { // The last screen says the rest.
		costly := ""
		if !p.warnedOfFidelity && !view.State.Baseline.Known() {
			costly = view.CostlyFidelity()
		}
		// A warning of the budget includes it.
		if warned := p.warnOfBudget(now.ShortBudget); costly != "" && !warned {
			warning := newPage(p.w)
			warning.styledProse(yellow, costly)
			p.say(strings.TrimSuffix(warning.String(), "\n"))
		}
		p.warnedOfFidelity = p.warnedOfFidelity || costly != ""
	}
	if now.WaitingFor != nil {
		if *now.WaitingFor != p.waitingFor {
			p.clearStatus()
			p.say("waiting: " + OneLine(*now.WaitingFor))
		}
		p.waitingFor, p.attempt = *now.WaitingFor, nil
		return
	}
	if p.waitingFor = ""; a == nil {
		return
	}
	width := terminalWidth(p.w)
	if width == 0 && a != p.attempt {
		now.Step = new(view.Stage()) // A line that stays says only what has begun.
	}
	line := fmt.Sprintf("[%s] %s", wording.Duration(time.Since(p.began)), OneLine(now.Doing()))
	switch {
	case width > 0:
		p.status = lipgloss.NewStyle().MaxWidth(width - 1).Render(line)
		fmt.Fprint(p.w, clearLine+p.status)
	case a != p.attempt || time.Since(p.lastSaid) > quietFor:
		p.say(line)
	}
	p.attempt = a
}

// warnOfBudget says that the budget is too small, and again if the budget that would do has since changed by a large factor.
func (p *Progress) warnOfBudget(b *summary.ShortBudget) (warned bool) {
	const largeFactor = 2
	if b == nil || p.enoughS > 0 && max(b.EnoughS/p.enoughS, p.enoughS/b.EnoughS) < largeFactor {
		return false
	}
	p.enoughS = b.EnoughS
	warning := newPage(p.w)
	warning.shortBudget(b, true)
	p.say(strings.TrimSuffix(warning.String(), "\n"))
	return true
}

// Close removes the status line.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clearStatus()
}

func (p *Progress) clearStatus() {
	if p.status != "" {
		fmt.Fprint(p.w, clearLine)
		p.status = ""
	}
}

const clearLine = "\r\x1b[2K"

func (p *Progress) say(line string) {
	if p.status != "" {
		fmt.Fprint(p.w, clearLine)
	}
	_, _ = lipgloss.Fprintln(p.w, line) // progress that cannot be shown stops nothing
	fmt.Fprint(p.w, p.status)
	p.lastSaid = time.Now()
}
