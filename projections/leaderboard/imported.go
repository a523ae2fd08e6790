package leaderboard

import (
	"cmp"
	"fmt"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/metrics"
)

func (e *Entry) readImport(im *events.SessionImported) {
	e.Engine, e.GradedOn, e.Stack = im.Runtime, im.Grading.Objective, append(e.Stack, im.Stack...)
	e.Notes = append(e.Notes, "imported, no evidence")
	w := ptr.Value(im.Workload)
	e.Hardware, e.GPUs = w.GPU, w.TensorParallel
	switch {
	case im.Metrics == nil:
		e.exclude(NoMeasurement, "its source holds no baseline")
		return
	case !im.Metrics.Valid:
		e.exclude(NoMeasurement, "its baseline is invalid: %s", strings.Join(im.Metrics.Problems, "; "))
		return
	case im.Grading.Objective == nil || im.Grading.BenchmarkMode == nil:
		e.GradedOn = nil
		e.exclude(UnknownAxis, "its source never recorded what it was graded on")
		return
	}
	e.conditions = Conditions{BenchmarkMode: *im.Grading.BenchmarkMode, Mode: events.ModeTune, GradedOn: *im.Grading.Objective}
	e.readReported(im)
	if im.Model == nil || im.Model.Name == "" {
		e.exclude(UnknownModel, "its source names no model; import it with --model")
		return
	}
	e.conditions.Model = im.Model.Name
	if w.Precision != nil {
		e.conditions.Model += " (" + *w.Precision + ")"
	}
	parts := []string{e.conditions.BenchmarkMode}
	lengths := w.InputTokens != nil && w.OutputTokens != nil
	if w.Concurrency == nil || !lengths && e.conditions.BenchmarkMode != "agentx" {
		e.exclude(UnknownWorkload, "its source does not give the lengths and concurrency of its requests")
		return
	}
	if w.Dataset != nil {
		parts[0] += " " + *w.Dataset
	}
	if lengths {
		parts = append(parts, fmt.Sprintf("%d tokens in, %d out", *w.InputTokens, *w.OutputTokens))
	}
	e.conditions.Workload = strings.Join(append(parts, fmt.Sprintf("concurrency %d", *w.Concurrency)), ", ")
	e.conditions.WorkloadID = digest(e.conditions.Workload)
}

func (e *Entry) readReported(im *events.SessionImported) {
	objective, v := e.conditions.GradedOn, im.Validation
	for i := range im.Verdicts {
		e.checkAxis(&im.Verdicts[i], objective)
	}
	e.Baseline = metrics.Value(im.Metrics, objective)
	switch {
	case v != nil && v.GradedOn != nil && *v.GradedOn != objective:
		e.exclude(MixedAxis, "it asked for %s, and its gain was graded on %s", objective, *v.GradedOn)
	case len(im.Stack) == 0 && (v == nil || v.GainPct == nil || *v.GainPct == 0):
		e.Value = e.Baseline
	case v == nil || v.GainPct == nil:
		e.exclude(Unvalidated, "its source gives no gain for the whole of what it kept")
	case v.GradedOn == nil:
		e.exclude(UnknownAxis, "its source never recorded what its gain was graded on")
	default:
		e.Value, e.GainPct = metrics.Value(v.Metrics, objective), v.GainPct
		e.Baseline = cmp.Or(metrics.Value(v.BaselineMetrics, objective), e.Baseline)
	}
	if e.Value == nil {
		e.exclude(NoMeasurement, "its source gives no figure for %s", objective)
	}
}
