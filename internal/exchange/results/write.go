package results

import (
	"encoding/json"
	"io"
	"time"

	"gainsay/internal/load"
	"gainsay/internal/load/metrics"
)

// WriteVLLM writes a result in the form of `vllm bench serve --save-result`. It is one flat object, most of
// whose keys are made of a statistic and a metric. Where vLLM writes 0 for an unmeasured figure, this writes null.
func WriteVLLM(w io.Writer, cfg load.Config, result load.Result, date time.Time) error {
	m := result.Metrics
	backend := "openai-chat"
	if cfg.Workload.API == "completions" {
		backend = "openai"
	}
	var rate any = "inf"
	if cfg.Load.Rate != nil {
		rate = *cfg.Load.Rate
	}
	var burstiness any = 1.0
	switch cfg.Workload.Arrival {
	case "gamma":
		burstiness = cfg.Workload.Burstiness
	case "constant":
		burstiness = "inf"
	}
	file := map[string]any{
		"date": date.Format("20060102-150405"), "endpoint_type": backend, "backend": backend, "label": nil,
		"model_id": result.Model, "tokenizer_id": nil, "num_prompts": *m.Completed + *m.Failed,
		"request_rate": rate, "burstiness": burstiness, "max_concurrency": cfg.Load.Concurrency,
		"duration": m.DurationS, "completed": m.Completed, "failed": m.Failed,
		"total_input_tokens": m.InputTokens, "total_output_tokens": m.OutputTokens,
		"request_throughput": m.RequestThroughput, "request_goodput": m.Goodput,
		"output_throughput": m.OutputThroughput, "total_token_throughput": m.TotalThroughput,
		"max_concurrent_requests": m.PeakConcurrency,
		"valid":                   m.Valid, "invalid_reasons": m.InvalidReasons,
	}
	t := result.Tally
	for name, s := range map[string]*metrics.Sample{"ttft": &t.TTFT, "tpot": &t.TPOT, "itl": &t.ITL, "e2el": &t.E2EL} {
		for statistic, value := range map[string]*float64{
			"mean": s.MeanMS(), "median": s.PercentileMS(50), "std": s.StdMS(),
			"p50": s.PercentileMS(50), "p90": s.PercentileMS(90), "p99": s.PercentileMS(99),
		} {
			file[statistic+"_"+name+"_ms"] = value
		}
	}
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(file)
}
