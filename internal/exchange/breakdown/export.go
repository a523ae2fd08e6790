package breakdown

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/badinput"
	"gainsay/internal/buildinfo"
	"gainsay/internal/summary"
	"gainsay/projections/sharedstate"
)

// exporter fills a document from one session.
type exporter struct {
	document
	state *sharedstate.State
	plan  *events.Plan
	doc   *summary.Session
	// stack and best are the session's, but in regression mode, which adopts nothing.
	stack []string
	best  events.Launch
	err   error
}

// Write writes a session's breakdown. Launches are taken as the log has them, so secrets stay references.
func Write(w io.Writer, view *summary.View, now time.Time) error {
	x := &exporter{state: &view.State, plan: view.State.Plan(), doc: view.Session()}
	if x.plan.Workload == nil && x.doc.Baseline.Metrics == nil {
		return badinput.Errorf("export its answers with --format csv --table answers", "session %s measures no speed, so it has no breakdown", x.doc.Name)
	}
	if x.best = x.plan.Server.Baseline; x.doc.Mode != events.ModeRegression {
		x.stack, x.best = x.doc.Best.Stack, x.state.Best
	}
	x.SchemaVersion, x.ExporterVersion, x.ExportedAt = versionPrefix+"6.0", "session-breakdown-1.0.0", stamp(now)
	x.Gainsay = &extension{
		Name: x.doc.Name, Status: x.doc.Status, Simulated: x.doc.Simulated, BaselineMetrics: x.doc.Baseline.Metrics,
		Validation: x.doc.Validation.Comparison, ValidationBaselineMetrics: x.doc.Validation.BaselineMetrics,
	}
	x.describe()
	x.addBaseline()
	x.addAttempts()
	x.addStack()
	x.addSweep()
	x.conclude()
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return errors.Wrap(cmp.Or(x.err, enc.Encode(x.document)), "writing the breakdown")
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000+00:00")
}

func (x *exporter) warn(format string, args ...any) {
	x.Metadata.Warnings = append(x.Metadata.Warnings, fmt.Sprintf(format, args...))
}

func (x *exporter) describe() {
	m, doc := &x.Metadata, x.doc
	version, commit := buildinfo.Read()
	m.ExportedAt, m.Warnings, m.Versions.Tools = x.ExportedAt, []string{}, map[string]tool{"gainsay": {"gainsay", commit, version}}
	started := stamp(doc.StartedAt)
	m.Session = session{ID: doc.Session, CreatedAt: started, Start: started, EndedAt: stamp(x.state.Ended.Time), ElapsedMinutes: doc.ChargedS / 60, TotalElapsedMinutes: doc.ChargedS / 60}
	m.Grading = grading{BenchmarkMode: recorded(doc.Grading.BenchmarkMode), Objective: recorded(doc.Grading.Objective)}
	m.Grading.TputGuard.Enabled, m.Grading.TputGuard.NoisePct = &doc.Grading.TputGuard.Enabled, doc.Grading.TputGuard.NoisePct
	if im := x.state.Imported.Data; im != nil {
		x.describeImport(im)
	} else {
		x.describeLaunch()
	}
	m.Versions.Framework, m.Versions.FrameworkVersion = recorded(m.TaskConfig.FrameworkName), recorded(m.TaskConfig.FrameworkVersion)
	if doc.Simulated {
		x.warn("These figures came from Gainsay's simulator, and say nothing about a real server.")
	}
	if doc.Status != events.StatusCompleted {
		x.warn("The session's status is %s. %s", doc.Status, value(doc.Detail))
	}
}

func (x *exporter) describeLaunch() {
	c, w, launch := &x.Metadata.TaskConfig, x.plan.Workload, x.plan.Server.Baseline
	c.FrameworkName, c.Conc, c.LaunchServerArgs, c.LaunchEnv = launch.Engine, &w.Concurrency, line(words(launch)), changed(nil, launch.Env)
	if w.Kind == "synthetic" && w.OutputTokens != nil {
		c.ISL, c.OSL = &w.InputTokens.Max, &w.OutputTokens.Max
	}
	traffic, _ := json.Marshal([]any{w, x.plan.Grading.PerGPU}) // it was read from JSON
	x.Gainsay.Workload = new(fmt.Sprintf("%.8x", sha256.Sum256(traffic)))
	for _, a := range x.state.OfPurpose(events.ForBaseline) {
		if ready := a.Trials[0].Ready.Data; ready != nil && a.Claim.Known() {
			host := a.Claim.Data.Host
			x.Metadata.Session.Host, c.ModelName, c.ModelPath, c.FrameworkVersion = host.Name, ready.Model.Name, value(ready.Model.Path), value(ready.EngineVersion)
			if len(host.GPUs) > 0 {
				c.GPUType = host.GPUs[0].Name
			}
		}
	}
}

func (x *exporter) describeImport(im *events.SessionImported) {
	w, model := value(im.Workload), value(im.Model)
	x.Metadata.TaskConfig = taskConfig{
		setting: setting{
			ModelName: model.Name, ModelPath: value(model.Path), FrameworkName: value(im.Runtime), GPUType: value(w.GPU),
			Precision: value(w.Precision), TP: w.TensorParallel, Conc: w.Concurrency, ISL: w.InputTokens, OSL: w.OutputTokens,
		},
		LaunchServerArgs: line(im.Argv), LaunchEnv: envs{},
	}
	x.Gainsay.Workload, x.Metadata.Session.Host, x.Metadata.Grading.TputGuard.Enabled = w.Dataset, value(im.Host), im.Grading.GuardEnabled
	x.plan = &events.Plan{Server: events.Server{Baseline: events.Launch{Argv: im.Argv}}}
	x.best = *cmp.Or(im.Best, &x.plan.Server.Baseline)
	x.warn("These figures were imported from %s, and carry no evidence.", im.Source.Kind)
}

func (x *exporter) measurement(m *events.Metrics) (out measurement) {
	if m == nil || !m.Valid {
		return out
	}
	out = measurement{Throughput: m.OutputThroughput, TTFTMeanMS: m.TTFTMeanMS, E2ELMeanMS: m.E2ELMeanMS}
	if x.doc.Grading.BenchmarkMode == agentx {
		out.Perf = perf{m.E2ENormIntvtyP90, m.TotalThroughput, m.InputThroughput, m.TPOTP90MS}
	}
	return out
}

// add appends an event to the timeline.
func (x *exporter) add(kind, id, status string, from, to time.Time, ext any) {
	var raw strings.Builder
	enc := json.NewEncoder(&raw)
	enc.SetEscapeHTML(false)
	x.err = cmp.Or(x.err, enc.Encode(ext))
	x.Timeline = append(x.Timeline, event{kind, kind, status, stamp(from), stamp(to), id, json.RawMessage(raw.String())})
	x.Outcome.StageReached = kind
}

func (x *exporter) addBaseline() {
	b := baseline{x.measurement(x.doc.Baseline.Metrics), value(x.doc.Baseline.Accuracy).Score}
	status, end := "succeeded", cmp.Or(x.state.Baseline.Time, x.state.Ended.Time)
	if x.Outcome.Baseline = b; b.Throughput == nil {
		status = map[bool]string{true: "failed", false: "interrupted"}[x.state.Ended.Known()]
	}
	action := baselineAction{Status: status, StartTime: stamp(x.doc.StartedAt), EndTime: stamp(end), Measurement: b}
	action.Request.EstablishesQualityRef = true
	x.add("baseline", "prelude:0:baseline", status, x.doc.StartedAt, end, baselineExt{[]baselineAction{action}})
}

func (x *exporter) conclude() {
	o, doc := &x.Outcome, x.doc
	if len(doc.Verdicts) == 0 && doc.Sweep == nil {
		o.StageReached = "baseline"
	} else if o.StageReached == "stack" {
		o.StageReached = "framework_agent"
	}
	// Upstream has three statuses, and calls a session with no stop reason aborted.
	switch o.StopReason, o.Status = value(doc.StopReason), string(doc.Status); doc.Status {
	case events.StatusCompleted:
		o.StageReached = "close"
	case events.StatusDegraded:
		o.Status = "failed"
	case events.StatusRunning, events.StatusWithdrawn:
		o.Status = "aborted"
	}
	f, v := &o.Final, &o.Validation
	f.measurement, f.change = x.measurement(doc.Validation.Metrics), x.difference(x.plan.Server.Baseline, x.best).change
	if len(x.stack) == 0 {
		f.measurement = o.Baseline.measurement
	}
	f.GainPct, f.GradedOn, f.Perf, f.ActionPath = v.ValidatedPct, v.GradedOn, v.Perf, []string{}
	for _, name := range x.stack {
		f.ActionPath = append(f.ActionPath, "explore:"+name)
	}
	if f.Invocation.Source = "unrecorded"; v.ServerLaunchFlags != nil {
		f.Invocation.FrameworkArgs, f.Invocation.Source = *v.ServerLaunchFlags, "settled_validation"
	}
	if ended := x.state.Ended; ended.Known() {
		x.Close = closing{"succeeded", stamp(ended.Time), true, &finalRecipe{f.Throughput, f.TTFTMeanMS, f.E2ELMeanMS, f.ActionPath, f.change}}
	}
	slices.SortStableFunc(x.Timeline, func(a, b event) int { return cmp.Compare(a.StartTime, b.StartTime) })
}

func recorded(s string) *string {
	if s = strings.TrimSpace(s); s == "" {
		return nil
	}
	return &s
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
