package metrics

import (
	"fmt"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/base/ptr"
)

// mostJobs bounds the jobs that are listed one by one, so that they fit in an event.
const mostJobs = 10_000

// work holds the server's counts against what the client saw for itself.
type work struct {
	events.Work
	jobs events.Jobs
	// lengths has the output tokens of each request.
	lengths []int32
	// cut counts the prompts that the server did not read in full, and worst is the one that lacks the most tokens.
	cut   int
	worst cutPrompt
	// reported totals the server's output tokens, and least and most what the streams can have held.
	reported, least, most int
	// unlimited says that a request set no limit on its reply.
	unlimited bool
}

type cutPrompt struct{ read, least int }

func (w *work) add(r *events.Request) {
	seen := r.Seen
	if seen == nil {
		return
	}
	w.PromptBytes += seen.PromptBytes
	w.ReplyBytes += seen.ReplyBytes
	w.ReplyEvents += seen.ReplyEvents
	w.AllowedTokens, w.unlimited = w.AllowedTokens+seen.AllowedTokens, w.unlimited || seen.AllowedTokens == 0
	w.Estimated = w.Estimated || r.Estimated
	w.addJob(seen, r.End-r.Sent)
	output := ptr.Value(r.OutputTokens)
	w.lengths = append(w.lengths, int32(output))
	if output+1 < ptr.Value(r.WantTokens) || !r.Estimated && output > seen.MostOutputTokens {
		w.ShortReplies++
	}
	if !r.Estimated {
		w.reported, w.least, w.most = w.reported+output, w.least+seen.LeastOutputTokens, w.most+seen.MostOutputTokens
	}
	if p := (cutPrompt{ptr.Value(r.InputTokens), seen.LeastInputTokens}); p.read < p.least {
		w.cut++
		if more := (p.least - p.read) - (w.worst.least - w.worst.read); more > 0 || more == 0 && p.read < w.worst.read {
			w.worst = p
		}
	}
}

func (w *work) addJob(seen *events.Seen, took time.Duration) {
	if seen.Job < 0 || seen.Job >= mostJobs {
		return
	}
	for len(w.jobs.E2ELMS) <= seen.Job {
		w.jobs.ReplyBytes, w.jobs.E2ELMS = append(w.jobs.ReplyBytes, 0), append(w.jobs.E2ELMS, 0)
	}
	w.jobs.ReplyBytes[seen.Job] += seen.ReplyBytes
	w.jobs.E2ELMS[seen.Job] += int(took.Milliseconds()) + 1
}

// Jobs returns the size and the time, rounded up, of each job's replies. It is nil if no request succeeded.
func (t *Tally) Jobs() *events.Jobs {
	if t.work.jobs.E2ELMS == nil {
		return nil
	}
	return new(t.work.jobs)
}

func (w *work) summary() *events.Work {
	if len(w.lengths) == 0 {
		return nil
	}
	slices.Sort(w.lengths)
	total := w.Work
	total.ReplyTokensP99 = int(w.lengths[len(w.lengths)*99/100])
	if w.unlimited {
		total.AllowedTokens = 0
	}
	return &total
}

func (w *work) cutPrompts() string {
	switch {
	case w.cut == 0:
		return ""
	case w.worst.read == 0:
		return fmt.Sprintf("the server did not show that it read %d of %d prompts in full: it gave no count for one of at least %d tokens. Give it a longer context, or send shorter prompts",
			w.cut, len(w.lengths), w.worst.least)
	}
	return fmt.Sprintf("the server cut %d of %d prompts: of one with at least %d tokens it read %d. Give it a longer context, or send shorter prompts",
		w.cut, len(w.lengths), w.worst.least, w.worst.read)
}

func (w *work) misreported() string {
	switch {
	case w.reported > w.most:
		return fmt.Sprintf("the server's usage claims %d output tokens, and its streams held at most %d", w.reported, w.most)
	case w.reported < w.least:
		return fmt.Sprintf("the server's usage claims %d output tokens, and its streams held at least %d", w.reported, w.least)
	}
	return ""
}

// dropOutputFigures makes null every figure that rests on the count of output tokens.
func dropOutputFigures(m *events.Metrics) {
	m.OutputTokens, m.OutputThroughput, m.TotalThroughput, m.E2ENormIntvtyP90 = nil, nil, nil, nil
	m.TPOTMeanMS, m.TPOTP50MS, m.TPOTP90MS, m.TPOTP99MS = nil, nil, nil, nil
	if m.OpenLoop != nil {
		delete(m.OpenLoop.FromDue, Interactivity)
	}
}
