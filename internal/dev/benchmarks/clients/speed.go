//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/load/metrics"
	"gainsay/internal/sim"
)

// standardLoad is the speed part's load: rounds of one request for each stream.
func standardLoad(streams, warmupRounds, rounds, seed int) loadSpec {
	return loadSpec{Model: "simulated", Streams: streams, Warmup: warmupRounds * streams, Requests: rounds * streams, Input: 128, Output: 100, Seed: seed}
}

var standardTiming = []string{"--ttft", "50ms", "--gap", "10ms"}

// simulated runs one client against a fresh simulator, each on its own core.
func (b *bench) simulated(ctx context.Context, c client, t loadSpec, flags ...string) (outcome, error) {
	url, stop, err := b.serve(ctx, append([]string{b.gainsay, "simulate"}, flags...)...)
	if err != nil {
		return outcome{}, err
	}
	defer stop()
	t.URL = url
	return b.runClient(ctx, c, t)
}

// speedResult holds what a client reported, and how far that was from what the simulator recorded.
type speedResult struct {
	figures
	cpuPerToken        float64 // µs
	errorP50, errorP99 float64 // ms
}

func (b *bench) measureSpeed(ctx context.Context, c client, t loadSpec) (speedResult, error) {
	journal := filepath.Join(b.dir, "journal.jsonl")
	defer os.Remove(journal)
	out, err := b.simulated(ctx, c, t, slices.Concat(standardTiming, []string{"--journal", journal, "--journal-times"})...)
	if err != nil {
		return speedResult{}, err
	}
	entries, err := sim.ReadJournal(journal)
	if err != nil {
		return speedResult{}, err
	}
	replies := slices.DeleteFunc(entries, func(e sim.Entry) bool { return e.Kind != sim.Reply || e.OutputTokens != t.Output })
	if len(replies) < t.Requests {
		return speedResult{}, errors.Newf("the simulator recorded %d whole replies to %s, not %d", len(replies), c.name, t.Requests)
	}
	slices.SortFunc(replies, func(a, b sim.Entry) int { return cmp.Compare(a.Time, b.Time) })
	replies = replies[len(replies)-t.Requests:] // without the warm-up
	var truth metrics.Sample
	for _, e := range replies {
		truth.Add(float64(e.FirstSent - e.Time))
	}
	return speedResult{out.figures, cpuPerToken(out.samples, replies), out.TTFTP50 - *truth.PercentileMS(50), out.TTFTP99 - *truth.PercentileMS(99)}, nil
}

// cpuPerToken is in µs. It takes the samples that lie within the measured replies, so
// that a client's start-up and its closing report are left out, and counts the tokens sent between them.
func cpuPerToken(samples []cpuSample, replies []sim.Entry) float64 {
	begin, end := replies[0].Time, int64(0)
	for _, e := range replies {
		end = max(end, e.LastSent)
	}
	samples = slices.DeleteFunc(slices.Clone(samples), func(s cpuSample) bool { return s.at.UnixNano() < begin || s.at.UnixNano() > end })
	if len(samples) < 2 {
		return math.NaN()
	}
	first, last := samples[0], samples[len(samples)-1]
	tokens := 0.0
	for _, e := range replies {
		overlap := min(e.LastSent, last.at.UnixNano()) - max(e.FirstSent, first.at.UnixNano())
		if overlap > 0 {
			tokens += float64(e.OutputTokens) * float64(overlap) / float64(e.LastSent-e.FirstSent)
		}
	}
	return float64(last.cpu-first.cpu) / float64(time.Microsecond) / tokens
}

func (b *bench) speed(ctx context.Context) error {
	fmt.Println("\n| Streams | Client | CPU per token, µs | Against discarding | TTFT p50, ms | Error at p50, ms | Error at p99, ms | Tokens/s |")
	fmt.Println("|--:|---|--:|--:|--:|--:|--:|--:|")
	for _, streams := range b.streams {
		results := map[string][]speedResult{}
		for run := range b.runs {
			for i := range b.clients {
				c := b.clients[(i+run)%len(b.clients)] // each run starts with another client
				t := standardLoad(streams, 1, 3, run+1)
				if c.python {
					t = standardLoad(streams, 0, 2, 1)
					if run > 0 {
						continue
					}
				}
				began := time.Now()
				r, err := b.measureSpeed(ctx, c, t)
				if err != nil && (!c.python || ctx.Err() != nil) {
					return err
				} else if err != nil {
					progress("%v", err)
					continue
				}
				progress("%d streams, %s: %.2f µs a token, TTFT off by %.2f and %.2f ms %v (%.0f s)",
					streams, c.name, r.cpuPerToken, r.errorP50, r.errorP99, r.Invalid, time.Since(began).Seconds())
				results[c.name] = append(results[c.name], r)
			}
		}
		b.printSpeed(streams, results)
	}
	return nil
}

func (b *bench) printSpeed(streams int, results map[string][]speedResult) {
	cpu := func(r speedResult) float64 { return r.cpuPerToken }
	floor := results[allClients["discard"].name]
	for _, c := range b.clients {
		rs := results[c.name]
		if len(rs) == 0 {
			fmt.Printf("| %d | %s | failed | | | | | |\n", streams, c.name)
			continue
		}
		ratio := ""
		if len(floor) > 0 {
			ratio = fmt.Sprintf("%.2f", median(rs, cpu)/median(floor, cpu))
		}
		name := c.name
		if invalid := len(slices.DeleteFunc(slices.Clone(rs), func(r speedResult) bool { return len(r.Invalid) == 0 })); invalid > 0 {
			name += fmt.Sprintf(" (%d of %d runs invalid)", invalid, len(rs))
		}
		fmt.Printf("| %d | %s | %.1f | %s | %.1f | %.2f | %.2f | %.0f |\n", streams, name, median(rs, cpu), ratio,
			median(rs, func(r speedResult) float64 { return r.TTFTP50 }), median(rs, func(r speedResult) float64 { return r.errorP50 }),
			median(rs, func(r speedResult) float64 { return r.errorP99 }), median(rs, func(r speedResult) float64 { return r.Throughput }))
	}
}

func sorted[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	slices.Sort(values)
	return values
}

func median[T any](items []T, value func(T) float64) float64 {
	values := sorted(items, value)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// spread is a median with the range of the runs.
func spread[T any](items []T, decimals int, value func(T) float64) string {
	values := sorted(items, value)
	return fmt.Sprintf("%.[1]*[2]f (%.[1]*[3]f to %.[1]*[4]f)", decimals, median(items, value), values[0], values[len(values)-1])
}
