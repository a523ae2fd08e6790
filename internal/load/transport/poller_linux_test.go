package transport

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestATokensTimeIsWhenItArrivedNotWhenItWasRead(t *testing.T) {
	var c *Client
	ready, released := make(chan struct{}), make(chan time.Duration, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-ready
		p := c.readers.(*pollers).all[0]
		p.mu.Lock() // which keeps the poller from reading
		defer p.mu.Unlock()
		w.Header().Set("Content-Length", fmt.Sprint(len(oneToken)))
		fmt.Fprint(w, oneToken)
		w.(http.Flusher).Flush()
		time.Sleep(100 * time.Millisecond)
		released <- c.Now()
	}))
	defer server.Close()
	c = newClient(t, Options{Endpoint: server.URL})
	close(ready)
	// The kernel turns stamping on in the background, so the very first packets may go without.
	for range 10 {
		if out := post(t, c, "{}"); out.First < <-released && out.Chunks == 1 {
			return
		}
	}
	t.Error("every token was timed by its read")
}

func TestThePollerSleepsOnlyWhenPacketsAreFrequentAndTimestamped(t *testing.T) {
	const µs = time.Microsecond
	for name, c := range map[string]struct {
		spacing, gap time.Duration
		stamped      bool
		sleeps       bool
	}{
		"many slow streams": {20 * µs, 10_000 * µs, true, true},
		"one stream":        {10_000 * µs, 10_000 * µs, true, false},
		"fast streams":      {10 * µs, 1000 * µs, true, false},
		"no stamps":         {20 * µs, 10_000 * µs, false, false},
	} {
		var p pace
		for i := range time.Duration(1000) {
			p.observe(i*c.spacing, c.gap, i*c.spacing, c.stamped)
		}
		if delay := p.batchDelay(); (delay > 0) != c.sleeps || delay > c.gap/delayDivisor {
			t.Errorf("%s: sleeps for %v, want sleeping to be %t and at most %v", name, delay, c.sleeps, c.gap/delayDivisor)
		}
	}
}

func TestALateReadBringsTheAlarmForwardForAWhile(t *testing.T) {
	const ms = time.Millisecond
	var p pace
	p.setAlarm(0)
	p.observe(10*ms, 0, 10*ms, true)
	if p.alarmTooFar() {
		t.Error("a prompt read raised suspicion")
	}
	p.observe(20*ms, 0, 30*ms, true)
	if !p.alarmTooFar() {
		t.Error("a late read raised none")
	}
	p.setAlarm(30 * ms)
	switch {
	case p.alarm > 30*ms+maxTick:
		t.Errorf("the alarm is at %v, want %v at the latest", p.alarm, 30*ms+maxTick)
	case p.alarmTooFar():
		t.Error("the new alarm still counts as too far off")
	}
	p.setAlarm(time.Minute)
	switch {
	case p.tick != idleTick:
		t.Errorf("a minute later the period is %v, want %v", p.tick, idleTick)
	case p.alarmTooFar():
		t.Error("a minute later a frequent alarm is still wanted")
	}
}
