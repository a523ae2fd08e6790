package main

import (
	"gainsay/internal/exchange/evalplus"
	"gainsay/internal/exchange/lmeval"
)

func init() {
	registerImport(importFormat{
		name: "evalplus", what: "an EvalPlus run's folder or one of its files, with or without a Showdown manifest",
		claims: evalplus.Claims, read: evalplus.Read, flags: []string{"rescore"},
	})
	registerImport(importFormat{
		name: "lm-eval", what: "lm-eval's results or samples, or a folder that holds one run",
		claims: lmeval.Claims, read: lmeval.Read, flags: []string{"task", "measure"},
	})
}
