package workload

import (
	"cmp"
	"context"
	"fmt"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

// Textless reports whether the workload's prompts are random words. Anything
// that gains from predictable text, such as speculative decoding, is measured
// wrongly on those.
func Textless(w events.Workload) bool {
	return w.Kind == events.KindSynthetic || w.Kind == events.KindMooncake || w.Kind == events.KindAgentX
}

// generator is one kind of workload.
type generator interface {
	// Job returns the measured job with the given index, counting from 0.
	Job(seed int64, index int) Job
	// Warmup returns a warm-up job, which is always one request with no pause.
	Warmup(seed int64, index int) Job
}

// Source yields a workload's jobs, without end. It is safe for concurrent use.
type Source struct {
	generator
	// Timed says that jobs carry a trace's arrival times.
	Timed bool
	// Notes says, for a person, where the prompts differ from what was asked.
	Notes []string
}

// Open makes a source from a workload and the blob that Prepare returned. For a
// Textless workload it calls count twice, seldom four times, with prompts that no job
// shares. With a nil count, or a server whose counts make no sense, a word is
// taken to be a token.
func Open(ctx context.Context, w events.Workload, blob []byte, count Counter) (*Source, error) {
	if err := check(w); err != nil {
		return nil, err
	}
	data, err := decodeStored(w.Kind, blob)
	if err != nil {
		return nil, err
	}
	if w.Kind == events.KindPrompts {
		s := &Source{generator: newPromptFile(w, data.Prompts)}
		if data.Skipped > 0 {
			s.Notes = []string{fmt.Sprintf("%d of %d conversations are left out, because they do not begin with a user's text", data.Skipped, data.Skipped+len(data.Prompts))}
		}
		return s, nil
	}
	model, notes, err := calibrate(ctx, count)
	if err != nil {
		return nil, err
	}
	s := &Source{Notes: notes}
	scaled := replay{tokenModel: model, scale: cmp.Or(w.Scale, 1), timeScale: w.TimeScale}
	switch w.Kind {
	case events.KindSynthetic:
		s.generator = synthetic{w, model}
		if least := model.tokens(model.span(w.SharedPrefixTokens) + minWords); least > w.InputTokens.Min {
			s.Notes = append(s.Notes, fmt.Sprintf("prompts have at least %d tokens, not %d, to hold the server's template and stay distinct", least, w.InputTokens.Min))
		}
	case events.KindMooncake:
		m := newMooncake(scaled, data.Traces[0])
		s.generator, s.Timed = m, scaled.time(m.period) > 0
	case events.KindAgentX:
		s.generator = agentX{scaled, data.Traces}
	}
	return s, nil
}

// check refuses settings that no source can be made from.
func check(w events.Workload) error {
	switch w.Kind {
	case events.KindSynthetic:
		return checkSynthetic(w)
	case events.KindPrompts:
		return checkOutput(w)
	case events.KindMooncake, events.KindAgentX:
		if !(w.Scale >= 0 && w.Scale <= maxScale && w.TimeScale >= 0 && w.TimeScale <= maxTimeScale) {
			return badinput.Errorf("A scale of 0.1 makes a trace a tenth as large.",
				"scale must lie between 0 and %d and time_scale between 0 and %d, not %v and %v", maxScale, maxTimeScale, w.Scale, w.TimeScale)
		}
		return nil
	}
	return badinput.Errorf("The kinds with requests are synthetic, prompts, mooncake and agentx.", "a workload of kind %q has no requests to generate", w.Kind)
}
