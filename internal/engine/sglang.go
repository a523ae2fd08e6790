package engine

import (
	"gainsay/events"
	"gainsay/internal/argv"
)

var sglang = Engine{
	Name: SGLang,
	Spelling: argv.Spelling{
		Programs: []string{"sglang", "sglang.launch_server"},
		// SGLang takes any unique prefix of a flag. These are the ones in common use.
		Aliases: aliases(`
			--data-parallel-size --dp-size --dp
			--expert-parallel-size --ep-size --ep
			--mem-fraction-static --mem-fraction --mem-frac
			--model-path --model
			--pipeline-parallel-size --pp-size
			--speculative-algorithm --speculative-algo
			--tensor-parallel-size --tp-size --tp`),
		LastWins: true,
	},
	AddsAddress:   true,
	HostFlag:      "--host",
	PortFlags:     []string{"--port"},
	HealthPath:    "/health",
	InfoPath:      "/server_info",
	MetricsPath:   "/metrics", // served only with --enable-metrics
	ModelFlags:    []string{"--model-path"},
	ServingFlags:  []string{"--api-key", "--served-model-name"},
	counterPrefix: "sglang:",
	speculation:   []string{"--speculative-algorithm"},
	signatures: []signature{
		{text: "Not enough memory. Please try to increase --mem-fraction-static", cause: events.OutOfMemory},
		{text: "Capture cuda graph failed", cause: events.Crashed, vague: true},
		{text: "Scheduler hit an exception", cause: events.Crashed, vague: true},
	},
}
