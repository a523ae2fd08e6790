package eventlog

import (
	"testing"
	"time"
)

func TestALogCountsAsShrunkOnlyAfterItHasLookedShortForAWhile(t *testing.T) {
	var d shrunkTimer
	now := time.Unix(1000, 0)
	for range 2 {
		for range shrunkTimeout / time.Second {
			if now = now.Add(time.Second); d.persists(now) {
				t.Fatalf("believed after %s", now.Sub(d.first))
			}
		}
		if whole := now.Add(time.Second); !(&shrunkTimer{first: d.first, last: d.last}).persists(whole) {
			t.Fatal("never believed")
		}
		now = now.Add(time.Hour) // A later partition starts the timer again.
	}
}
