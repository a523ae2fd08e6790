package task

import (
	"context"
	"io"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

// kinds is the one list of the tasks.
var kinds = []kind{
	{name: "recall", prepare: prepareRecall, open: openRecall, samples: recallSamples, settings: []string{"keys", "context_tokens"}},
	{name: "qa", prepare: prepareQA, open: openQA, samples: qaSamples, settings: []string{"extract"}},
	{name: "gsm8k", prepare: prepareGSM8K, open: openGSM8K, samples: gsm8kSamples, settings: []string{"extract"}},
	{name: "humaneval", prepare: prepareCode, open: openCode, samples: codeSamples(events.Correct), runsCode: true},
	{name: "humaneval+", prepare: prepareCode, open: openCode, samples: codeSamples(events.Wrong), runsCode: true},
	{name: "choice", prepare: prepareChoice, open: openChoice, samples: choiceSamples, settings: []string{"metric"}},
}

// kind describes one task: how to prepare its data, open it and test it.
type kind struct {
	name string
	// prepare sets Items, any Chance and the task's defaults, and returns the stored
	// form of the data, or nil for generated items.
	prepare func(context.Context, request) ([]byte, error)
	open    func(events.Accuracy, []byte) (Task, error)
	// samples are what the self-test grades. They leave Spec.Task empty.
	samples []Sample
	// settings names the optional keys of the plan that the task understands.
	settings []string
	// runsCode says that grading runs what the model wrote.
	runsCode bool
}

// request is what Prepare was given. A kind's prepare fills in spec.
type request struct {
	spec *events.Accuracy
	// path is empty, and limit 0, where the user gave none.
	path     string
	limit    int
	progress io.Writer
}

// Names lists the tasks.
func Names() []string {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

// RunsCode reports whether grading the named task runs what the model wrote, which needs a sandbox.
func RunsCode(name string) bool {
	k, err := kindOf(name)
	return err == nil && k.runsCode
}

func kindOf(name string) (kind, error) {
	at := slices.IndexFunc(kinds, func(k kind) bool { return k.name == name })
	if at < 0 {
		return kind{}, badinput.Errorf("The tasks are "+strings.Join(Names(), ", ")+".", "there is no task %q", name)
	}
	return kinds[at], nil
}
