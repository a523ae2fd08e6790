package task

import (
	"regexp"
	"strings"
	"sync/atomic"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// thinkingTags lists the marks that models put before and after their thinking, as regular expressions.
var thinkingTags = [][2]string{
	{`<(?:\w+:)?(?:think|thinking|thought)>`, `</(?:\w+:)?(?:think|thinking|thought)>`},
	{`\A\s*<reasoning>`, `</reasoning>`},
	{`\[THINK\]`, `\[/THINK\]`},
	{`◁think▷`, `◁/think▷`},
	{`<\|START_THINKING\|>`, `<\|END_THINKING\|>`},
	{`<\|begin_of_thought\|>`, `<\|end_of_thought\|>`},
	{`<\|channel>thought`, `<channel\|>`},
	{`<\|channel\|>analysis<\|message\|>`, `(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>`},
}

var (
	// thinkingBlock matches from an opening tag to its closing tag, or to the end of a reply that has none.
	thinkingBlock = anyTag(func(open, closing string) string { return open + `(.*?)(?:` + closing + `|\z)` })
	// thinkingEnd matches up to the last closing tag. The reply has no opening tag where the chat template supplies it.
	thinkingEnd = regexp.MustCompile(`(?s)\A(.*)(?:</(?:\w+:)?think>|\[/THINK\]|◁/think▷|assistantfinal)`)
)

func anyTag(pattern func(open, closing string) string) *regexp.Regexp {
	var patterns []string
	for _, tags := range thinkingTags {
		patterns = append(patterns, pattern(tags[0], tags[1]))
	}
	return regexp.MustCompile(`(?s)` + strings.Join(patterns, "|"))
}

// ThinkingParser moves a model's thinking from the text of its replies to their reasoning, as a server's reasoning parser
// would. Use one for each server. The zero value is ready, and is safe for concurrent use.
type ThinkingParser struct {
	// Thinks says that replies may begin in mid-thought. Parse sets it once a reply has ended thinking that it never began.
	Thinks atomic.Bool
}

// Parse returns the reply with only its answer left in Text.
func (p *ThinkingParser) Parse(r events.Reply) events.Reply {
	var thoughts []string
	take := func(re *regexp.Regexp, text string) string {
		for _, groups := range re.FindAllStringSubmatch(text, -1) {
			thoughts = append(thoughts, strings.Join(groups[1:], ""))
		}
		return re.ReplaceAllLiteralString(text, "")
	}
	answer := take(thinkingBlock, ptr.Value(r.Text))
	switch {
	case thinkingEnd.MatchString(answer):
		p.Thinks.CompareAndSwap(false, len(thoughts) == 0)
		answer = take(thinkingEnd, answer)
	case len(thoughts) == 0 && answer != "" && ptr.Value(r.Reasoning) == "" && cutOff(r) && p.Thinks.Load():
		// It never reached the closing tag.
		thoughts, answer = []string{answer}, ""
	}
	if len(thoughts) > 0 {
		r.Text, r.Reasoning = new(strings.TrimLeft(answer, "\r\n")), new(ptr.Value(r.Reasoning)+strings.Join(thoughts, "\n"))
	}
	return r
}
