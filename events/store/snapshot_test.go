package store_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/events/store"
	"gainsay/internal/dev/storetest"
	"gainsay/internal/dev/testenv"
)

var threeSessions = []string{"first", "unfinished", "last"}

// history makes a closed store of threeSessions, and returns it with each one's events.
func history(t *testing.T) (dir string, whole map[string]string) {
	dir, whole = t.TempDir(), map[string]string{}
	s := storetest.OpenDir(t, dir)
	for _, id := range threeSessions {
		add := func(c events.Chain, data events.Payload) {
			testenv.Must(s.Log().Append(t.Context(), c, testenv.Must(s.Log().Head(t.Context(), c)), events.Draft{Data: data}))
		}
		add(events.Control(id), &events.SessionStarted{})
		testenv.Must(extend(t.Context(), s.Log(), id, nil, 2))
		if id != "unfinished" {
			add(events.Decisions(id), &events.SessionEnded{})
			add(events.Documents(id), &events.ReportWritten{})
		}
		whole[id] = testenv.Must(rawEvents(t, s.Log(), id))
	}
	testenv.Check(t, s.Close())
	return dir, whole
}

func rawEvents(t *testing.T, log *eventlog.Log, session string) (raw string, err error) {
	err = log.Reader(eventlog.Filter{Session: session}).Read(t.Context(), func(e *events.Event) error {
		raw += string(e.Raw)
		return nil
	})
	return raw, err
}

// soundSessions returns those that a damaged store still gives. Each must be whole.
func soundSessions(t *testing.T, what, dir string, whole map[string]string) (sound []string) {
	t.Helper()
	s := testenv.Must(store.OpenSnapshot(dir))
	defer s.Close()
	wantDamage(t, what, s.Damage())
	for _, id := range threeSessions {
		switch raw, err := rawEvents(t, s.Log(), id); {
		case err != nil:
			wantDamage(t, what, err)
		case raw == whole[id]:
			sound = append(sound, id)
		case raw != "" || !strings.Contains(errors.FlattenDetails(s.Damage()), "a whole session"):
			t.Errorf("%s: %s reads as a shorter history", what, id)
		}
	}
	if err := s.Log().Reader(eventlog.Filter{}).Read(t.Context(), func(*events.Event) error { return nil }); err != nil {
		t.Errorf("%s: a reader of all sessions failed: %v", what, err)
	}
	return sound
}

// The server's index is stale or missing after a crash.
func withAndWithoutIndex(t *testing.T, test func(t *testing.T, dir string, whole map[string]string, block []byte, indexed bool)) {
	t.Parallel()
	for _, indexed := range []bool{true, false} {
		t.Run("indexed="+strconv.FormatBool(indexed), func(t *testing.T) {
			dir, whole := history(t)
			if !indexed {
				flip(eventDir+"msgs/index.db", 0.5)(dir)
			}
			test(t, dir, whole, testenv.Must(os.ReadFile(filepath.Join(dir, eventBlock))), indexed)
		})
	}
}

func TestAFlippedBitCostsOneSession(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, dir string, whole map[string]string, block []byte, _ bool) {
		for at := 0; at < len(block); at += 23 {
			spoiled := bytes.Clone(block)
			spoiled[at] ^= 1 << (at % 8)
			edit(eventBlock, func([]byte) []byte { return spoiled })(dir)
			if sound := soundSessions(t, "byte "+strconv.Itoa(at), dir, whole); len(sound) != 2 {
				t.Errorf("byte %d: the sound sessions are %v", at, sound)
			}
		}
	})
}

func TestALostStretchNeverReadsAsAShorterHistory(t *testing.T) {
	withAndWithoutIndex(t, func(t *testing.T, dir string, whole map[string]string, block []byte, indexed bool) {
		lastBegins := bytes.Index(block, []byte("gainsay.last."))
		for at := 0; at < len(block); at += 97 {
			zeroed := bytes.Clone(block)
			clear(zeroed[at:min(at+1024, len(block))])
			for how, spoiled := range map[string][]byte{"cut": block[:at], "zeroed": zeroed} {
				edit(eventBlock, func([]byte) []byte { return spoiled })(dir)
				sound := soundSessions(t, how+" at "+strconv.Itoa(at), dir, whole)
				// Without the index, no one can tell that the lost events were not the unfinished session's.
				if at > lastBegins && (!slices.Contains(sound, "first") || indexed && !slices.Contains(sound, "unfinished")) {
					t.Errorf("%s at %d: the sound sessions are %v", how, at, sound)
				}
				if how == "zeroed" && at == 0 && !slices.Contains(sound, "last") {
					t.Errorf("zeroed at the start: the sound sessions are %v", sound)
				}
			}
		}
	})
}

func TestDamageOutsideTheEventsCostsNoSession(t *testing.T) {
	t.Parallel()
	original, whole := history(t)
	for name, spoil := range map[string]fault{
		"the settings":   flip(eventDir+"meta.inf", 0.5),
		"their checksum": flip(eventDir+"meta.sum", 0.5),
		"the mark":       flip("acknowledged", 0),
		"no mark":        remove("acknowledged"),
		"the format":     edit("gainsay.format", func([]byte) []byte { return []byte("q\n") }),
	} {
		dir := copyOf(t, original)
		spoil(dir)
		before := blockSums(dir)
		s := testenv.Must(store.OpenToRead(t.Context(), store.Options{Dir: dir}))
		_, err := extend(t.Context(), s.Log(), "new", nil, 1)
		wantDamage(t, name+": a write", err)
		testenv.Check(t, s.Close())
		if sound := soundSessions(t, name, dir, whole); !slices.Equal(sound, threeSessions) || !maps.Equal(before, blockSums(dir)) {
			t.Errorf("%s: the sound sessions are %v, or the blocks have changed", name, sound)
		}
	}
}
