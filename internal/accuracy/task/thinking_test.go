package task

import (
	"testing"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

func TestThinkingIsMovedOutOfTheText(t *testing.T) {
	for _, c := range []struct{ text, answer, thinking string }{
		{"<think>1?</think>\n\n42", "42", "1?"},
		{"<think>\n\n</think>\n\n42", "42", "\n\n"},
		{"1?\n</think>\n42", "42", "1?\n"},
		{"<think>1?</think><think>2?</think>42", "42", "1?\n2?"},
		{"<think>It ends with </think>, so 1?</think>42", "42", "It ends with \n, so 1?"},
		{"<think>1, or 42", "", "1, or 42"},
		{"<seed:think>1?</seed:think>42", "42", "1?"},
		{"[THINK]1?[/THINK]42", "42", "1?"},
		{"◁think▷1?◁/think▷42", "42", "1?"},
		{"<|channel|>analysis<|message|>1?<|end|><|start|>assistant<|channel|>final<|message|>42", "42", "1?"},
		{"analysis1?assistantfinal42", "42", "analysis1?"},
		{"<think>1?</think>\n    return 42", "    return 42", "1?"},
		{"\nI think 42 <b>is</b> it", "\nI think 42 <b>is</b> it", ""},
		{"Use <reasoning> tags", "Use <reasoning> tags", ""},
	} {
		r := new(ThinkingParser).Parse(events.Reply{Text: &c.text})
		expect(t, c.text, [2]string{*r.Text, ptr.Value(r.Reasoning)}, [2]string{c.answer, c.thinking})
	}
}

func TestAReplyCutOffBeforeItsClosingTagIsAllThinking(t *testing.T) {
	task, _ := opened(t, events.Accuracy{Task: "qa", Extract: new(`\d+`)}, dataFile(t, "prompt,answer\np,42\n"), 0)
	var parser ThinkingParser
	status := func(text, finish string) events.Status {
		return graded(t, task, 0, []events.Reply{parser.Parse(saying(text, finish)[0])})
	}
	expect(t, "before any thinking was seen", status("42 is", "length"), events.Correct)
	expect(t, "a guess after an opening tag", status("<think>42 is", "length"), events.Truncated)
	expect(t, "thinking that the template opened", status("1 is wrong</think>42", "stop"), events.Correct)
	expect(t, "a guess from the same server", status("42 is", "length"), events.Truncated)
	expect(t, "a finished reply from it", status("42", "stop"), events.Correct)
}
