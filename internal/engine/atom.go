package engine

import "gainsay/internal/argv"

var atom = Engine{
	Name: ATOM,
	Spelling: argv.Spelling{
		Programs: []string{"atom.entrypoints.openai_server"},
		Aliases: aliases(`
			--data-parallel-size -dp
			--tensor-parallel-size -tp`),
		LastWins: true,
	},
	AddsAddress: true,
	HostFlag:    "--host",
	PortFlags:   []string{"--server-port"},
	HealthPath:  "/health",
	ModelFlags:  []string{"--model"},
	speculation: []string{"--method"},
}
