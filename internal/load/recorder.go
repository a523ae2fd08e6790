package load

import (
	"sync"
	"time"

	"gainsay/events"
	"gainsay/internal/load/metrics"
)

const (
	recordEvery = time.Second
	// batchBytes limits the size of a batch as JSON, as estimated by jsonSize.
	batchBytes = 448 << 10
	// backlogBytes limits the records that are waiting to be saved. Beyond it requests block, which shows as client lag.
	backlogBytes = 64 << 20
)

// recorder tallies finished requests and passes them to record in batches, on its own goroutine.
type recorder struct {
	tally  *metrics.Tally
	record func([]events.Request) error
	abort  func(error)
	err    error

	full, closing, closed chan struct{}

	mu      sync.Mutex
	room    sync.Cond
	pending []events.Request
	bytes   int
}

func startRecorder(goodput map[string]float64, record func([]events.Request) error, abort func(error)) *recorder {
	r := &recorder{
		tally: metrics.NewTally(goodput), record: record, abort: abort,
		full: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	r.room.L = &r.mu
	go r.run()
	return r
}

// jsonSize slightly overestimates a request's size as JSON.
func jsonSize(r *events.Request) int {
	const fixedBytes, gapBytes, escapeBytes = 672, 11, len(`\u0000`)
	n := fixedBytes + gapBytes*len(r.Gaps)
	if r.Error != nil {
		n += escapeBytes * len(*r.Error)
	}
	return n
}

func (r *recorder) add(request events.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.bytes > backlogBytes {
		r.room.Wait()
	}
	r.pending = append(r.pending, request)
	if r.bytes += jsonSize(&request); r.bytes > batchBytes {
		select {
		case r.full <- struct{}{}:
		default:
		}
	}
}

func (r *recorder) run() {
	defer close(r.closed)
	ticker := time.NewTicker(recordEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.flush(true)
		case <-r.full:
			r.flush(false)
		case <-r.closing:
			r.flush(true)
			return
		}
	}
}

// flush records every full batch and, if all is set, the remainder too.
func (r *recorder) flush(all bool) {
	for batch := r.take(all); len(batch) > 0; batch = r.take(all) {
		for i := range batch {
			r.tally.Add(&batch[i])
		}
		if r.record != nil && r.err == nil {
			if r.err = r.record(batch); r.err != nil {
				r.abort(r.err)
			}
		}
		select {
		case <-r.closing:
		default:
			all = false // requests added since then wait for the next flush
		}
	}
}

func (r *recorder) take(evenPartial bool) []events.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bytes <= batchBytes && !evenPartial {
		return nil
	}
	n, bytes := 0, 0
	for ; n < len(r.pending) && (n == 0 || bytes+jsonSize(&r.pending[n]) <= batchBytes); n++ {
		bytes += jsonSize(&r.pending[n])
	}
	batch := r.pending[:n:n]
	r.pending, r.bytes = r.pending[n:], r.bytes-bytes
	r.room.Broadcast()
	return batch
}

// close waits until every request has been recorded.
func (r *recorder) close() error {
	close(r.closing)
	<-r.closed
	return r.err
}
