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
	concurrency := &cfg.Load.Concurrency
	if cfg.Load.Uncapped && m.OpenLoop != nil {
		concurrency = nil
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
		"request_rate": rate, "burstiness": burstiness, "max_concurrency": concurrency,
		"duration": m.DurationS, "completed": m.Completed, "failed": m.Failed,
		"total_input_tokens": m.InputTokens, "total_output_tokens": m.OutputTokens,
		"request_throughput": m.RequestThroughput, "request_goodput": m.Goodput,
		"output_throughput": m.OutputThroughput, "total_token_throughput": m.TotalThroughput,
		"max_concurrent_requests": m.PeakConcurrency,
		"valid":                   m.Valid, "invalid_reasons": m.InvalidReasons,
	}
	t := result.Tally
	for i, s := range []*metrics.Sample{&t.TTFT, &t.TPOT, &t.ITL, &t.E2EL} {
		l := metrics.Latencies(&m)[i]
		name, mean, median := l.Name, *l.Figures[0], *l.Figures[1]
		var std *float64
		if mean != nil {
			std = s.StdMS()
		}
		for statistic, value := range map[string]*float64{
			"mean": mean, "median": median, "std": std, "p50": median, "p90": *l.Figures[2], "p99": *l.Figures[3],
		} {
			file[statistic+"_"+name+"_ms"] = value
		}
	}
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(file)
}
