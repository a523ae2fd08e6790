package engine

import (
	"gainsay/events"
	"gainsay/internal/argv"
)

var vllm = Engine{
	Name: VLLM,
	Spelling: argv.Spelling{
		Programs: []string{"vllm", "vllm.entrypoints.openai.api_server"},
		Aliases: aliases(`
			--attention-config -ac
			--compilation-config -cc
			--data-parallel-size -dp
			--data-parallel-size-local -dpl
			--decode-context-parallel-size -dcp
			--enable-expert-parallel -ep
			--pipeline-parallel-size -pp
			--prefill-context-parallel-size -pcp
			--quantization -q
			--speculative-config -sc
			--tensor-parallel-size -tp`),
		Attached: map[string]string{"-O": "--optimization-level"},
		LastWins: true,
		Dotted:   true,
	},
	AddsAddress:   true,
	HostFlag:      "--host",
	PortFlags:     []string{"--port"},
	HealthPath:    "/health",
	InfoPath:      "/version",
	MetricsPath:   "/metrics",
	ModelFlags:    []string{"--model"},
	ServingFlags:  []string{"--api-key", "--hf-token", "--served-model-name"},
	keyVariables:  []string{"VLLM_API_KEY"},
	counterPrefix: "vllm:",
	speculation:   []string{"--speculative-"},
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
