package events

import "time"

// RequestsRecorded holds about a second's worth of finished requests.
type RequestsRecorded struct {
	// Trial and Load index TrialRequested.Trials and that trial's Loads.
	Trial int `json:"trial"`
	Load  int `json:"load"`
	// Step is set in a search for the capacity.
	Step     *SearchStep `json:"step,omitempty"`
	Requests []Request   `json:"requests"`
	// Skimmed counts the records that [Skim] has left out of Requests. It is not stored.
	Skimmed int `json:"-"`
}

// Len returns the number of records, parsed or not.
func (r *RequestsRecorded) Len() int { return len(r.Requests) + r.Skimmed }

// Request is the raw record of one request. Times count from the start of its load.
type Request struct {
	// Index numbers the requests of a load in the order that they were started.
	Index int `json:"index"`
	// Scheduled is when the request was due, and Sent when it left.
	Scheduled time.Duration `json:"scheduled_ns"`
	Sent      time.Duration `json:"sent_ns"`
	// First is when the first text arrived.
	First *time.Duration `json:"first_ns"`
	// Gaps are the times between later chunks of text.
	Gaps []time.Duration `json:"gaps_ns"`
	// End is when the reply was over, or failed.
	End time.Duration `json:"end_ns"`
	// InputTokens is null unless the server gave a usable count of the whole prompt.
	InputTokens  *int `json:"input_tokens"`
	OutputTokens *int `json:"output_tokens"`
	// WantTokens is the reply length that was asked for; null for a natural reply.
	WantTokens *int    `json:"want_tokens"`
	Error      *string `json:"error"`
	// CachedTokens is how much of the prompt the server says that it had cached.
	CachedTokens *int `json:"cached_tokens"`
	// Estimated says that the server sent no usage, so OutputTokens is the client's count.
	Estimated bool `json:"estimated"`
	// SendLag is how long the client took to send once the request was due and had a slot.
	SendLag time.Duration `json:"send_lag_ns"`
	// FirstLag is how late First may be because the client was not reading. LaterLag is the sum of the same over later reads.
	FirstLag time.Duration `json:"first_lag_ns"`
	LaterLag time.Duration `json:"later_lag_ns"`
	// DueBy says what set Scheduled in an open loop. It is absent in a closed loop.
	DueBy DueBy `json:"due_by,omitempty"`
	// Seen is null for a request that failed.
	Seen *Seen `json:"seen"`
}

// DueBy is what times a request of an open loop.
type DueBy string

// A request is due by the workload's rate, or by a trace's arrival times and pauses.
const (
	DueByRate  DueBy = "rate"
	DueByTrace DueBy = "trace"
)

// Seen is what the client saw of a request for itself. The server's usage is held against it.
type Seen struct {
	// Job numbers the workload's prompt, or its conversation. It stands for the same work in every load of a session.
	Job         int `json:"job"`
	PromptBytes int `json:"prompt_bytes"`
	// LeastInputTokens is the lowest count of a server that read the whole prompt, or 0 if that is not known.
	LeastInputTokens int `json:"least_input_tokens"`
	// ReplyBytes leaves out white space, and ReplyEvents the events that had nothing else.
	ReplyBytes  int `json:"reply_bytes"`
	ReplyEvents int `json:"reply_events"`
	// LeastOutputTokens and MostOutputTokens bound how many tokens the stream can have held.
	LeastOutputTokens int `json:"least_output_tokens"`
	MostOutputTokens  int `json:"most_output_tokens"`
	// FirstTokens is how many tokens had been produced when the first text arrived.
	FirstTokens int `json:"first_tokens"`
	// AllowedTokens is the most output tokens that the request allowed, or 0 if it set no limit.
	AllowedTokens int `json:"allowed_tokens"`
}

// Metrics summarises one measurement. Throughputs are per second.
type Metrics struct {
	Valid bool `json:"valid"`
	// InvalidReasons holds codes such as failed_requests, short_replies and client_bound.
	InvalidReasons []string `json:"invalid_reasons"`
	// Problems says in words what is behind InvalidReasons.
	Problems []string `json:"problems"`
	// Notes holds what a reader should know about figures that are nonetheless valid.
	Notes []string `json:"notes"`

	Completed         *int     `json:"completed"`
	Failed            *int     `json:"failed"`
	DurationS         *float64 `json:"duration_s"`
	PeakConcurrency   *int     `json:"peak_concurrency"`
	InputTokens       *int     `json:"input_tokens"`
	OutputTokens      *int     `json:"output_tokens"`
	CachedTokens      *int     `json:"cached_tokens"`
	RequestThroughput *float64 `json:"request_throughput"`
	InputThroughput   *float64 `json:"input_throughput"`
	OutputThroughput  *float64 `json:"output_throughput"`
	TotalThroughput   *float64 `json:"total_throughput"`
	Goodput           *float64 `json:"goodput"`
	// E2ENormIntvtyP90 is tokens a second for one user at the slow tail.
	E2ENormIntvtyP90 *float64 `json:"e2e_norm_intvty_p90"`

	TTFTMeanMS  *float64 `json:"ttft_mean_ms"`
	TTFTP50MS   *float64 `json:"ttft_p50_ms"`
	TTFTP90MS   *float64 `json:"ttft_p90_ms"`
	TTFTP99MS   *float64 `json:"ttft_p99_ms"`
	TPOTMeanMS  *float64 `json:"tpot_mean_ms"`
	TPOTP50MS   *float64 `json:"tpot_p50_ms"`
	TPOTP90MS   *float64 `json:"tpot_p90_ms"`
	TPOTP99MS   *float64 `json:"tpot_p99_ms"`
	ITLMeanMS   *float64 `json:"itl_mean_ms"`
	ITLP50MS    *float64 `json:"itl_p50_ms"`
	ITLP90MS    *float64 `json:"itl_p90_ms"`
	ITLP99MS    *float64 `json:"itl_p99_ms"`
	E2ELMeanMS  *float64 `json:"e2el_mean_ms"`
	E2ELP50MS   *float64 `json:"e2el_p50_ms"`
	E2ELP90MS   *float64 `json:"e2el_p90_ms"`
	E2ELP99MS   *float64 `json:"e2el_p99_ms"`
	QueueMeanMS *float64 `json:"queue_mean_ms"`
	QueueP50MS  *float64 `json:"queue_p50_ms"`
	QueueP90MS  *float64 `json:"queue_p90_ms"`
	QueueP99MS  *float64 `json:"queue_p99_ms"`

	// ClientLagMeanMS is the client's own delay per request, in sending it and in timing its first text.
	ClientLagMeanMS *float64 `json:"client_lag_mean_ms"`

	// OpenLoop is null for a closed loop.
	OpenLoop *OpenLoop `json:"open_loop"`
	// Capacity is null unless the load was a search for it. The other figures are then those of one of the search's loads.
	Capacity *Capacity `json:"capacity"`
	// Gauges is null when neither the engine nor a GPU could be read, and Bottleneck for a script or a load without figures.
	Gauges     *Gauges     `json:"gauges"`
	Bottleneck *Bottleneck `json:"bottleneck"`
	// Work is null unless Gainsay's own client saw a request succeed.
	Work *Work `json:"work"`
}

// OpenLoop holds the figures by which an open loop is graded.
type OpenLoop struct {
	// FromDue holds TTFT, E2EL and interactivity under their usual keys, counted from when each request was due.
	// It also has the goodput of an overloaded run, which holds for no longer one.
	FromDue map[string]float64 `json:"from_due"`
	// Unsteady says why the latencies would not hold if the load went on, or is null.
	Unsteady *string `json:"unsteady"`
	// Overloaded says that the reason is a server that fell behind.
	Overloaded bool `json:"overloaded"`
}

// Work totals what the client saw for itself of the requests that succeeded.
type Work struct {
	PromptBytes int `json:"prompt_bytes"`
	ReplyBytes  int `json:"reply_bytes"`
	ReplyEvents int `json:"reply_events"`
	// ReplyTokensP99 is the length of the longest replies.
	ReplyTokensP99 int `json:"reply_tokens_p99"`
	// AllowedTokens is the most output tokens that the requests allowed, or 0 if one of them set no limit.
	AllowedTokens int `json:"allowed_tokens"`
	// ShortReplies counts the replies that lack more than one of the tokens asked for, or whose streams cannot have held the tokens claimed.
	ShortReplies int `json:"short_replies"`
	// Estimated says that some replies had no usage.
	Estimated bool `json:"estimated"`
	// TPOTAtMost bounds each TPOT figure that is null because replies came all at once, under that figure's key.
	TPOTAtMost map[string]float64 `json:"tpot_at_most,omitempty"`
}

// Jobs has an entry for each of a load's first jobs, by [Seen.Job]. Both are 0 for one that failed.
type Jobs struct {
	ReplyBytes []int `json:"reply_bytes"`
	E2ELMS     []int `json:"e2el_ms"`
}

// Probe is one prompt that Gainsay sent after an outside client's load, of the length that the client's had.
type Probe struct {
	// LeastTokens is the lowest count of a server that read all of it, and Tokens is this server's.
	LeastTokens int `json:"least_tokens"`
	Tokens      int `json:"tokens"`
}

// Calibration is how a server counted a few probes before a load.
type Calibration struct {
	// TemplateTokens is what the server adds to a prompt, and TokensPerWord its mean count for a synthetic word.
	TemplateTokens float64 `json:"template_tokens"`
	TokensPerWord  float64 `json:"tokens_per_word"`
	// SampleTokens is its count of a short excerpt of the user's prompts, or 0. It tells real tokenizers apart.
	SampleTokens int `json:"sample_tokens"`
	// UncachedOnly says that its prompt_tokens leaves out what it had cached.
	UncachedOnly bool `json:"uncached_only"`
}
