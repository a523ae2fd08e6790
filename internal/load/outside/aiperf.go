package outside

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"

	"gainsay/internal/base/input"
)

// milliseconds gives the size of each of AIPerf's units of time.
var milliseconds = map[string]float64{"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1000, "sec": 1000, "seconds": 1000}

// aiperfNames gives AIPerf's names for our latencies. What it calls
// inter-token latency is TPOT.
var aiperfNames = map[string][]string{
	"ttft": {"time_to_first_token", "ttft"},
	"tpot": {"inter_token_latency"},
	"itl":  {"inter_chunk_latency"},
	"e2el": {"request_latency"},
}

// aiperfBlocks returns the metric blocks of an AIPerf summary in any of its
// layouts, and nil for any other document.
func aiperfBlocks(doc object) object {
	for _, blocks := range []object{doc, doc.child("metrics"), doc.child("records")} {
		for _, key := range []string{"request_count", "error_request_count", "output_token_throughput"} {
			if blocks.child(key) != nil {
				return blocks
			}
		}
	}
	return nil
}

func (f *figures) readAIPerf(doc, blocks object, path string) {
	scalar := func(key string) *float64 { return f.get(blocks.child(key), "avg") }
	f.Completed = count(scalar("request_count"))
	f.Failed = count(scalar("error_request_count"))
	if errs := as[[]struct{ Count int }](doc["error_summary"]); f.Failed == nil && errs != nil {
		f.Failed = new(0)
		for _, e := range errs {
			*f.Failed += e.Count
		}
	}
	if f.Completed == nil && f.Failed != nil && *f.Failed > 0 {
		f.Completed = new(0) // A metric with no samples is left out.
	}
	f.failedPct = scalar("request_error_rate")
	f.DurationS = positive(f.duration(blocks, "benchmark_duration", "avg"), 1e-3)
	f.InputTokens, f.OutputTokens = count(scalar("total_isl")), count(scalar("total_osl"))
	f.RequestThroughput, f.Goodput = scalar("request_throughput"), scalar("goodput")
	f.OutputThroughput = scalar("output_token_throughput")
	f.TotalThroughput = scalar("total_token_throughput")
	for _, l := range f.latencies() {
		for i, statistic := range []string{"avg", "p50", "p90", "p99"} {
			for _, key := range aiperfNames[l.Name] {
				*l.Figures[i] = cmp.Or(*l.Figures[i], f.duration(blocks, key, statistic))
			}
		}
	}
	f.E2ENormIntvtyP90 = positive(cmp.Or(
		recordedInteractivity(path, f.Completed),
		scalar("e2e_normalized_interactivity_p90"),
		// This block holds rates, so its slow tail is p10.
		f.get(blocks.child("e2e_output_token_throughput"), "p10"),
	), 1)
	if as[bool](doc["was_cancelled"]) {
		f.invalidate(Cancelled, "the benchmark was cancelled before its end")
	}
	f.noteSubmission(doc)
	f.noteSubmission(doc.child("metadata"))
}

// duration returns one statistic of a block in milliseconds.
func (f *figures) duration(blocks object, key, statistic string) *float64 {
	block := blocks.child(key)
	value, unit := f.get(block, statistic), as[string](block["unit"])
	if value != nil && milliseconds[unit] == 0 {
		f.noteMalformed("%s has the unknown unit %.20q", key, unit)
	}
	return positive(value, milliseconds[unit])
}

type aiperfRecord struct {
	Metadata struct {
		Phase     string `json:"benchmark_phase"`
		OldPhase  string `json:"credit_phase"`
		Cancelled bool   `json:"was_cancelled"`
	}
	Metrics struct {
		Latency aiperfValue `json:"request_latency"`
		Tokens  aiperfValue `json:"output_sequence_length"`
	}
	Error json.RawMessage
}

// counts reports whether the request was measured, and succeeded.
func (r aiperfRecord) counts() bool {
	return absent(r.Error) && !r.Metadata.Cancelled && cmp.Or(r.Metadata.Phase, r.Metadata.OldPhase) != "warmup"
}

type aiperfValue struct {
	Value float64
	Unit  string
}

// recordsBeside returns the file of per-request records that belongs to a summary, or "".
func recordsBeside(summary string) string {
	if summary == "" {
		return ""
	}
	for _, suffix := range []string{".gz", ".json", "_aiperf"} {
		summary = strings.TrimSuffix(summary, suffix)
	}
	for _, path := range []string{summary + ".jsonl", summary + ".jsonl.gz"} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// recordedInteractivity computes interactivity from the per-request records, but only if they cover the whole run that the
// summary describes.
func recordedInteractivity(summary string, completed *int) *float64 {
	path := recordsBeside(summary)
	if path == "" || completed == nil {
		return nil
	}
	var samples []float64
	succeeded := 0
	err := input.EachLine(path, func(line []byte) {
		var r aiperfRecord
		// A line that does not parse shows up in the count below.
		if json.Unmarshal(line, &r) != nil || !r.counts() {
			return
		}
		succeeded++
		if seconds := r.Metrics.Latency.Value * milliseconds[r.Metrics.Latency.Unit] / 1000; seconds > 0 && r.Metrics.Tokens.Value > 0 {
			samples = append(samples, seconds/r.Metrics.Tokens.Value)
		}
	})
	if err != nil || succeeded != *completed {
		return nil
	}
	return interactivity(samples)
}
