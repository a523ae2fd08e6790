package load

import (
	"sync"
	"time"

	"gainsay/events"
	"gainsay/internal/load/metrics"
)

const (
	recordEvery = time.Second
	// batchBytes bounds a batch as JSON, by the estimate in weigh.
	batchBytes = 448 << 10
	// backlogBytes bounds the records that wait. Beyond it requests wait too, which shows as the client's lag.
	backlogBytes = 64 << 20
)

// recorder tallies and hands on finished requests, on a goroutine of its own.
type recorder struct {
	tally  *metrics.Tally
	record func([]events.Request) error
	abort  func(error)
	err    error

	full, closing, closed chan struct{}

	mu      sync.Mutex
	room    sync.Cond
	pending []events.Request
	weight  int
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

// weigh is a little more than a request's size as JSON.
func weigh(r *events.Request) int {
	const fixedBytes, gapBytes, escapeBytes = 420, 11, len(`\u0000`)
	n := fixedBytes + gapBytes*len(r.Gaps)
	if r.Error != nil {
		n += escapeBytes * len(*r.Error)
	}
	return n
}

func (r *recorder) add(request events.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.weight > backlogBytes {
		r.room.Wait()
	}
	r.pending = append(r.pending, request)
	if r.weight += weigh(&request); r.weight > batchBytes {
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

// flush hands on every full batch, and with all the remainder too.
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
			all = false // what has come since can wait for its turn
		}
	}
}

func (r *recorder) take(evenPartial bool) []events.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.weight <= batchBytes && !evenPartial {
		return nil
	}
	n, weight := 0, 0
	for ; n < len(r.pending) && (n == 0 || weight+weigh(&r.pending[n]) <= batchBytes); n++ {
		weight += weigh(&r.pending[n])
	}
	batch := r.pending[:n:n]
	r.pending, r.weight = r.pending[n:], r.weight-weight
	r.room.Broadcast()
	return batch
}

// close waits until everything that was added has been handed on.
func (r *recorder) close() error {
	close(r.closing)
	<-r.closed
	return r.err
}
