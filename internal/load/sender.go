package load

import (
	"cmp"
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/load/openai"
	"gainsay/internal/load/stream"
	"gainsay/internal/load/transport"
	"gainsay/internal/load/workload"
)

const (
	defaultRequestTimeout = 10 * time.Minute
	// listingTimeout is how long a server gets to list its models.
	listingTimeout = 10 * time.Second
	// uncappedStreams is how many replies at once an open loop with no cap is prepared for.
	uncappedStreams = 2048
)

// sender turns a workload's request into bytes, and its reply into a record.
type sender struct {
	client   *transport.Client
	encoder  *encoder
	target   openai.Target
	timeout  time.Duration
	timedOut error
	// source and counting are set once the server has counted the probes. counting stays nil if its counts are no use.
	source   *workload.Source
	counting *events.Calibration
}

func newSender(ctx context.Context, cfg Config) (*sender, error) {
	path, other := openai.ChatPath, openai.CompletionsPath
	if cfg.Workload.API == events.APICompletions {
		path, other = other, path
	}
	streams := cfg.Load.Concurrency
	if cfg.Load.Uncapped {
		streams = max(streams, uncappedStreams)
	}
	client, err := transport.New(transport.Options{
		Endpoint: cfg.Target.Endpoint(path), OtherEndpoint: cfg.Target.Endpoint(other), APIKey: cfg.Target.APIKey, Streams: streams, Dial: cfg.dial,
	})
	if err != nil {
		return nil, err
	}
	s := &sender{client: client, target: cfg.Target, timeout: cmp.Or(cfg.Workload.RequestTimeout, defaultRequestTimeout)}
	s.timedOut = errors.Newf("the reply was not over within the request timeout of %v", s.timeout)
	if s.target.Model == "" {
		s.target.Model = firstModel(ctx, s.target, min(s.timeout, listingTimeout))
	}
	openai.CloseIdle()
	if s.encoder, err = newEncoder(cfg.Workload, s.target.Model); err != nil {
		client.Close()
		return nil, err
	}
	return s, nil
}

// firstModel returns no error, because a server need not list its models, and a real fault will show in the first request.
func firstModel(ctx context.Context, target openai.Target, timeout time.Duration) string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if models, _ := target.Models(ctx); len(models) > 0 && models[0].ID != "" {
		return models[0].ID
	}
	return "default"
}

// prepared is a request that is ready to be written.
type prepared struct {
	bytes transport.Request
	// limit is the most tokens that the request asks for. want is the same, or 0 if the reply may end earlier.
	limit, want                   int
	promptBytes, leastInputTokens int
	// replies is how many come in the one stream.
	replies int
}

func (s *sender) prepare(r workload.Request) *prepared {
	p := &prepared{limit: s.encoder.limit(r), promptBytes: r.Bytes(), replies: r.Body.Replies()}
	if s.source != nil {
		p.leastInputTokens = s.source.LeastTokens(r)
	}
	newRequest := s.client.NewRequest
	if r.Body != nil && (r.API == events.APIChat) != s.encoder.chat {
		newRequest = s.client.NewOtherRequest
	}
	p.bytes = newRequest(s.encoder.size(r), func(b []byte) []byte { return s.encoder.appendBody(b, r) })
	if r.OutputTokens > 0 {
		p.want = p.limit
	}
	return p
}

func (s *sender) send(ctx context.Context, p *prepared) transport.Outcome {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, s.timedOut)
	defer cancel()
	return s.client.Do(ctx, p.bytes, p.limit)
}

// record describes an outcome with times that count from origin. The failure is nil if it succeeded.
func (s *sender) record(p *prepared, out *transport.Outcome, origin time.Duration) (events.Request, *failure) {
	// One allocation holds all that the record points to.
	held := &struct {
		first                       time.Duration
		input, output, want, cached int
		seen                        events.Seen
	}{first: out.First - origin, output: out.Usage.Completion, want: p.want, cached: out.Usage.Cached}
	r := events.Request{Sent: out.Sent - origin, End: out.End - origin, Gaps: out.Gaps, FirstLag: out.FirstLag, LaterLag: out.LaterLag}
	if r.Gaps == nil {
		r.Gaps = []time.Duration{}
	}
	if out.Chunks > 0 {
		r.First = &held.first
	}
	if p.want > 0 {
		r.WantTokens = &held.want
	}
	if out.Fault != nil {
		f := s.failureOf(out)
		r.Error = &f.message
		return r, f
	}
	least, most := out.Bounds(ptr.Value(s.counting).TokensPerWord)
	if held.output == 0 {
		// A chunk is at least a token, and so is a word. A reply that was cut off for length reached its limit, if it has the text for that.
		r.Estimated, held.output = true, max(out.Chunks, out.Text.Words)
		if p.limit > 0 {
			held.output = max(out.Chunks, min(held.output, p.limit))
		}
		if out.Finish == "length" && p.limit > 0 && p.limit <= most {
			held.output = p.limit
		}
	}
	held.seen = events.Seen{
		PromptBytes: p.promptBytes, LeastInputTokens: p.leastInputTokens, ReplyBytes: out.Text.Visible, ReplyEvents: out.Visible,
		LeastOutputTokens: least, MostOutputTokens: most, FirstTokens: out.TokensAtFirst(held.output), AllowedTokens: p.limit,
	}
	if p.replies > 1 {
		// The replies are made side by side, so the time after the first text is that of one reply's tokens.
		held.seen.FirstTokens = held.output - (held.output-held.seen.FirstTokens)/p.replies
	}
	r.OutputTokens, r.Seen = &held.output, &held.seen
	if held.input = s.inputTokens(out.Usage); held.input > 0 {
		r.InputTokens = &held.input
	}
	if held.cached >= 0 {
		r.CachedTokens = &held.cached
	}
	return r, nil
}

// inputTokens returns the server's count of a whole prompt, or 0 if it gave none.
func (s *sender) inputTokens(u stream.Usage) int {
	switch {
	case s.counting == nil, s.counting.UncachedOnly && u.Cached < 0:
		return 0
	case s.counting.UncachedOnly:
		return u.Prompt + u.Cached
	}
	return u.Prompt
}

// countTokens asks the server how long a prompt is. It returns an error only for a fault that would make the load fail too.
func (s *sender) countTokens(ctx context.Context, r workload.Request) (int, error) {
	// Retry, because a transient fault would otherwise give this launch different prompts from the next one.
	const tries = 3
	for try := range tries {
		out := s.send(ctx, s.prepare(r))
		switch {
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		case out.Fault == nil || out.Usage.Prompt > 0:
			return out.Usage.Prompt, nil
		}
		if f := s.failureOf(&out); f.persistent() || f.timedOut && try > 0 {
			return 0, f
		}
	}
	return 0, nil
}
