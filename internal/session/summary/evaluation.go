package summary

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/verdict/stats"
	"gainsay/projections/scorecard"
)

// Evaluation holds the details of the baseline's accuracy check that its scorecard has no field for.
type Evaluation struct {
	// Scoring names the measure that the scorecard counts, where the task has several.
	Scoring *string `json:"scoring"`
	// Marks gives, for each of the task's measures, the share of all questions that passed it; null without a score.
	Marks map[string]float64 `json:"marks"`
	// PassAt maps k to pass@k; null without a score.
	PassAt map[string]float64 `json:"pass_at"`
	// Itemised is false when an import has only totals, so that wrong includes any empty and truncated replies.
	Itemised bool `json:"itemised"`
	// Ungraded counts the recorded answers that wait for the scorer. The scorecard has them as missing.
	Ungraded int `json:"ungraded"`
	// Reported holds the scores that an import's source states.
	Reported   []events.ReportedScore `json:"reported"`
	Reference  *Reference             `json:"reference"`
	Provenance Provenance             `json:"provenance"`

	// GradedHere is false when the grades are another tool's.
	GradedHere bool `json:"-"`
	// AnswersBlob holds the graded answers when they are not events, and DataBlob the task's items. Either may be nil.
	AnswersBlob *events.Blob `json:"-"`
	DataBlob    *events.Blob `json:"-"`
	// Files are those that the answers were read from, if any.
	Files []events.SourceFile `json:"-"`
}

// Reference compares a measured score with one that the user only stated.
type Reference struct {
	BaselineScore float64 `json:"baseline_score"`
	// Difference is the score less BaselineScore; null without a score.
	Difference *float64 `json:"difference"`
	// ScoreInterval is the score's exact 95 % interval. It and P are null with repeats, whose replies are not independent.
	ScoreInterval *[2]float64 `json:"score_interval"`
	// P is the exact two-sided binomial p-value, which treats BaselineScore as exact.
	P *float64 `json:"p"`
}

// Provenance says what produced the baseline's answers. After a resume, it describes the last launch that answered.
type Provenance struct {
	// ServerCommand is null for a server that Gainsay did not launch.
	ServerCommand  []string      `json:"server_command"`
	URL            *string       `json:"url"`
	Runtime        *string       `json:"runtime"`
	EngineVersion  *string       `json:"engine_version"`
	GainsayVersion string        `json:"gainsay_version"`
	GainsayCommit  *string       `json:"gainsay_commit"`
	Model          *events.Model `json:"model"`
	// DataHash is sha256:HEX, or md5:HEX where that is all that an import has.
	DataHash   *string  `json:"data_hash"`
	MaxTokens  *int     `json:"max_tokens"`
	Host       *string  `json:"host"`
	CPUIdlePct *float64 `json:"cpu_idle_pct"`
	// ServerStderr has a blob for each launch that answered and wrote any. `gainsay logs` prints them.
	ServerStderr []events.Blob `json:"server_stderr"`
}

// AgainstStatedScore compares a scorecard with a stated score.
func AgainstStatedScore(card events.Scorecard, repeats int, baselineScore float64) *Reference {
	r := &Reference{BaselineScore: baselineScore}
	if card.Score == nil {
		return r
	}
	r.Difference = new(*card.Score - baselineScore)
	if repeats <= 1 {
		r.ScoreInterval, r.P = new(stats.BinomialInterval(card.Correct, card.Items)), new(stats.Binomial(card.Correct, card.Items, baselineScore))
	}
	return r
}

// DataHash identifies a task's items by the hash of their stored data, or of the settings that generate them.
func DataHash(spec *events.Accuracy) string {
	if spec.Data != nil {
		return "sha256:" + spec.Data.SHA256
	}
	settings, _ := json.Marshal([]any{spec.Task, spec.Seed, spec.Items, spec.Keys, spec.ContextTokens}) // text and integers always encode
	return fmt.Sprintf("sha256:%x", sha256.Sum256(settings))
}

// Sitting returns the first sitting of a variant, or of the baseline for the empty name, including the grades in
// [View.Provisional]. It is nil when there is none.
func (v *View) Sitting(variant string) *scorecard.Sitting {
	sitting := v.Answers.First(variant)
	if variant == "" {
		sitting = v.Answers.Sitting(scorecard.Key{})
	}
	if sitting == nil {
		return nil
	}
	for _, a := range sitting.Ungraded() {
		if g, ok := v.Provisional[a.Ref]; ok {
			a.Grade = &g
		}
	}
	return sitting
}

// evaluation also returns a note when the answers did not all come from one model.
func (v *View) evaluation() (_ *Evaluation, note string) {
	spec, sitting := v.State.Plan().Accuracy, v.Sitting("")
	if sitting == nil || spec.Task == events.QualityGate {
		return nil, ""
	}
	e := &Evaluation{
		Scoring: cmp.Or(spec.Metric, spec.Extract), Marks: sitting.Marks(), PassAt: sitting.PassAt(),
		Itemised: true, Ungraded: len(sitting.Ungraded()), Reported: []events.ReportedScore{}, GradedHere: true, DataBlob: spec.Data,
	}
	e.Provenance, note = v.provenance()
	described := ptr.Value(v.State.Described.Data)
	e.Provenance.Runtime = cmp.Or(described.Runtime, e.Provenance.Runtime)
	if described.Model != nil {
		e.Provenance.Model = cmp.Or(e.Provenance.Model, &events.Model{})
		e.Provenance.Model.Name = *described.Model
	}
	if described.BaselineScore != nil {
		e.Reference = AgainstStatedScore(sitting.Sheet().Card(), spec.Repeats, *described.BaselineScore)
	}
	return e, note
}

func (v *View) provenance() (p Provenance, note string) {
	started, plan := v.State.Started.Data, v.State.Plan()
	p = Provenance{
		URL: plan.Server.URL, Runtime: &plan.Server.Baseline.Engine, GainsayVersion: started.Version, GainsayCommit: started.Commit,
		DataHash: new(DataHash(plan.Accuracy)), MaxTokens: &plan.Accuracy.MaxTokens, ServerStderr: []events.Blob{},
	}
	if p.URL != nil {
		if u, err := url.Parse(*p.URL); err == nil {
			p.Runtime = &u.Host
		}
	}
	answered := false
	for _, a := range v.State.OfPurpose(events.ForBaseline) {
		t := a.Asking()
		if t == nil || t.Questions.Sitting != 0 || !t.Started.Known() || !a.Claim.Known() || answered && t.Answered == 0 {
			continue
		}
		p.Host, p.CPUIdlePct = &a.Claim.Data.Host.Name, nil
		if argv := t.Started.Data.Argv; len(argv) > 0 {
			p.ServerCommand = argv
		}
		if ready := t.Ready.Data; ready != nil {
			if old := p.Model; answered && old != nil && (old.Name != ready.Model.Name || differ(old.SHA256, ready.Model.SHA256)) {
				note = fmt.Sprintf("The model changed between launches, from %s to %s, so the answers are a mixture.", modelName(*old), modelName(ready.Model))
			}
			p.Model, p.EngineVersion = new(ready.Model), ready.EngineVersion
		}
		if ended := t.Ended.Data; ended != nil {
			p.CPUIdlePct = ended.CPUIdlePct
			if ended.Stderr != nil {
				p.ServerStderr = append(p.ServerStderr, *ended.Stderr)
			}
		}
		answered = answered || t.Answered > 0
	}
	return p, note
}

func differ(a, b *string) bool { return a != nil && b != nil && *a != *b }

func modelName(m events.Model) string {
	if m.SHA256 == nil {
		return m.Name
	}
	return fmt.Sprintf("%s (SHA-256 %.12s)", m.Name, *m.SHA256)
}
