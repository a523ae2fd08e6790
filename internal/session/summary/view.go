package summary

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/explain"
	"gainsay/internal/verdict/rules"
	"gainsay/projections/evidence"
	"gainsay/projections/grading"
	"gainsay/projections/scorecard"
	"gainsay/projections/sharedstate"
)

// View folds one session into the projections that its summary needs. The zero View is ready for use.
type View struct {
	State   sharedstate.State
	Grading grading.Record
	Answers scorecard.Book
	// Document is the last event of the report service's chain.
	Document *events.Event
	// Redacted says that the events have lost the text of requests and replies, and that their blobs may be absent.
	Redacted bool
	// Provisional holds grades that were worked out in memory for answers that the scorer has not graded yet.
	Provisional map[events.Ref]events.Grade
	// Presence says whether anything is running the session now.
	Presence Presence
	// CommandLine, unless it is nil, writes a gainsay command with the flags that name this session's store.
	CommandLine func(args ...string) string
}

// Apply folds in the session's next event. The state gets each conclusion with its sentences filled in.
func (v *View) Apply(e *events.Event) error {
	v.Redacted = v.Redacted || e.Redacted
	e = explain.Event(&v.State, e)
	if err := v.State.Apply(e); err != nil {
		return err
	}
	v.Grading.Apply(e)
	if e.Chain.Writer == events.Report {
		v.Document = e
	}
	return v.Answers.Apply(e)
}

// Session returns the document. The session must have started.
func (v *View) Session() *Document {
	s := &v.State
	var doc *Document
	if im := s.Imported; im.Known() {
		doc = OfImport(im.Data, im.Ref.ID)
	} else {
		doc = v.measured()
	}
	doc.Session, doc.Progress, doc.StartedAt, doc.Redacted = s.Session, v.Progress(), s.Started.Time, v.Redacted
	if doc.Sizing, doc.Layouts = SizingOf(s.Plan()), []Layout{}; doc.Sizing != nil {
		v.addCapacity(doc)
	}
	if ended := s.Ended.Data; ended != nil {
		doc.StopReason = &ended.StopReason
		doc.Detail = ptr.NonZero(ended.Detail)
	}
	if withdrawn := s.Withdrawn.Data; withdrawn != nil {
		doc.Detail = &withdrawn.Reason
	}
	doc.Kind, doc.Model = v.kind(), ptr.NonZero(cmp.Or(v.ModelOf(""), ptr.Value(ptr.Value(doc.Imported).Model).Name))
	doc.Result = v.Result(doc)
	return doc
}

// measured is the document of a session that Gainsay ran.
func (v *View) measured() *Document {
	s, plan := &v.State, v.State.Plan()
	doc := &Document{
		Name: plan.Name, Mode: plan.Grading.Mode, ChargedS: s.Charged.Seconds(), Launches: s.Launches, Simulated: s.Simulated,
		Grading: GradingOf(v.Grading.Asked), Task: TaskOf(plan.Accuracy), Fidelity: FidelityOf(rules.For(s).Fidelity()),
		Baseline: v.baseline(), Verdicts: []Verdict{}, Best: v.best(), Sweep: s.Sweep.Data, Pending: []string{},
		Notes: []events.NoteRecorded{},
	}
	if plan.Server.IsRunning() {
		doc.Running, doc.Baseline.URL = true, plan.Server.URL
	}
	measured := 0
	for _, verdict := range s.Verdicts {
		row := Verdict{ID: verdict.Ref.ID, VerdictReached: *verdict.Data}
		variant, _ := s.Variant(row.Variant)
		row.Origin, row.Note = variant.Origin(), variant.Note
		if ran := lastStart(s.OfVariant(row.Variant), events.Candidate, row.Launch); ran != nil {
			row.Argv = ran.Argv
		}
		if row.GainPct != nil && row.Origin != events.FromProbe {
			measured++
		}
		doc.Verdicts = append(doc.Verdicts, row)
	}
	doc.ExpectedFalseKeeps = float64(measured) * plan.Grading.FalseKeepRate
	for _, variant := range s.Pending() {
		doc.Pending = append(doc.Pending, variant.Name)
	}
	for _, text := range plan.Notes {
		doc.Notes = append(doc.Notes, events.NoteRecorded{Code: "plan", Text: text})
	}
	doc.Notes = append(append(doc.Notes, workloadNotes(s)...), s.Notes...)
	doc.addEarlier(s)
	doc.Validation, doc.Search = v.validation(doc), v.search(doc)
	var mixed string
	if doc.Evaluation, mixed = v.evaluation(); mixed != "" {
		doc.Notes = append(doc.Notes, events.NoteRecorded{Code: "model_changed", Text: mixed})
	}
	return doc
}

// workloadNotes returns the notes of the baseline's first measurement, such as that a trace was scaled.
func workloadNotes(s *sharedstate.State) (notes []events.NoteRecorded) {
	for _, a := range s.OfPurpose(events.ForBaseline) {
		if a.Measured() {
			first := a.Trials[0].Measured[0]
			for _, text := range slices.Concat(first.Notes, first.Metrics.Notes) {
				if note := (events.NoteRecorded{Code: "workload", Text: text}); !slices.Contains(notes, note) && !slices.Contains(s.Plan().Notes, text) {
					notes = append(notes, note)
				}
			}
			break
		}
	}
	return notes
}

// GradingOf describes what a session asked to be graded on.
func GradingOf(asked events.Grading) Grading {
	axis := grading.Resolve(asked, nil, nil)
	return Grading{asked.BenchmarkMode, axis.Objective, Guard{axis.Guarded, &axis.BandPct}}
}

// TaskOf describes an accuracy check, or returns nil when there is none.
func TaskOf(a *events.Accuracy) *Task {
	if a == nil {
		return nil
	}
	return &Task{a.Task, a.Items, a.Repeats, a.MaxDropPct}
}

// lastStart returns the latest start of a launch on one side of the attempts. It prefers a start after which the
// server became ready.
func lastStart(attempts []*sharedstate.Attempt, side events.Side, launch *events.Launch) *events.TrialStarted {
	var started *events.TrialStarted
	for _, a := range slices.Backward(attempts) {
		switch t := a.Side(side); {
		case t == nil || !t.Started.Known() || !sameLaunch(t, launch):
		case t.Ready.Known():
			return t.Started.Data
		case started == nil:
			started = t.Started.Data
		}
	}
	return started
}

func sameLaunch(t *evidence.Trial, launch *events.Launch) bool {
	return reflect.DeepEqual(&t.Launch, launch)
}

func (v *View) baseline() Baseline {
	var b Baseline
	if ran := lastStart(v.State.OfPurpose(events.ForBaseline), events.Anchor, &v.State.Plan().Server.Baseline); ran != nil {
		b.Argv = ran.Argv
	}
	if established := v.State.Baseline.Data; established != nil {
		b.Metrics, b.Accuracy, b.NoisePct, b.FlipPct = established.Metrics, established.Accuracy, established.NoisePct, established.FlipPct
		b.Fidelity = established.Fidelity
		if r := rules.For(&v.State); b.NoisePct != nil && established.Launches <= rules.BaselineLaunches {
			if noise := r.History().Noise(r.Axis); noise.DF > 1 {
				b.NoisePct = new(100 * noise.SD) // Two launches say little about it.
			}
		}
	} else if sitting := v.Sitting(""); sitting != nil {
		b.Accuracy = new(sitting.Sheet().Card())
	}
	return b
}

func (v *View) validation(doc *Document) Validation {
	out := Validation{Notes: []string{}}
	if fact := v.State.Validation; fact.Known() {
		out.ID, out.Comparison, out.BaselineMetrics, out.Confirmed = &fact.Ref.ID, fact.Data.Comparison, fact.Data.BaselineMetrics, fact.Data.Confirmed
		out.Reused = fact.Data.Reused
		switch {
		case fact.Data.Problem != nil:
			out.Notes = append(out.Notes, fmt.Sprintf("The validation ended early: %s.", *fact.Data.Problem))
		case !out.Confirmed && out.GainPct == nil && v.State.Plan().SeeksCapacity():
			out.Notes = append(out.Notes, "The recipe is unconfirmed: in some of the validation's launches, no rate met the limits.")
		case !out.Confirmed:
			out.Notes = append(out.Notes, "The recipe is unconfirmed: the validation's interval does not lie above zero.")
		}
	}
	if len(doc.Best.Stack) > 0 && !doc.Best.AccuracyChecked {
		out.Notes = append(out.Notes, "The recipe's accuracy was not checked.")
	}
	out.Notes = append(out.Notes, v.Grading.Notes()...)
	for _, n := range v.State.Notes {
		out.Notes = append(out.Notes, n.Code)
	}
	return out
}
