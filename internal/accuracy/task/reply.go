package task

import (
	"context"
	"fmt"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// maxDetail bounds a grade's detail, so that a batch of grades fits one event.
const maxDetail = 600

// GradeAnswer grades a recorded answer, which ref names. It fails only when
// ctx ends first.
func GradeAnswer(ctx context.Context, t Task, ref events.Ref, answer *events.ItemAnswered) (events.Grade, error) {
	g := events.Grade{Question: answer.Question, Answer: ref}
	// A launcher of another version might have asked something else, and that is not the model's mistake.
	if item := answer.Question % t.Len(); item < 0 || answer.ItemID != t.ID(item) {
		g.Status = events.Errored
		g.Detail = fmt.Sprintf("question %d of the task is not the item %q", answer.Question, answer.ItemID)
	} else {
		g.Status, g.Detail, g.Marks = t.Grade(ctx, item, answer.Tries)
	}
	g.Detail = shortened(g.Detail, maxDetail)
	return g, ctx.Err()
}

// Unanswered tells whether a try holds nothing to grade. If so it returns
// errored, empty, or truncated for a model that spent its whole token limit
// before it began to answer. Otherwise the status is "".
func Unanswered(r events.Reply) (status events.Status, detail string) {
	switch {
	case r.Error != nil:
		return events.Errored, *r.Error
	case len(r.LogProbs) > 0 || strings.TrimSpace(ptr.Value(r.Text)) != "":
		return "", ""
	case cutOff(r) && ptr.Value(r.Reasoning) != "":
		return events.Truncated, events.CutOffThinking
	case cutOff(r) && (ptr.Value(r.Text) != "" || ptr.Value(r.OutputTokens) > 0):
		return events.Truncated, "the token limit came before any text"
	}
	return events.Empty, ""
}

// lastTry returns the try that counts. Its status is "" when there is something to grade.
func lastTry(tries []events.Reply) (r events.Reply, status events.Status, detail string) {
	if len(tries) == 0 {
		return r, events.Errored, "the answer holds no reply"
	}
	r = tries[len(tries)-1]
	status, detail = Unanswered(r)
	return r, status, detail
}

// outcome gives the status of a reply that was checked. One that was cut off
// and still passes is correct.
func outcome(r events.Reply, passed bool) events.Status {
	switch {
	case passed:
		return events.Correct
	case cutOff(r):
		return events.Truncated
	}
	return events.Wrong
}

func cutOff(r events.Reply) bool {
	return r.Clipped || ptr.Value(r.FinishReason) == "length"
}

// excerpt shortens text for a grade's detail or a message.
func excerpt(s string) string { return shortened(s, 120) }

func shortened(s string, most int) string {
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}
