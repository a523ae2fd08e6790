package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/machine/proc"
)

const (
	// maxMessage bounds what a worker says besides a job's result.
	maxMessage = 8 << 10
	// grace is how long after a job's own deadline its worker counts as stuck.
	grace = time.Minute
	// broken is the ending of a job that failed through no fault of its own.
	broken Ending = "broken"
)

// worker is one running server.py. The two exchange frames, each a 64-bit length
// and that many bytes.
type worker struct {
	cmd     *exec.Cmd
	in      *bufio.Writer
	out     *bufio.Reader
	stderr  proc.Capture
	stopped bool
}

// settings is the first frame that a worker gets.
type settings struct {
	Program     string   `json:"program"`
	Packages    []string `json:"packages"`
	Filter      []byte   `json:"filter"`
	MemoryBytes int64    `json:"memory_bytes"`
}

// request comes before the frames of a job's parts.
type request struct {
	Parts       int     `json:"parts"`
	CPU         float64 `json:"cpu_s"`
	Wall        float64 `json:"wall_s"`
	ResultBytes int     `json:"result_bytes"`
}

// start returns a worker that has run an empty job under all of its limits.
func (l launch) start(ctx context.Context) (*worker, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	argv := slices.Concat(l.bubblewrap, []string{l.python.Executable, "-B", "-S", "-c", serverSource})
	w := &worker{cmd: exec.Command(argv[0], argv[1:]...)}
	w.cmd.Env = l.python.environment()
	w.cmd.Dir = "/"
	w.cmd.Stderr = &w.stderr
	w.cmd.WaitDelay = time.Second
	// With its own process group it does not get Ctrl-C, which would look like a job's crash.
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, errIn := w.cmd.StdinPipe()
	stdout, errOut := w.cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, w.cmd.Start()); err != nil {
		return nil, errors.Wrap(err, "starting the sandbox")
	}
	w.in, w.out = bufio.NewWriterSize(stdin, 64<<10), bufio.NewReader(stdout)
	w.sendJSON(settings{l.Program, l.python.Packages, l.filter, l.MemoryBytes})

	outcome, err := w.run(ctx, Job{CPU: startTimeout, Wall: startTimeout})
	if err == nil && outcome.Ending != Returned {
		err = errors.Newf("an empty job %s %s", outcome.Ending, outcome.Detail)
	}
	if err != nil {
		w.stop()
		return nil, err
	}
	return w, nil
}

// run runs one job, and stops the worker if it hangs or the pipes fail.
func (w *worker) run(parent context.Context, job Job) (Outcome, error) {
	if w.stopped {
		return Outcome{}, errors.New("the sandbox has stopped")
	}
	ctx, cancel := context.WithTimeout(parent, job.Wall+grace)
	defer cancel()
	disarm := context.AfterFunc(ctx, w.kill)
	outcome, err := w.exchange(job)
	if killed := !disarm(); killed || err != nil {
		w.stop()
		if parent.Err() != nil {
			return Outcome{}, parent.Err()
		}
		return Outcome{}, errors.Newf("the sandbox stopped (%s): %.*s", w.cmd.ProcessState, maxMessage, bytes.TrimSpace(w.stderr.Bytes()))
	}
	if outcome.Ending == broken {
		return Outcome{}, errors.Newf("in the sandbox: %s", outcome.Detail)
	}
	return outcome, nil
}

func (w *worker) exchange(job Job) (outcome Outcome, err error) {
	w.sendJSON(request{len(job.Parts), job.CPU.Seconds(), job.Wall.Seconds(), job.ResultBytes})
	for _, part := range job.Parts {
		w.send(part)
	}
	if err := w.in.Flush(); err != nil {
		return outcome, err
	}
	message, err := w.receive(maxMessage)
	if err != nil {
		return outcome, err
	}
	if err := json.Unmarshal(message, &outcome); err != nil {
		return outcome, err
	}
	outcome.Result, err = w.receive(job.ResultBytes)
	return outcome, err
}

// send leaves any error for Flush to report.
func (w *worker) send(frame []byte) {
	_ = binary.Write(w.in, binary.LittleEndian, uint64(len(frame)))
	_, _ = w.in.Write(frame)
}

func (w *worker) sendJSON(message any) {
	frame, _ := json.Marshal(message) // both messages hold only strings and finite numbers
	w.send(frame)
}

func (w *worker) receive(limit int) ([]byte, error) {
	var size uint64
	if err := binary.Read(w.out, binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	if size > uint64(limit) {
		return nil, errors.Newf("a frame of %d bytes", size)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(w.out, frame)
	return frame, err
}

// kill kills the worker's process group. When bubblewrap dies, so does everything inside it.
func (w *worker) kill() { _ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL) }

func (w *worker) stop() {
	if !w.stopped {
		w.stopped = true
		w.kill()
		_ = w.cmd.Wait()
	}
}
