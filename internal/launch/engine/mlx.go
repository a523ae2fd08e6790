package engine

import (
	_ "embed" // for its files
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
)

// mlxFlags names the flags of mlx-lm 0.32.2's server.
//
//go:embed mlx_flags.txt
var mlxFlags string

//go:embed mlx_catalogue.yaml
var mlxCatalogue string

// mlx has no HealthPath, since its /health answers 200 while the model loads.
var mlx = Engine{
	Name: MLX,
	Spelling: argv.Spelling{
		Programs: []string{"mlx_lm.server", "mlx_lm"},
		Aliases:  aliases(mlxFlags),
		Names:    names(mlxFlags),
		Endings:  customaryEndings,
		LastWins: true,
	},
	FlagRoles: events.FlagRoles{
		AddsAddress:  true,
		HostFlag:     "--host",
		PortFlags:    []string{"--port"},
		ModelFlags:   []string{"--model"},
		ServingFlags: []string{"--adapter-path"},
		Limits:       mlxLimits,
	},
	LoadsOnRequest: true,
	EndsEarly:      true,

	Catalogue:   mlxCatalogue,
	Help:        Help{Flags: []string{"--help"}, Verbs: []string{"server"}, Package: "mlx_lm", Abbreviates: true},
	Install:     "On Apple silicon, `pip install mlx-lm`.",
	DefaultHost: "127.0.0.1",
	DefaultPort: 8080,
	Desktop:     true,

	chooseModel:  mlxModel,
	replyVersion: mlxVersion,
	speculation:  []string{"--draft-model"},
	signatures: []signature{
		{text: "[metal::malloc]", cause: events.OutOfMemory},
		{text: "No safetensors found in", cause: events.BadArgument},
		{text: "ValueError: Model type ", cause: events.BadArgument},
		{text: "generation thread died", cause: events.Crashed, vague: true},
	},
}

// mlxModel disregards the list, which holds every model in the Hugging Face cache:
// asking for one of those would load it in place of the launch's.
func mlxModel(flags []argv.Flag, _ []string) (string, error) {
	model, named := argv.Value(flags, "--model")
	// Under its own name, the model would be loaded again without its adapter.
	if _, adapted := argv.Value(flags, "--adapter-path"); adapted || !named {
		return "default_model", nil
	}
	return model, nil
}

// mlxVersion reads a fingerprint that joins the versions of mlx-lm and MLX, the platform and the GPU.
func mlxVersion(fingerprint string) string {
	parts := strings.SplitN(fingerprint, "-", 3)
	if len(parts) < 3 {
		return fingerprint
	}
	return parts[0] + " (MLX " + parts[1] + ")"
}
