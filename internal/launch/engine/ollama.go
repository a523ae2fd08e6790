package engine

import (
	_ "embed" // for its catalogue
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
)

//go:embed ollama_catalogue.yaml
var ollamaCatalogue string

// ollama has no flags, and no HealthPath: / answers 200 before any model has loaded.
var ollama = Engine{
	Name:     Ollama,
	Spelling: argv.Spelling{Programs: []string{"ollama"}},
	FlagRoles: events.FlagRoles{
		AddressVariable: "OLLAMA_HOST",
		Limits:          ollamaLimits,
	},
	LoadsOnRequest: true,
	EndsEarly:      true,
	InfoPaths:      []string{"/api/version"},

	Catalogue: ollamaCatalogue,
	Help:      Help{Flags: []string{"--help"}, Verbs: []string{"serve", "start"}, VariablePrefix: "OLLAMA_"},
	Image: Image{
		Default: "ollama/ollama:latest", NVIDIA: "ollama/ollama:latest", AMD: "ollama/ollama:rocm",
		Pattern: "ollama:*", Entrypoint: []string{"ollama"}, Args: []string{"serve"},
	},
	DefaultHost: "127.0.0.1",
	DefaultPort: 11434,
	Desktop:     true,
	ManyModels:  true,

	chooseModel: ollamaModel,
	fingerprint: "fp_ollama",
	signatures: []signature{
		{text: "model requires more system memory", cause: events.OutOfMemory},
		{text: "memory layout cannot be allocated", cause: events.OutOfMemory},
		{text: "cudaMalloc failed", cause: events.OutOfMemory},
		{text: "unable to allocate", cause: events.OutOfMemory},
		{text: "requires flash_attn", cause: events.BadArgument},
		{text: "Error: unknown flag", cause: events.BadArgument},
		{text: "Error: accepts 0 arg(s)", cause: events.BadArgument},
		{text: "unable to load model", cause: events.BadArgument, vague: true},
		{text: "process has terminated", cause: events.Crashed, vague: true},
	},
}

// ollamaModel does not guess among several: the list holds every model on disk, the latest changed first.
func ollamaModel(_ []argv.Flag, listed []string) (string, error) {
	const shown = 8
	switch n := len(listed); {
	case n == 0:
		return "", badinput.Errorf("Get one with `ollama pull` or `ollama create`, or set OLLAMA_MODELS to the folder that has it.", "Ollama has no model")
	case n > 1:
		names := strings.Join(listed[:min(n, shown)], ", ")
		if n > shown {
			names += ", …"
		}
		return "", badinput.Errorf("Name one in server.model.", "Ollama has %d models (%s)", n, names)
	}
	return listed[0], nil
}
