package events

import (
	"encoding/json"
	"fmt"
	"time"
)

// Workload is the traffic that a server is measured under.
type Workload struct {
	// Kind is synthetic, prompts, mooncake, agentx or command.
	Kind string `json:"kind"`
	// Data is the prompts or traces, in the workload package's stored form.
	Data *Blob `json:"data"`
	// API is chat or completions.
	API string `json:"api"`
	// InputTokens is the length of a synthetic prompt, shared prefix included.
	InputTokens Range `json:"input_tokens"`
	// SharedPrefixTokens is how much of every synthetic prompt is the same.
	SharedPrefixTokens int `json:"shared_prefix_tokens"`
	// OutputTokens is the length of a reply, unless a trace gives it; null lets replies end by themselves.
	OutputTokens *Range `json:"output_tokens"`
	// MaxOutputTokens ends a natural reply that would go on for longer.
	MaxOutputTokens int `json:"max_output_tokens"`
	// Imposed is set when the plan itself gives a length for replies and the data holds whole requests, which otherwise keep their own.
	Imposed *Imposed `json:"imposed,omitempty"`
	// Scale multiplies a trace's token counts, and TimeScale its pauses and arrival times.
	Scale     float64 `json:"scale"`
	TimeScale float64 `json:"time_scale"`
	// ExtraBody is merged into each request.
	ExtraBody   map[string]json.RawMessage `json:"extra_body"`
	Concurrency int                        `json:"concurrency"`
	// Uncapped says that the plan set no concurrency, so that Concurrency does not limit an open loop.
	Uncapped bool `json:"uncapped,omitempty"`
	// Rate is requests a second; null is a closed loop.
	Rate *float64 `json:"rate"`
	// Arrival is poisson, gamma or constant. Burstiness is gamma's shape.
	Arrival    string  `json:"arrival"`
	Burstiness float64 `json:"burstiness"`
	// Requests or Duration fixes a measurement's size. With neither, the baseline sizes it.
	Requests       *int           `json:"requests"`
	Duration       *time.Duration `json:"duration_ns"`
	WarmupRequests int            `json:"warmup_requests"`
	RequestTimeout time.Duration  `json:"request_timeout_ns"`
	// Goodput maps ttft_ms, tpot_ms and e2el_ms to the most that a good request may take.
	Goodput map[string]float64 `json:"goodput"`
	// Command is the outside client of kind command.
	Command []string `json:"command"`
	// Result is the file that an outside client or script writes, relative to $RESULT_DIR; null looks for the usual names.
	Result *string `json:"result"`
	// Asked is set for kind command.
	Asked *Asked `json:"asked,omitempty"`
}

// Asked says what the result of an outside client or a script is held to. That is what the plan itself set, and no default.
type Asked struct {
	Requests     bool `json:"requests"`
	InputTokens  bool `json:"input_tokens"`
	OutputTokens bool `json:"output_tokens"`
}

// Imposed says which of the two lengths of a reply the plan itself set, and no default.
type Imposed struct {
	OutputTokens    bool `json:"output_tokens"`
	MaxOutputTokens bool `json:"max_output_tokens"`
}

// The APIs that a request can be for.
const (
	APIChat        = "chat"
	APICompletions = "completions"
)

// The kinds of workload.
const (
	KindSynthetic = "synthetic"
	KindPrompts   = "prompts"
	KindMooncake  = "mooncake"
	KindAgentX    = "agentx"
	KindCommand   = "command"
)

// Range is the whole numbers from Min to Max, both included.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Load is one measurement within a trial. The rest comes from the plan's workload.
type Load struct {
	// Seed picks prompts and arrival times. Both sides of a comparison get the
	// same one, and the loads of one trial get different ones. On a running server every load has its own.
	Seed        int64    `json:"seed"`
	Concurrency int      `json:"concurrency"`
	Rate        *float64 `json:"rate"`
	// Exactly one of Requests and Duration is set.
	Requests       *int           `json:"requests"`
	Duration       *time.Duration `json:"duration_ns"`
	WarmupRequests int            `json:"warmup_requests"`
	// Uncapped says that Concurrency does not limit an open loop.
	Uncapped bool `json:"uncapped,omitempty"`
	// SizedBy is the baseline's calibration, by which prompts are cut to length, so that every launch gets the same text.
	// Without it the server's own is used.
	SizedBy *Calibration `json:"sized_by,omitempty"`
	// CutOffAfter, in a screen, ends the load that long after its first request left, when it is clear that the candidate loses.
	CutOffAfter *time.Duration `json:"cut_off_after_ns,omitempty"`
	// Round is set in a pair of rounds on running servers.
	Round *Round `json:"round,omitempty"`
	// Capacity is set when the launcher chooses the rates and the sizes itself.
	Capacity *CapacitySearch `json:"capacity,omitempty"`
}

// Intensity says in words how heavy the load is, such as "concurrency 16".
func (l Load) Intensity() string {
	switch {
	case l.Capacity != nil:
		return "the rates of a search for the capacity"
	case l.Uncapped && l.Rate != nil:
		return fmt.Sprintf("%.4g requests/s", *l.Rate)
	case l.Uncapped:
		return "the trace's own pace"
	}
	return fmt.Sprintf("concurrency %d", l.Concurrency)
}
