package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"golang.org/x/sync/errgroup"

	"gainsay/events"
	"gainsay/events/delivery/tap"
	"gainsay/events/eventlog"
	"gainsay/internal/audit"
	"gainsay/internal/audit/verify"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/fleet"
	"gainsay/internal/plan"
	"gainsay/internal/session/sessions"
	"gainsay/internal/session/summary"
	"gainsay/services/gate"
	"gainsay/services/launcher"
	"gainsay/services/report"
	"gainsay/services/scorer"
)

// localFleet is the real services on a real store, inside the test's own process.
type localFleet struct {
	testing.TB
	log *eventlog.Log
}

// startFleet runs that many copies of each service, and each launcher with that many slots, until the test ends.
func startFleet(ctx context.Context, t testing.TB, copies, slots int, programs ...string) *localFleet {
	t.Helper()
	log := storetest.Open(t).Log()
	ctx, stop := context.WithCancel(ctx)
	var group errgroup.Group
	for i := range copies {
		config := launcher.Config{StateDir: t.TempDir(), LockDir: t.TempDir(), Member: &launcher.Member{Name: fmt.Sprint("host-", i), Slots: slots, Allow: programs}}
		group.Go(func() error { return launcher.Run(ctx, log, config) })
		group.Go(func() error { return gate.Run(ctx, log, gate.Config{Slots: fleet.NewCensus(log).Slots}) })
		group.Go(func() error { return scorer.Run(ctx, log, scorer.Config{}) })
		group.Go(func() error { return report.Run(ctx, log, report.Config{}) })
	}
	t.Cleanup(func() {
		stop()
		if err := group.Wait(); err != nil {
			t.Errorf("a service failed: %+v", err)
		}
	})
	return &localFleet{t, log}
}

func (f *localFleet) submit(text string) string {
	f.Helper()
	resolved, err := plan.Parse(f.Context(), []byte(text), "plan.yaml", os.TempDir(), plan.Options{Environ: os.Environ()})
	if err != nil {
		f.Fatal(err)
	}
	id, err := sessions.Start(f.Context(), f.log, resolved.Plan, resolved.Blobs)
	if err != nil {
		f.Fatal(err)
	}
	return id
}

func (f *localFleet) ended(id string) bool {
	f.Helper()
	head, err := f.log.Head(f.Context(), events.Decisions(id))
	if err != nil {
		f.Fatal(err)
	}
	if head == nil {
		return false
	}
	_, ended := head.Data.(*events.SessionEnded)
	return ended
}

func (f *localFleet) view(id string) *summary.View {
	f.Helper()
	view, err := sessions.Read(f.Context(), f.log, id)
	if err != nil {
		f.Fatal(err)
	}
	return view
}

// await returns the session once it has ended.
func (f *localFleet) await(id string) *summary.View {
	f.Helper()
	for deadline := time.Now().Add(2 * waitLimit); !f.ended(id); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("session %s does not end: %+v", id, f.view(id).State.Open())
		}
	}
	return f.view(id)
}

// wantSound checks that a session completed with one verdict for each variant, and verifies.
func (f *localFleet) wantSound(view *summary.View) {
	f.Helper()
	s, variants := view.Session(), view.State.Plan().Variants
	if s.Status != events.StatusCompleted {
		f.Fatalf("session %s is %s, want completed: %+v", s.Session, s.Status, view.State.Ended.Data)
	}
	if len(s.Verdicts) != len(variants) {
		f.Fatalf("session %s has %d verdicts, want %d", s.Session, len(s.Verdicts), len(variants))
	}
	for i, v := range s.Verdicts {
		if v.Variant != variants[i].Name {
			f.Errorf("session %s: verdict %d is on %s, want %s", s.Session, i, v.Variant, variants[i].Name)
		}
	}
	result, err := verify.Run(f.Context(), audit.Stored{Log: f.log, Session: s.Session}, verify.Options{})
	if err != nil || !result.OK {
		f.Errorf("session %s does not verify: %v %+v", s.Session, err, result)
	}
}

// fleetPlan has a variant of each kind.
const fleetPlan = `server: {engine: openai, command: "gainsay simulate --port {port} --ttft 40ms --gap 20ms"}
workload: {input_tokens: 32, output_tokens: 8, concurrency: 2, requests: 2, warmup_requests: 0}
grading: {min_gain_pct: 30, max_pairs: 12}
accuracy: {task: recall, keys: 3, limit: 16, max_drop_pct: 16}
variants:
  - {name: fast, extra_args: --speed 3}
  - {name: greedy, extra_args: --oom}
  - {name: slow, extra_args: --speed 0.7}
`

// unreliableDelivery repeats and delays deliveries, and holds some back to come after later ones.
func unreliableDelivery(seed uint64) message.HandlerMiddleware {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	roll := func(n int) int {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(n)
	}
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			switch roll(10) {
			case 0, 1:
				if _, err := next(msg); err != nil {
					return nil, err
				}
			case 2, 3, 4:
				time.Sleep(time.Duration(roll(20)) * time.Millisecond)
			case 5:
				// Long enough for the deliveries of other sessions, and to the other copy of the service, to overtake it.
				time.Sleep(time.Duration(100+roll(200)) * time.Millisecond)
			}
			return next(msg)
		}
	}
}

func TestRepeatedDelayedAndReorderedDeliveriesChangeNoVerdict(t *testing.T) {
	t.Parallel()
	const seed = 7
	// The client takes the model's name for its throughput, so that no load on the machine can change a verdict.
	u := newUser(t)
	u.write("client.sh", `echo '{"completed": 8, "total_input_tokens": 256, "total_output_tokens": 64, "output_throughput": '$MODEL'}' > "$RESULT_FILE"`)
	text := strings.NewReplacer(
		"--ttft 40ms --gap 20ms", "--ttft 1ms --gap 1ms --model 100", "--speed 3", "--model 300", "--speed 0.7", "--model 70",
		"requests: 2,", fmt.Sprintf("kind: command, command: [sh, %q],", u.path("client.sh")),
	).Replace(fleetPlan)
	f := startFleet(tap.With(t.Context(), unreliableDelivery(seed)), t, 2, 2, "gainsay", "sh")
	for _, id := range []string{f.submit(text), f.submit(text)} {
		view := f.await(id)
		f.wantSound(view)
		u.wantVerdicts(view.Session(), "fast KEEP gain_proven", "greedy FAILED out_of_memory", "slow REVERT")
	}
}
