package engine_test

import (
	"gainsay/events"
	"gainsay/internal/launch/engine"
)

// conformance is what one engine must do. Lines are split at spaces, and the port is 4321.
type conformance struct {
	// line is a launch as a user writes it, and bound what runs, variables first.
	line, bound string
	// addressed is a launch that spells out port 9000 on every interface, and rebound what runs.
	addressed, rebound string
	// others are further ways to start the engine on model.
	others []string
	model  string
	// same holds pairs of flags that mean the same, and merges what a variant leaves of inherited flags.
	same   [][2]string
	merges []merge
	// speculative turns on speculative decoding.
	speculative string
	failures    []failureCase
	// info is the body of its info page, or else the fingerprint of a reply.
	info, version string
	// counters is a reading of its metrics, and activity what that says.
	counters []string
	activity string

	// standIn is a shell script that takes its address as the engine does, and sets $port.
	standIn string
	// dialect is the simulator's nearest, for an engine that has none of its own name.
	dialect string
	// launched is what a trial on that dialect records.
	launched launchRecord
}

type merge struct{ inherited, added, want string }

type failureCase struct {
	output string
	cause  events.Cause
}

type launchRecord struct {
	model              string
	version            bool
	counter            string
	cache, preemptions bool
}

const portFlag = `while [ "$1" != --port ]; do shift; done; port=$2`

var suite = map[string]conformance{
	engine.LlamaCPP: {
		line: "llama-server -m a.gguf", bound: "llama-server -m a.gguf --host 127.0.0.1 --port 4321",
		addressed: "llama-server --port 9000 --host 0.0.0.0", rebound: "llama-server --port 4321 --host 127.0.0.1",
		others: []string{"numactl -N 0 build/bin/llama-server --model a.gguf"}, model: "a.gguf",
		same: [][2]string{{"-ngl 9", "--n_gpu_layers 9"}, {"-t 1 -t 2", "--threads 2"}},
		merges: []merge{
			{"-np 1 -c 8", "--parallel=4", "-c 8 --parallel 4"},
			{"--mmap", "--no-mmap", "--no-mmap"},
			{"--lora a", "--lora b", "--lora a --lora b"},
		},
		speculative: "-md draft.gguf",
		failures: []failureCase{
			{"error: invalid argument: --nope", events.BadArgument},
			{"error while handling argument \"-t\": stoi\n\nusage:", events.BadArgument},
			{"E llama_model_load: error loading model: unable to allocate CUDA0 buffer\nexiting due to model loading error", events.OutOfMemory},
			{"couldn't bind HTTP server socket", events.PortTaken},
		},
		info: `{"build_info":"b9222-3c585b3","total_slots":4}`, version: "b9222-3c585b3",
		counters: []string{"llamacpp:prompt_tokens_total 80"},
		standIn:  portFlag, launched: launchRecord{model: "listed", version: true, counter: "llamacpp:prompt_tokens_total"},
	},
	engine.VLLM: {
		line: "vllm serve org/m", bound: "vllm serve org/m --host 127.0.0.1 --port 4321",
		addressed: "vllm serve org/old --port=9000 --host 0.0.0.0 --model org/m", rebound: "vllm serve org/m --port=4321 --host 127.0.0.1",
		others: []string{"uv run vllm serve org/m", "python3 -m vllm.entrypoints.openai.api_server --model=org/m"}, model: "org/m",
		same: [][2]string{
			{"-tp 2", "--tensor_parallel_size=2"}, {"-O3", "--optimization-level 3"}, {"--gpu-memory-util 0.9", "--gpu-memory-utilization 0.9"},
			{"--disable-prefix-caching", "--no-enable-prefix-caching"}, {"-cc.mode 3", "--compilation_config.mode=3"},
		},
		merges: []merge{
			{"--enable-chunked-prefill", "--disable-chunked-prefill", "--disable-chunked-prefill"},
			{"--no-enforce-eager", "--enforce_eager", "--enforce_eager"},
			{`-cc {"mode":0}`, "--compilation-config.mode 3", "--compilation-config.mode 3"},
			{"-cc.mode 3", "--compilation-config.backend eager", "-cc.mode 3 -cc.backend eager"},
		},
		speculative: "-sc.method ngram",
		failures: []failureCase{
			{"vllm: error: unrecognized arguments: --nope", events.BadArgument},
			{"Engine core initialization failed\nValueError: Free memory (1 GiB) is less than desired GPU memory utilization", events.GPUOccupied},
			{"ValueError: No available memory for the cache blocks.", events.OutOfMemory},
			{"1 validation error for ModelConfig", events.BadArgument},
			{"RuntimeError: Engine core initialization failed", events.Crashed},
		},
		info: `{"version":"0.35.0"}`, version: "0.35.0",
		counters: []string{
			"vllm:prefix_cache_queries_total 80", "vllm:prefix_cache_hits_total 20", "vllm:num_preemptions_total 3",
			"vllm:spec_decode_num_drafts_total 10", "vllm:spec_decode_num_accepted_tokens_total 15",
		},
		activity: "prefix cache hits 25.0 %, pre-emptions 3, acceptance length 2.50",
		standIn:  portFlag, launched: launchRecord{model: "listed", version: true, counter: "vllm:prompt_tokens_total", cache: true, preemptions: true},
	},
	engine.SGLang: {
		line: "sglang serve org/m", bound: "sglang serve org/m --host 127.0.0.1 --port 4321",
		addressed: "sglang serve org/m --por 9000 --host 0.0.0.0", rebound: "sglang serve org/m --por 4321 --host 127.0.0.1",
		others: []string{"python -m sglang.launch_server --model org/m", "sglang serve --model-p org/m"}, model: "org/m",
		same: [][2]string{
			{"--tp 2", "--tensor-parallel-size 2"}, {"--dp 2", "--dp-size=2"}, {"--ep 2", "--expert-parallel-size 2"},
			{"--mem-frac 0.8", "--mem-fraction-static 0.8"}, {"--chunked-prefill-s 4096", "--chunked-prefill-size 4096"},
		},
		merges: []merge{
			{"--schedule-cons 1 --tp 2", "--schedule-conservativeness 0.3", "--tp 2 --schedule-conservativeness 0.3"},
			// A prefix of several flags is none of them.
			{"--max-running 1", "--max-running-requests 64", "--max-running 1 --max-running-requests 64"},
			{"--cuda-graph-bs-decode 1 2 4", "--cuda-graph-bs-d 8", "--cuda-graph-bs-d 8"},
		},
		speculative: "--speculative-algo EAGLE",
		failures: []failureCase{
			{"sglang serve: error: ambiguous option: --max could match", events.BadArgument},
			{"Scheduler hit an exception\nRuntimeError: Not enough memory. Please try to increase --mem-fraction-static.", events.OutOfMemory},
			{"RuntimeError: The memory capacity is unbalanced.", events.GPUOccupied},
			{"ValueError: Warning: context_length (9) is greater than the derived context_length (8).", events.BadArgument},
			{"[TP0] Warning: context_length (9) is greater than the derived context_length (8).\nScheduler hit an exception", events.Crashed},
		},
		info: `{"model_path":"org/m","tp_size":2,"version":"1.0.1"}`, version: "1.0.1",
		counters: []string{
			"sglang:prompt_tokens_total 80", `sglang:cached_tokens_total{cache_source="device"} 15`, "sglang:num_retracted_requests_total 3",
			"sglang:spec_verify_calls_total 10", "sglang:generation_tokens_total 25",
		},
		activity: "prefix cache hits 18.8 %, pre-emptions 3, acceptance length 2.50",
		standIn:  portFlag, launched: launchRecord{model: "listed", version: true, counter: "sglang:prompt_tokens_total", cache: true, preemptions: true},
	},
	engine.ATOM: {
		line:      "python -m atom.entrypoints.openai_server --model org/m --port 8006",
		bound:     "python -m atom.entrypoints.openai_server --model org/m --port 8006 --host 127.0.0.1 --server-port 4321",
		addressed: "python -m atom.entrypoints.openai_server --server_port 9000 --host 0.0.0.0",
		rebound:   "python -m atom.entrypoints.openai_server --server_port 4321 --host 127.0.0.1",
		others:    []string{"python3 -m atom.entrypoints.openai.api_server --model org/m"}, model: "org/m",
		same: [][2]string{{"-tp 8", "--tensor-parallel-size 8"}, {"--kv_cache_dtype fp8", "--kv-cache-dtype fp8"}, {"--enable-eplb", "--eplb-enable"}},
		merges: []merge{
			{"--no-enable_chunked_prefill", "--enable-chunked-prefill", "--enable-chunked-prefill"},
			{"-tp 8 --level 3", "--tensor_parallel_size 4", "--level 3 --tensor_parallel_size 4"},
		},
		speculative: "--method mtp",
		failures: []failureCase{
			{"AssertionError: Not enough memory for KV cache with block size(16).\n[ModelRunner0/8] proc died unexpectedly", events.OutOfMemory},
			{"torch.OutOfMemoryError: HIP out of memory", events.OutOfMemory},
			{"[ModelRunner0/8] proc died unexpectedly (exitcode=-11)", events.Crashed},
		},
		counters: []string{
			"atom:prefix_cache_full_tokens_total 80", "atom:prefix_cache_cached_tokens_total 20", "atom:preemptions_total 3",
			`atom:mtp_decode_steps_total{accepted_tokens="1"} 10`, "atom:mtp_accepted_tokens_total 10",
		},
		activity: "prefix cache hits 25.0 %, pre-emptions 3, acceptance length 2.00",
		standIn:  `while [ "$1" != --server-port ]; do shift; done; port=$2`,
		launched: launchRecord{model: "listed", counter: "atom:prompt_tokens_total", cache: true, preemptions: true},
	},
	engine.MLX: {
		line: "mlx_lm.server --model org/m", bound: "mlx_lm.server --model org/m --host 127.0.0.1 --port 4321",
		addressed: "mlx_lm server --port 9000 --host 0.0.0.0", rebound: "mlx_lm server --port 4321 --host 127.0.0.1",
		others: []string{"python -m mlx_lm.server --model org/m", "python -m mlx_lm server --model org/m"}, model: "org/m",
		same:        [][2]string{{"--decode-c 8", "--decode-concurrency=8"}},
		merges:      []merge{{"--chat-template x --prefill-step 512", "--prefill-step-size 2048", "--chat-template x --prefill-step-size 2048"}},
		speculative: "--draft-model org/d",
		failures: []failureCase{
			{"[METAL] Command buffer execution failed: Insufficient Memory", events.OutOfMemory},
			{"ERROR - generation thread died\nValueError: Model type x not supported.", events.BadArgument},
			{"HTTP 404 Not Found: generation thread died", events.Crashed},
		},
		info: "0.32.2-0.31.0-macOS-15.1-arm64-arm-64bit-applegpu_g16s", version: "0.32.2 (MLX 0.31.0)",
		standIn: portFlag, launched: launchRecord{model: "org/m", version: true},
	},
	engine.Ollama: {
		line: "ollama serve", bound: "OLLAMA_HOST=127.0.0.1:4321 ollama serve",
		addressed: "OLLAMA_HOST=http://0.0.0.0:9000/ ollama serve", rebound: "OLLAMA_HOST=127.0.0.1:4321 ollama serve",
		others: []string{"taskset -c 0 /usr/local/bin/ollama start"},
		failures: []failureCase{
			{"Error: unknown flag: --port", events.BadArgument},
			{"Error: listen tcp 127.0.0.1:11434: bind: address already in use", events.PortTaken},
			{"HTTP 500: model requires more system memory (9 GiB) than is available (8 GiB)", events.OutOfMemory},
			{"level=WARN msg=\"cudaMalloc failed\"\nHTTP 500: llama runner process has terminated: exit status 2", events.Crashed},
		},
		info: `{"version":"0.24.0"}`, version: "0.24.0",
		standIn: `port=${OLLAMA_HOST#127.0.0.1:}`, launched: launchRecord{model: "listed", version: true},
	},
}
