package workload_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/internal/dev/testenv"
	"gainsay/internal/load/workload"
)

// shape prints a job's pauses and prompt lengths, with subagents in brackets and & after background ones.
func shape(job workload.Job) string {
	var parts []string
	for _, step := range job.Steps {
		if len(step.Subagents) == 0 {
			parts = append(parts, fmt.Sprintf("%v:%d", step.Think, step.Request().InputTokens))
			continue
		}
		group := ""
		for _, sub := range step.Subagents {
			group += "[" + shape(sub) + "]"
		}
		if step.Background {
			group += "&"
		}
		parts = append(parts, group)
	}
	return strings.Join(parts, " ")
}

func totals(all []workload.Request) (in, out int) {
	for _, r := range all {
		in, out = in+words(r.Text()), out+r.OutputTokens
	}
	return in, out
}

func TestTheMooncakeSliceHasItsKnownTotalsAndReuse(t *testing.T) {
	source := open(t, fromFile("mooncake"), testenv.SharedData(t, "serving/mooncake-conversation-first1000.jsonl"), nil)
	// The reuse is read back from the text, as a cache would find it. A word has five bytes.
	const blockBytes = 512 * 5
	var in, out, longest, blocks, reused int
	seen := map[[sha256.Size]byte]bool{}
	for i := range 1000 {
		r := first(source.Job(1, i))
		text, hash := r.Text()+" ", sha256.New()
		in, out, longest = in+len(text)/5, out+r.OutputTokens, max(longest, len(text)/5)
		for at := 0; at < len(text); at += blockBytes {
			hash.Write([]byte(text[at:min(at+blockBytes, len(text))]))
			key := [sha256.Size]byte(hash.Sum(nil))
			blocks++
			if seen[key] {
				reused++
			}
			seen[key] = true
		}
	}
	got := fmt.Sprint(source.Job(1, 999).At, in, out, longest, blocks, reused)
	if want := "5m30s 13732944 349357 121924 27305 5791"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheWEKATracesHaveTheirKnownTotals(t *testing.T) {
	job := open(t, fromFile("agentx"), testenv.SharedData(t, "serving/weka-trace-0026.json"), nil).Job(1, 0)
	in, out := totals(requests(job))
	if got := fmt.Sprint(job.Requests(), in, out, job.Steps[0].Think, job.Steps[1].Think, job.Steps[2].Think); got != "3 52760 5294 0s 48s 4s" {
		t.Errorf("trace 0026: got %s", got)
	}
	job = open(t, fromFile("agentx"), testenv.SharedData(t, "serving/weka-trace-0291.json"), nil).Job(1, 0)
	in, out = totals(requests(job))
	subagents := job.Steps[16].Subagents
	if got := fmt.Sprint(len(job.Steps)-1, len(subagents), subagents[0].Requests(), subagents[1].Requests(), in, out); got != "20 2 5 7 2254119 19504" {
		t.Errorf("trace 0291: got %s", got)
	}
}

func TestMooncakeArrivalsAreSortedScaledAndRepeated(t *testing.T) {
	path := write(t, `{"timestamp": 1700000004000, "input_length": 30, "output_length": 1}
		{"timestamp": 1700000000000, "input_length": 10, "output_length": 0}
		{"timestamp": 1700000001000, "input_length": 20, "output_length": 1}`)
	w := fromFile("mooncake")
	w.TimeScale = 0.5
	source, got := open(t, w, path, nil), ""
	for i := range 5 {
		job := source.Job(1, i)
		got += fmt.Sprintf("%v:%d+%d ", job.At, first(job).InputTokens, first(job).OutputTokens)
	}
	switch want := "0s:10+1 500ms:20+1 2s:30+1 3s:10+1 3.5s:20+1 "; {
	case got != want:
		t.Errorf("got %s, want %s", got, want)
	case !source.Timed:
		t.Error("a trace with timestamps is not timed")
	}
	if w.TimeScale = 0; open(t, w, path, nil).Timed {
		t.Error("a trace without time is timed")
	}
}

func TestMooncakeBlocksOfAnotherSizeAndWideHashes(t *testing.T) {
	source := open(t, fromFile("mooncake"), write(t, `
		{"input_length": 40, "output_length": 1, "hash_ids": [18446744073709551614, 18446744073709551615, 3]}
		{"input_length": 40, "output_length": 1, "hash_ids": [18446744073709551614, 18446744073709551613, 3]}`), nil)
	a, b := first(source.Job(1, 0)).Text(), first(source.Job(1, 1)).Text()
	if common(a, b) != 16 || a[len(a)-20:] == b[len(b)-20:] {
		t.Errorf("one block of 16 should be shared:\n%s\n%s", a, b)
	}
}

func TestPausesLeaveOutTheRecordedServersTime(t *testing.T) {
	for name, c := range map[string]struct{ requests, want string }{
		"recorded, derived and capped": {
			`{"t": 5, "in": 10, "out": 1, "api_time": 2, "think_time": 5}, {"t": 10, "in": 20, "out": 1, "api_time": 4, "think_time": 2.5},
			{"t": 20, "in": 30, "out": 1, "api_time": 9}, {"t": 21, "in": 40, "out": 1}, {"t": 9000, "in": 50, "out": 1}`,
			"0s:10 2.5s:20 6s:30 0s:40 5m0s:50",
		},
		"subagents with relative and absolute times": {
			`{"t": 0, "in": 10, "out": 1, "api_time": 10},
			{"type": "subagent", "t": 11, "requests": [{"t": 0, "in": 20, "out": 1, "api_time": 2}, {"t": 5, "in": 21, "out": 1, "api_time": 4}]},
			{"type": "subagent", "t": 12, "requests": [{"t": 12, "in": 30, "out": 1, "api_time": 2}, {"t": 15, "in": 31, "out": 1}]},
			{"t": 27, "in": 40, "out": 1, "think_time": 17}`,
			"0s:10 [1s:20 3s:21][2s:30 1s:31] 7s:40",
		},
		"subagents that nobody waits for": {
			`{"t": 0, "in": 10, "out": 1}, {"type": "subagent", "t": 1, "requests": [{"in": 20, "out": 1}]},
			{"type": "subagent", "t": 2, "status": "async_launched", "requests": [{"in": 30, "out": 1, "api_time": 60}]},
			{"type": "subagent", "t": 3, "requests": []}, {"t": 5, "in": 40, "out": 1}, {"type": "subagent", "t": 6, "requests": [{"in": 50, "out": 1}]}`,
			"0s:10 [2s:30]& [1s:20] 4s:40 [1s:50]&",
		},
	} {
		source := open(t, fromFile("agentx"), write(t, `{"requests": [`+c.requests+`]}`), nil)
		switch got := shape(source.Job(1, 0)); {
		case got != c.want:
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		case shape(source.Warmup(1, 0)) != "0s:10":
			t.Errorf("%s: the warm-up is %s, want 0s:10", name, shape(source.Warmup(1, 0)))
		}
	}
}

func TestScalingKeepsWhatRequestsShare(t *testing.T) {
	ids := func(from, to int) string {
		list := fmt.Sprint(from)
		for id := from + 1; id <= to; id++ {
			list += fmt.Sprint(",", id)
		}
		return list
	}
	path := write(t, `{"requests": [{"in": 6430, "out": 100, "hash_ids": [`+ids(1, 100)+`]},
		{"type": "subagent", "requests": [{"in": 6400, "out": 1, "hash_ids": [`+ids(1, 50)+","+ids(500, 549)+`]}]},
		{"in": 12800, "out": 1000, "think_time": 8, "hash_ids": [`+ids(1, 200)+`]}]}`)
	for _, scale := range []float64{1, 0.3, 0.005} {
		w := fromFile("agentx")
		w.Scale = scale
		scaled := func(n float64) int { return int(math.Round(n * scale)) }
		all := requests(open(t, w, path, nil).Job(1, 0))
		got := fmt.Sprint(common(all[0].Text(), all[1].Text()), common(all[0].Text(), all[2].Text()), words(all[2].Text()), all[0].OutputTokens, all[2].OutputTokens)
		if want := fmt.Sprint(scaled(3200), scaled(6400), scaled(12800), max(scaled(100), 2), scaled(1000)); got != want {
			t.Errorf("scale %v: got %s, want %s", scale, got, want)
		}
	}
}

func TestAFolderOfTracesIsReplayedInTurnAndTheyShareNothing(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"b.jsonl":   `{"requests": [{"in": 65, "out": 1, "hash_ids": [1]}]}` + "\n" + `{"requests": [{"in": 66, "out": 1, "hash_ids": [1]}]}`,
		"a.JSON":    "{\n \"requests\": [\n  {\"in\": 64, \"out\": 1, \"hash_ids\": [1]}\n ]\n}",
		"._a.json":  "\x00",
		"README.md": "Traces",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w := fromFile("agentx")
	blob, err := workload.Prepare(&w, dir)
	if err != nil || w.Data.SHA256 != fmt.Sprintf("%x", sha256.Sum256(blob)) || w.Data.Bytes != int64(len(blob)) {
		t.Fatalf("got %+v, %v", w.Data, err)
	}
	source := open(t, w, dir, nil)
	for i, want := range []int{65, 66, 64} {
		switch r := first(source.Job(1, i+1)); {
		case r.InputTokens != want:
			t.Errorf("job %d has %d input tokens, want %d", i+1, r.InputTokens, want)
		case common(r.Text(), first(source.Job(1, 0)).Text()) > 0:
			t.Errorf("job %d shares a prefix with job 0", i+1)
		}
	}
}

func TestOnlyATraceWithArrivalTimesGoesUncapped(t *testing.T) {
	const row = `"input_length": 40, "output_length": 4}` + "\n"
	for trace, want := range map[string]bool{`{"timestamp": 0, ` + row + `{"timestamp": 5, ` + row: true, "{" + row + "{" + row: false} {
		w := fromFile("mooncake")
		w.Uncapped = true
		if _, err := workload.Prepare(&w, write(t, trace)); err != nil || w.Uncapped != want {
			t.Errorf("uncapped is %t, with the error %v, for\n%s", w.Uncapped, err, trace)
		}
	}
}
