package store_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/goleak"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/dev/testenv"
)

const roleVariable = "GAINSAY_STORE_TEST_ROLE"

// TestMain lets the test binary stand in for a second command and for a NATS
// server. Such a child lives until its standard input closes.
func TestMain(m *testing.M) {
	switch role, args := os.Getenv(roleVariable), os.Args[1:]; role {
	case "":
		// A batch that reaches a server as it stops keeps its staging files open until it times out.
		const pkg = "github.com/nats-io/nats-server/v2/server"
		goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction(pkg+".(*msgBlock).flushLoop"),
			goleak.IgnoreAnyFunction(pkg+".(*fileStore).flushStreamStateLoop"), goleak.IgnoreAnyFunction(pkg+"/ats.Register.func1"))
	case "nats":
		serveNATS(args[0])
	case "idle":
		waitForParent()
	default:
		useStore(role, args[0], args[1])
	}
}

func waitForParent() { _, _ = io.Copy(io.Discard, os.Stdin) }

func serveNATS(configFile string) {
	s := testenv.Must(server.NewServer(testenv.Must(server.ProcessConfigFile(configFile))))
	s.Start()
	fmt.Println(s.Addr())
	waitForParent()
	s.Shutdown()
}

func useStore(role, dir, session string) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s := testenv.Must(store.Open(ctx, store.Options{Dir: dir, Create: true}))
	defer s.Close()
	switch role {
	case "spawn":
		grandchild := exec.Command(os.Args[0])
		grandchild.Env, grandchild.Stdin = append(os.Environ(), roleVariable+"=idle"), os.Stdin
		testenv.Must(0, grandchild.Start())
	case "overflow":
		// A limit on the size of files fails a write as a full disk does.
		testenv.Must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 5000, Max: 5000}))
		for head, acknowledged := (*events.Event)(nil), 0; ; acknowledged++ {
			var err error
			if head, err = extend(ctx, s.Log(), session, head, 1); err != nil {
				fmt.Println(acknowledged, err)
				return
			}
		}
	case "overrun":
		store.IgnoreFreeSpace()
		acknowledged, err := writeUntilRefused(ctx, s.Log(), testenv.Must(strconv.Atoi(session)))
		fmt.Println(acknowledged, errors.Is(err, eventlog.ErrFull), err)
		return
	case "fill":
		fill(ctx, s.Log(), session)
	}
	fmt.Println("ready")
	if role != "write" {
		waitForParent()
		return
	}
	go func() { waitForParent(); cancel() }()
	// It prints the chain's length after each acknowledged batch.
	for head := testenv.Must(s.Log().Head(ctx, events.Decisions(session))); ctx.Err() == nil; {
		next, err := extend(ctx, s.Log(), session, head, batchSize)
		if ctx.Err() == nil {
			head = testenv.Must(next, err)
			fmt.Println(head.Index + 1)
		}
	}
}

type child struct {
	cmd   *exec.Cmd
	stdin *os.File
	lines *bufio.Scanner
	// greeting is the line that it printed when it was ready.
	greeting string
}

func startChild(t testing.TB, role string, args ...string) *child {
	t.Helper()
	c := &child{cmd: exec.Command(testenv.Must(os.Executable()), args...)}
	// Wait would close a pipe of exec's own, and so end a grandchild too.
	theirs, ours, err := os.Pipe()
	testenv.Check(t, err)
	defer theirs.Close()
	c.stdin, c.cmd.Stdin, c.cmd.Stderr = ours, theirs, os.Stderr
	c.cmd.Env = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0")
	c.lines = bufio.NewScanner(testenv.Must(c.cmd.StdoutPipe()))
	testenv.Check(t, c.cmd.Start())
	t.Cleanup(func() {
		c.kill()
		c.stdin.Close()
	})
	c.greeting = c.line(t)
	return c
}

func (c *child) line(t testing.TB) string {
	t.Helper()
	if !c.lines.Scan() {
		t.Fatal("the child process ended early")
	}
	return c.lines.Text()
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

func (c *child) exit(t testing.TB) {
	t.Helper()
	c.stdin.Close()
	if err := c.cmd.Wait(); err != nil {
		t.Fatal(err)
	}
}

// endings are the two ways in which a process leaves a store.
var endings = map[string]func(*child, testing.TB){
	"exit":    (*child).exit,
	"SIGKILL": func(c *child, _ testing.TB) { c.kill() },
}

const batchSize = 4

// extend appends n notes whose code is their index, and returns the new head.
func extend(ctx context.Context, log *eventlog.Log, session string, head *events.Event, n int) (*events.Event, error) {
	first := 0
	if head != nil {
		first = head.Index + 1
	}
	drafts := make([]events.Draft, n)
	for i := range drafts {
		drafts[i].Data = &events.NoteRecorded{Code: strconv.Itoa(first + i), Text: strings.Repeat("x", 50)}
	}
	batch, err := log.Append(ctx, events.Decisions(session), head, drafts...)
	if err != nil {
		return nil, err
	}
	return batch[n-1], nil
}

// count returns how many events are new to the reader.
func count(t testing.TB, r *eventlog.Reader) (n int, err error) {
	err = r.Read(t.Context(), func(e *events.Event) error {
		if n++; e.Data.(*events.NoteRecorded).Code != strconv.Itoa(e.Index) {
			t.Errorf("an event is out of place: %s", e.Raw)
		}
		return nil
	})
	return n, err
}
