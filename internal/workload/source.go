package workload

import (
	"context"

	"gainsay/events"
	"gainsay/internal/badinput"
)

// The kinds of workload that this package generates.
const (
	kindSynthetic = "synthetic"
	kindPrompts   = "prompts"
	kindMooncake  = "mooncake"
	kindAgentX    = "agentx"
)

// Textless reports whether the workload's prompts are random words. Anything
// that gains from predictable text, such as speculative decoding, is measured
// wrongly on those.
func Textless(w events.Workload) bool {
	return w.Kind == kindSynthetic || w.Kind == kindMooncake || w.Kind == kindAgentX
}

// generator is one kind of workload.
type generator interface {
	job(seed int64, index int) Job
	warmup(seed int64, index int) Job
}

// Source yields a workload's jobs, without end. It is safe for concurrent use.
type Source struct {
	generator generator
	timed     bool
	size      int
	notes     []string
}

// Open makes a source from a workload and the blob that Prepare returned. For
// a Textless workload it calls count twice, with short prompts that no job
// shares. With a nil count, or a server whose counts make no sense, a word is
// taken to be a token.
func Open(ctx context.Context, w events.Workload, blob []byte, count Counter) (*Source, error) {
	if w.Kind != kindSynthetic {
		return nil, badinput.Errorf("the kinds are synthetic, prompts, mooncake and agentx", "a workload of kind %q has no requests to generate", w.Kind)
	}
	if err := checkSynthetic(w); err != nil {
		return nil, err
	}
	rule, notes, err := calibrate(ctx, count)
	if err != nil {
		return nil, err
	}
	return &Source{generator: synthetic{w, rule}, notes: notes}, nil
}

// Prepare validates a user's file or folder and returns its stored form.
func Prepare(w *events.Workload, path string) (blob []byte, err error) {
	if w.Kind == kindSynthetic {
		return nil, checkSynthetic(*w)
	}
	return nil, badinput.Errorf("", "%s: cannot read a workload of kind %q", path, w.Kind)
}

// Job returns the measured job with the given index, counting from 0.
func (s *Source) Job(seed int64, index int) Job { return s.generator.job(seed, index) }

// Warmup returns a warm-up job, which is always one request with no pause.
func (s *Source) Warmup(seed int64, index int) Job { return s.generator.warmup(seed, index) }

// Timed reports whether jobs carry a trace's arrival times.
func (s *Source) Timed() bool { return s.timed }

// Len is the number of jobs in one pass over the data, or 0 for synthetic prompts.
func (s *Source) Len() int { return s.size }

// Notes says, for a person, where prompt lengths will differ from what was asked.
func (s *Source) Notes() []string { return s.notes }
