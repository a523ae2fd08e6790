package engine

import (
	_ "embed" // for the table of flags

	"gainsay/events"
	"gainsay/internal/argv"
)

// vllmFlags names the flags of vLLM 0.35.0. A negated switch has its own line,
// where --disable-x is another name for --no-enable-x.
//
//go:embed vllm_flags.txt
var vllmFlags string

var vllm = Engine{
	Name: VLLM,
	Spelling: argv.Spelling{
		Programs: []string{"vllm", "vllm.entrypoints.openai.api_server"},
		Aliases:  argparseAliases(vllmFlags),
		Attached: map[string]string{"-O": "--optimization-level"},
		LastWins: true,
		Dotted:   true,
	},
	AddsAddress:  true,
	HostFlag:     "--host",
	PortFlags:    []string{"--port"},
	HealthPath:   "/health",
	InfoPaths:    []string{"/version"},
	MetricsPath:  "/metrics",
	ModelFlags:   []string{"--model"},
	ServingFlags: []string{"--api-key", "--hf-token", "--served-model-name"},
	keyVariables: []string{"VLLM_API_KEY"},
	oneModel:     true,
	counters: counterNames{
		prefix:       "vllm:",
		cacheHits:    "prefix_cache_hits_total",
		cacheQueries: "prefix_cache_queries_total",
		preemptions:  "num_preemptions_total",
		draftSteps:   "spec_decode_num_drafts_total",
		draftsTaken:  "spec_decode_num_accepted_tokens_total",
	},
	speculation: []string{"--speculative-", "--spec-"},
	signatures: []signature{
		{text: "is less than desired GPU memory utilization", cause: events.GPUOccupied},
		{text: "No available memory for the cache blocks", cause: events.OutOfMemory},
		{text: "larger than the available KV cache memory", cause: events.OutOfMemory},
		{text: "is greater than the derived max_model_len", cause: events.BadArgument},
		{text: "validation error for", cause: events.BadArgument},
		{text: "validation errors for", cause: events.BadArgument},
		{text: "Invalid JSON", cause: events.BadArgument},
		{text: "Engine core initialization failed", cause: events.Crashed, vague: true},
		{text: "WorkerProc hit an exception", cause: events.Crashed, vague: true},
	},
}
