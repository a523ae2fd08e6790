package workload

import (
	"cmp"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/input"
)

const (
	mooncakeBlock = 512
	// maxTimestamp is in milliseconds, and leaves room for times since 1970.
	maxTimestamp = 1e15
	mooncakeHint = `A Mooncake trace has one request a line: {"timestamp": 0, "input_length": 600, "output_length": 50, "hash_ids": [0, 1]}.`
)

// arrival is a row of a Mooncake trace.
type arrival struct {
	call
	line   int
	ms     float64
	timed  bool
	blocks int
}

func readMooncake(path string) ([]trace, error) {
	var arrivals []arrival
	var kept input.Kept
	ids := blockIDs{}
	err := input.Each(path, input.Columns{Required: []string{"input_length", "output_length"}}, func(row input.Row) error {
		known := len(ids)
		a, err := parseArrival(row, ids)
		if arrivals = append(arrivals, a); err == nil && a.timed != arrivals[0].timed {
			err = errors.New("some requests have a timestamp and some have none")
		}
		if err != nil {
			return rowError(path, row.Line, err, mooncakeHint)
		}
		return kept.Add(path, row, a.size()+idBytes*(len(ids)-known))
	})
	if err != nil {
		return nil, err
	}
	block, misfit := blockSize(arrivals)
	if misfit != nil {
		return nil, rowError(path, misfit.line, errors.Newf("%d hash_ids do not fit an input_length of %d in blocks of %d tokens", misfit.blocks, misfit.In, block),
			"Give one id for each block of the prompt, with one block size in the whole file.")
	}
	slices.SortStableFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.ms, b.ms) })
	t := trace{BlockTokens: block, Calls: make([]call, 0, len(arrivals))}
	for i, a := range arrivals {
		ns := (a.ms - arrivals[0].ms) * float64(time.Millisecond)
		if ns > float64(maxTraceTime) {
			return nil, rowError(path, a.line, errors.New("the request comes more than 90 days after the first"), "Give timestamps in milliseconds.")
		}
		a.At, a.Serial = time.Duration(ns), i
		t.Calls = append(t.Calls, a.call)
	}
	return []trace{t}, nil
}

func parseArrival(row input.Row, ids blockIDs) (a arrival, err error) {
	a.line = row.Line
	if name, text := field(row, "delay", "text_input"); text != "" {
		return a, errors.Newf("%s cannot be replayed: the kind agentx has pauses between turns, and the kind prompts has text", name)
	}
	if a.In, err = tokenCount("input_length", row.Fields["input_length"], 1); err != nil {
		return a, err
	}
	if a.Out, err = tokenCount("output_length", row.Fields["output_length"], 0); err != nil {
		return a, err
	}
	if name, text := field(row, "timestamp"); text != "" {
		a.timed = true
		if a.ms, err = number(name, text, maxTimestamp); err != nil {
			return a, err
		}
	}
	a.Blocks, a.blocks, err = ids.parse(row.Fields["hash_ids"])
	return a, err
}

// blockSize infers the block size, which the file does not state. It is Mooncake's 512 if every row fits that, or else
// another power of two. If none fits all rows, it returns the size that fits the most leading rows, and the first row that
// does not.
func blockSize(arrivals []arrival) (size int, misfit *arrival) {
	furthest := -1
	for _, candidate := range []int{mooncakeBlock, 256, 128, 64, 32, 16, 8, 4, 2, 1, 1024, 2048} {
		at := slices.IndexFunc(arrivals, func(a arrival) bool {
			return a.blocks != 0 && a.blocks != a.In/candidate && a.blocks != (a.In+candidate-1)/candidate
		})
		if at < 0 {
			return candidate, nil
		}
		if at > furthest {
			size, furthest = candidate, at
		}
	}
	return size, &arrivals[furthest]
}

// mooncake replays one trace again and again, with new text on each pass.
type mooncake struct {
	replay
	trace
	// period is the length of a pass: the trace, and one mean gap.
	period time.Duration
}

func newMooncake(r replay, t trace) mooncake {
	last := t.Calls[len(t.Calls)-1].At
	return mooncake{r, t, last + last/time.Duration(max(len(t.Calls)-1, 1))}
}

func (m mooncake) Job(seed int64, index int) Job {
	pass, c := index/len(m.Calls), &m.Calls[index%len(m.Calls)]
	job := single(func() Request { return m.request(replaySalt(seed, pass), m.BlockTokens, c) })
	job.At = m.time(time.Duration(pass)*m.period + c.At)
	return job
}

func (m mooncake) Warmup(seed int64, index int) Job {
	return single(func() Request {
		return m.request(replaySalt(seed, -1-index), m.BlockTokens, &m.Calls[index%len(m.Calls)])
	})
}
