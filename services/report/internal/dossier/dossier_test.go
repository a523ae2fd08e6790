package dossier

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gainsay/events"
	"gainsay/internal/load/metrics"
	"gainsay/projections/evidence"
	"gainsay/projections/sharedstate"
)

func TestASampleHoldsTheFailedTheSlowestAndTheFirst(t *testing.T) {
	var load Load
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(1000) {
		r := events.Request{Index: i, First: new(time.Millisecond), End: time.Second, Gaps: make([]time.Duration, 5000)}
		switch i {
		case 500:
			r.End = time.Minute
		case 900:
			r.Error = new("refused")
		}
		load.add(&r, "batch")
	}
	var indexes []int
	for _, r := range load.Sample(3) {
		indexes = append(indexes, r.Index)
		if r.Chunks != 5001 {
			t.Errorf("request %d: got %d chunks, want 5001", r.Index, r.Chunks)
		}
		if kept := len(r.Arrivals) + len(r.Gaps); kept > maxArrivals {
			t.Errorf("request %d keeps %d times, want at most %d", r.Index, kept, maxArrivals)
		}
	}
	if want := []int{0, 500, 900}; !slices.Equal(indexes, want) {
		t.Errorf("got the sample %v, want %v", indexes, want)
	}
	if load.Requests != 1000 || load.E2EL.Count != 999 {
		t.Errorf("got %d successes of %d requests, want 999 of 1000", load.E2EL.Count, load.Requests)
	}
}

func TestDistributionsAgreeWithTheMetrics(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func(around time.Duration) time.Duration {
		return time.Duration(float64(around) * math.Exp(random.NormFloat64()))
	}
	var load Load
	requests := make([]events.Request, 20_000)
	for i := range requests {
		sent := draw(time.Second)
		first := sent + draw(50*time.Millisecond)
		requests[i] = events.Request{Index: i, Sent: sent, First: &first, End: first + draw(time.Second), OutputTokens: new(2 + i%5)}
		load.add(&requests[i], "batch")
	}
	m := metrics.Compute(requests, nil)
	for key, h := range map[string]Histogram{"ttft_p90_ms": load.TTFT, "tpot_p90_ms": load.TPOT, "e2el_p90_ms": load.E2EL} {
		steps := h.Cumulative()
		got := steps[slices.IndexFunc(steps, func(s Step) bool { return s.Share >= 0.9 })].MS
		if want := *metrics.Value(&m, key); math.Abs(got/want-1) > 0.005 {
			t.Errorf("%s is %g in the plot and %g in the metrics", key, got, want)
		}
	}
}

// noisy is a store in which every blob is a long log.
type noisy struct{}

func (noisy) GetBlob(_ context.Context, b events.Blob) ([]byte, error) {
	return append(bytes.Repeat([]byte("é"), 10_000), "\x1b[31m"+b.SHA256...), nil
}

func TestAFailedLaunchKeepsItsLogWhenThereIsNoRoomForAll(t *testing.T) {
	var d Dossier
	for i := range 1000 {
		ended := &events.TrialEnded{Stderr: &events.Blob{SHA256: fmt.Sprint(i), Bytes: 1}}
		if i == 999 {
			ended.Failure = &events.Failure{Cause: events.Crashed}
		}
		d.State.Attempts = append(d.State.Attempts, &sharedstate.Attempt{Record: evidence.Record{Trials: []evidence.Trial{{Ended: evidence.Fact[events.TrialEnded]{Data: ended}}}}})
	}
	x, err := d.Quote(t.Context(), noisy{})
	if err != nil {
		t.Fatal(err)
	}
	size := 0
	for _, text := range x.Logs {
		size += len(text)
	}
	if size > allLogs {
		t.Errorf("the logs take %d bytes, want at most %d", size, allLogs)
	}
	if got := x.Logs["999"]; !strings.HasSuffix(got, "éé999") {
		t.Errorf("the failed launch's log has %d bytes, want its end with the colour codes removed", len(got))
	}
}
