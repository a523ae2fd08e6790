// Package task defines what a model is asked and how its replies are graded.
//
// [Prepare] runs once, before a session starts: it reads the user's data and
// fixes every default. From then on a task is a function of its spec and its
// stored blob alone, so any process on any host asks the same questions and
// gives the same grades. Nothing here talks to a model server.
//
// A reply that is empty, cut off or errored is never graded wrong.
//
// A new task is a file like qa.go, known grades in samples.go, and a row in kinds.go. Plans,
// their schema, --task and the self-test all follow from that row.
package task

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

// Task is a fixed list of items. Its methods are safe for concurrent use, and
// take an item from 0 to Len()-1.
type Task interface {
	Len() int
	// ID names the item, uniquely within the task.
	ID(item int) string
	Question(item int) Question
	// Grade judges the last of an answer's tries. The detail is what was
	// extracted, or why the answer failed, and the marks are the task's other
	// measures. A grade given after ctx has ended means nothing.
	Grade(ctx context.Context, item int, tries []events.Reply) (status events.Status, detail string, marks map[string]bool)
}

// Form is the way in which a question is put to a model.
type Form int

// The forms.
const (
	// Chat sends the prompt as the one user message.
	Chat Form = iota
	// Completion has the model continue the prompt, without a chat template.
	Completion
	// Likelihood generates nothing. Its reply is the log-likelihood of each
	// continuation, given the prompt.
	Likelihood
)

// Question is what to send for one item.
type Question struct {
	Form   Form
	Prompt string
	// Stop lists the strings that end a Completion.
	Stop []string
	// Continuations each follow Prompt directly, so they hold their own leading space.
	Continuations []string
}

// Prepare takes a spec with the user's settings, which are zero where none was given. It reads the data at path, or
// downloads it, and fills in Data, Items, Chance, MaxTokens and the task's other defaults. A limit of 0 is the task's
// default. The caller stores the blob, which is nil when the items are generated.
func Prepare(ctx context.Context, spec *events.Accuracy, path string, limit int, progress io.Writer) (blob []byte, err error) {
	k, err := kindOf(spec.Task)
	if err != nil {
		return nil, err
	}
	if err := checkSettings(*spec, limit, k); err != nil {
		return nil, err
	}
	spec.Repeats, spec.Chance, spec.Duplicates = max(spec.Repeats, 1), 0, 0
	if blob, err = k.prepare(ctx, request{spec, path, limit, cmp.Or(progress, io.Discard)}); err != nil {
		return nil, err
	}
	if spec.Items > maxQuestions/spec.Repeats {
		return nil, badinput.Errorf("Lower limit or repeats.",
			"%d items with %d repeats are more than the %d questions that a sitting can hold", spec.Items, spec.Repeats, maxQuestions)
	}
	spec.Data = nil
	if blob != nil {
		spec.Data = &events.Blob{SHA256: fmt.Sprintf("%x", sha256.Sum256(blob)), Bytes: int64(len(blob))}
	}
	return blob, nil
}

// Open returns the task that a prepared spec and its blob describe.
func Open(spec events.Accuracy, blob []byte) (Task, error) {
	k, err := kindOf(spec.Task)
	if err != nil {
		return nil, err
	}
	return k.open(spec, blob)
}

// maxQuestions limits items × repeats, because every reader of the log holds all answers of an evaluation in memory.
const maxQuestions = 1_000_000

// checkSettings refuses a setting that the task would ignore, since the user
// would believe that it had applied.
func checkSettings(spec events.Accuracy, limit int, k kind) error {
	for _, s := range []struct {
		name string
		set  bool
	}{
		{"extract", spec.Extract != nil}, {"metric", spec.Metric != nil},
		{"keys", spec.Keys != nil}, {"context_tokens", spec.ContextTokens != nil},
	} {
		if s.set && !slices.Contains(k.settings, s.name) {
			return badinput.Errorf("Remove "+s.name+", or choose another task.", "the task %s has no setting %s", spec.Task, s.name)
		}
	}
	if min(limit, spec.MaxTokens, spec.Repeats) < 0 {
		return badinput.Errorf("Leave a setting out to get the task's default.", "limit, max_tokens and repeats cannot be negative")
	}
	return nil
}

// oneOf checks a setting that has two values, and defaults to the first.
func oneOf(name string, value *string, first, second string) (*string, error) {
	if value == nil {
		return &first, nil
	}
	if *value != first && *value != second {
		return nil, badinput.Errorf("Use "+first+" or "+second+".", "%s cannot be %q for this task", name, *value)
	}
	return value, nil
}
