package breakdown

import (
	"cmp"
	"encoding/json"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/exchange"
)

// readDocument reads version 6, and returns its session's id.
func (im importer) readDocument(s *exchange.Source) (string, error) {
	var d document[json.RawMessage]
	if err := s.Decode(&d); err != nil {
		return "", err
	}
	m, o := &d.Metadata, &d.Outcome
	im.Source.RecordedAt = recorded(cmp.Or(m.Session.Start, m.Session.CreatedAt))
	im.Host = recorded(m.Session.Host)
	im.readSetting(m.Session.ID, m.TaskConfig.setting, m.TaskConfig.LaunchServerArgs)
	im.readGrading(m.Grading, d.SchemaVersion)
	im.readEnd(o.Status, o.StopReason)
	im.readBaseline(o.Baseline)
	im.readPath(o.Final.ActionPath)
	im.readBest(o.Final.Invocation.FrameworkArgs, m.TaskConfig.LaunchEnv, o.Final.change)
	im.readValidation(o)
	for _, warning := range m.Warnings[:min(len(m.Warnings), maxVerdicts)] {
		im.Notef("%s", prose(warning))
	}
	// Adoptions add to the verdicts that the attempts gave, so they are read after those, whatever the timeline's
	// order.
	for _, kind := range []string{"framework_agent", "stack", "conc_sweep"} {
		for i, e := range d.Timeline {
			if e.Type != kind || e.Ext == nil {
				continue
			}
			if err := im.readEvent(e); err != nil {
				return "", badinput.Errorf("use the file as its tool wrote it", "%s: timeline[%d], of type %s: %v", s.Path, i, kind, err)
			}
		}
	}
	if own := d.Gainsay; own != nil {
		im.Name = own.Name
		im.Simulated = own.Simulated
		im.Workload.Dataset = own.Workload
		im.Metrics = cmp.Or(own.BaselineMetrics, im.Metrics)
		if own.Status == events.StatusWithdrawn || own.Status == events.StatusDegraded {
			im.Status = own.Status
		}
		im.Validation.Metrics = own.Validation.Metrics
		im.Validation.BaselineMetrics = own.ValidationBaselineMetrics
		im.Validation.GainIntervalPct = own.Validation.GainIntervalPct
		im.Validation.Pairs = own.Validation.Pairs
	}
	return m.Session.ID, nil
}

func (im importer) readGrading(g grading, version string) {
	im.Grading = events.ImportedGrading{
		BenchmarkMode: recorded(strings.ToLower(ptr.Value(g.BenchmarkMode))), Objective: recorded(ptr.Value(g.Objective)),
		GuardEnabled: g.TputGuard.Enabled, NoisePct: g.TputGuard.NoisePct,
	}
	if g.IntvtyVeto != nil {
		im.Notef("The source's interactivity is the fast tail, not the slow one, so it is left out.")
	}
	if ptr.Value(g.Objective) == interactivity && !strings.HasSuffix(version, "6.0") {
		im.Notef("After version 6.0 Hyperloom may decide on the median interactivity while it names the tail as its objective.")
	}
}

func (im importer) readValidation(o *outcome) {
	v, m := &events.ImportedValidation{Notes: []string{}}, o.Final.measurement
	m.Perf = cmp.Or(o.Validation.Perf, m.Perf)
	v.GradedOn = recorded(ptr.Value(cmp.Or(o.Validation.GradedOn, o.Final.GradedOn)))
	v.Metrics = m.metrics()
	v.GainPct = cmp.Or(o.Validation.ValidatedPct, o.Final.GainPct, o.Final.OldGainPct)
	for _, note := range o.Validation.Notes[:min(len(o.Validation.Notes), maxVerdicts)] {
		v.Notes = append(v.Notes, prose(note))
	}
	im.Validation = v
}

func (im importer) readEvent(e event[json.RawMessage]) error {
	var ext struct {
		Attempts  []variantEntry `json:"attempts"`
		Adoptions struct {
			Rows []adoption `json:"rows"`
		} `json:"adoptions"`
		reportedSweep
	}
	if err := json.Unmarshal(e.Ext, &ext); err != nil {
		return err
	}
	for _, a := range ext.Attempts {
		if ptr.Value(a.Gainsay).Origin == events.FromProbe {
			continue // an import has no probes, so it would look like a variant that could have been kept
		}
		v := im.addVerdict(cmp.Or(a.Variant, a.ID), a.Outcome, a.Reason, a.ConfigDelta.change, a.Measurement.GainPct)
		if own := a.Gainsay; own != nil {
			v.GradedOn = own.GradedOn
			v.DegradeReason = own.DegradeReason
			v.GainIntervalPct = own.GainIntervalPct
			v.Pairs = own.Pairs
		}
	}
	listed := len(im.Stack) > 0
	for _, a := range ext.Adoptions.Rows {
		v := im.kept(cmp.Or(a.Variant, a.Action), change{}, a.LocalGainPct)
		v.GradedOn = recorded(ptr.Value(a.Objective))
		v.DegradeReason = recorded(a.DegradeReason)
		if !listed {
			im.Stack = append(im.Stack, v.Variant)
		}
	}
	if e.Type == "conc_sweep" {
		ext.Status = e.Status
		im.Sweep = ext.read()
	}
	return nil
}
