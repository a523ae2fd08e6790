// Package outside reads the result files of benchmarks that Gainsay does not
// drive itself: vLLM's, InferenceX's, AIPerf's and a user's own script.
//
// A figure that a file lacks is nil. A file that is missing, stale, malformed or
// without a completed request gives invalid metrics that name the cause and hold
// no speed, so it can never pass for a fast run.
package outside

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/input"
)

// Stem is what a benchmark gets as $RESULT_FILENAME. It adds ".json".
const Stem = "inferencex_result"

const (
	aiperfName = "profile_export_aiperf.json"
	// clockSlack allows for file systems that keep coarse times.
	clockSlack = 2 * time.Second
	// maxEntries bounds the search of a result folder.
	maxEntries = 10_000
)

// Run describes a benchmark that has finished.
type Run struct {
	// Dir is its $RESULT_DIR, and Name the result's path or pattern within it.
	// Without a Name, Read looks for the usual ones.
	Dir, Name string
	Started   time.Time
	// Script is true for a benchmark with no server, which need not count requests.
	Script bool
}

// Result is what a benchmark reported.
type Result struct {
	Metrics events.Metrics
	// Quality is set for a script, and only for one.
	Quality *events.Quality
	// Text is the file's content, or nil when none was read.
	Text []byte
}

// Read finds the run's result and judges whether it is a measurement.
func Read(run Run) Result {
	var r Result
	doc, path, err := r.open(run)
	if run.Script {
		r.Quality = qualityGate(doc["quality_gate"])
	}
	if err != nil {
		r.Metrics = Invalid(err.reason, err.problem)
		return r
	}
	var f figures
	if blocks := aiperfBlocks(doc); blocks != nil {
		f.readAIPerf(doc, blocks, path)
	} else {
		f.readFlat(doc)
	}
	r.Metrics = f.judge(run.Script)
	return r
}

// Invalid returns the metrics of a measurement that did not happen.
func Invalid(reason, problem string) events.Metrics {
	return events.Metrics{InvalidReasons: []string{reason}, Problems: []string{problem}}
}

// fault is a code for Metrics.InvalidReasons, and the words that go with it.
type fault struct{ reason, problem string }

func faultf(reason, format string, args ...any) *fault {
	return &fault{reason, fmt.Sprintf(format, args...)}
}

func (r *Result) open(run Run) (object, string, *fault) {
	name, bad := find(run)
	if bad != nil {
		return nil, "", bad
	}
	path := filepath.Join(run.Dir, name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, "", faultf("result_missing", "%s is not a file that can be read", name)
	}
	if r.Text, err = input.ReadFile(path); err != nil {
		return nil, "", faultf("result_malformed", "%v", err)
	}
	if age := run.Started.Sub(info.ModTime()); age > clockSlack {
		return nil, "", faultf("result_stale", "%s was written %s before the benchmark started", name, age.Round(time.Second))
	}
	doc, err := decode(r.Text)
	if err != nil {
		return nil, "", faultf("result_malformed", "%s: %v", name, err)
	}
	return doc, path, nil
}

// find returns the one result under run.Dir. It never picks among several.
func find(run Run) (string, *fault) {
	names, wanted := usualNames(run.Dir), Stem+".json or another JSON result"
	if run.Name != "" {
		if _, err := os.Lstat(filepath.Join(run.Dir, run.Name)); err == nil {
			return run.Name, nil
		}
		names, _ = fs.Glob(os.DirFS(run.Dir), filepath.Clean(run.Name))
		wanted = run.Name
	}
	switch len(names) {
	case 0:
		return "", faultf("result_missing", "the benchmark did not write %s in $RESULT_DIR", wanted)
	case 1:
		return names[0], nil
	}
	return "", faultf("result_ambiguous", "$RESULT_DIR holds %d results, such as %s and %s; name one in workload.result", len(names), names[0], names[1])
}

func usualNames(dir string) []string {
	var all []string
	seen := 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if seen++; seen > maxEntries {
			return fs.SkipAll
		}
		// Beside a result, vLLM may put a copy for PyTorch's dashboard, and AIPerf its prompts.
		if err == nil && !entry.IsDir() && strings.HasSuffix(name, ".json") && !strings.HasSuffix(name, ".pytorch.json") && entry.Name() != "inputs.json" {
			all = append(all, name)
		}
		return nil
	})
	for _, usual := range []string{Stem + ".json", aiperfName} {
		if names := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return filepath.Base(name) != usual }); len(names) > 0 {
			return names
		}
	}
	return all
}
