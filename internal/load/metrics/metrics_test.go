package metrics

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
)

const ms = time.Millisecond

func reply(sent, ttft, e2el time.Duration, tokens int) events.Request {
	return events.Request{Scheduled: sent, Sent: sent, First: new(sent + ttft), End: sent + e2el, InputTokens: new(10), OutputTokens: &tokens, WantTokens: &tokens}
}

// series is n requests, one after another, each changed by edit.
func series(n int, ttft, e2el time.Duration, edit func(int, *events.Request)) []events.Request {
	var all []events.Request
	for i := range n {
		r := reply(time.Duration(i)*e2el, ttft, e2el, 100)
		r.Index = i
		edit(i, &r)
		all = append(all, r)
	}
	return all
}

func near(t *testing.T, name string, got *float64, want, tolerance float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is null, want %v", name, want)
	} else if math.Abs(*got-want) > tolerance {
		t.Errorf("%s is %v, want %v", name, *got, want)
	}
}

func TestFiguresFollowTheirDefinitions(t *testing.T) {
	a, b, single := reply(0, 100*ms, 400*ms, 4), reply(200*ms, 300*ms, 800*ms, 6), reply(400*ms, 100*ms, 100*ms, 1)
	a.Gaps = []time.Duration{100 * ms, 200 * ms}
	b.Gaps = []time.Duration{300 * ms}
	b.Scheduled = 50 * ms
	failed := reply(0, ms, 2*time.Second, 1000)
	failed.Error, failed.Sent = new("no"), time.Second
	m := Compute([]events.Request{a, b, single, failed}, map[string]float64{"ttft_ms": 100, "tpot_ms": 100})
	for key, want := range map[string]float64{
		"request_throughput": 1.5, "input_throughput": 15, "output_throughput": 5.5, "total_throughput": 20.5, "goodput": 1,
		"ttft_p50_ms": 100, "ttft_p90_ms": 260, "tpot_mean_ms": 100, "itl_mean_ms": 200, "itl_p99_ms": 298, "e2el_p50_ms": 400, "queue_mean_ms": 50,
	} {
		near(t, key, Value(&m, key), want, 1e-9)
	}
	if *m.Completed != 3 || *m.Failed != 1 || *m.PeakConcurrency != 2 {
		t.Errorf("%d completed, %d failed, peak %d", *m.Completed, *m.Failed, *m.PeakConcurrency)
	}
}

func TestValueFindsEveryFigureByItsJSONKey(t *testing.T) {
	figures := map[string]float64{}
	for i, key := range Keys() {
		figures[key] = float64(i)
	}
	data, _ := json.Marshal(figures)
	var m events.Metrics
	if err := json.Unmarshal(data, &m); err != nil {
		t.Fatal(err)
	}
	for key, want := range figures {
		near(t, key, Value(&m, key), want, 0)
	}
	switch {
	case Value(&m, "speed") != nil:
		t.Error("an unknown key has a value")
	case Value(nil, "goodput") != nil:
		t.Error("nil metrics have a value")
	case LowerIsBetter("e2e_norm_intvty_p90"):
		t.Error("lower interactivity counts as better")
	case !LowerIsBetter("tpot_p50_ms"):
		t.Error("higher TPOT counts as better")
	}
}

func TestARunWithNoSuccessHasNoFigures(t *testing.T) {
	for _, requests := range [][]events.Request{nil, series(3, ms, ms, func(_ int, r *events.Request) { r.Error = new("no") })} {
		m := Compute(requests, map[string]float64{"ttft_ms": 1})
		for _, key := range Keys() {
			switch {
			case Value(&m, key) != nil:
				t.Errorf("%s is %v, want nil", key, *Value(&m, key))
			case m.Valid:
				t.Error("a run with no success is valid")
			}
		}
	}
}

func TestValidity(t *testing.T) {
	type request = events.Request
	failFirst := func(n int) func(int, *request) {
		return func(i int, r *request) {
			if i < n {
				r.Error = new("boom")
			}
		}
	}
	for name, c := range map[string]struct {
		requests []request
		want     string
	}{
		"1 % failed":                {series(200, ms, 9*ms, failFirst(2)), ""},
		"over 1 % failed":           {series(200, ms, 9*ms, failFirst(3)), FailedRequests},
		"short replies":             {series(9, ms, 9*ms, func(_ int, r *request) { r.OutputTokens = new(98) }), ShortReplies},
		"long ones excuse none":     {series(8, ms, 9*ms, func(i int, r *request) { r.OutputTokens = new(50 + i%2*100) }), ShortReplies},
		"natural replies":           {series(9, ms, 9*ms, func(_ int, r *request) { r.OutputTokens, r.WantTokens = new(3), nil }), ""},
		"a hiccup":                  {series(4, 5*ms, 20*ms, func(i int, r *request) { r.SendLag = time.Duration(i/3) * 100 * ms }), ""},
		"a slow server's neighbour": {series(50, time.Second, 5*time.Second, func(_ int, r *request) { r.SendLag, r.FirstLag, r.LaterLag = 30*ms, 30*ms, 300*ms }), ""},
		"late timers":               {series(5000, 2*ms, 5*ms, func(_ int, r *request) { r.SendLag = ms }), ""},
		"slow to send":              {series(50, 50*ms, 100*ms, func(_ int, r *request) { r.SendLag = 20 * ms }), ClientBound},
		"slower than the server":    {series(5000, 0, ms/10, func(_ int, r *request) { r.SendLag = ms / 2 }), ClientBound},
		"slow to see the first":     {series(50, 70*ms, time.Second, func(_ int, r *request) { r.FirstLag = 20 * ms }), ClientBound},
		"slow to read":              {series(5, 50*ms, time.Second, func(_ int, r *request) { r.LaterLag = 500 * ms }), ClientBound},
	} {
		m := Compute(c.requests, nil)
		if got := strings.Join(m.InvalidReasons, ","); got != c.want || m.Valid != (c.want == "") || len(m.Problems) != len(m.InvalidReasons) {
			t.Errorf("%s: valid %t, reasons %q, problems %q", name, m.Valid, got, m.Problems)
		}
	}
}

func TestTheOrderOfRecordsChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	requests := series(500, ms, time.Second, func(i int, r *events.Request) {
		r.End += time.Duration(random.Int64N(3e9))
		r.OutputTokens = new(2 + random.IntN(300))
		r.Gaps = []time.Duration{time.Duration(random.Int64N(1e8))}
		if i%50 == 7 {
			r.Error = new(strings.Repeat("x", i))
		}
	})
	want := Compute(requests, nil)
	random.Shuffle(len(requests), func(i, j int) { requests[i], requests[j] = requests[j], requests[i] })
	if diff := cmp.Diff(want, Compute(requests, nil)); diff != "" {
		t.Error(diff)
	}
}

func TestAHugeSampleStaysCloseInFixedMemory(t *testing.T) {
	const n = 2*exactLimit + 1
	var s Sample
	for i := range n {
		s.Add(float64(i) * 1000)
	}
	for _, p := range []float64{0, 1, 50, 99, 100} {
		want := (n - 1) * p / 100 / 1000
		near(t, "a percentile", s.PercentileMS(p), want, want*0.00025)
	}
	near(t, "the mean", s.MeanMS(), exactLimit/1000.0, 1e-9)
	if s.values != nil {
		t.Error("the values are still held")
	}
}

func readShared(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testenv.SharedData(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func seconds(s float64) time.Duration { return time.Duration(math.Round(s * 1e9)) }

func TestVLLMsOwnFiguresComeOutOfItsRecords(t *testing.T) {
	data := readShared(t, "serving/vllm-bench-detailed.json")
	var arrays struct {
		TTFTs []float64
		ITLs  [][]float64
		Lens  []int `json:"output_lens"`
	}
	var theirs map[string]any
	if err := json.Unmarshal(data, &arrays); err != nil || json.Unmarshal(data, &theirs) != nil {
		t.Fatal(err)
	}
	tally := NewTally(nil)
	for i, ttft := range arrays.TTFTs {
		r := reply(0, seconds(ttft), seconds(ttft), arrays.Lens[i])
		for _, gap := range arrays.ITLs[i] {
			r.Gaps, r.End = append(r.Gaps, seconds(gap)), r.End+seconds(gap)
		}
		tally.Add(&r)
	}
	// Records hold whole nanoseconds, and vLLM reads its clock apart for E2EL.
	tolerances := map[string]float64{"ttft": 1e-6, "itl": 1e-6, "tpot": 1e-5, "e2el": 1e-3}
	for name, s := range map[string]*Sample{"ttft": &tally.TTFT, "itl": &tally.ITL, "tpot": &tally.TPOT, "e2el": &tally.E2EL} {
		for statistic, got := range map[string]*float64{"mean": s.MeanMS(), "median": s.PercentileMS(50), "std": s.StdMS(), "p99": s.PercentileMS(99)} {
			key := statistic + "_" + name + "_ms"
			near(t, key, got, theirs[key].(float64), tolerances[name])
		}
	}
}

func TestInteractivityOfARealAIPerfRun(t *testing.T) {
	var requests []events.Request
	for _, line := range slices.Collect(bytes.Lines(readShared(t, "hyperloom/aiperf_requests.jsonl"))) {
		var record struct {
			Metrics struct {
				Latency struct{ Value float64 } `json:"request_latency"`
				Length  struct{ Value int }     `json:"output_sequence_length"`
			}
			Error *struct{ Message string }
		}
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		}
		r := reply(0, 0, seconds(record.Metrics.Latency.Value/1000), record.Metrics.Length.Value)
		if record.Error != nil {
			r.Error = &record.Error.Message
		}
		requests = append(requests, r)
	}
	near(t, "e2e_norm_intvty_p90", Compute(requests, nil).E2ENormIntvtyP90, 25.967367, 5e-7)
}
