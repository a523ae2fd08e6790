package main

import "gainsay/internal/exchange/results"

func init() {
	registerImport(importFormat{
		name: "benchmark", what: "one result of vllm bench serve, InferenceX or AIPerf, or its folder",
		claims: results.Claims, read: results.Read,
	})
}
