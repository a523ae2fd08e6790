// Package evalplus reads and writes the files of an EvalPlus run.
//
// EvalPlus scores an empty reply as a wrong one. Here the raw replies tell the two apart. Files are recognised by
// their content and not their names, and are checked against each other, so that leftovers of several runs are not
// taken for one run.
package evalplus

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gainsay/internal/base/badinput"
	"gainsay/internal/exchange"
)

// files are the parts of one run. Any may be nil.
type files struct{ results, samples, raw, manifest *exchange.Source }

func isResults(s *exchange.Source) bool  { return s.HasKeys("eval", "hash") }
func isManifest(s *exchange.Source) bool { return s.HasKeys("run_id", "runtime", "provenance") }

func isSamples(s *exchange.Source) bool {
	return s.HasKeys("task_id", "solution") || s.HasKeys("task_id", "completion")
}

func isPart(s *exchange.Source) bool { return isResults(s) || isSamples(s) || isManifest(s) }

func parts(folder *exchange.Source) []*exchange.Source { return folder.Files(".json", ".jsonl") }

// Claims reports whether a source is a run's folder, or one of its files.
func Claims(s *exchange.Source) bool {
	return isPart(s) || s.IsDir && slices.ContainsFunc(parts(s), isPart)
}

var (
	rawName = regexp.MustCompile(`(?i)(^|[._-])raw\.jsonl?(\.gz)?$`)
	suffix  = regexp.MustCompile(`(?i)(\.raw|-sanitized)?([._]eval_results)?\.jsonl?(\.gz)?$`)
)

func stem(s *exchange.Source) string { return suffix.ReplaceAllString(s.Name(), "") }

// find returns the run in a folder, or the run that a file belongs to.
func find(s *exchange.Source) (files, error) {
	if s.IsDir {
		return classify(s, parts(s))
	}
	folder, err := exchange.Open(filepath.Dir(s.Path))
	if err != nil {
		return files{}, err
	}
	if isManifest(s) {
		// Showdown keeps runs/ID.json apart from raw/ID.
		if archive, err := exchange.Open(filepath.Join(folder.Path, "..", "raw", stem(s))); err == nil && archive.IsDir {
			folder = archive
		}
		return classify(folder, append(slices.DeleteFunc(parts(folder), isManifest), s))
	}
	siblings := slices.DeleteFunc(parts(folder), func(other *exchange.Source) bool { return stem(other) != stem(s) || other.Name() == s.Name() })
	return classify(s, append(siblings, s))
}

func classify(where *exchange.Source, all []*exchange.Source) (f files, err error) {
	sanitised := func(s *exchange.Source) bool { return strings.Contains(s.Name(), "-sanitized.") }
	var results, samples, raw, manifests []*exchange.Source
	for _, s := range all {
		// Skipping a damaged file would silently change the counts.
		if err := s.Malformed(); err != nil {
			return f, err
		}
		switch {
		case isResults(s):
			results = append(results, s)
		case isManifest(s):
			manifests = append(manifests, s)
		case !isSamples(s):
		case rawName.MatchString(s.Name()):
			raw = append(raw, s)
		default:
			samples = append(samples, s)
		}
	}
	// evalplus.sanitize, run by itself, writes X-sanitized.jsonl beside the raw X.jsonl.
	if len(raw) == 0 && len(samples) == 2 && stem(samples[0]) == stem(samples[1]) && sanitised(samples[0]) != sanitised(samples[1]) {
		if !sanitised(samples[0]) {
			slices.Reverse(samples)
		}
		samples, raw = samples[:1], samples[1:]
	}
	for _, found := range [][]*exchange.Source{results, samples, raw, manifests} {
		if len(found) > 1 {
			return f, badinput.Errorf("name one run's own file, or give each run a folder", "%s holds several runs: %s", where.Path, exchange.Names(found))
		}
	}
	// Each list now has one file or none.
	f = files{results: cmp.Or(results...), samples: cmp.Or(samples...), raw: cmp.Or(raw...), manifest: cmp.Or(manifests...)}
	if f.results == nil && f.samples == nil && f.raw == nil {
		return f, badinput.Errorf("name the folder that has the .jsonl files", "%s holds no EvalPlus samples or results", where.Path)
	}
	return f, nil
}
