//go:build linux

package main

import (
	"testing"
	"time"

	"gainsay/internal/sim"
)

func TestCPUPerTokenLeavesOutStartUpAndTheClosingReport(t *testing.T) {
	second := func(n int64) int64 { return n * int64(time.Second) }
	replies := []sim.Entry{
		{Time: second(10), FirstSent: second(10), LastSent: second(20), OutputTokens: 1000},
		{Time: second(15), FirstSent: second(16), LastSent: second(20), OutputTokens: 400},
	}
	samples := []cpuSample{
		{time.Unix(9, 0), time.Second},
		{time.Unix(12, 0), 5 * time.Second},
		{time.Unix(18, 0), 5*time.Second + 4*time.Millisecond}, // 600 and 200 tokens later
		{time.Unix(21, 0), 9 * time.Second},
	}
	if got := cpuPerToken(samples, replies); got != 5 {
		t.Errorf("%v µs a token, want 5", got)
	}
}
