package store_test

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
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

const (
	eventDir   = "jetstream/$G/streams/GAINSAY/"
	eventBlock = eventDir + "msgs/1.blk"
	blobBlock  = "jetstream/$G/streams/OBJ_GAINSAY/msgs/1.blk"
	filled     = 21
)

func fill(ctx context.Context, log *eventlog.Log, session string) {
	testenv.Must(log.PutBlob(ctx, strings.NewReader("a server's output")))
	testenv.Must(extend(ctx, log, session, testenv.Must(extend(ctx, log, session, nil, filled-1)), 1))
}

type fault func(dir string)

func edit(name string, change func([]byte) []byte) fault {
	return func(dir string) {
		path := filepath.Join(dir, name)
		testenv.Must(0, os.WriteFile(path, change(testenv.Must(os.ReadFile(path))), 0o600))
	}
}

// flip changes one bit, at a share of the way through a file.
func flip(name string, at float64) fault {
	return edit(name, func(data []byte) []byte {
		data[int(at*float64(len(data)-1))] ^= 4
		return data
	})
}

func remove(name string) fault {
	return func(dir string) { testenv.Must(0, os.RemoveAll(filepath.Join(dir, name))) }
}

var blockFaults = map[string]fault{
	"a flip at the start":    flip(eventBlock, 0),
	"a flip in the middle":   flip(eventBlock, 0.5),
	"a flip at the end":      flip(eventBlock, 1),
	"a byte cut off":         edit(eventBlock, func(b []byte) []byte { return b[:len(b)-1] }),
	"a block cut in half":    edit(eventBlock, func(b []byte) []byte { return b[:len(b)/2] }),
	"an emptied block":       edit(eventBlock, func([]byte) []byte { return nil }),
	"a deleted block":        remove(eventBlock),
	"a deleted blob block":   remove(blobBlock),
	"a flip in the metadata": flip(eventDir+"meta.inf", 0.5),
	"a deleted stream":       remove(eventDir),
}

func copyOf(t testing.TB, dir string) string {
	duplicate := t.TempDir()
	testenv.Check(t, os.CopyFS(duplicate, os.DirFS(dir)))
	return duplicate
}

func blockSums(dir string) map[string][32]byte {
	sums := map[string][32]byte{}
	testenv.Must(0, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".blk") {
			sums[path] = sha256.Sum256(testenv.Must(os.ReadFile(path)))
		}
		return err
	}))
	return sums
}

func wantDamage(t testing.TB, what string, err error) {
	t.Helper()
	if !errors.Is(err, eventlog.ErrDamaged) || errors.FlattenHints(err) == "" {
		t.Errorf("%s: got %v, want damage with a hint", what, err)
	}
}

// openErr opens a store and closes it again.
func openErr(t testing.TB, o store.Options) error {
	s, err := store.Open(t.Context(), o)
	if err != nil {
		return err
	}
	return s.Close()
}

func TestDamageIsReportedAtEveryOpenAndMadeNoWorse(t *testing.T) {
	faults := maps.Clone(blockFaults)
	maps.Copy(faults, map[string]fault{
		"a flip in a blob":     flip(blobBlock, 0.2),
		"a flip in the mark":   flip("acknowledged", 0),
		"a deleted mark":       remove("acknowledged"),
		"deleted server files": remove("jetstream"),
	})
	for ending, end := range endings {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			original := t.TempDir()
			end(startChild(t, "fill", original, "s"), t)
			for name, spoil := range faults {
				dir := copyOf(t, original)
				spoil(dir)
				before := blockSums(dir)
				for range 2 {
					wantDamage(t, name, openErr(t, store.Options{Dir: dir, Create: true}))
				}
				if !maps.Equal(before, blockSums(dir)) {
					t.Errorf("%s: opening changed the blocks", name)
				}
			}
			for name, harmless := range map[string]fault{
				"nothing":                      func(string) {},
				"a lost index":                 remove(eventDir + "msgs/index.db"),
				"a torn, unacknowledged write": edit(eventBlock, func(b []byte) []byte { return append(b, b[:100]...) }),
			} {
				dir := copyOf(t, original)
				harmless(dir)
				s := storetest.OpenDir(t, dir)
				testenv.Must(extend(t.Context(), s.Log(), "t", nil, 1))
				testenv.Check(t, s.Close())
				if n, err := count(t, storetest.OpenDir(t, dir).Log().Reader(eventlog.Filter{})); n != filled+1 || err != nil {
					t.Errorf("%s: read %d events, want %d: %v", name, n, filled+1, err)
				}
			}
		})
	}
}

func TestEveryByteOfABlockIsCovered(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := storetest.OpenDir(t, dir)
	testenv.Must(extend(t.Context(), s.Log(), "s", nil, 1))
	testenv.Check(t, s.Close())
	block := testenv.Must(os.OpenFile(filepath.Join(dir, eventBlock), os.O_RDWR, 0))
	defer block.Close()
	for i, b := range testenv.Must(os.ReadFile(block.Name())) {
		testenv.Must(block.WriteAt([]byte{b ^ 1<<(i%8)}, int64(i)))
		wantDamage(t, "byte "+strconv.Itoa(i), openErr(t, store.Options{Dir: dir}))
		testenv.Must(block.WriteAt([]byte{b}, int64(i)))
	}
	if err := openErr(t, store.Options{Dir: dir}); err != nil {
		t.Errorf("once repaired: %v", err)
	}
}

func TestAMissingBlockAmongSeveralIsDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := storetest.OpenDir(t, dir)
	for _, session := range []string{"a", "b", "c"} {
		note := &events.NoteRecorded{Text: strings.Repeat("x", 5<<20)} // a block holds one
		testenv.Must(s.Log().Append(t.Context(), events.Decisions(session), nil, events.Draft{Data: note}))
	}
	testenv.Check(t, s.Close())
	blocks := testenv.Must(fs.Glob(os.DirFS(dir), eventDir+"msgs/*.blk"))
	if len(blocks) < 3 {
		t.Fatalf("the blocks are %v", blocks)
	}
	for _, name := range blocks {
		path := filepath.Join(dir, name)
		testenv.Check(t, os.Rename(path, path+".away"))
		wantDamage(t, name, openErr(t, store.Options{Dir: dir}))
		testenv.Check(t, os.Rename(path+".away", path))
	}
	if err := openErr(t, store.Options{Dir: dir}); err != nil {
		t.Errorf("once repaired: %v", err)
	}
}

func TestATakeoverOfDamagedFilesStopsTheLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	holder := startChild(t, "fill", dir, "s")
	log := storetest.OpenDir(t, dir).Log()
	flip(eventBlock, 0.5)(dir)
	holder.kill()
	_, err := extend(t.Context(), log, "t", nil, 1)
	wantDamage(t, "appending", err)
	_, err = count(t, log.Reader(eventlog.Filter{}))
	wantDamage(t, "reading", err)
}

func TestAFailedWriteNamesItsCauseAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writer := startChild(t, "overflow", dir, "s")
	writer.kill()
	acknowledged, text, _ := strings.Cut(writer.greeting, " ")
	if !strings.Contains(text, "the store cannot be written") || !strings.Contains(text, "file too large") {
		t.Errorf("got %s", text)
	}
	log := storetest.OpenDir(t, dir).Log()
	if n := testenv.Must(count(t, log.Reader(eventlog.Filter{}))); n == 0 || strconv.Itoa(n) != acknowledged {
		t.Errorf("read %d events, and %s were acknowledged", n, acknowledged)
	}
	testenv.Must(extend(t.Context(), log, "s", testenv.Must(log.Head(t.Context(), events.Decisions("s"))), 1))
}
