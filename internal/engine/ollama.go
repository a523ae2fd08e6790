package engine

import "gainsay/internal/argv"

var ollama = Engine{
	Name:            Ollama,
	Spelling:        argv.Spelling{Programs: []string{"ollama"}},
	AddressVariable: "OLLAMA_HOST",
	InfoPath:        "/api/version",
}
