package outside

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/load/metrics"
)

// maxFailedPct is the same bound that Gainsay's own load client has.
const maxFailedPct = 1

// maxFigure keeps counts exact, and sums and products finite.
const maxFigure = 1 << 53

// figures collects the numbers in a result file, before they are validated.
type figures struct {
	events.Metrics
	// failedPct is used when a file gives a failure rate but no count.
	failedPct *float64
	// malformed names the first value that cannot be a measurement.
	malformed string
}

// get returns the first of keys that o has.
func (f *figures) get(o object, keys ...string) *float64 {
	for _, key := range keys {
		if absent(o[key]) {
			continue
		}
		if v, ok := number(o[key]); ok && v >= 0 && v < maxFigure {
			return &v
		}
		f.noteMalformed("%s is %.40s, which is not a number from 0 up", key, o[key])
	}
	return nil
}

func (f *figures) noteMalformed(format string, args ...any) {
	f.malformed = cmp.Or(f.malformed, fmt.Sprintf(format, args...))
}

// invalidate adds a reason why the run does not count, though its figures can be read.
func (f *figures) invalidate(reason, format string, args ...any) {
	f.InvalidReasons, f.Problems = append(f.InvalidReasons, reason), append(f.Problems, fmt.Sprintf(format, args...))
}

// latencies leaves out queue time, which no other client reports.
func (f *figures) latencies() []metrics.Latency { return new(metrics.Latencies(&f.Metrics))[:4] }

// noteSubmission records a fault if AgentX reports that the run broke its scenario's rules.
func (f *figures) noteSubmission(o object) {
	if valid := o["submission_valid"]; !absent(valid) && !as[bool](valid) {
		why := strings.Join(as[[]string](o["submission_invalid_reasons"]), "; ")
		f.invalidate(SubmissionInvalid, "%.500s", strings.TrimSuffix("submission_valid is not true: "+why, ": "))
	}
}

func (f *figures) judge(script bool) events.Metrics {
	if bad := f.unusable(script); bad != nil {
		m := Invalid(bad.reason, bad.problem)
		m.Completed, m.Failed = f.Completed, f.Failed
		return m
	}
	f.derive()
	if f.Failed != nil && f.Completed != nil && (*f.Failed)*100 > maxFailedPct*(*f.Failed+*f.Completed) {
		f.invalidate(metrics.FailedRequests, "%d of %d requests failed", *f.Failed, *f.Failed+*f.Completed)
	} else if f.failedPct != nil && *f.failedPct > maxFailedPct {
		f.invalidate(metrics.FailedRequests, "%.3g %% of requests failed", *f.failedPct)
	}
	f.Valid = len(f.InvalidReasons) == 0
	return f.Metrics
}

func (f *figures) unusable(script bool) *fault {
	switch {
	case f.malformed != "":
		return faultf(Malformed, "%s", f.malformed)
	case f.Completed != nil && *f.Completed == 0:
		return faultf(NoneCompleted, "the benchmark completed no request")
	case f.OutputThroughput == nil:
		return faultf(Malformed, "the result has no output_throughput")
	case *f.OutputThroughput == 0:
		return faultf(NoOutput, "the result's output_throughput is 0")
	case f.Completed == nil && !script:
		return faultf(Malformed, "the result does not say how many requests completed")
	}
	return nil
}

// derive adds the two throughputs that follow exactly from others.
func (f *figures) derive() {
	if f.InputThroughput == nil && f.InputTokens != nil && f.DurationS != nil && *f.DurationS > 1e-9 {
		f.InputThroughput = new(float64(*f.InputTokens) / *f.DurationS)
	}
	if f.TotalThroughput == nil && f.InputThroughput != nil {
		f.TotalThroughput = new(*f.InputThroughput + *f.OutputThroughput)
	}
}

func count(v *float64) *int {
	if v == nil {
		return nil
	}
	return new(int(math.Round(*v)))
}

// positive scales v, and turns 0 into nil, because these tools write 0 for a latency that had no samples.
func positive(v *float64, scale float64) *float64 {
	if v == nil || *v == 0 {
		return nil
	}
	return new(*v * scale)
}

// interactivity is tokens a second at the slow tail: the 90th percentile of
// seconds per token, by linear interpolation, inverted.
func interactivity(secondsPerToken []float64) *float64 {
	if len(secondsPerToken) == 0 {
		return nil
	}
	slices.Sort(secondsPerToken)
	last := len(secondsPerToken) - 1
	whole, part := math.Modf(0.9 * float64(last))
	low, high := secondsPerToken[int(whole)], secondsPerToken[min(int(whole)+1, last)]
	if rate := 1 / (low + part*(high-low)); !math.IsInf(rate, 0) && !math.IsNaN(rate) {
		return &rate
	}
	return nil
}
