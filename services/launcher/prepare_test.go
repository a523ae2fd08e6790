package launcher

import (
	"fmt"
	"testing"

	"gainsay/events"
	"gainsay/internal/accuracy/task"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/testenv"
)

// copied is a task of 100 items that has only so many distinct prompts.
type copied struct {
	task.Task
	prompts int
}

func (copied) Len() int { return 100 }

func (c copied) Question(item int) task.Question {
	return task.Question{Prompt: fmt.Sprint(item % c.prompts)}
}

func TestAnOldSessionThatCountsCopiesAsItemsGoesNoFurther(t *testing.T) {
	plan := &events.Plan{Accuracy: &events.Accuracy{Data: &events.Blob{}}, Workload: &events.Workload{}, Variants: []events.Variant{{}}}
	for prompts, refused := range map[int]bool{1: true, 89: true, 90: false, 100: false} {
		testenv.Equal(t, fmt.Sprint("refused with ", prompts, " prompts"), badinput.Is(checkDistinct(plan, copied{prompts: prompts})), refused)
	}
}
