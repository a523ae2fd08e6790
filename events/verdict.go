package events

// Outcome is what happened to a variant.
type Outcome string

// The outcomes.
const (
	Keep     Outcome = "KEEP"
	Revert   Outcome = "REVERT"
	Recorded Outcome = "RECORDED"
	Failed   Outcome = "FAILED"
	Skipped  Outcome = "SKIPPED"
)

// Reason is the rule behind an outcome. A launch that failed has its Cause as the reason.
type Reason string

// The reasons.
const (
	GainProven          Reason = "gain_proven"
	LimitsMet           Reason = "limits_met"
	NoRegression        Reason = "no_regression"
	Regressed           Reason = "regressed"
	GainBelowThreshold  Reason = "gain_below_threshold"
	GainUnproven        Reason = "gain_unproven"
	BothAxesRegressed   Reason = "both_axes_regressed"
	LimitExceeded       Reason = "limit_exceeded"
	AccuracyDrop        Reason = "accuracy_drop"
	AccuracyUnproven    Reason = "accuracy_unproven"
	AccuracyUnavailable Reason = "accuracy_unavailable"
	FidelityDrop        Reason = "fidelity_drop"
	FidelityUnproven    Reason = "fidelity_unproven"
	GuardExceeded       Reason = "guard_exceeded"
	GuardUnproven       Reason = "guard_unproven"
	Tradeoff            Reason = "tradeoff"
	InvalidMeasurement  Reason = "invalid_measurement"
	Duplicate           Reason = "duplicate"
	OutOfBudget         Reason = "out_of_budget"
	// Reported is for another tool's verdict, which no rule here was applied to. Detail has that tool's reason.
	Reported Reason = "reported"
)

// Comparison is the measured difference between an anchor and a candidate.
type Comparison struct {
	// GradedOn is the axis that this comparison used.
	GradedOn *string `json:"graded_on"`
	// GainPct is positive when the candidate is better, on a latency too.
	GainPct *float64 `json:"gain_pct"`
	// GainIntervalPct surrounds GainPct: by the test's own bounds for a verdict's pairs, and at 95 % otherwise.
	GainIntervalPct *[2]float64 `json:"gain_interval_pct"`
	// Pairs is 0 when the figures come from the screen alone.
	Pairs int `json:"pairs"`
	// Metrics are those of the candidate's median launch.
	Metrics *Metrics `json:"metrics"`
	// Figures has throughput, TTFT, TPOT and end-to-end latency for both sides. It is null without pairs, and under version 1 of the rules.
	Figures []Figure `json:"figures"`
}

// VerdictReached is the one verdict on a variant. Its causes are the evidence behind it.
type VerdictReached struct {
	Variant string  `json:"variant"`
	Outcome Outcome `json:"outcome"`
	Reason  Reason  `json:"reason"`
	// Rules is the version of the rules that reached it. It is null for another tool's verdict, and absent from what version 1 stored.
	Rules *int `json:"rules"`
	// Detail explains the verdict in a sentence or two. It is empty in the log: readers render it from the other fields.
	Detail string `json:"detail"`
	// Notes tell what building the launch changed, such as a denied flag that was stripped. Readers render these too.
	Notes []string `json:"notes"`
	// Launch is the variant on top of the stack that it was measured against.
	Launch *Launch `json:"launch"`
	Comparison
	// DegradeReason says why GradedOn is not the session's objective.
	DegradeReason *string `json:"degrade_reason"`
	// Test holds the statistics of the sequential test.
	Test *SpeedTest `json:"test"`
	// GuardPct is the change in total throughput, where that guards the objective.
	GuardPct *float64 `json:"guard_pct"`
	// Guards has a finding for each guarded metric. It is null without guards or pairs.
	Guards   []GuardFinding `json:"guards"`
	Accuracy *Scorecard     `json:"accuracy"`
	// AccuracyTest compares the answers with the original baseline's.
	AccuracyTest *AccuracyTest `json:"accuracy_test"`
	// Fidelity compares the replies with the original baseline's.
	Fidelity *FidelityTest `json:"fidelity"`
	// AccuracyChecked is false when nothing could have shown a drop.
	AccuracyChecked bool `json:"accuracy_checked"`
}

// KeptUnchecked reports whether this is a KEEP with no check of the answers behind it.
func (v *VerdictReached) KeptUnchecked() bool { return v.Outcome == Keep && !v.AccuracyChecked }

// SpeedTest records a sequential test on the log ratios of pairs.
type SpeedTest struct {
	LogRatios []float64 `json:"log_ratios"`
	// NoisePct is the noise between launches as estimated earlier in the session, and NoiseDF the degrees of freedom of that estimate.
	NoisePct float64 `json:"noise_pct"`
	NoiseDF  float64 `json:"noise_df"`
	// Statistic is the t statistic, and Boundary the value that it had to reach.
	Statistic *float64 `json:"statistic"`
	Boundary  *float64 `json:"boundary"`
	// SetAside numbers, from 1, an outlying pair that the figures leave out.
	SetAside *int `json:"set_aside"`
	// MorePairs is about how many more would settle an unproven result.
	MorePairs *int `json:"more_pairs"`
	// OwnSpread is the second test, which borrows no noise. It is null where the first borrowed none, and under version 1 of the rules.
	OwnSpread *OwnSpreadTest `json:"own_spread"`
}

// OwnSpreadTest is a t test on the log ratios of the pairs and of the screen, if there was one.
type OwnSpreadTest struct {
	ScreenLogRatio *float64 `json:"screen_log_ratio"`
	Statistic      float64  `json:"statistic"`
	Boundary       float64  `json:"boundary"`
}

// AccuracyTest records a paired comparison of answers. Figures are points of score.
type AccuracyTest struct {
	Items   int     `json:"items"`
	Lost    float64 `json:"lost"`
	Won     float64 `json:"won"`
	DropPct float64 `json:"drop_pct"`
	// BoundPct is the one-sided 95 % bound on the drop.
	BoundPct float64 `json:"bound_pct"`
	// MoreItems is about how many more would settle an unproven result.
	MoreItems *int `json:"more_items"`
}

// ValidationPlanned fixes the size of a validation before any of it is measured.
type ValidationPlanned struct {
	Stack []string `json:"stack"`
	// Pairs is 0 when the stack is one variant that won so clearly that its own pairs give the headline.
	Pairs int `json:"pairs"`
}

// ValidationFinished compares the whole stack with the baseline.
type ValidationFinished struct {
	Stack []string `json:"stack"`
	Comparison
	LogRatios []float64 `json:"log_ratios"`
	// BaselineMetrics are those of the baseline's median launch in these pairs.
	BaselineMetrics *Metrics `json:"baseline_metrics"`
	// Reused says that the pairs are those of the stack's only KEEP, whose win was too clear to owe anything to selection.
	Reused bool `json:"reused,omitempty"`
	// Confirmed is true when the whole interval is above zero.
	Confirmed bool `json:"confirmed"`
	// Problem says why the validation has no gain, or fewer pairs than planned. The log holds a code, and readers render a sentence.
	Problem *string `json:"problem"`
}

// The codes of a validation's problems.
const (
	ValidationOutOfBudget      = "out_of_budget"
	ValidationPairsFailed      = "pairs_failed"
	ValidationObjectiveMissing = "objective_missing"
	ValidationUnequalWork      = "unequal_work"
	ValidationQualityFailed    = "quality_gate_failed"
)

// SweepStatus is how a sweep ended.
type SweepStatus string

// The statuses of a sweep. It succeeds when at least one rung has its figures.
const (
	SweepSucceeded SweepStatus = "succeeded"
	SweepFailed    SweepStatus = "failed"
	SweepSkipped   SweepStatus = "skipped"
)

// SweepFinished compares the baseline with the best over a ladder of concurrencies.
type SweepFinished struct {
	Status SweepStatus `json:"status"`
	// Detail is empty in the log. Readers render it from the other fields and the evidence.
	Detail string `json:"detail"`
	Metric string `json:"metric"`
	// BestConc is the rung with the largest speedup.
	BestConc           *int   `json:"best_conc"`
	BestConcGuardHolds *bool  `json:"best_conc_guard_holds"`
	Pairs              []Rung `json:"pairs"`
}

// Rung is one concurrency of a sweep. The guard columns are null unless the objective has a guard.
type Rung struct {
	Conc             int      `json:"conc"`
	BaselineValue    *float64 `json:"baseline_value"`
	OptimizedValue   *float64 `json:"optimized_value"`
	Speedup          *float64 `json:"speedup"`
	BaselineGuard    *float64 `json:"baseline_guard"`
	OptimizedGuard   *float64 `json:"optimized_guard"`
	GuardHolds       *bool    `json:"guard_holds"`
	BaselineMetrics  *Metrics `json:"baseline_metrics"`
	OptimizedMetrics *Metrics `json:"optimized_metrics"`
}
