// Package calibration measures how often the gate's verdicts are wrong, and how
// many launches they cost. It plays whole sessions through the real Decide
// against a simulated truth, and holds only tests and a benchmark.
//
// This prints the tables of docs/verdicts.md and docs/benchmarks.md, and fails if a target is missed:
//
//	go test ./services/gate/internal/calibration -run '^$' -bench Calibration -benchtime 1x -timeout 1h
package calibration
