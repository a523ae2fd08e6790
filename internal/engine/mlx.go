package engine

import "gainsay/internal/argv"

var mlx = Engine{
	Name:        MLX,
	Spelling:    argv.Spelling{Programs: []string{"mlx_lm.server"}, LastWins: true},
	AddsAddress: true,
	HostFlag:    "--host",
	PortFlags:   []string{"--port"},
	ModelFlags:  []string{"--model"},
	speculation: []string{"--draft-model"},
}
