package fidelity

import (
	"cmp"
	"slices"
	"strings"

	"gainsay/events"
)

// faults lists the ways in which a reply is broken. One that errored, loops, is empty or was cut off has that fault
// alone, since whatever else is wrong follows from it.
func (d demands) faults(limit int, reference, reply *events.ReplyRecorded) []events.Fault {
	if reference != nil && reference.Error != nil {
		reference = nil
	}
	reasoning, text := thinkingApart(reply)
	written := reasoning + text
	for _, call := range reply.ToolCalls {
		written += call.Arguments
	}
	called := len(reply.ToolCalls) > 0
	// A limit is expected to end prose, but not a structure.
	mustEnd := d.json || d.mustCall || called || reference != nil && len(reference.ToolCalls) > 0
	switch {
	case reply.Error != nil:
		return []events.Fault{events.FaultErrored}
	case cutOff(reply) && loops(written):
		return []events.Fault{events.FaultLooping}
	case cutOff(reply) && (mustEnd || reply.OutputTokens != nil && *reply.OutputTokens < limit*3/4):
		return []events.Fault{events.FaultCutOff}
	case !called && strings.TrimSpace(text) == "" && (!cutOff(reply) || reasoning == ""):
		return []events.Fault{events.FaultEmpty}
	}

	faults := []events.Fault{}
	if slices.ContainsFunc(reply.ToolCalls, d.badCall) || !called && (d.mustCall || d.unparsedCall(text)) {
		faults = append(faults, events.FaultBadToolCall)
	} else if reference != nil && !cutOff(reference) && !slices.Equal(toolNames(reference), toolNames(reply)) {
		faults = append(faults, events.FaultOtherTool)
	}
	if d.json && !called && !d.schema.fits(reply.Text) && !d.schema.fits(text) {
		faults = append(faults, events.FaultBadJSON)
	}
	return faults
}

func toolNames(r *events.ReplyRecorded) []string {
	var names []string
	for _, call := range r.ToolCalls {
		names = append(names, call.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d demands) badCall(call events.ToolCall) bool {
	schema, offered := d.tools[call.Name]
	// A tool that takes nothing may be called with nothing.
	arguments := cmp.Or(strings.TrimSpace(call.Arguments), "{}")
	return !offered || d.onlyTool != "" && call.Name != d.onlyTool || arguments[0] != '{' || !schema.fits(arguments)
}

// unparsedCall reports whether a reply's text holds a call that the server failed to parse, and so passed on.
func (d demands) unparsedCall(text string) bool {
	if len(d.tools) == 0 {
		return false
	}
	for _, opening := range []string{"<tool_call>", "[TOOL_CALLS]", "<function=", "<|python_tag|>", "<|tool_call", "<｜tool▁call"} {
		if strings.Contains(text, opening) {
			return true
		}
	}
	for name := range d.tools {
		if !d.json && strings.Contains(text, `"name"`) && strings.Contains(text, `"`+name+`"`) {
			return true
		}
	}
	return false
}

// A reply loops if it ends in at least loopRepeats copies of something, which fill half of it or longLoop bytes.
// Only its last loopWindow bytes are searched.
const loopRepeats, shortestLoop, longLoop, loopWindow = 3, 16, 200, 8 << 10

func loops(text string) bool {
	tail := []byte(text[max(len(text)-loopWindow, 0):])
	slices.Reverse(tail)
	least := max(shortestLoop, min(len(text)/2, longLoop))
	// border[n] is the length of the longest proper prefix of tail[:n] that is also its suffix, as in Knuth, Morris and Pratt's search.
	border := make([]int, len(tail)+1)
	for n := 2; n <= len(tail); n++ {
		k := border[n-1]
		for k > 0 && tail[k] != tail[n-1] {
			k = border[k]
		}
		if tail[k] == tail[n-1] {
			border[n] = k + 1
		}
		if period := n - border[n]; n >= least && n >= loopRepeats*period {
			return true
		}
	}
	return false
}
