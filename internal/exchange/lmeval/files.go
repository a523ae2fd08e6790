// Package lmeval reads the results and samples of lm-evaluation-harness.
//
// With samples, an empty reply is told from a wrong one and runs can be paired.
// Without them there are only totals, and the import says so. No model_args are
// kept, since they may hold a key.
package lmeval

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
)

func isResults(s *exchange.Source) bool {
	return s.HasKeys("results", "configs") || s.HasKeys("results", "n-samples") || s.HasKeys("results", "versions")
}

func isSamples(s *exchange.Source) bool { return s.HasKeys("doc_id", "resps") }
func isPart(s *exchange.Source) bool    { return isResults(s) || isSamples(s) }

func parts(folder *exchange.Source) []*exchange.Source { return folder.Files(".json", ".jsonl") }

// Claims reports whether a source is a run's folder, or one of its files.
func Claims(s *exchange.Source) bool {
	return isPart(s) || s.IsDir && slices.ContainsFunc(parts(s), isPart)
}

// A run's files share the time in their names.
var (
	stamp     = regexp.MustCompile(`_\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(\.\d+)?`)
	extension = regexp.MustCompile(`(?i)\.jsonl?(\.gz)?$`)
)

func stampOf(s *exchange.Source) string { return stamp.FindString(s.Name()) }

func taskOf(samples *exchange.Source) string {
	return strings.TrimPrefix(stamp.ReplaceAllString(extension.ReplaceAllString(samples.Name(), ""), ""), "samples_")
}

// files are the parts of one run.
type files struct {
	// results may be nil.
	results *exchange.Source
	// samples is by task.
	samples map[string]*exchange.Source
}

// find returns the run in a folder, or the run that a file belongs to.
func find(s *exchange.Source) (files, error) {
	all := []*exchange.Source{s}
	if s.IsDir {
		all = parts(s)
	} else if folder, err := exchange.Open(filepath.Dir(s.Path)); err == nil && stampOf(s) != "" {
		all = append(all, slices.DeleteFunc(parts(folder), func(other *exchange.Source) bool {
			return stampOf(other) != stampOf(s) || other.Name() == s.Name()
		})...)
	}
	f := files{samples: map[string]*exchange.Source{}}
	var first *exchange.Source
	for _, part := range all {
		if err := part.Malformed(); err != nil {
			return f, err
		}
		var otherRun *exchange.Source
		switch {
		case isResults(part):
			otherRun, f.results = f.results, part
		case isSamples(part):
			otherRun, f.samples[taskOf(part)] = f.samples[taskOf(part)], part
		default:
			continue
		}
		if first = cmp.Or(first, part); stampOf(first) != stampOf(part) {
			otherRun = first
		}
		if otherRun != nil {
			return f, badinput.Errorf("name one run's results file", "%s holds several runs: %s and %s", filepath.Dir(part.Path), otherRun.Name(), part.Name())
		}
	}
	if first == nil {
		return f, badinput.Errorf("name a results_*.json or samples_*.jsonl, or their folder", "%s holds nothing that lm-eval wrote", s.Path)
	}
	return f, nil
}
