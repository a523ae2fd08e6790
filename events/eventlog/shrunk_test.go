package eventlog

import (
	"testing"
	"time"
)

func TestAShortLogIsBelievedOnlyWhenItStaysShort(t *testing.T) {
	var d doubt
	now := time.Unix(1000, 0)
	for range 2 {
		for range doubtFor / time.Second {
			if now = now.Add(time.Second); d.persists(now) {
				t.Fatalf("believed after %s", now.Sub(d.first))
			}
		}
		if whole := now.Add(time.Second); !(&doubt{first: d.first, last: d.last}).persists(whole) {
			t.Fatal("never believed")
		}
		now = now.Add(time.Hour) // another partition starts the doubt afresh
	}
}
