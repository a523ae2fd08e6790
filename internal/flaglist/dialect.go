package flaglist

import "gainsay/internal/engine"

// dialect says how an engine is asked for its help, and how its parser reads a flag.
type dialect struct {
	// help holds the flags to try, in order.
	help []string
	// verbs are the subcommands that start the server.
	verbs []string
	// pkg is the Python package that holds the engine, if one does.
	pkg string
	// underscores says that _ stands for - in a long flag, and abbreviates that a unique prefix stands for the whole.
	underscores, abbreviates bool
	// hidden are flags that the parser takes and the help omits.
	hidden []string
	// variablePrefix is set where the help lists the variables that have it.
	variablePrefix string
}

var dialects = map[string]dialect{
	engine.LlamaCPP: {help: []string{"--help"}, underscores: true},
	engine.VLLM: {
		// Newer versions list only their groups under --help, and older ones lack --help=all.
		help: []string{"--help=all", "--help"}, verbs: []string{"serve"}, pkg: "vllm", underscores: true, abbreviates: true,
		hidden: []string{"--model", "--headless-client-handshake-address"},
	},
	engine.SGLang: {
		help: []string{"--help"}, verbs: []string{"serve"}, pkg: "sglang", abbreviates: true,
		hidden: []string{"--forward-pass-metrics-ipc-name", "--forward-pass-metrics-worker-id", "--model-type"},
	},
	// ATOM's help shows both spellings of the flags that have both.
	engine.ATOM:   {help: []string{"--help"}, pkg: "atom", abbreviates: true},
	engine.MLX:    {help: []string{"--help"}, verbs: []string{"server"}, pkg: "mlx_lm", abbreviates: true},
	engine.Ollama: {help: []string{"--help"}, verbs: []string{"serve", "start"}, variablePrefix: "OLLAMA_"},
}
