package breakdown

import "gainsay/events"

// event is one entry of the timeline. Type says which of the structs below is in Ext.
type event[Ext any] struct {
	Type      string `json:"type"`
	Kind      string `json:"kind"`
	Status    string `json:"status"`
	StartTime string `json:"start_time"`
	EndTime   string `json:"end_time"`
	ID        string `json:"id"`
	Ext       Ext    `json:"ext"`
}

type baselineExt struct {
	Actions []baselineAction `json:"actions"`
}

type baselineAction struct {
	Status    string `json:"status"`
	StartTime string `json:"start_time"`
	EndTime   string `json:"end_time"`
	Request   struct {
		EstablishesQualityRef bool `json:"establishes_quality_ref"`
	} `json:"request"`
	Measurement baseline `json:"measurement"`
}

type agentExt struct {
	MacroCycle int `json:"macro_cycle"`
	Policy     struct {
		KeepThresholdPct *float64 `json:"keep_threshold_pct"`
	} `json:"policy"`
	Attempts []variantEntry `json:"attempts"`
}

// variantEntry is the verdict on one variant, which upstream calls an attempt.
type variantEntry struct {
	ID          string `json:"attempt_id"`
	Arm         string `json:"arm"`
	Time        string `json:"ts"`
	Variant     string `json:"variant_name"`
	Fingerprint string `json:"fingerprint"`
	Outcome     string `json:"outcome"`
	Reason      string `json:"reason"`
	Adopted     bool   `json:"adopted"`
	ConfigDelta delta  `json:"config_delta"`
	Measurement struct {
		Before  *float64 `json:"before_tput"`
		After   *float64 `json:"after_tput"`
		GainPct *float64 `json:"gain_pct"`
	} `json:"measurement"`
	Accuracy struct {
		Reference *float64 `json:"reference"`
		Value     *float64 `json:"value"`
		Passed    *bool    `json:"passed"`
	} `json:"accuracy"`
	Gainsay *variantExtension `json:"gainsay"`
}

type delta struct {
	change
	RemoveArgs []string `json:"remove_args"`
	UnsetEnvs  []string `json:"unset_envs"`
	ArgsMode   string   `json:"args_mode"`
}

type variantExtension struct {
	GradedOn        *string       `json:"graded_on"`
	DegradeReason   *string       `json:"degrade_reason"`
	GainIntervalPct *[2]float64   `json:"gain_interval_pct"`
	Pairs           int           `json:"pairs"`
	Detail          string        `json:"detail"`
	Origin          events.Origin `json:"origin"`
}

type stackExt struct {
	BaselineTput *float64 `json:"baseline_tput"`
	Objective    *string  `json:"objective"`
	Adoptions    struct {
		Count    int               `json:"count"`
		Rows     []adoption        `json:"rows"`
		BySource map[string]source `json:"by_source"`
	} `json:"adoptions"`
	Validations struct {
		Count   int             `json:"count"`
		Rows    []validationRow `json:"rows"`
		Settled *validationRow  `json:"settled"`
		AtHead  bool            `json:"at_head"`
	} `json:"validations"`
	totals
}

type source struct {
	Count        int      `json:"count"`
	TotalGainPct *float64 `json:"total_gain_pct"`
	Unmeasured   int      `json:"unmeasured"`
}

type adoption struct {
	StackIndex      int      `json:"stack_index"`
	Time            string   `json:"ts"`
	Action          string   `json:"action"`
	Source          string   `json:"source"`
	Variant         string   `json:"variant_name"`
	Fingerprint     string   `json:"fingerprint"`
	Objective       *string  `json:"objective"`
	DegradeReason   string   `json:"degrade_reason"`
	Before          *float64 `json:"throughput_before"`
	After           *float64 `json:"throughput_after"`
	BaselineTput    *float64 `json:"baseline_tput"`
	ContributionPct *float64 `json:"contribution_pct"`
	LocalGainPct    *float64 `json:"local_gain_pct"`
	CumulativePct   *float64 `json:"cumulative_gain_pct"`
	Accuracy        *float64 `json:"accuracy"`
}

type validationRow struct {
	StackLen         int      `json:"stack_len"`
	Time             string   `json:"ts"`
	BaselineTput     *float64 `json:"baseline_tput"`
	ValidatedTput    *float64 `json:"validated_tput"`
	GainPct          *float64 `json:"validated_gain_pct"`
	Source           string   `json:"source"`
	MeasurementBasis *string  `json:"measurement_basis"`
	GradedObjective  *string  `json:"graded_objective"`
	Perf             perf     `json:"perf"`
}

type sweepExt struct {
	SchemaVersion string `json:"schema_version"`
	Workload      struct {
		SessionID     string  `json:"session_id"`
		ISL           *int    `json:"isl"`
		OSL           *int    `json:"osl"`
		TP            *int    `json:"tp"`
		BenchmarkMode *string `json:"benchmark_mode"`
	} `json:"workload"`
	Plan struct {
		ConcsRequested []int `json:"concs_requested"`
	} `json:"plan"`
	Arms       map[string]arm `json:"arms"`
	Comparison []pair         `json:"comparison"`
	Result     sweepResult    `json:"result"`
}

type arm struct {
	Arm    string `json:"arm"`
	Status string `json:"status"`
	change
	Points []point `json:"points"`
}

type point struct {
	Arm               string   `json:"arm"`
	Conc              int      `json:"conc"`
	Status            string   `json:"status"`
	OutputThroughput  *float64 `json:"output_throughput"`
	RequestThroughput *float64 `json:"request_throughput"`
	TotalThroughput   *float64 `json:"total_token_throughput"`
	InputThroughput   *float64 `json:"input_throughput"`
	Interactivity     *float64 `json:"e2e_norm_intvty_p90"`
	TPOTP90MS         *float64 `json:"tpot_p90_ms"`
	TTFTMeanMS        *float64 `json:"ttft_mean_ms"`
	E2ELMeanMS        *float64 `json:"e2el_mean_ms"`
	DurationS         *float64 `json:"duration_seconds"`
	Completed         *int     `json:"completed_requests"`
}

type pair struct {
	Conc            int      `json:"conc"`
	BaselineValue   *float64 `json:"baseline_value"`
	OptimizedValue  *float64 `json:"optimized_value"`
	Speedup         *float64 `json:"speedup"`
	DeltaPct        *float64 `json:"delta_pct"`
	BaselineStatus  string   `json:"baseline_status"`
	OptimizedStatus string   `json:"optimized_status"`
	BaselineGuard   *float64 `json:"baseline_guard"`
	OptimizedGuard  *float64 `json:"optimized_guard"`
	GuardHolds      *bool    `json:"guard_holds"`

	// Older files have these names for the two values.
	BaselineTput        *float64 `json:"baseline_tput,omitempty"`
	OptimizedTput       *float64 `json:"optimized_tput,omitempty"`
	BaselineThroughput  *float64 `json:"baseline_throughput,omitempty"`
	OptimizedThroughput *float64 `json:"optimized_throughput,omitempty"`
}

type sweepResult struct {
	Status             string   `json:"status"`
	Metric             string   `json:"metric"`
	GuardAxis          string   `json:"guard_axis"`
	SuccessfulPairs    int      `json:"successful_pairs"`
	FailedPairs        int      `json:"failed_pairs"`
	BestConc           *int     `json:"best_conc"`
	BestSpeedup        *float64 `json:"best_speedup"`
	BestConcGuardHolds *bool    `json:"best_conc_guard_holds"`
	MedianSpeedup      *float64 `json:"median_speedup"`
	MeanSpeedup        *float64 `json:"mean_speedup"`
	SkipReason         string   `json:"skip_reason"`
	WasSkipped         bool     `json:"was_skipped"`
}
