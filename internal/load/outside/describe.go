package outside

import (
	"cmp"
	"strings"
)

// Description is what a result says about its run, apart from the measurements.
type Description struct {
	// AIPerf is false for the flat form of vLLM and InferenceX.
	AIPerf      bool
	Model, Date string
	Concurrency *int
}

// Describe reports false for text that is not a serving benchmark's result.
func Describe(text []byte) (Description, bool) {
	doc, err := decode(text)
	if err != nil {
		return Description{}, false
	}
	var f figures
	if aiperfBlocks(doc) != nil {
		config := doc.child("input_config")
		return Description{
			AIPerf: true, Model: strings.Join(as[[]string](config.child("endpoint")["model_names"]), ", "),
			Date: as[string](doc["start_time"]), Concurrency: count(f.get(config.child("loadgen"), "concurrency")),
		}, true
	}
	d := Description{
		Model: cmp.Or(as[string](doc["model_id"]), as[string](doc["model"])), Date: as[string](doc["date"]),
		Concurrency: count(f.get(doc, "max_concurrency")),
	}
	return d, doc["output_throughput"] != nil && (doc["completed"] != nil || doc["completed_requests"] != nil)
}

// IsAIPerf reports whether text is an AIPerf summary.
func IsAIPerf(text []byte) bool {
	doc, err := decode(text)
	return err == nil && aiperfBlocks(doc) != nil
}
