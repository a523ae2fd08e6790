// Package breakdown writes and reads Hyperloom's session_breakdown.json, and reads its state.json.
//
// It writes version 6.0. It reads 6.0, 6.1, and the flat layout of versions before 6. In both directions, what was not
// measured or recorded is null: an objective or a noise band is never assumed. "Upstream" in these comments means
// Hyperloom.
package breakdown

import (
	"encoding/json"

	"gainsay/events"
)

const (
	versionPrefix = "hyperloom.session_breakdown.v"
	interactivity = "e2e_norm_intvty_p90"
	agentx        = "agentx"
)

// document is version 6. The layout is upstream's, and what it has no key for goes under "gainsay".
// Ext is the type of a timeline entry's details, which are raw JSON when a file is read.
type document[Ext any] struct {
	SchemaVersion   string       `json:"schema_version"`
	ExportedAt      string       `json:"exported_at_utc"`
	ExporterVersion string       `json:"exporter_version"`
	Metadata        metadata     `json:"metadata"`
	Outcome         outcome      `json:"outcome"`
	Timeline        []event[Ext] `json:"timeline"`
	Close           closing      `json:"close"`
	Critic          struct{}     `json:"critic"`
	Robustness      struct{}     `json:"robustness"`
	Gainsay         *extension   `json:"gainsay"`
}

type extension struct {
	Name      string               `json:"name"`
	Status    events.SessionStatus `json:"status"`
	Simulated bool                 `json:"simulated"`
	// Workload is a hash of the whole workload, of which task_config gives only the lengths and concurrency.
	Workload        *string           `json:"workload"`
	BaselineMetrics *events.Metrics   `json:"baseline_metrics"`
	Validation      events.Comparison `json:"validation"`
	// ValidationBaselineMetrics are the baseline's in the validation's own pairs.
	ValidationBaselineMetrics *events.Metrics `json:"validation_baseline_metrics"`
}

type metadata struct {
	ExportedAt string `json:"exported_at_utc"`
	Versions   struct {
		Framework        *string         `json:"framework"`
		FrameworkVersion *string         `json:"framework_version"`
		Tools            map[string]tool `json:"tools"`
	} `json:"versions"`
	Session    sessionInfo `json:"session"`
	TaskConfig taskConfig  `json:"task_config"`
	Grading    grading     `json:"grading"`
	Langfuse   struct{}    `json:"langfuse"`
	Warnings   []string    `json:"warnings"`
}

type tool struct {
	Tool    string  `json:"tool"`
	Commit  *string `json:"commit"`
	Version string  `json:"version"`
}

type sessionInfo struct {
	ID                  string  `json:"session_id"`
	CreatedAt           string  `json:"created_at_utc"`
	Start               string  `json:"start_ts"`
	EndedAt             string  `json:"ended_at_utc"`
	Host                string  `json:"host"`
	ElapsedMinutes      float64 `json:"elapsed_minutes"`
	TotalElapsedMinutes float64 `json:"total_elapsed_minutes"`
}

// setting holds the keys that task_config, the flat layout's workload and state.json share.
type setting struct {
	ModelName        string `json:"model_name"`
	ModelPath        string `json:"model_path"`
	FrameworkName    string `json:"framework_name"`
	FrameworkVersion string `json:"framework_version"`
	GPUType          string `json:"gpu_type"`
	Precision        string `json:"precision"`
	TP               *int   `json:"tp"`
	Conc             *int   `json:"conc"`
	ISL              *int   `json:"isl"`
	OSL              *int   `json:"osl"`
}

type taskConfig struct {
	setting
	LaunchServerArgs string `json:"launch_server_args"`
	LaunchEnv        envs   `json:"launch_env"`
}

type grading struct {
	BenchmarkMode *string `json:"benchmark_mode"`
	Objective     *string `json:"objective"`
	TputGuard     struct {
		Enabled  *bool    `json:"enabled"`
		NoisePct *float64 `json:"noise_pct"`
	} `json:"tput_guard"`
	// IntvtyVeto appears only in a short-lived version, which measured interactivity at the fastest requests and not
	// the slowest.
	IntvtyVeto json.RawMessage `json:"intvty_veto,omitempty"`
}

type outcome struct {
	StopReason   string     `json:"stop_reason"`
	Status       string     `json:"status"`
	StageReached string     `json:"stage_reached"`
	Baseline     baseline   `json:"baseline"`
	Final        final      `json:"final"`
	Validation   validation `json:"validation"`
}

// perf holds the four metrics that upstream reports for a replay of agent traffic.
type perf struct {
	Interactivity   *float64 `json:"e2e_norm_intvty_p90"`
	TotalThroughput *float64 `json:"total_throughput"`
	InputThroughput *float64 `json:"input_throughput"`
	TPOTP90MS       *float64 `json:"tpot_p90_ms"`
}

type measurement struct {
	// Throughput is the whole server's output throughput, although its key says per GPU. Version 6.1 calls it
	// OutputThroughput.
	Throughput       *float64 `json:"throughput_tok_s_per_gpu"`
	OutputThroughput *float64 `json:"output_throughput,omitempty"`
	TTFTMeanMS       *float64 `json:"ttft_mean_ms"`
	E2ELMeanMS       *float64 `json:"e2el_mean_ms"`
	Perf             perf     `json:"perf"`
	SubmissionValid  *bool    `json:"submission_valid,omitempty"`
}

type baseline struct {
	measurement
	Accuracy *float64 `json:"accuracy"`
}

// change is the arguments and variables that one launch adds to another.
type change struct {
	ExtraServerArgs string `json:"extra_server_args"`
	ExtraEnvs       envs   `json:"extra_envs"`
}

type final struct {
	measurement
	change
	GainPct *float64 `json:"gain_pct"`
	// OldGainPct is the flat layout's name for it.
	OldGainPct *float64 `json:"cumulative_gain_pct_validated,omitempty"`
	GradedOn   *string  `json:"graded_on"`
	ActionPath []string `json:"action_path"`
	Invocation struct {
		FrameworkArgs string `json:"framework_args"`
		Source        string `json:"framework_args_source"`
	} `json:"invocation"`
}

// totals compares the gains of the adoptions, which is upstream's word for KEEPs, with the gain of the whole stack.
type totals struct {
	AttributedPct   *float64 `json:"attributed_gain_pct"`
	UnattributedPct *float64 `json:"unattributed_gain_pct"`
	ChainTotalPct   *float64 `json:"chain_total_gain_pct"`
	ValidatedPct    *float64 `json:"validated_total_gain_pct"`
	GapPct          *float64 `json:"reconciliation_gap_pct"`
	Guards          struct {
		Unmeasured  int `json:"unmeasured"`
		ChainBreaks int `json:"chain_breaks"`
	} `json:"guards"`
}

type validation struct {
	GradedOn *string  `json:"graded_on"`
	Perf     perf     `json:"perf"`
	Notes    []string `json:"notes"`
	totals
	TTFTMeanMS        *float64 `json:"ttft_mean_ms"`
	E2ELMeanMS        *float64 `json:"e2el_mean_ms"`
	AdoptionCount     int      `json:"adoption_count"`
	StackLen          *int     `json:"validated_at_stack_len"`
	StackChanged      bool     `json:"stack_changed_after_validation"`
	Time              *string  `json:"validated_ts"`
	MeasurementBasis  *string  `json:"measurement_basis"`
	ServerLaunchFlags *string  `json:"server_launch_flags"`
	Attribution       struct {
		Available bool              `json:"available"`
		BySource  map[string]bucket `json:"by_source"`
	} `json:"attribution"`
}

type bucket struct {
	TotalGainPct *float64 `json:"total_gain_pct"`
	Keeps        int      `json:"keep_count"`
	Unmeasured   int      `json:"unmeasured_keep_count"`
}

// closing is empty for a session that is still running.
type closing struct {
	Status       string       `json:"status,omitempty"`
	EndTime      string       `json:"end_time,omitempty"`
	SequenceDone bool         `json:"close_sequence_done,omitempty"`
	FinalRecipe  *finalRecipe `json:"final_recipe,omitempty"`
}

type finalRecipe struct {
	Throughput *float64 `json:"throughput"`
	TTFTMeanMS *float64 `json:"ttft_mean_ms"`
	E2ELMeanMS *float64 `json:"e2el_mean_ms"`
	ActionPath []string `json:"action_path"`
	change
}

// envs holds environment variables. Upstream lets a value be a number or a boolean.
type envs map[string]string

func (e *envs) UnmarshalJSON(text []byte) error {
	var values map[string]json.RawMessage
	err := json.Unmarshal(text, &values)
	*e = envs{}
	for name, raw := range values {
		value := string(raw)
		_ = json.Unmarshal(raw, &value) // a value that is not a string keeps its JSON text
		(*e)[name] = value
	}
	return err
}
