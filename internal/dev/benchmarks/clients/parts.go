//go:build linux

package main

import (
	"context"
	"fmt"
	"os"

	"gainsay/internal/cli/demo"
)

func (b *bench) memory(ctx context.Context) error {
	const streams = 10_000
	progress("Holding %d streams open", streams)
	wide, err := b.simulated(ctx, allClients["gainsay"],
		loadSpec{Model: "simulated", Streams: streams, Requests: 2 * streams, Input: 1024, Output: 10}, "--ttft", "1s", "--gap", "300ms")
	if err != nil {
		return err
	}
	progress("Sending %d requests", b.longRunRequests)
	long, err := b.simulated(ctx, allClients["gainsay"],
		loadSpec{Model: "simulated", Streams: 64, Requests: b.longRunRequests, Input: 32, Output: 4}, "--ttft", "0s", "--gap", "0s")
	if err != nil {
		return err
	}
	fmt.Println("\n| Run | Peak resident memory |\n|---|--:|")
	fmt.Printf("| %d streams, prompts of 1024 tokens | %d MB, or %.1f KB a stream |\n", wide.Peak, wide.peakBytes/1e6, float64(wide.peakBytes)/1e3/float64(wide.Peak))
	fmt.Printf("| %d requests of 4 tokens, 64 streams | %d MB |\n", b.longRunRequests, long.peakBytes/1e6)
	return nil
}

// alternate runs two clients in turn, swapping their order each time.
func (b *bench) alternate(clients [2]client, once func(c client, seed int) (outcome, error)) (outcomes [2][]outcome, err error) {
	for run := range b.runs {
		for i := range 2 {
			side := (i + run) % 2
			out, err := once(clients[side], 2*run+side+1)
			if err != nil {
				return outcomes, err
			}
			progress("%s: %.1f tokens/s, TTFT %.1f ms %v", clients[side].name, out.Throughput, out.TTFTP50, out.Invalid)
			outcomes[side] = append(outcomes[side], out)
		}
	}
	return outcomes, nil
}

func throughput(o outcome) float64 { return o.Throughput }

func (b *bench) recording(ctx context.Context) error {
	const streams = 500
	clients := [2]client{
		{name: "not recording", argv: childArgv(unrecordedRole), read: readVLLM},
		{name: "recording to the log", argv: childArgv(recordedRole), read: readVLLM},
	}
	outcomes, err := b.alternate(clients, func(c client, seed int) (outcome, error) {
		return b.simulated(ctx, c, standardLoad(streams, 0, 4, seed), standardTiming...)
	})
	if err != nil {
		return err
	}
	fmt.Printf("\n| At %d streams | Tokens/s |\n|---|--:|\n", streams)
	for i, c := range clients {
		fmt.Printf("| %s | %s |\n", c.name, spread(outcomes[i], 0, throughput))
	}
	fmt.Printf("| change in the median | %+.2f %% |\n", 100*(median(outcomes[1], throughput)/median(outcomes[0], throughput)-1))
	return nil
}

func (b *bench) real(ctx context.Context) error {
	server, err := demo.Engine(ctx, os.Stderr)
	if err != nil {
		return err
	}
	models, err := demo.Model(ctx, os.Stderr)
	if err != nil {
		return err
	}
	url, stop, err := b.serve(ctx, server, "-m", models.Q8, "-t", "1", "-np", "1", "-c", "1024", "--no-cache-prompt", "--cache-ram", "0", "--temp", "0")
	if err != nil {
		return err
	}
	defer stop()
	clients := [2]client{allClients["gainsay"], allClients["vllm-rs"]}
	outcomes, err := b.alternate(clients, func(c client, seed int) (outcome, error) {
		return b.runClient(ctx, c, loadSpec{URL: url, Model: "smollm2", Streams: 1, Requests: 5, Warmup: 1, Input: 32, Output: 16, Completions: true, Seed: seed})
	})
	if err != nil {
		return err
	}
	fmt.Println("\n| Client | Tokens/s | TTFT p50, ms | TPOT p50, ms |\n|---|--:|--:|--:|")
	for i, c := range clients {
		fmt.Printf("| %s | %s | %s | %s |\n", c.name, spread(outcomes[i], 1, throughput),
			spread(outcomes[i], 0, func(o outcome) float64 { return o.TTFTP50 }), spread(outcomes[i], 1, func(o outcome) float64 { return o.TPOTP50 }))
	}
	return nil
}
