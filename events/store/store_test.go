package store_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
)

type endpoint struct {
	Port, PID int
	Token     string
}

func holderOf(dir string) (at endpoint) {
	testenv.Must(0, json.Unmarshal(testenv.Must(os.ReadFile(filepath.Join(dir, "endpoint.json"))), &at))
	return at
}

func TestAStoreInAnOddPathKeepsItsEventsAndBlobs(t *testing.T) {
	dir, ctx := filepath.Join(t.TempDir(), "mes données [1] 50%", "$store*"), t.Context()
	s := storetest.OpenDir(t, dir)
	size := 7 << 20
	if testing.Short() {
		size = 1<<20 + 1 // still beyond NATS's default, and within what the race detector copies in time
	}
	big := &events.NoteRecorded{Code: "0", Text: strings.Repeat("x", size)}
	testenv.Must(s.Log().Append(ctx, events.Decisions("s"), nil, events.Draft{Data: big}))
	blob := testenv.Must(s.Log().PutBlob(ctx, strings.NewReader("kept")))
	testenv.Check(t, s.Close())

	s = testenv.Must(store.Open(ctx, store.Options{Dir: dir}))
	defer s.Close()
	testenv.Must(extend(ctx, s.Log(), "s", testenv.Must(s.Log().Head(ctx, events.Decisions("s"))), 1))
	if n, data := testenv.Must(count(t, s.Log().Reader(eventlog.Filter{}))), testenv.Must(s.Log().GetBlob(ctx, blob)); n != 2 || string(data) != "kept" {
		t.Errorf("got %d events and the blob %q", n, data)
	}
	for path, want := range map[string]os.FileMode{dir: 0o700, s.StateDir(): 0o700, filepath.Join(dir, "endpoint.json"): 0o600} {
		if got := testenv.Must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
}

func TestOpenLeavesAloneWhatIsNotItsStore(t *testing.T) {
	for name, c := range map[string]struct {
		file, text, dir string
		create          bool
		want            string
	}{
		"a missing folder":  {dir: "nowhere", want: "there is no store"},
		"an empty folder":   {want: "there is no store"},
		"someone's folder":  {file: "notes.txt", create: true, want: "holds other files, such as notes.txt"},
		"a file":            {file: "plan.yaml", dir: "plan.yaml", create: true, want: "not a directory"},
		"a later version's": {file: "gainsay.format", text: "2\n", create: true, want: "has format 2"},
	} {
		root := t.TempDir()
		if c.file != "" {
			testenv.Check(t, os.WriteFile(filepath.Join(root, c.file), []byte(c.text), 0o600))
		}
		before := len(testenv.Must(os.ReadDir(root)))
		_, err := store.Open(t.Context(), store.Options{Dir: filepath.Join(root, c.dir), Create: c.create})
		if !badinput.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want bad input with %q", name, err, c.want)
		}
		if errors.FlattenHints(err) == "" {
			t.Errorf("%s: %v has no hint", name, err)
		}
		if after := testenv.Must(os.ReadDir(root)); len(after) != before {
			t.Errorf("%s now holds %v", name, after)
		}
	}
}

func TestTheServerNeedsTheTokenAndListensOnLoopback(t *testing.T) {
	dir := t.TempDir()
	storetest.OpenDir(t, dir)
	at := holderOf(dir)
	url := fmt.Sprintf("127.0.0.1:%d", at.Port)
	if _, err := nats.Connect(url); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("without the token: got %v", err)
	}
	// A server's greeting names the address that it is bound to.
	conn := testenv.Must(net.Dial("tcp", url))
	defer conn.Close()
	if greeting := testenv.Must(bufio.NewReader(conn).ReadString('\n')); !strings.Contains(greeting, `"host":"127.0.0.1"`) {
		t.Errorf("the greeting is %s", greeting)
	}
}

func TestManyClientsCanOpenAndCloseANewStoreAtOnce(t *testing.T) {
	t.Parallel()
	const users, visits = 4, 4
	dir, ctx := filepath.Join(t.TempDir(), "new"), t.Context()
	var wg sync.WaitGroup
	for user := range users {
		wg.Go(func() {
			session := strconv.Itoa(user)
			for range visits {
				s := testenv.Must(store.Open(ctx, store.Options{Dir: dir, Create: true}))
				testenv.Must(extend(ctx, s.Log(), session, testenv.Must(s.Log().Head(ctx, events.Decisions(session))), batchSize))
				testenv.Must(count(t, s.Log().Reader(eventlog.Filter{})))
				testenv.Must(s.Log().GetBlob(ctx, testenv.Must(s.Log().PutBlob(ctx, strings.NewReader(session)))))
				testenv.Must(0, s.Close())
			}
		})
	}
	wg.Wait()
	if n := testenv.Must(count(t, storetest.OpenDir(t, dir).Log().Reader(eventlog.Filter{}))); n != users*visits*batchSize {
		t.Errorf("the store has %d events, want %d", n, users*visits*batchSize)
	}
}

func TestAnAttachedProcessTakesOverInMidFlow(t *testing.T) {
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, ctx := t.TempDir(), t.Context()
			// The holder has a child that outlives it, as a model server may.
			holder := startChild(t, "spawn", dir, "")
			log := storetest.OpenDir(t, dir).Log()
			if pid := holderOf(dir).PID; pid != holder.cmd.Process.Pid {
				t.Fatalf("process %d serves the store", pid)
			}
			busy, ended := make(chan struct{}), make(chan struct{})
			var wg sync.WaitGroup
			wg.Go(func() {
				reader := log.Reader(eventlog.Filter{})
				var head *events.Event
				for i, left := 0, 5; left > 0; i++ {
					n := 1 + i%3
					head = testenv.Must(extend(ctx, log, "s", head, n))
					if got := testenv.Must(count(t, reader)); got != n {
						t.Errorf("read %d events after appending %d", got, n)
					}
					if i == 5 {
						close(busy)
					}
					select {
					case <-ended:
						left--
					default:
					}
				}
			})
			<-busy
			end(holder, t)
			close(ended)
			wg.Wait()
			if pid := holderOf(dir).PID; pid != os.Getpid() {
				t.Errorf("process %d serves the store", pid)
			}
		})
	}
}

func TestAHolderThatLeavesDuringALongBatchDoesNotSplitIt(t *testing.T) {
	t.Parallel()
	const size = 500
	for _, wait := range []time.Duration{1, 5, 15, 40} {
		dir := t.TempDir()
		holder, log := storetest.OpenDir(t, dir), storetest.OpenDir(t, dir).Log()
		closed := make(chan error)
		time.AfterFunc(wait*time.Millisecond, func() { closed <- holder.Close() })
		testenv.Must(extend(t.Context(), log, "s", testenv.Must(extend(t.Context(), log, "s", nil, size)), size))
		testenv.Check(t, <-closed)
		if n := testenv.Must(count(t, log.Reader(eventlog.Filter{}))); n != 2*size {
			t.Errorf("the store has %d events, want %d", n, 2*size)
		}
	}
}

func TestKillsLoseNoAcknowledgedEventAndSplitNoBatch(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	sessions := []string{"a", "b"}
	writers, acknowledged := map[string]*child{}, map[string]int{}
	kill := func(session string) {
		c := writers[session]
		acknowledged[session] = testenv.Must(strconv.Atoi(c.line(t)))
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		testenv.Check(t, c.cmd.Process.Kill())
		for c.lines.Scan() {
			acknowledged[session] = testenv.Must(strconv.Atoi(c.lines.Text()))
		}
		c.kill()
	}
	// The older of the two is always the holder.
	for round := range *kills {
		session := sessions[round%2]
		if writers[session] != nil {
			kill(session)
		}
		writers[session] = startChild(t, "write", dir, session)
		// An event lost here would be written again, and the end would not show it.
		if length := testenv.Must(strconv.Atoi(writers[session].line(t))); length < acknowledged[session]+batchSize || length%batchSize != 0 {
			t.Fatalf("round %d: %d events were acknowledged, and one more batch makes %d", round, acknowledged[session], length)
		}
	}
	for _, session := range sessions {
		kill(session)
	}
	log := storetest.OpenDir(t, dir).Log()
	for session, want := range acknowledged {
		if n := testenv.Must(count(t, log.Reader(eventlog.Filter{Session: session}))); n != want && n != want+batchSize {
			t.Errorf("%s has %d events, and %d were acknowledged", session, n, want)
		}
	}
}

var kills = flag.Int("kills", 10, "how many writers the crash test kills")

func TestASuspendedHolderIsNamedAndKeepsItsLock(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	holder := startChild(t, "hold", dir, "")
	testenv.Check(t, holder.cmd.Process.Signal(syscall.SIGSTOP))
	testenv.Must(syscall.Wait4(holder.cmd.Process.Pid, nil, syscall.WUNTRACED, nil))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := store.Open(ctx, store.Options{Dir: dir})
	if want := fmt.Sprintf("process %d", holder.cmd.Process.Pid); !strings.Contains(fmt.Sprintf("%+v", err), want) {
		t.Errorf("got %+v, want it to name %s", err, want)
	}
}

func TestTheServerLeavesSignalsToItsProgram(t *testing.T) {
	t.Parallel()
	holder := startChild(t, "hold", t.TempDir(), "")
	testenv.Check(t, holder.cmd.Process.Signal(syscall.SIGTERM))
	// The server's own handler would exit with a status.
	if err := holder.cmd.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("got %v", err)
	}
}
