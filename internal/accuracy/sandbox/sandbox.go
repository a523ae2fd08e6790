// Package sandbox runs untrusted Python code.
//
// A [Pool] keeps a few interpreters alive, each inside bubblewrap with no network
// and a read-only view of Python's and the system's libraries. An interpreter never
// runs a job itself. It forks, and the child gives up nearly every system call
// before it starts, so a job cannot make a process or a thread, send a signal or
// leave anything behind for the next. None of this depends on who the user is, so
// it holds for root as well.
//
// What a job did wrong comes back as an [Outcome]. An error always means that the
// sandbox or its host failed, and says nothing about the job.
package sandbox

import (
	"context"
	"runtime"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/shirou/gopsutil/v4/mem"
)

// Config says what a pool runs.
type Config struct {
	// Program is the source of a Python module that defines
	//
	//	def handle(parts: list[bytes], step: Callable[[int, float], None]) -> bytes
	//
	// It calls step(n, seconds) to begin step n, which may use that much CPU time
	// and ten times as much by the clock. It must catch what the untrusted code
	// raises: an exception that escapes is an error of the sandbox.
	Program string
	// Show lists the folders that jobs may read, at their own paths.
	Show []string
	// Unsandboxed allows jobs to run without bubblewrap where it does not work.
	Unsandboxed bool
	// MemoryBytes bounds the address space of each job.
	MemoryBytes int64
}

// Job is one call of the program's handle function.
type Job struct {
	Parts [][]byte
	// CPU and Wall bound the whole job, whatever it does to the timers of its steps.
	CPU, Wall time.Duration
	// ResultBytes is the most that it may return. What it prints is thrown away.
	ResultBytes int
}

// Ending is how a job came to an end.
type Ending string

// The endings.
const (
	Returned Ending = "returned"
	TimedOut Ending = "timed out"
	// Died means that the process exited or crashed before handle returned.
	Died Ending = "died"
)

// Outcome is what became of a job.
type Outcome struct {
	Ending Ending `json:"ending"`
	// Step is the last step that was begun, or -1.
	Step int `json:"step"`
	// Detail says how the process died.
	Detail string `json:"detail"`
	Result []byte `json:"-"`
}

// Pool runs jobs, as many at once as the machine has cores and memory for. It is
// safe for concurrent use.
type Pool struct {
	launch launch
	// slots holds an idle worker, or nil, for each job that could start now.
	slots chan *worker
}

// Open finds Python and checks that a job can run. Without a working sandbox it fails with a hint, unless Config.Unsandboxed
// is set.
func Open(ctx context.Context, c Config) (*Pool, error) {
	python, err := findPython(ctx)
	if err != nil {
		return nil, err
	}
	l, first, err := sandboxed(ctx, python, c)
	if err != nil && c.Unsandboxed && ctx.Err() == nil {
		l, first, err = unsandboxed(ctx, python, c)
	}
	if err != nil {
		return nil, err
	}
	p := &Pool{launch: l, slots: make(chan *worker, poolSize(c.MemoryBytes))}
	p.slots <- first
	for range cap(p.slots) - 1 {
		p.slots <- nil
	}
	return p, nil
}

func poolSize(memoryBytes int64) int {
	size := runtime.GOMAXPROCS(0)
	if memory, err := mem.VirtualMemory(); err == nil {
		size = min(size, int(memory.Total/uint64(max(memoryBytes, 1))))
	}
	return max(size, 1)
}

// Python names the interpreter by its path and version.
func (p *Pool) Python() string { return p.launch.python.Executable + " " + p.launch.python.Version }

// Run waits for a free interpreter and runs the job in a process of its own.
func (p *Pool) Run(ctx context.Context, job Job) (Outcome, error) {
	var w *worker
	select {
	case idle, open := <-p.slots:
		if !open {
			return Outcome{}, errors.New("the sandbox is closed")
		}
		w = idle
	case <-ctx.Done():
		return Outcome{}, ctx.Err()
	}
	defer func() { p.slots <- w }()

	if w != nil {
		outcome, err := w.run(ctx, job)
		if !w.stopped {
			return outcome, err
		}
		// It may have died while idle, so the job gets one more try.
	}
	var err error
	if w, err = p.launch.start(ctx); err != nil {
		return Outcome{}, err
	}
	return w.run(ctx, job)
}

// Close waits for the running jobs and ends the interpreters. Call it once.
func (p *Pool) Close() {
	for range cap(p.slots) {
		if w := <-p.slots; w != nil {
			w.stop()
		}
	}
	close(p.slots)
}
