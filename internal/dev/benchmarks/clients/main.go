//go:build linux

// Clients measures Gainsay's load generator beside other clients, and prints
// Markdown tables.
//
//	go run ./internal/dev/benchmarks/clients [-parts speed,memory,recording,real]
//
// It needs Linux, two otherwise idle cores, taskset and python3. The other
// clients are installed from PyPI into the cache folder, which takes about 15 GB
// for all four and 1 GB for vllm-rs alone.
//
// The parts are:
//
//   - speed: a fresh simulator runs on one core and the client on the other, in a closed loop with 128 tokens in, 100 out,
//     50 ms to the first and 10 ms between the rest. The fast clients take turns, and each figure is the median of five runs of
//     one warm-up round and three measured rounds. The Python clients run two rounds, once. CPU time includes the kernel's.
//     The error in TTFT is the client's percentile less the simulator's own, so it includes the time that a request waits
//     for a busy simulator. A client that discards what it reads shows that floor.
//   - memory: the peak resident size of the whole gainsay bench process.
//   - recording: the generator and an embedded store share the client's core, with and without each batch being synced.
//   - real: llama-server has one slot, one core and no prompt cache. Gainsay and vllm-rs take turns at five runs of five
//     completions. vllm-rs is given "Connection: close", without which it loses requests.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"
)

// bench holds the settings and what every part shares.
type bench struct {
	clients []client
	streams []int
	runs    int
	// longRunRequests is the number of requests in the long run of the memory part.
	longRunRequests int

	dir, gainsay, self     string
	serverCore, clientCore int
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "clients: %v\n", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if len(os.Args) == 3 && os.Args[1] == childFlag {
		return runChild(ctx, os.Args[2])
	}
	b := &bench{}
	parts := flag.String("parts", "memory,speed,recording", "the `parts` to run, of speed, memory, recording and real")
	clients := flag.String("clients", "discard,gainsay,vllm-rs,vllm,aiperf,guidellm", "the `clients` of the speed part")
	streams := flag.String("streams", "1,100,500,1000", "the `numbers` of streams of the speed part")
	flag.IntVar(&b.runs, "runs", 5, "how many alternating runs to take the median of; the Python clients run once")
	flag.IntVar(&b.longRunRequests, "many", 1_000_000, "the requests in the memory part's long run")
	flag.Parse()
	if b.runs < 1 || flag.NArg() > 0 {
		return errors.New("-runs must be at least 1, and there are no arguments but flags")
	}
	for name := range strings.SplitSeq(*clients, ",") {
		c, known := allClients[name]
		if !known {
			return errors.Newf("-clients: unknown client %q", name)
		}
		b.clients = append(b.clients, c)
	}
	for text := range strings.SplitSeq(*streams, ",") {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return errors.Newf("-streams: %q is not a count", text)
		}
		b.streams = append(b.streams, n)
	}
	known := map[string]func(context.Context) error{"speed": b.speed, "memory": b.memory, "recording": b.recording, "real": b.real}
	names := strings.Split(*parts, ",")
	for _, name := range names {
		if known[name] == nil {
			return errors.Newf("-parts: unknown part %q", name)
		}
	}

	var err error
	if b.dir, err = os.MkdirTemp("", "gainsay-clients-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.prepare(ctx); err != nil {
		return err
	}
	for _, name := range names {
		if err := known[name](ctx); err != nil {
			return errors.Wrap(err, name)
		}
	}
	return nil
}

func (b *bench) prepare(ctx context.Context) (err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || allowed.Count() < 2 {
		return errors.CombineErrors(errors.New("the server and the client each need a core"), err)
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	b.serverCore, b.clientCore = cores[0], cores[1]
	if b.self, err = os.Executable(); err != nil {
		return err
	}
	b.gainsay = filepath.Join(b.dir, "gainsay")
	return runQuietly(ctx, "go", "build", "-o", b.gainsay, "gainsay/cmd/gainsay")
}

// runQuietly runs a program, and shows its output only if it fails.
func runQuietly(ctx context.Context, argv ...string) error {
	out, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput()
	return errors.Wrapf(err, "%s\n%s", strings.Join(argv, " "), out)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
