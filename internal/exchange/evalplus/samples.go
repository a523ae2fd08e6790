package evalplus

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
	"gainsay/internal/exchange"
)

const asWritten = "use the file as EvalPlus wrote it"

// sample is a line of a samples file, or an entry of a result file.
type sample struct {
	TaskID   string  `json:"task_id"`
	Solution *string `json:"solution"`
	// Completion continues the prompt, where Solution is a whole program.
	Completion *string `json:"completion"`
	Base       string  `json:"base_status"`
	Plus       *string `json:"plus_status"`
}

func (s sample) text() string { return *cmp.Or(s.Solution, s.Completion, new("")) }

func (s sample) blank() bool { return strings.TrimSpace(s.text()) == "" }

// byTask holds each task's samples in their order. It is nil for a file that is absent.
type byTask map[string][]sample

// ids returns the tasks, with HumanEval/2 before HumanEval/10.
func (t byTask) ids() []string {
	return slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
}

// at returns a task's sample of one round, or nil.
func (t byTask) at(id string, round int) *sample {
	if round >= len(t[id]) {
		return nil
	}
	return &t[id][round]
}

func (t byTask) rounds() (most int) {
	for _, samples := range t {
		most = max(most, len(samples))
	}
	return most
}

func readSamples(file *exchange.Source) (byTask, error) {
	if file == nil {
		return nil, nil
	}
	text, err := file.Rows()
	if err != nil {
		return nil, err
	}
	all := byTask{}
	for number, line := range input.Lines(text) {
		var s sample
		var present struct{ Solution, Completion json.RawMessage }
		if err := cmp.Or(json.Unmarshal(line, &s), json.Unmarshal(line, &present)); err != nil {
			return nil, badinput.Errorf(asWritten+"; remove a last line that was cut short", "%s:%d: %v", file.Path, number, err)
		}
		if s.TaskID == "" || present.Solution == nil && present.Completion == nil {
			return nil, badinput.Errorf(asWritten, "%s:%d: a sample needs a task_id, and a solution or completion", file.Path, number)
		}
		all[s.TaskID] = append(all[s.TaskID], s)
	}
	return all, nil
}

// results is a result file.
type results struct {
	Date *string `json:"date"`
	// Hash is the MD5 of the data.
	Hash string `json:"hash"`
	Eval byTask `json:"eval"`
}

func readResults(file *exchange.Source) (r results, err error) {
	if file == nil {
		return r, nil
	}
	if err := file.Decode(&r); err != nil {
		return r, err
	}
	if r.Eval.rounds() == 0 {
		return r, badinput.Errorf(asWritten, "%s has no results", file.Path)
	}
	for _, id := range r.Eval.ids() {
		for _, s := range r.Eval[id] {
			for _, status := range []string{s.Base, *cmp.Or(s.Plus, &s.Base)} {
				if status != "pass" && status != "fail" && status != "timeout" {
					return r, badinput.Errorf("the statuses are pass, fail and timeout", "%s: %s has the unknown status %q", file.Path, id, status)
				}
			}
		}
	}
	return r, nil
}

// disagreement returns the first task on which two files contradict each other, or "".
func disagreement(a, b byTask, agree func(x, y sample) bool) string {
	if a == nil || b == nil {
		return ""
	}
	for _, id := range slices.Concat(a.ids(), b.ids()) {
		if !slices.EqualFunc(a[id], b[id], agree) {
			return id
		}
	}
	return ""
}

// evaluates reports whether a result is the grade of a sample. EvalPlus puts the prompt before a completion.
func evaluates(result, s sample) bool {
	return result.Solution == nil || result.text() == s.text() || s.Solution == nil && strings.HasSuffix(result.text(), s.text())
}

// cameFrom reports whether code can have been extracted from a raw reply, which it cannot if that reply is blank.
func cameFrom(code, raw sample) bool { return !raw.blank() || code.blank() || raw.Solution == nil }
