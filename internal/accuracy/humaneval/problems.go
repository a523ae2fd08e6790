// Package humaneval reads HumanEval and HumanEval+, and checks solutions to them
// in a sandbox, by EvalPlus's rules for extracting code and comparing results.
//
// A [Result] is always about the solution. Any failure of the data, the cache or
// the sandbox is an error instead.
package humaneval

import (
	"bytes"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/input"
)

// Suite is the set of tests that solutions must pass.
type Suite string

// The suites, by their tasks' names.
const (
	// Original runs each problem's own check function.
	Original Suite = "humaneval"
	// Plus compares with the canonical solution on the base and the plus inputs.
	Plus Suite = "humaneval+"
)

// Problem is one line of the data.
type Problem struct {
	ID         string `json:"task_id"`
	Prompt     string `json:"prompt"`
	EntryPoint string `json:"entry_point"`
	// Canonical is the body that completes Prompt.
	Canonical string `json:"canonical_solution"`
	Test      string `json:"test"`
	// The inputs stay raw JSON, because Python distinguishes 1 from 1.0 and has integers of any size.
	BaseInput json.RawMessage `json:"base_input"`
	PlusInput json.RawMessage `json:"plus_input"`
	Tolerance float64         `json:"atol"`
}

// Question is the user message that asks for a solution.
func (p *Problem) Question() string {
	return "Solve the problem below with a Python script that is self-contained, and give it in a Markdown code block:\n" +
		"```python\n" + strings.TrimSpace(p.Prompt) + "\n```"
}

// Set is a list of problems.
type Set struct {
	Problems []Problem
	// Stored holds the problems' lines as they were in the file. [Parse] reads it back.
	Stored []byte
}

// MD5 is the hash by which EvalPlus's result files name their data.
func (s *Set) MD5() string { return fmt.Sprintf("%x", md5.Sum(s.Stored)) }

// Read returns the first limit problems of a file, or all of them for 0.
func Read(path string, suite Suite, limit int) (*Set, error) {
	data, err := input.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data, suite, limit)
}

// Parse is [Read] for data in memory. It checks every line, even beyond the limit.
func Parse(name string, data []byte, suite Suite, limit int) (*Set, error) {
	hint := "Use HumanEval.jsonl.gz as OpenAI publishes it, with one JSON object a line."
	if suite == Plus {
		hint = "Use HumanEvalPlus.jsonl.gz as EvalPlus publishes it, with one JSON object a line. HumanEval.jsonl.gz suits the task humaneval."
	}
	set, lineOf := &Set{Stored: make([]byte, 0, len(data)+1)}, map[string]int{}
	for number, line := range input.Lines(data) {
		var p Problem
		err := json.Unmarshal(line, &p)
		if err == nil {
			err = p.validate(suite)
		}
		if first, taken := lineOf[p.ID]; err == nil && taken {
			err = errors.Newf("%s is on line %d too", p.ID, first)
		}
		if err != nil {
			return nil, badinput.Mark(errors.Wrapf(err, "%s:%d", name, number), hint)
		}
		lineOf[p.ID] = number
		if limit == 0 || len(set.Problems) < limit {
			set.Problems = append(set.Problems, p)
			set.Stored = append(append(set.Stored, line...), '\n')
		}
	}
	if len(set.Problems) == 0 {
		return nil, badinput.Errorf(hint, "%s has no problems", name)
	}
	return set, nil
}

func (p *Problem) validate(suite Suite) error {
	isList := func(raw []byte) bool { return bytes.HasPrefix(raw, []byte("[")) }
	for _, field := range []struct {
		what string
		ok   bool
	}{
		{"task_id of up to 200 bytes", p.ID != "" && len(p.ID) <= 200},
		{"prompt", p.Prompt != ""},
		{"entry_point", p.EntryPoint != ""},
		{"test", suite == Plus || p.Test != ""},
		{"canonical_solution", suite != Plus || p.Canonical != ""},
		{"list of base_input", suite != Plus || isList(p.BaseInput)},
		{"list of plus_input", suite != Plus || isList(p.PlusInput)},
	} {
		if !field.ok {
			return errors.Newf("the problem has no %s", field.what)
		}
	}
	if strings.HasPrefix(p.ID, "Mbpp/") {
		return errors.New("this is MBPP, whose inputs and comparisons follow other rules")
	}
	return nil
}

// UnclosedFence reports whether a reply ends inside a Markdown code block. Where
// no finish reason was kept, that is the only sign that it was cut off.
func UnclosedFence(reply string) bool {
	open := false
	for line := range strings.Lines(reply) {
		line = strings.TrimSpace(line)
		// A fence may share its line with prose or code, and two on a line enclose a span.
		if strings.Count(line, "```")%2 == 1 && (!open || strings.HasPrefix(line, "```") || strings.HasSuffix(line, "```")) {
			open = !open
		}
	}
	return open
}
