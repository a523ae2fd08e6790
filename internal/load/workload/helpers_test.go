package workload_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/load/workload"
)

func write(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func fixed(n int) *events.Range { return &events.Range{Min: n, Max: n} }

func synthetic(tokens int) events.Workload {
	return events.Workload{Kind: "synthetic", InputTokens: *fixed(tokens), OutputTokens: fixed(8)}
}

func fromFile(kind string) events.Workload {
	return events.Workload{Kind: kind, OutputTokens: fixed(8), Scale: 1, TimeScale: 1}
}

func open(t testing.TB, w events.Workload, path string, count workload.Counter) *workload.Source {
	t.Helper()
	blob, err := workload.Prepare(&w, path)
	if err != nil {
		t.Fatal(err)
	}
	source, err := workload.Open(t.Context(), w, blob, events.Load{}, count)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

// counting makes a Counter of a function of the prompt.
func counting(tokens func(prompt string) int) workload.Counter {
	return func(_ context.Context, r workload.Request) (int, error) { return tokens(r.Text()), nil }
}

func words(text string) int { return len(strings.Fields(text)) }

// requests builds all of a job's requests, subagents' in their place.
func requests(job workload.Job) (all []workload.Request) {
	for _, step := range job.Steps {
		if len(step.Subagents) == 0 {
			all = append(all, step.Request())
		}
		for _, sub := range step.Subagents {
			all = append(all, requests(sub)...)
		}
	}
	return all
}

func first(job workload.Job) workload.Request { return requests(job)[0] }

// common counts the whole words that two prompts begin with.
func common(a, b string) int {
	x, y := strings.Fields(a), strings.Fields(b)
	n := 0
	for n < min(len(x), len(y)) && x[n] == y[n] {
		n++
	}
	return n
}
