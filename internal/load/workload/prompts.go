package workload

import (
	"math"
	"slices"

	"gainsay/events"
)

// prompt is one row of a user's file.
type prompt struct {
	Messages []Message `json:"messages"`
	// OutputTokens is 0 where the row gives no length.
	OutputTokens int `json:"output_tokens,omitempty"`
}

// size is about the memory that p fills.
func (p prompt) size() (bytes int) {
	const messageBytes = 64
	for _, m := range p.Messages {
		bytes += messageBytes + len(m.Role) + len(m.Content)
	}
	return bytes
}

// promptFile goes through a user's prompts again and again.
type promptFile struct {
	events.Workload
	prompts []prompt
	// stride is the step from one job's row to the next. It visits every row once per pass, and spreads even a few jobs over
	// the whole file, which may be sorted by length or by topic.
	stride int
}

func newPromptFile(w events.Workload, prompts []prompt) promptFile {
	stride := max(int(float64(len(prompts))/math.Phi), 1)
	for gcd(stride, len(prompts)) != 1 {
		stride++
	}
	return promptFile{w, prompts, stride}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (f promptFile) row(index int) prompt {
	return f.prompts[index%len(f.prompts)*f.stride%len(f.prompts)]
}

// longest returns the longest prompt of the first n jobs.
func (f promptFile) longest(n int) Request {
	longest := Request{Messages: f.row(0).Messages}
	for i := range min(n, len(f.prompts)) {
		if r := (Request{Messages: f.row(i).Messages}); r.Bytes() > longest.Bytes() {
			longest = r
		}
	}
	return longest
}

// Prompts start with a marker that changes with each pass over the file. So a later pass gets no cache hits from an earlier
// one, while prompts that share a prefix within a pass still do.
func (f promptFile) Job(seed int64, index int) Job {
	return f.marked(seed, index/len(f.prompts), index)
}

func (f promptFile) Warmup(seed int64, index int) Job { return f.marked(seed, -1-index, index) }

func (f promptFile) marked(seed int64, marker, index int) Job {
	return single(func() Request {
		p := f.row(index)
		text := newText(minWords)
		text.serial(mix(uint64(seed), 0), marker, minWords)
		r := Request{Messages: slices.Clone(p.Messages), OutputTokens: outputTokens(f.Workload, index)}
		r.Messages[0].Content = "[" + text.String() + "]\n" + r.Messages[0].Content
		if f.OutputTokens != nil && p.OutputTokens > 0 {
			r.OutputTokens = p.OutputTokens
		}
		return r
	})
}
