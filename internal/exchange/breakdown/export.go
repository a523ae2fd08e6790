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
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/buildinfo"
	"gainsay/internal/base/ptr"
	"gainsay/internal/session/summary"
	axes "gainsay/projections/grading"
	"gainsay/projections/sharedstate"
)

// exporter fills a document from one session.
type exporter struct {
	document[any]
	state *sharedstate.State
	plan  *events.Plan
	doc   *summary.Document
	// stack and best are what the session kept. A regression test adopts nothing, so there they are empty and the
	// baseline.
	stack []string
	best  events.Launch
	// minGainPct is nil when the rules behind the verdicts are unknown.
	minGainPct *float64
}

// Write writes a session's breakdown. Launches are taken as the log has them, so secrets stay references.
func Write(w io.Writer, view *summary.View, now time.Time) error {
	x := &exporter{state: &view.State, plan: view.State.Plan(), doc: view.Session()}
	if x.plan.Workload == nil && x.doc.Baseline.Metrics == nil {
		return badinput.Errorf("export its answers with --format csv --table answers", "session %s measures no speed, so it has no breakdown", x.doc.Name)
	}
	x.best = x.plan.Server.Baseline
	if x.doc.Mode != events.ModeRegression {
		x.stack, x.best = x.doc.Best.Stack, x.state.Best
	}
	x.SchemaVersion = versionPrefix + "6.0"
	x.ExporterVersion = "session-breakdown-1.0.0"
	x.ExportedAt = stamp(now)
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
	return errors.Wrap(enc.Encode(x.document), "writing the breakdown")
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
	m.ExportedAt = x.ExportedAt
	m.Warnings = []string{}
	m.Versions.Tools = map[string]tool{"gainsay": {"gainsay", commit, version}}
	started := stamp(doc.StartedAt)
	m.Session = sessionInfo{
		ID: doc.Session, CreatedAt: started, Start: started, EndedAt: stamp(x.state.Ended.Time),
		ElapsedMinutes: doc.ChargedS / 60, TotalElapsedMinutes: doc.ChargedS / 60,
	}
	m.Grading = grading{BenchmarkMode: recorded(doc.Grading.BenchmarkMode), Objective: recorded(doc.Grading.Objective)}
	m.Grading.TputGuard.Enabled = &doc.Grading.TputGuard.Enabled
	m.Grading.TputGuard.NoisePct = doc.Grading.TputGuard.NoisePct
	if im := x.state.Imported.Data; im != nil {
		x.describeImport(im)
	} else {
		x.describeLaunch()
	}
	m.Versions.Framework = recorded(m.TaskConfig.FrameworkName)
	m.Versions.FrameworkVersion = recorded(m.TaskConfig.FrameworkVersion)
	if doc.Simulated {
		x.warn("These figures came from Gainsay's simulator, and say nothing about a real server.")
	}
	if doc.Status != events.StatusCompleted {
		x.warn("The session's status is %s. %s", doc.Status, ptr.Value(doc.Detail))
	}
}

func (x *exporter) describeLaunch() {
	c, w, launch := &x.Metadata.TaskConfig, x.plan.Workload, x.plan.Server.Baseline
	x.minGainPct = new(axes.Resolve(x.plan.Grading, nil, nil).MinGainPct)
	c.FrameworkName = launch.Engine
	c.Conc = &w.Concurrency
	c.LaunchServerArgs = line(words(launch))
	c.LaunchEnv = changed(nil, launch.Env)
	if w.Kind == events.KindSynthetic && w.OutputTokens != nil {
		c.ISL, c.OSL = &w.InputTokens.Max, &w.OutputTokens.Max
	}
	traffic, _ := json.Marshal([]any{w, x.plan.Grading.PerGPU}) // it was read from JSON
	x.Gainsay.Workload = new(fmt.Sprintf("%.8x", sha256.Sum256(traffic)))
	for _, a := range x.state.OfPurpose(events.ForBaseline) {
		if ready := a.Trials[0].Ready.Data; ready != nil && a.Claim.Known() {
			host := a.Claim.Data.Host
			x.Metadata.Session.Host = host.Name
			c.ModelName = ready.Model.Name
			c.ModelPath = ptr.Value(ready.Model.Path)
			c.FrameworkVersion = ptr.Value(ready.EngineVersion)
			if len(host.GPUs) > 0 {
				c.GPUType = host.GPUs[0].Name
			}
		}
	}
}

func (x *exporter) describeImport(im *events.SessionImported) {
	w, model := ptr.Value(im.Workload), ptr.Value(im.Model)
	x.Metadata.TaskConfig = taskConfig{
		setting: setting{
			ModelName: model.Name, ModelPath: ptr.Value(model.Path), FrameworkName: ptr.Value(im.Runtime), GPUType: ptr.Value(w.GPU),
			Precision: ptr.Value(w.Precision), TP: w.TensorParallel, Conc: w.Concurrency, ISL: w.InputTokens, OSL: w.OutputTokens,
		},
		LaunchServerArgs: line(im.Argv), LaunchEnv: envs{},
	}
	x.Gainsay.Workload = w.Dataset
	x.Metadata.Session.Host = ptr.Value(im.Host)
	x.Metadata.Grading.TputGuard.Enabled = im.Grading.GuardEnabled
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
	x.Timeline = append(x.Timeline, event[any]{Type: kind, Kind: kind, Status: status, StartTime: stamp(from), EndTime: stamp(to), ID: id, Ext: ext})
	x.Outcome.StageReached = kind
}

func (x *exporter) addBaseline() {
	b := baseline{x.measurement(x.doc.Baseline.Metrics), ptr.Value(x.doc.Baseline.Accuracy).Score}
	status, end := "succeeded", cmp.Or(x.state.Baseline.Time, x.state.Ended.Time)
	if b.Throughput == nil {
		status = "interrupted"
		if x.state.Ended.Known() {
			status = "failed"
		}
	}
	x.Outcome.Baseline = b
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
	o.StopReason, o.Status = ptr.Value(doc.StopReason), string(doc.Status)
	switch doc.Status {
	case events.StatusCompleted:
		o.StageReached = "close"
	case events.StatusDegraded:
		o.Status = "failed"
	case events.StatusRunning, summary.StatusWaiting, summary.StatusInterrupted, events.StatusWithdrawn:
		o.Status = "aborted"
	}
	f, v := &o.Final, &o.Validation
	f.measurement = x.measurement(doc.Validation.Metrics)
	f.change = x.difference(x.plan.Server.Baseline, x.best).change
	if len(x.stack) == 0 {
		f.measurement = o.Baseline.measurement
	}
	f.GainPct = v.ValidatedPct
	f.GradedOn = v.GradedOn
	f.Perf = v.Perf
	f.ActionPath = []string{}
	for _, name := range x.stack {
		f.ActionPath = append(f.ActionPath, "explore:"+name)
	}
	f.Invocation.Source = "unrecorded"
	if v.ServerLaunchFlags != nil {
		f.Invocation.FrameworkArgs = *v.ServerLaunchFlags
		f.Invocation.Source = "settled_validation"
	}
	if ended := x.state.Ended; ended.Known() {
		recipe := &finalRecipe{Throughput: f.Throughput, TTFTMeanMS: f.TTFTMeanMS, E2ELMeanMS: f.E2ELMeanMS, ActionPath: f.ActionPath, change: f.change}
		x.Close = closing{Status: "succeeded", EndTime: stamp(ended.Time), SequenceDone: true, FinalRecipe: recipe}
	}
	slices.SortStableFunc(x.Timeline, func(a, b event[any]) int { return cmp.Compare(a.StartTime, b.StartTime) })
}

func recorded(s string) *string {
	if s = strings.TrimSpace(s); s == "" {
		return nil
	}
	return &s
}
