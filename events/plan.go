package events

import "time"

// Plan is a plan with every default, variable and file resolved. It is all
// that a session needs from outside the log, secrets aside.
type Plan struct {
	Name string `json:"name"`
	Seed int64  `json:"seed"`
	// Budget is the most time that trials may take together; null is no limit.
	Budget *time.Duration `json:"budget_ns"`
	// Dir is the absolute folder that commands run in.
	Dir string `json:"dir"`
	// NeedsDir says that some argument is a path relative to Dir.
	NeedsDir bool   `json:"needs_dir"`
	Server   Server `json:"server"`
	// Model is null when the baseline's model was not read.
	Model *ModelConfig `json:"model"`
	// Workload is null in a session that only evaluates.
	Workload *Workload `json:"workload"`
	Grading  Grading   `json:"grading"`
	Cost     Cost      `json:"cost"`
	// Accuracy is null when the session has no accuracy task.
	Accuracy *Accuracy `json:"accuracy"`
	// Fidelity is null when the session does not compare replies with the baseline's.
	Fidelity *Fidelity `json:"fidelity"`
	Variants []Variant `json:"variants"`
	// Search is null when the session tries only the variants that it is given.
	Search *Search `json:"search"`
	// AwaitProposals keeps the session open when it runs out of variants, until it is stopped or its budget is spent.
	AwaitProposals bool `json:"await_proposals"`
	// AllowInProposals lists what a proposal may use although it can run other code, read a secret or serve fewer requests: command, container, flags and variables.
	AllowInProposals []string `json:"allow_in_proposals"`
	Sweep            *Sweep   `json:"sweep"`
	// Rerun is null unless the session measures another's claim again.
	Rerun *Rerun `json:"rerun"`
	// Earlier is null unless the session continues another.
	Earlier *Earlier `json:"earlier"`
	// Notes tell what resolving the plan changed, such as a denied flag that was stripped.
	Notes []string `json:"notes"`
}

// TriesVariants reports whether the session has variants, or may get some.
func (p *Plan) TriesVariants() bool {
	return len(p.Variants) > 0 || p.Search != nil || p.AwaitProposals
}

// TestsRegression reports whether the session asks if each variant is no slower, rather than faster.
func (p *Plan) TestsRegression() bool { return p.Grading.Mode == ModeRegression }

// SeeksCapacity reports whether each launch is searched for the highest rate that meets the limits.
func (p *Plan) SeeksCapacity() bool { return p.Grading.Objective == ObjectiveCapacity }

// HasQualityGate reports whether accuracy comes from a script's own check of its output.
func (p *Plan) HasQualityGate() bool { return p.Accuracy != nil && p.Accuracy.Task == QualityGate }

// AsksQuestions reports whether accuracy comes from the server's answers to questions.
func (p *Plan) AsksQuestions() bool { return p.Accuracy != nil && !p.HasQualityGate() }

// ChecksAnswers reports whether a KEEP needs a check of its answers, by a task or by fidelity.
func (p *Plan) ChecksAnswers() bool { return p.Accuracy != nil || p.Fidelity != nil }

// Task returns the task that a trial's questions are from, or nil. It is the plan's own, or else the stand-in for the fidelity check.
func (p *Plan) Task() *Accuracy {
	if p.Accuracy == nil && p.Fidelity != nil {
		return p.Fidelity.StandIn
	}
	return p.Accuracy
}

// WithoutLogProbs returns the plan that is in force after the note [NoteNoLogProbs]. The task takes the place of the divergence.
// It cannot see a broken tool call, so broken replies are still counted if the user gave requests.
func (p *Plan) WithoutLogProbs() Plan {
	without := *p
	without.Accuracy, without.Fidelity = p.Task(), nil
	if p.Fidelity != nil && p.Fidelity.UserRequests > 0 {
		without.Fidelity = new(*p.Fidelity)
		without.Fidelity.StandIn, without.Fidelity.BrokenOnly = nil, true
	}
	return without
}

// Server says how the baseline starts.
type Server struct {
	Baseline Launch `json:"baseline"`
	// Configs are the --config files whose settings the baseline and the variants have as flags.
	Configs []ConfigFile `json:"configs"`
	// ArgsEnv names the variable that carries Launch.EnvArgs to a launch script.
	ArgsEnv      *string       `json:"args_env"`
	DenyArgs     []string      `json:"deny_args"`
	ReadyTimeout time.Duration `json:"ready_timeout_ns"`
	// StallTimeout is how long a booting server may go without progress. Unless it is null, it limits a boot in place of ReadyTimeout.
	StallTimeout *time.Duration `json:"stall_timeout_ns"`
	// URL is the root of a server that is not on the launcher's loopback port. Without
	// StopCommand it is already running, and nothing is launched.
	URL *string `json:"url"`
	// StopCommand ends the server that a launch has started at URL.
	StopCommand []string `json:"stop_command"`
	Requires    Requires `json:"requires"`
	// GPUsFromFlags says that the plan gives no number of GPUs, and each launch's was read from its engine's flags.
	// Such a launch may also run on a machine without GPUs, where the same flags mean processors.
	GPUsFromFlags bool `json:"gpus_from_flags"`
	// Model is the name to ask for; null takes the first that the server lists.
	Model *string `json:"model"`
	// APIKey is the bearer token for requests, always in the form ${secret:NAME}.
	APIKey *string `json:"api_key"`
	// Syntax is how the session reads command lines. It is null only in a session that started under version 1 of the rules.
	Syntax *Syntax `json:"syntax"`
}

// Requires selects the slots that may run a session. The number of devices is each Launch's own.
type Requires struct {
	// Labels must all match the slot's.
	Labels map[string]string `json:"labels"`
	// Exclusive keeps every other trial off the host.
	Exclusive bool `json:"exclusive"`
}

// Launch is one configuration of a server. Its words and values may hold
// {port} and ${secret:NAME}, which the launcher fills in.
type Launch struct {
	Engine string   `json:"engine"`
	Argv   []string `json:"argv"`
	// EnvArgs are the arguments that a launch script gets through the variable Server.ArgsEnv.
	EnvArgs []string `json:"env_args"`
	// Env is added to the launcher's environment, which first loses every
	// engine variable of its own and the names in Unset.
	Env   map[string]string `json:"env"`
	Unset []string          `json:"unset"`
	// GPUs is how many devices the launch takes, by its engine's flags or by the plan. It is null where neither says, which is all of its slot's.
	GPUs *int `json:"gpus"`
	// Container is null when Argv runs on the host itself.
	Container *Container `json:"container"`
	// Running is set for a variant that is a running server, and has no command.
	Running *Running `json:"running,omitempty"`
}

// Variant is a change to try on top of the stack.
type Variant struct {
	Name      string            `json:"name"`
	ExtraArgs []string          `json:"extra_args"`
	ExtraEnvs map[string]string `json:"extra_envs"`
	// RemoveArgs lists flags to remove, each as its words: the flag, then perhaps values.
	RemoveArgs [][]string `json:"remove_args"`
	UnsetEnvs  []string   `json:"unset_envs"`
	// ArgsMode is append, or replace to drop the flags that it inherits.
	ArgsMode string `json:"args_mode"`
	// Command and Engine replace the baseline's when they are not null.
	Command []string `json:"command"`
	Engine  *string  `json:"engine"`
	// GPUs and Container replace the stack's when they are not null, though GPUs gives way to the engine's flags.
	GPUs      *int       `json:"gpus"`
	Container *Container `json:"container"`
	Note      string     `json:"note"`
	// Running is set when the variant is a server that is already running.
	Running *Running `json:"running,omitempty"`
	// MaxPairs replaces the grading's when it is set, as it is for a variant that an earlier session left unproven.
	MaxPairs *int `json:"max_pairs,omitempty"`
}

// Mode is the question that a session answers.
type Mode string

// The modes.
const (
	// ModeTune asks which variants are proven faster.
	ModeTune Mode = "tune"
	// ModeRegression asks whether each variant is proven no slower than the baseline.
	ModeRegression Mode = "regression"
)

// Grading holds the rules of a session's verdicts.
type Grading struct {
	Mode Mode `json:"mode"`
	// BenchmarkMode is synthetic or agentx.
	BenchmarkMode string `json:"benchmark_mode"`
	// Objective is throughput_at_limits or a key of Metrics.
	Objective     string  `json:"objective"`
	MinGainPct    float64 `json:"min_gain_pct"`
	MaxLossPct    float64 `json:"max_loss_pct"`
	NoisePct      float64 `json:"noise_pct"`
	FalseKeepRate float64 `json:"false_keep_rate"`
	MaxPairs      int     `json:"max_pairs"`
	// PerGPU divides throughputs by each launch's GPUs, and scales its load to match.
	PerGPU bool `json:"per_gpu"`
	// Limits maps a key of Metrics to its worst acceptable value.
	Limits map[string]float64 `json:"limits"`
	// Guards maps a key of Metrics to the per cent by which it may worsen.
	Guards map[string]float64 `json:"guards"`
	// LatencyGuardPct, unless it is null, guards TTFT and TPOT too, at the median and at the highest percentile that a measurement supports.
	LatencyGuardPct *float64 `json:"latency_guard_pct"`
	// Ladder holds the concurrencies that throughput_at_limits tries, ascending.
	Ladder []int `json:"ladder"`
}

// Sweep lists the concurrencies at which the baseline and the best are compared.
type Sweep struct {
	Concurrency []int `json:"concurrency"`
}

// Rerun makes a session measure another's claim again. Its plan has one variant, which is Best.
type Rerun struct {
	// Session made the claim, in the event Event.
	Session string     `json:"session"`
	Event   Ref        `json:"event"`
	Claim   Comparison `json:"claim"`
	Best    Launch     `json:"best"`
	// Pairs are all measured, whatever the first ones show.
	Pairs int `json:"pairs"`
}
