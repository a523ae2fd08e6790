// Package evaluation holds one pass through a task in one shape, whether Gainsay
// asked the questions or another tool did. It also settles whether two passes are
// the same evidence, and whether they answered the same items.
package evaluation

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/session/summary"
	"gainsay/projections/scorecard"
)

// Run is one pass through a task.
type Run struct {
	Header
	Items, Repeats int
	// Data names the items; it is empty when only the answers' own hashes do.
	Data string
	// Scoring is the measure that counts, and MaxTokens the token limit. Both are zero when unknown.
	Scoring   string
	MaxTokens int
	// Answers is by question, and nil when the source has only totals.
	Answers []events.GradedAnswer

	// GradedHere is false when the grades are another tool's.
	GradedHere bool
	files      []events.SourceFile
}

// Header names a run and gives its totals.
type Header struct {
	Name string `json:"name"`
	// Session is null for files that were read without being imported.
	Session *string `json:"session"`
	// Variant is null for a session's baseline.
	Variant   *string          `json:"variant"`
	Model     string           `json:"model"`
	Runtime   string           `json:"runtime"`
	Task      string           `json:"task"`
	Scorecard events.Scorecard `json:"scorecard"`
	// Itemised is false when there are only totals, so that wrong includes any empty and truncated replies.
	Itemised  bool `json:"itemised"`
	Imported  bool `json:"imported"`
	Simulated bool `json:"simulated"`
	// Withdrawn is the reason why its figures should not be used.
	Withdrawn *string `json:"withdrawn"`
}

const unknown = "unknown"

// FromImport returns the run of an import that has an evaluation.
func FromImport(im *events.SessionImported, answers []events.GradedAnswer) *Run {
	e := im.Evaluation
	r := &Run{
		Header: Header{Name: im.Name, Model: im.Name, Runtime: cmp.Or(ptr.Value(im.Runtime), unknown), Task: e.Task, Scorecard: e.Scorecard, Imported: true},
		Items:  e.Items, Repeats: e.Repeats, Data: ptr.Value(e.DataHash), Scoring: ptr.Value(e.Scoring), MaxTokens: ptr.Value(e.MaxTokens),
		Answers: answers, GradedHere: e.Rescored, files: im.Source.Files,
	}
	r.Itemised = answers != nil || e.Answers != nil
	if im.Model != nil {
		r.Model = cmp.Or(im.Model.Name, r.Model)
	}
	return r
}

// Load returns the answers of a session's baseline, or of one of its variants.
func Load(ctx context.Context, log *eventlog.Log, view *summary.View, variant string) (r *Run, err error) {
	doc := view.Session()
	switch im := view.State.Imported.Data; {
	case doc.Evaluation == nil:
		return nil, badinput.Errorf("'gainsay eval' makes one, and 'gainsay sessions' shows which have a score", "session %s (%s) holds no evaluation", doc.Name, doc.Session)
	case variant != "" && !answered(view.Answers.First(variant)):
		return nil, badinput.Errorf("only a variant that reached the accuracy check has answers", "session %s has no answers of a variant %q", doc.Name, variant)
	case im != nil:
		r, err = loadImported(ctx, log, im)
	default:
		r, err = loadAsked(ctx, log, view, doc, variant)
	}
	if err != nil {
		return nil, errors.Wrapf(err, "reading the answers of session %s", doc.Session)
	}
	r.Session = &doc.Session
	if withdrawn := view.State.Withdrawn.Data; withdrawn != nil {
		r.Withdrawn = &withdrawn.Reason
	}
	return r, nil
}

// answered is false for a variant whose server never came up, though its sitting was requested.
func answered(s *scorecard.Sitting) bool {
	return s != nil && slices.ContainsFunc(s.Answers, func(a *scorecard.Answer) bool { return a != nil })
}

func loadImported(ctx context.Context, log *eventlog.Log, im *events.SessionImported) (*Run, error) {
	r := FromImport(im, nil)
	if im.Evaluation.Answers == nil {
		return r, nil
	}
	lines, err := log.GetBlob(ctx, *im.Evaluation.Answers)
	for dec := json.NewDecoder(bytes.NewReader(lines)); err == nil && dec.More(); {
		var a events.GradedAnswer
		err = dec.Decode(&a)
		r.Answers = append(r.Answers, a)
	}
	if err == nil && (r.Items < 1 || len(r.Answers) < r.Items) {
		err = errors.Newf("there are %d for %d items", len(r.Answers), r.Items)
	}
	return r, err
}

func loadAsked(ctx context.Context, log *eventlog.Log, view *summary.View, doc *summary.Session, variant string) (_ *Run, err error) {
	spec, provenance, sitting := view.State.Plan().Accuracy, doc.Evaluation.Provenance, view.Sitting(variant)
	r := &Run{
		Header: Header{Name: doc.Name, Runtime: cmp.Or(ptr.Value(provenance.Runtime), unknown), Task: spec.Task, Scorecard: sitting.Sheet().Card(), Simulated: doc.Simulated},
		Items:  spec.Items, Repeats: max(spec.Repeats, 1), Data: summary.DataHash(spec), Scoring: ptr.Value(doc.Evaluation.Scoring), MaxTokens: spec.MaxTokens,
		GradedHere: true,
	}
	r.Model, r.Itemised = cmp.Or(ptr.Value(provenance.Model).Name, doc.Name), true
	if variant != "" {
		r.Name, r.Runtime, r.Variant = r.Name+":"+variant, r.Runtime+" + "+variant, &variant
	}
	var data []byte
	if spec.Data != nil {
		if data, err = log.GetBlob(ctx, *spec.Data); err != nil {
			return nil, err
		}
	}
	if strings.HasPrefix(spec.Task, "humaneval") {
		r.Data = fmt.Sprintf("md5:%x", md5.Sum(data)) // as EvalPlus names it
	}
	t, err := task.Open(*spec, data)
	if err != nil {
		return nil, err
	}
	for q, recorded := range sitting.Answers {
		a := events.GradedAnswer{ItemID: t.ID(q % r.Items), Status: events.Missing}
		if q < r.Items && spec.Data != nil {
			a.PromptSHA256 = new(fmt.Sprintf("%x", sha256.Sum256([]byte(t.Question(q).Prompt))))
		}
		if recorded != nil && recorded.Grade != nil {
			a.Status = recorded.Grade.Status
			a.Detail = recorded.Grade.Detail
			a.Marks = recorded.Grade.Marks
			if n := len(recorded.Tries); n > 0 {
				a.Text, a.LogProbs = recorded.Tries[n-1].Text, recorded.Tries[n-1].LogProbs
			}
		}
		r.Answers = append(r.Answers, a)
	}
	return r, nil
}
