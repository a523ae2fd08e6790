//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"

	"gainsay/internal/load/openai"
	"gainsay/internal/machine/proc"
)

const (
	clientTimeout = 5 * time.Minute
	sampleEvery   = 100 * time.Millisecond
)

// start runs argv on one core and in a process group of its own, which ends with ctx, and sends its output to a file.
func start(ctx context.Context, core int, output string, argv []string) (*exec.Cmd, error) {
	file, err := os.Create(output)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", strconv.Itoa(core)}, argv...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Dir(output), file, file
	// Without the first, vLLM's command line fails on a machine with no GPU.
	cmd.Env = append(os.Environ(), "VLLM_TARGET_DEVICE=cpu", "VLLM_NO_USAGE_STATS=1", "OPENAI_API_KEY=unused")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd, cmd.Start()
}

func tail(path string) string {
	data, _ := os.ReadFile(path)
	return string(data[max(len(data)-2000, 0):])
}

// serve starts a server on a free loopback port, and waits until it is healthy.
func (b *bench) serve(ctx context.Context, argv ...string) (url string, stop func(), err error) {
	port, err := proc.FreePort()
	if err != nil {
		return "", nil, err
	}
	url = "http://" + proc.Address(port)
	ctx, cancel := context.WithCancel(ctx)
	output := filepath.Join(b.dir, "server.log")
	cmd, err := start(ctx, b.serverCore, output, append(argv, "--host", "127.0.0.1", "--port", strconv.Itoa(port)))
	if err != nil {
		cancel()
		return "", nil, err
	}
	stop = func() { cancel(); _ = cmd.Wait() }
	defer openai.CloseIdle()
	waiting, giveUp := context.WithTimeout(ctx, time.Minute)
	defer giveUp()
	for (openai.Target{URL: url}).Get(waiting, "/health", nil) != nil {
		time.Sleep(10 * time.Millisecond)
		if waiting.Err() != nil {
			stop()
			return "", nil, errors.Newf("%s did not become healthy:\n%s", argv[0], tail(output))
		}
	}
	return url, stop, nil
}

// cpuSample is the CPU time that a client's processes had used by a moment.
type cpuSample struct {
	at  time.Time
	cpu time.Duration
}

// outcome is one run of one client.
type outcome struct {
	figures
	samples   []cpuSample
	peakBytes int64
}

func (b *bench) runClient(ctx context.Context, c client, t loadSpec) (outcome, error) {
	var out outcome
	var err error
	if t.Dir, err = os.MkdirTemp(b.dir, "run"); err != nil {
		return out, err
	}
	defer os.RemoveAll(t.Dir)
	argv, err := c.argv(ctx, b, t)
	if err != nil {
		return out, err
	}
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	output := filepath.Join(t.Dir, "client.log")
	cmd, err := start(ctx, b.clientCore, output, argv)
	if err != nil {
		return out, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	used := map[int]time.Duration{}
	for running := true; running; {
		select {
		case <-exited: // gainsay exits with 1 when it finds itself the bottleneck, so the result file decides
			running = false
		case <-time.After(sampleEvery):
			out.samples = append(out.samples, cpuSample{time.Now(), treeCPU(cmd.Process.Pid, used)})
		}
	}
	out.peakBytes = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	if out.figures, err = c.read(t.Dir); err == nil && out.Completed != t.Requests {
		err = errors.Newf("%d of %d requests completed", out.Completed, t.Requests)
	}
	return out, errors.Wrapf(err, "%s at %d streams, which said:\n%s", c.name, t.Streams, tail(output))
}

// treeCPU totals the CPU time of a process and its descendants. used keeps the last reading of each, so those that have exited still count.
func treeCPU(root int, used map[int]time.Duration) (total time.Duration) {
	for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
		pid := queue[0]
		var ts unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|2), &ts) == nil { // the id of the process's CPU clock, as clock_getcpuclockid(3) computes it
			used[pid] = time.Duration(ts.Nano())
		}
		queue = slices.Concat(queue, children(pid))
	}
	for _, cpu := range used {
		total += cpu
	}
	return total
}

func children(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		data, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(data)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}
