// Package rounds measures how often the gate is wrong about running servers, whose rounds are correlated in time.
// It has only tests and a benchmark, which prints the table of docs/benchmarks.md:
//
//	go test ./services/gate/internal/rounds -run '^$' -bench Rounds -benchtime 1x
package rounds
