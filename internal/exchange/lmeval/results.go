package lmeval

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

// results is a results file. It is the zero value for a run that has none.
type results struct {
	Results map[string]map[string]json.RawMessage `json:"results"`
	Groups  map[string][]string                   `json:"group_subtasks"`
	Counts  map[string]struct{ Effective int }    `json:"n-samples"`
	Configs map[string]struct {
		Generation struct {
			MaxTokens json.RawMessage `json:"max_gen_toks"`
		} `json:"generation_kwargs"`
	} `json:"configs"`
	ModelName   string   `json:"model_name"`
	ModelSource *string  `json:"model_source"`
	Date        *float64 `json:"date"`
}

// number returns nil for a value that is not a number, such as "N/A".
func number[T int | float64](raw json.RawMessage) *T {
	var n *T
	if json.Unmarshal(raw, &n) != nil {
		return nil
	}
	return n
}

// leaves returns the tasks of a group, or the task itself.
func (r results) leaves(name string) (tasks []string) {
	seen := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		switch next := queue[0]; {
		case seen[next]:
		case len(r.Groups[next]) == 0:
			seen[next], tasks = true, append(tasks, next)
		default:
			seen[next], queue = true, append(queue, r.Groups[next]...)
		}
	}
	slices.Sort(tasks)
	return tasks
}

// topLevel returns the tasks and groups that belong to no group.
func (r results) topLevel() []string {
	inner := slices.Concat(slices.Collect(maps.Values(r.Groups))...)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Results)), func(name string) bool { return slices.Contains(inner, name) })
}

// items returns how many items a task or group was scored on, or 0 where the file does not say.
func (r results) items(name string) (n int) {
	for _, task := range r.leaves(name) {
		count := cmp.Or(r.Counts[task].Effective, *cmp.Or(number[int](r.Results[task]["sample_len"]), new(0)))
		if count <= 0 {
			return 0
		}
		n += count
	}
	return n
}

// scores returns a task's totals. Their measures are spelled "metric,filter".
func (r results) scores(task string) (scores []events.ReportedScore) {
	row := r.Results[task]
	for _, key := range slices.Sorted(maps.Keys(row)) {
		metric, filter, isMeasure := strings.Cut(key, ",")
		if value := number[float64](row[key]); isMeasure && value != nil && !strings.HasSuffix(metric, "_stderr") {
			score := events.ReportedScore{Task: task, Measure: measureName(metric, filter), Value: *value, Stderr: number[float64](row[metric+"_stderr,"+filter])}
			if n := r.items(task); n > 0 {
				score.Items = &n
			}
			scores = append(scores, score)
		}
	}
	return scores
}

func measureName(metric, filter string) string {
	if filter == "none" {
		return metric
	}
	return metric + "," + filter
}

// usualMeasures are the ones that scores are quoted on, the most usual first.
var usualMeasures = []string{"exact_match,strict-match", "acc", "exact_match"}

// chooseMeasure picks among those that pass or fail each item. The user may name a metric, a filter or both.
func chooseMeasure(task string, measures []string, wanted string) (string, error) {
	if len(measures) == 0 {
		return "", badinput.Errorf("choose another with --task", "%s has no measure that passes or fails each item, such as acc or exact_match", task)
	}
	preferred := slices.Concat(usualMeasures, measures)
	if wanted != "" {
		preferred = slices.Concat([]string{strings.TrimSuffix(wanted, ",none")}, slices.DeleteFunc(preferred, func(m string) bool {
			return !slices.Contains(strings.Split(m, ","), wanted)
		}))
	}
	for _, m := range preferred {
		if slices.Contains(measures, m) {
			return m, nil
		}
	}
	return "", badinput.Errorf("it has "+strings.Join(measures, " and "), "%s has no pass-or-fail measure %q", task, wanted)
}
