package plan

// These structs are a plan as the user writes it, where nil or empty means that a key was left out. Their tags are the only
// definition of the keys, of the ranges and choices that check enforces, and of the JSON Schema.

// Server says how the baseline starts.
type Server struct {
	section
	Engine       string     `json:"engine,omitempty" jsonschema_description:"The kind of server (default: guessed from the command)."`
	Command      *Words     `json:"command,omitempty" jsonschema_description:"The launch line, or a list of its words. Only a container or a running server can do without."`
	Env          Variables  `json:"env,omitempty" jsonschema_description:"Variables to set. {port} and ${secret:NAME} are filled in, and $NAME is not."`
	ArgsEnv      string     `json:"args_env,omitempty" jsonschema_description:"The variable that carries variants' arguments to a launch script."`
	DenyArgs     *Words     `json:"deny_args,omitempty" jsonschema_description:"Flags that variants, proposals and the search must leave alone (default --no-enable-prefix-caching)."`
	ReadyTimeout *Duration  `json:"ready_timeout,omitempty" jsonschema_description:"A fixed limit on the time to the first token, download included (default: none while the boot makes progress)."`
	StallTimeout *Duration  `json:"stall_timeout,omitempty" jsonschema_description:"How long a booting server may go without progress (default 15m)."`
	Model        string     `json:"model,omitempty" jsonschema_description:"The model to ask for (default: the first that the server lists)."`
	APIKey       string     `json:"api_key,omitempty" jsonschema_description:"The bearer token for requests, as ${secret:NAME} (default: the launch line's)."`
	Requires     Requires   `json:"requires,omitempty" jsonschema_description:"The labels of the slots to run on, with gpus and exclusive, such as {gpu: H100, gpus: 8}."`
	Container    *Container `json:"container,omitempty" jsonschema_description:"Runs the command in Docker or Podman."`
	URL          string     `json:"url,omitempty" jsonschema_description:"A server that is already running, or with a command, where that will start one on another machine."`
	StopCommand  *Words     `json:"stop_command,omitempty" jsonschema_description:"The command that ends the server at url."`
}

// Container is where a server runs.
type Container struct {
	section
	Image   string `json:"image,omitempty" jsonschema_description:"The image, such as vllm/vllm-openai:latest."`
	RunArgs *Words `json:"run_args,omitempty" jsonschema_description:"The flags that go between run and the image, such as volumes."`
	Runtime string `json:"runtime,omitempty" jsonschema:"enum=docker,enum=podman" jsonschema_description:"docker or podman (default: the one that the launcher has)."`
}

// Workload is the traffic to measure under.
type Workload struct {
	section
	Kind               string             `json:"kind,omitempty" jsonschema:"enum=synthetic,enum=prompts,enum=mooncake,enum=agentx,enum=command" jsonschema_description:"synthetic (default), prompts, mooncake, agentx or command."`
	Data               string             `json:"data,omitempty" jsonschema_description:"The file or folder for prompts, mooncake and agentx."`
	API                string             `json:"api,omitempty" jsonschema:"enum=chat,enum=completions" jsonschema_description:"chat (default) or completions. A whole request names its own."`
	InputTokens        *Tokens            `json:"input_tokens,omitempty" jsonschema_description:"A synthetic prompt's length: a number or [min, max] (default 1024)."`
	SharedPrefixTokens *int               `json:"shared_prefix_tokens,omitempty" jsonschema:"minimum=0" jsonschema_description:"How much of every synthetic prompt is the same (default 0)."`
	OutputTokens       *Tokens            `json:"output_tokens,omitempty" jsonschema_description:"A reply's length: a number, [min, max] or natural (default 256; a whole request's reply ends by itself)."`
	MaxOutputTokens    *int               `json:"max_output_tokens,omitempty" jsonschema:"minimum=1" jsonschema_description:"Where a natural reply is cut off (default 2048; a whole request keeps its own limit)."`
	Scale              *float64           `json:"scale,omitempty" jsonschema:"exclusiveMinimum=0,maximum=100" jsonschema_description:"Multiplies a trace's token counts (default 1)."`
	TimeScale          *float64           `json:"time_scale,omitempty" jsonschema:"minimum=0,maximum=1000" jsonschema_description:"Multiplies a trace's pauses and arrival times (default 1)."`
	ExtraBody          Body               `json:"extra_body,omitempty" jsonschema_description:"Fields merged into each request, such as {temperature: 0.6}. A null removes one."`
	Concurrency        *int               `json:"concurrency,omitempty" jsonschema:"minimum=1,maximum=100000" jsonschema_description:"The most requests in flight (default 16; an open loop has no cap unless this is set)."`
	Rate               *float64           `json:"rate,omitempty" jsonschema:"exclusiveMinimum=0" jsonschema_description:"Requests a second (default: a closed loop)."`
	Arrival            string             `json:"arrival,omitempty" jsonschema:"enum=poisson,enum=gamma,enum=constant" jsonschema_description:"The gaps at a set rate: poisson (default), gamma or constant."`
	Burstiness         *float64           `json:"burstiness,omitempty" jsonschema:"exclusiveMinimum=0" jsonschema_description:"The shape of gamma arrivals; under 1 is burstier than Poisson (default 1)."`
	Requests           *int               `json:"requests,omitempty" jsonschema:"minimum=1,maximum=100000000" jsonschema_description:"The size of a measurement, in requests."`
	Duration           *Duration          `json:"duration,omitempty" jsonschema_description:"The size of a measurement, in time."`
	WarmupRequests     *int               `json:"warmup_requests,omitempty" jsonschema:"minimum=0,maximum=1000000" jsonschema_description:"Unmeasured requests before each measurement (default: the concurrency)."`
	RequestTimeout     *Duration          `json:"request_timeout,omitempty" jsonschema_description:"The longest that one request may take (default 10m)."`
	Goodput            map[string]float64 `json:"goodput,omitempty" jsonschema_description:"The most that a good request may take, by ttft_ms, tpot_ms and e2el_ms."`
	Command            *Words             `json:"command,omitempty" jsonschema_description:"The outside client, which implies kind command."`
	Result             string             `json:"result,omitempty" jsonschema_description:"The file or pattern that a client or script writes, relative to $RESULT_DIR."`
}

// Grading holds the rules of the verdicts.
type Grading struct {
	section
	Mode          string             `json:"mode,omitempty" jsonschema:"enum=tune,enum=regression" jsonschema_description:"tune (default) keeps what is proven faster; regression asks whether each variant is no worse."`
	Objective     string             `json:"objective,omitempty" jsonschema_description:"What to improve: capacity, throughput_at_limits or a metric (default output_throughput, and e2e_norm_intvty_p90 for agentx)."`
	PerGPU        bool               `json:"per_gpu,omitempty" jsonschema_description:"Divides throughputs by each launch's GPUs, and scales its load to match."`
	MinGainPct    *float64           `json:"min_gain_pct,omitempty" jsonschema:"minimum=0" jsonschema_description:"The least estimated gain worth keeping (default 1)."`
	MaxLossPct    *float64           `json:"max_loss_pct,omitempty" jsonschema:"exclusiveMinimum=0,exclusiveMaximum=100" jsonschema_description:"The loss that regression mode has to rule out (default 2, and 5 for running servers)."`
	NoisePct      *float64           `json:"noise_pct,omitempty" jsonschema:"minimum=0,exclusiveMaximum=100" jsonschema_description:"How far a variant's work, or its total throughput when the objective is interactivity, may fall short (default 5)."`
	FalseKeepRate *float64           `json:"false_keep_rate,omitempty" jsonschema:"minimum=0.000001,exclusiveMaximum=0.5" jsonschema_description:"The chance of keeping a variant that gains nothing (default 0.01)."`
	MaxPairs      *int               `json:"max_pairs,omitempty" jsonschema:"minimum=2,maximum=200" jsonschema_description:"The most pairs that a variant gets (default 10). A regression test goes on until it decides or its budget ends, for up to 200 pairs, or 160 pairs of rounds on running servers."`
	Limits        map[string]float64 `json:"limits,omitempty" jsonschema_description:"The worst acceptable value of any metric, such as {ttft_p99_ms: 500}."`
	Guards        map[string]float64 `json:"guards,omitempty" jsonschema_description:"The per cent by which another metric may worsen, such as {ttft_p99_ms: 10}. Regression mode also guards TTFT and TPOT at 20, unless this is {}."`
	Ladder        []int              `json:"ladder,omitempty" jsonschema_description:"The concurrencies that throughput_at_limits tries (default: the workload's times 0.25, 0.5, 1, 2 and 4)."`
}

// Accuracy is the task that answers are checked on.
type Accuracy struct {
	section
	Task           TaskName  `json:"task,omitempty" jsonschema_description:"The task (default recall)."`
	Data           string    `json:"data,omitempty" jsonschema_description:"The file of items."`
	Limit          *int      `json:"limit,omitempty" jsonschema:"minimum=1,maximum=1000000" jsonschema_description:"The number of items (default: all of a file, and 1000 for recall)."`
	Seed           *int64    `json:"seed,omitempty" jsonschema_description:"Generates or picks the items (default: the plan's seed)."`
	Repeats        *int      `json:"repeats,omitempty" jsonschema:"minimum=1,maximum=1000" jsonschema_description:"How often each item is asked (default 1)."`
	MaxTokens      *int      `json:"max_tokens,omitempty" jsonschema:"minimum=1" jsonschema_description:"The longest reply (default: the task's own)."`
	Concurrency    *int      `json:"concurrency,omitempty" jsonschema:"minimum=1,maximum=100000" jsonschema_description:"The most questions in flight (default: the workload's)."`
	RequestTimeout *Duration `json:"request_timeout,omitempty" jsonschema_description:"The longest that one question may take (default: the workload's)."`
	ExtraBody      Body      `json:"extra_body,omitempty" jsonschema_description:"Fields merged into each request."`
	Extract        string    `json:"extract,omitempty" jsonschema_description:"For qa, a regular expression that picks out the answer; for gsm8k, strict (default) or flexible."`
	Metric         string    `json:"metric,omitempty" jsonschema:"enum=acc,enum=acc_norm" jsonschema_description:"For choice: acc (default) or acc_norm."`
	Keys           *int      `json:"keys,omitempty" jsonschema:"minimum=1" jsonschema_description:"For recall: the facts in one prompt (default 128)."`
	ContextTokens  *int      `json:"context_tokens,omitempty" jsonschema:"minimum=0" jsonschema_description:"For recall: the length of one prompt."`
	MaxDropPct     *float64  `json:"max_drop_pct,omitempty" jsonschema:"exclusiveMinimum=0,maximum=100" jsonschema_description:"The drop that has to be ruled out, in points of score (default 2)."`
	When           string    `json:"when,omitempty" jsonschema:"enum=before_keep,enum=always" jsonschema_description:"before_keep (default), or always to check variants that are no faster too."`
}

// Variant is a change to try.
type Variant struct {
	section
	Name            string     `json:"name" jsonschema_description:"A unique name, which is required."`
	ExtraArgs       *Words     `json:"extra_args,omitempty" jsonschema_description:"Flags to add, each in place of the same flag."`
	ExtraServerArgs *Words     `json:"extra_server_args,omitempty" jsonschema_description:"Hyperloom's other name for extra_args."`
	ExtraEnvs       Variables  `json:"extra_envs,omitempty" jsonschema_description:"Variables to set."`
	RemoveArgs      *Words     `json:"remove_args,omitempty" jsonschema_description:"Flags to remove before any are added, such as [--seed, --dtype half]."`
	UnsetEnvs       []string   `json:"unset_envs,omitempty" jsonschema_description:"Variables to unset, before any are set."`
	ArgsMode        string     `json:"args_mode,omitempty" jsonschema:"enum=append,enum=replace" jsonschema_description:"append (default), or replace to drop the inherited flags."`
	Command         *Words     `json:"command,omitempty" jsonschema_description:"Another program, or a whole launch line."`
	Engine          string     `json:"engine,omitempty" jsonschema_description:"The engine of this variant's command."`
	URL             string     `json:"url,omitempty" jsonschema_description:"A server that is already running, to compare with the one at server.url."`
	Model           string     `json:"model,omitempty" jsonschema_description:"The model to ask for at url (default: server.model if it is listed there, or else the server's own)."`
	APIKey          string     `json:"api_key,omitempty" jsonschema_description:"The bearer token for url, as ${secret:NAME}. server.api_key is never sent there."`
	Note            string     `json:"note,omitempty" jsonschema_description:"Free text that is kept with the variant."`
	Provenance      string     `json:"provenance,omitempty" jsonschema_description:"Where the variant came from; it joins the note."`
	Container       *Container `json:"container,omitempty" jsonschema_description:"Another image, run_args or runtime. The keys that it leaves out are inherited."`
	GPUs            *int       `json:"gpus,omitempty" jsonschema:"minimum=1,maximum=100000" jsonschema_description:"The GPUs that this variant takes, where its flags do not say."`
}

// Sweep lists the concurrencies at which the baseline and the best configuration are compared.
type Sweep struct {
	section
	Concurrency []int `json:"concurrency" jsonschema_description:"The concurrencies at which to compare the baseline and the best."`
}
