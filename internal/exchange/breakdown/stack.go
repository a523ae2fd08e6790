package breakdown

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/load/metrics"
	axes "gainsay/projections/grading"
)

const (
	// chainBreak is how far, as a fraction, an adoption's starting throughput may be from the previous adoption's
	// final one.
	chainBreak = 0.001
	// notableGapPct is the smallest difference between the adoptions' total gain and the validated gain that gets a
	// note.
	notableGapPct = 0.01
)

// rate returns a launch's value of an objective as a number for which more is better, so a latency becomes a rate per
// second.
func (x *exporter) rate(axis *string, launch *events.Launch, m *events.Metrics) *float64 {
	if axis == nil || m == nil {
		return nil
	}
	asked := events.Grading{Objective: *axis, PerGPU: x.plan.Grading.PerGPU}
	reading := axes.Resolve(asked, nil, nil).Read(cmp.Or(launch, &events.Launch{}), &events.LoadMeasured{Metrics: *m})
	switch {
	case reading.Invalid != "":
		return nil
	case metrics.LowerIsBetter(*axis):
		return new(1000 / reading.Value)
	}
	return &reading.Value
}

// rates returns the two sides of a comparison. after is the candidate's median launch. before is worked back from it
// and the paired gain, so that the two give exactly the gain that Gainsay published.
func (x *exporter) rates(c events.Comparison, launch *events.Launch) (before, after *float64) {
	if after = x.rate(c.GradedOn, launch, c.Metrics); after == nil || c.GainPct == nil || *c.GainPct <= -100 {
		return nil, after
	}
	return new(*after / (1 + *c.GainPct/100)), after
}

func round(v float64, places int) *float64 {
	scale := math.Pow10(places)
	return new(math.Round(v*scale)/scale + 0) // adding zero drops the sign of -0
}

// share is the rise from one figure to another, in percent of base.
func share(from, to, base *float64) *float64 {
	if from == nil || to == nil || base == nil {
		return nil
	}
	return round((*to-*from) / *base * 100, 6)
}

// decided returns when a verdict was reached.
func (x *exporter) decided(i int) time.Time {
	if i < len(x.state.Verdicts) {
		return x.state.Verdicts[i].Time
	}
	return x.doc.StartedAt
}

func (x *exporter) addAttempts() {
	if len(x.doc.Verdicts) == 0 {
		return
	}
	var ext agentExt
	ext.Policy.KeepThresholdPct = x.minGainPct
	anchor := x.plan.Server.Baseline
	for i, v := range x.doc.Verdicts {
		a := variantEntry{
			ID: v.ID, Arm: "config", Time: stamp(x.decided(i)), Variant: v.Variant, Outcome: string(v.Outcome), Reason: string(v.Reason),
			Adopted: v.Outcome == events.Keep && slices.Contains(x.stack, v.Variant), ConfigDelta: x.difference(anchor, *cmp.Or(v.Launch, &anchor)),
			Gainsay: &variantExtension{v.GradedOn, v.DegradeReason, v.GainIntervalPct, v.Pairs, v.Detail, v.Origin},
		}
		if v.Reason == events.Duplicate {
			a.Outcome = "SKIPPED_DEDUP"
		}
		a.Measurement.Before, a.Measurement.After = x.rates(v.Comparison, v.Launch)
		a.Measurement.GainPct = v.GainPct
		a.Accuracy.Reference = x.Outcome.Baseline.Accuracy
		a.Accuracy.Value = ptr.Value(v.Accuracy).Score
		if v.Reason == events.AccuracyDrop || v.AccuracyChecked && v.Outcome == events.Keep {
			a.Accuracy.Passed = new(v.Outcome == events.Keep)
		}
		if v.Launch != nil {
			a.Fingerprint = recipe.Fingerprint(x.state.Plan().Server, *v.Launch)
			if a.Adopted {
				anchor = *v.Launch
			}
		}
		ext.Attempts = append(ext.Attempts, a)
	}
	from := cmp.Or(x.state.Baseline.Time, x.doc.StartedAt)
	x.add("framework_agent", "framework_agent:0:framework_agent", "succeeded", from, x.decided(len(ext.Attempts)-1), ext)
}

func (x *exporter) addStack() {
	ext := stackExt{Objective: x.Metadata.Grading.Objective}
	ext.BaselineTput = x.rate(ext.Objective, &x.plan.Server.Baseline, x.doc.Baseline.Metrics)
	ext.Adoptions.Rows, ext.Validations.Rows = []adoption{}, []validationRow{}
	from := cmp.Or(x.state.Baseline.Time, x.doc.StartedAt)
	to := from
	for i, v := range x.doc.Verdicts {
		if v.Outcome == events.Keep && slices.Contains(x.stack, v.Variant) {
			to = x.decided(i)
			ext.Adoptions.Rows = append(ext.Adoptions.Rows, x.adoption(&v.VerdictReached, len(ext.Adoptions.Rows), to))
		}
	}
	v := &x.Outcome.Validation
	x.addValidation(&ext)
	if ext.Validations.Settled != nil {
		to = cmp.Or(x.state.Validation.Time, to)
	}
	ext.reconcile()
	n := len(ext.Adoptions.Rows)
	none := new(0.0)
	ext.Adoptions.Count = n
	v.AdoptionCount = n
	v.totals = ext.totals
	v.Attribution.Available = ext.ChainTotalPct != nil
	ext.Adoptions.BySource = map[string]source{"explore": {n, ext.AttributedPct, ext.Guards.Unmeasured}}
	for _, name := range []string{"warm_replay", "framework_agent", "kernel", "unattributed"} {
		ext.Adoptions.BySource[name] = source{TotalGainPct: none}
	}
	v.Attribution.BySource = map[string]bucket{
		"framework_agent": {ext.AttributedPct, n, ext.Guards.Unmeasured}, "warm_replay": {TotalGainPct: none}, "kernel": {TotalGainPct: none},
	}
	v.GradedOn = cmp.Or(v.GradedOn, sharedObjective(ext.Adoptions.Rows))
	v.Notes = append(ext.findings(), x.doc.Validation.Notes...)
	status := "succeeded"
	if n == 0 {
		status = "skipped"
	} else if ext.ChainTotalPct == nil {
		status = "degraded"
	}
	x.add("stack", "stack:0:stack", status, from, to, ext)
}

// sharedObjective returns the axis that every adoption was graded on, or nil.
func sharedObjective(rows []adoption) *string {
	differs := func(a adoption) bool { return ptr.Value(a.Objective) != ptr.Value(rows[0].Objective) }
	if len(rows) == 0 || slices.ContainsFunc(rows, differs) {
		return nil
	}
	return rows[0].Objective
}

func (x *exporter) adoption(v *events.VerdictReached, index int, at time.Time) adoption {
	a := adoption{
		StackIndex: index, Time: stamp(at), Action: "explore", Source: "explore", Variant: v.Variant,
		Objective: v.GradedOn, DegradeReason: ptr.Value(v.DegradeReason), Accuracy: ptr.Value(v.Accuracy).Score,
		BaselineTput: x.rate(v.GradedOn, &x.plan.Server.Baseline, x.doc.Baseline.Metrics),
	}
	if v.Launch != nil {
		a.Fingerprint = recipe.Fingerprint(x.state.Plan().Server, *v.Launch)
	}
	a.Before, a.After = x.rates(v.Comparison, v.Launch)
	a.ContributionPct = share(a.Before, a.After, a.BaselineTput)
	a.LocalGainPct = share(a.Before, a.After, a.Before)
	a.CumulativePct = share(a.BaselineTput, a.After, a.BaselineTput)
	return a
}

// addValidation records the validation, if it has a gain. Its perf figures come from the validation's own launches.
func (x *exporter) addValidation(ext *stackExt) {
	published, v := x.doc.Validation, &x.Outcome.Validation
	if published.GainPct == nil {
		return
	}
	m := x.measurement(published.Metrics)
	row := validationRow{StackLen: len(x.stack), GainPct: published.GainPct, Source: "gainsay", GradedObjective: published.GradedOn, Perf: m.Perf}
	if own := x.state.Validation; own.Known() {
		row.StackLen = len(own.Data.Stack)
		row.Time = stamp(own.Time)
		row.MeasurementBasis = new("e2e_rebench")
	}
	row.BaselineTput, row.ValidatedTput = x.rates(published.Comparison, &x.best)
	all := &ext.Validations
	all.Count = 1
	all.Rows = []validationRow{row}
	all.Settled = &row
	all.AtHead = row.StackLen == len(x.stack)
	ext.ValidatedPct = row.GainPct
	v.GradedOn = published.GradedOn
	v.Perf = m.Perf
	v.TTFTMeanMS = m.TTFTMeanMS
	v.E2ELMeanMS = m.E2ELMeanMS
	v.StackLen = &row.StackLen
	v.StackChanged = !all.AtHead
	v.Time = recorded(row.Time)
	v.MeasurementBasis = row.MeasurementBasis
	if all.AtHead {
		v.ServerLaunchFlags = recorded(line(words(x.best)))
	}
}

// reconcile fills in the totals.
func (s *stackExt) reconcile() {
	attributed, last := 0.0, (*adoption)(nil)
	for i := range s.Adoptions.Rows {
		a := &s.Adoptions.Rows[i]
		if a.ContributionPct == nil {
			s.Guards.Unmeasured++
		} else {
			attributed += *a.ContributionPct
		}
		if last != nil && a.Before != nil && math.Abs(*a.Before / *last.After - 1) > chainBreak {
			s.Guards.ChainBreaks++
		}
		if a.After != nil {
			last = a
		}
		s.ChainTotalPct = cmp.Or(a.CumulativePct, s.ChainTotalPct)
	}
	s.AttributedPct, s.UnattributedPct = round(attributed, 6), new(0.0)
	if s.ChainTotalPct != nil {
		s.UnattributedPct = round(*s.ChainTotalPct-attributed, 6)
		if s.ValidatedPct != nil {
			s.GapPct = round(*s.ValidatedPct-*s.ChainTotalPct, 6)
		}
	}
}

// findings returns a note for each way in which the adoptions' gains do not add up to the validated gain.
func (s *stackExt) findings() []string {
	notes := []string{}
	note := func(due bool, format string, args ...any) {
		if due {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(s.Guards.Unmeasured > 0, "%d adoption(s) have no measured contribution.", s.Guards.Unmeasured)
	note(s.Guards.ChainBreaks > 0, "%d adoption(s) start more than 0.1 %% from where the one before ended, as each was measured against fresh launches of its anchor.", s.Guards.ChainBreaks)
	note(math.Abs(ptr.Value(s.GapPct)) > notableGapPct, "The validated gain differs from the chain of adoptions by %+.2f points. The validated one is the one to quote.", ptr.Value(s.GapPct))
	note(len(s.Adoptions.Rows) > 0 && s.ValidatedPct == nil, "The stack was never validated as a whole.")
	note(s.ValidatedPct != nil && !s.Validations.AtHead, "The stack changed after its last validation.")
	note(metrics.LowerIsBetter(ptr.Value(s.Objective)), "The ledger's throughputs are 1000 / %s, so that more is better.", ptr.Value(s.Objective))
	for _, a := range s.Adoptions.Rows {
		note(a.DegradeReason != "", "%s was adopted on %s, not on %s: %s.", a.Variant, ptr.Value(a.Objective), ptr.Value(s.Objective), a.DegradeReason)
	}
	return notes
}
