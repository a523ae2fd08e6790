package events

// SessionImported opens and closes a session whose figures another tool measured. This one event
// is the whole session, so no reader sees half an import and no service has work to do.
// Its figures rest on no evidence in the log. Whatever the source did not record is null.
type SessionImported struct {
	Name   string `json:"name"`
	Source Source `json:"source"`
	// Version and Commit identify the build of Gainsay that read the source.
	Version string  `json:"version"`
	Commit  *string `json:"commit"`
	Owner   string  `json:"owner"`
	// Status and StopReason say how the source's run ended.
	Status     SessionStatus `json:"status"`
	StopReason string        `json:"stop_reason"`
	// Simulated is true when the source says that its figures came from Gainsay's simulator.
	Simulated bool `json:"simulated"`

	Model   *Model  `json:"model"`
	Runtime *string `json:"runtime"`
	Host    *string `json:"host"`
	// Argv is the baseline's server command.
	Argv []string `json:"argv"`

	Workload *ImportedWorkload `json:"workload"`
	Grading  ImportedGrading   `json:"grading"`
	// Metrics are the baseline's.
	Metrics    *Metrics            `json:"metrics"`
	Evaluation *ImportedEvaluation `json:"evaluation"`
	Verdicts   []VerdictReached    `json:"verdicts"`
	// Stack names the variants that were kept, and Best is the launch that they make.
	Stack      []string            `json:"stack"`
	Best       *Launch             `json:"best"`
	Validation *ImportedValidation `json:"validation"`
	Sweep      *SweepFinished      `json:"sweep"`
	Notes      []string            `json:"notes"`
}

// Source says what an import was read from.
type Source struct {
	// Kind is the format, such as evalplus.
	Kind string `json:"kind"`
	Path string `json:"path"`
	// Files lists what was read. The files themselves are not stored.
	Files []SourceFile `json:"files"`
	// RecordedAt is when the source says that it ran, as it spells that.
	RecordedAt *string `json:"recorded_at"`
}

// SourceFile identifies a file by its text, after any compression and other encoding are undone.
type SourceFile struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// ImportedWorkload is what the source says of its traffic and of the devices that served it.
type ImportedWorkload struct {
	// InputTokens and OutputTokens are null for a replay, whose traces give the lengths.
	InputTokens  *int `json:"input_tokens"`
	OutputTokens *int `json:"output_tokens"`
	Concurrency  *int `json:"concurrency"`
	// Dataset names the traces of a replay.
	Dataset *string `json:"dataset"`
	// Precision is that of the weights, such as fp8.
	Precision *string `json:"precision"`
	GPU       *string `json:"gpu"`
	// TensorParallel is the number of devices that one copy of the model spans.
	TensorParallel *int `json:"tensor_parallel"`
}

// ImportedGrading is what the source says that it graded on.
type ImportedGrading struct {
	BenchmarkMode *string  `json:"benchmark_mode"`
	Objective     *string  `json:"objective"`
	GuardEnabled  *bool    `json:"guard_enabled"`
	NoisePct      *float64 `json:"noise_pct"`
}

// ImportedValidation is the source's headline.
type ImportedValidation struct {
	Comparison
	BaselineMetrics *Metrics `json:"baseline_metrics"`
	Notes           []string `json:"notes"`
}

// ImportedEvaluation is the source's accuracy on one task.
type ImportedEvaluation struct {
	Task string `json:"task"`
	// Scoring names the measure that the scorecard counts, where the task has several.
	Scoring *string `json:"scoring"`
	Items   int     `json:"items"`
	Repeats int     `json:"repeats"`
	// DataHash names the items, as md5:HEX or sha256:HEX.
	DataHash  *string `json:"data_hash"`
	MaxTokens *int    `json:"max_tokens"`
	// Data holds the items that the replies were rescored against, in the task package's stored form.
	Data *Blob `json:"data"`
	// Scorecard counts every failure as wrong when there are no Answers to tell them apart.
	Scorecard Scorecard `json:"scorecard"`
	// Marks holds the task's other measures, as shares of all questions.
	Marks map[string]float64 `json:"marks"`
	// PassAt maps k to pass@k.
	PassAt map[string]float64 `json:"pass_at"`
	// Reported holds the scores that the source states, for any of its tasks.
	Reported []ReportedScore `json:"reported"`
	// Answers holds a GradedAnswer a line, by question; null when the source has only totals.
	Answers *Blob `json:"answers"`
	// Rescored is true when the grades are Gainsay's and not the source's.
	Rescored bool `json:"rescored"`
}

// ReportedScore is a total as its source states it.
type ReportedScore struct {
	Task    string   `json:"task"`
	Measure string   `json:"measure"`
	Value   float64  `json:"value"`
	Stderr  *float64 `json:"stderr"`
	Items   *int     `json:"items"`
}

// GradedAnswer is one question's reply and grade. Question q asks item q mod Items.
type GradedAnswer struct {
	// ItemID is empty for a missing answer whose item is unknown.
	ItemID string          `json:"item_id"`
	Status Status          `json:"status"`
	Detail string          `json:"detail"`
	Marks  map[string]bool `json:"marks"`
	// Text is the raw reply, and Solution the code that was taken from it.
	Text     *string   `json:"text"`
	Solution *string   `json:"solution"`
	LogProbs []float64 `json:"logprobs"`
	// ItemSHA256 and PromptSHA256 identify the source's row and the prompt that was sent.
	ItemSHA256   *string `json:"item_sha256"`
	PromptSHA256 *string `json:"prompt_sha256"`
}

// BundleImported brings in a session that ran elsewhere. Its events stay in
// blobs, so that they arrive all at once and no service takes them for work.
type BundleImported struct {
	Name string `json:"name"`
	By   string `json:"by"`
	// Events holds the session as JSON Lines, in parts that end on whole lines.
	Events []Blob `json:"events"`
	// Checkpoint is the signed note that came with them.
	Checkpoint string `json:"checkpoint"`
}
