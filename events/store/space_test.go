package store_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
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

// writeUntilRefused appends batches of that many events, or with 0 an event and a blob in turn. It returns how many events were acknowledged.
func writeUntilRefused(ctx context.Context, log *eventlog.Log, batch int) (acknowledged int, err error) {
	for head := (*events.Event)(nil); err == nil; {
		if head, err = extend(ctx, log, "s", head, max(batch, 1)); err != nil {
			break
		}
		if acknowledged = head.Index + 1; batch == 0 {
			_, err = log.PutBlob(ctx, io.LimitReader(rand.Reader, 30_000))
		}
	}
	return acknowledged, err
}

func wantFull(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, eventlog.ErrFull) || !strings.Contains(errors.FlattenHints(err), "Make room") {
		t.Fatalf("got %v", err)
	}
}

func wantWritable(t *testing.T, log *eventlog.Log, acknowledged int) {
	t.Helper()
	if n := testenv.Must(count(t, log.Reader(eventlog.Filter{}))); n == 0 || n != acknowledged {
		t.Errorf("read %d events, and %d were acknowledged", n, acknowledged)
	}
	testenv.Must(extend(t.Context(), log, "s", testenv.Must(log.Head(t.Context(), events.Decisions("s"))), 2))
	testenv.Must(log.PutBlob(t.Context(), bytes.NewReader(make([]byte, 1<<20))))
}

func TestAFullStoreCanBeReadAndTakesWritesOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	disk := testenv.SmallDisk(t, 4<<20)
	dir := filepath.Join(disk.Dir, "store")
	disk.Fill(400 << 10)
	first := storetest.OpenDir(t, dir)
	acknowledged, err := writeUntilRefused(t.Context(), first.Log(), 10)
	wantFull(t, err)
	testenv.Check(t, first.Close())

	disk.Fill(0)
	holder := storetest.OpenDir(t, dir).Log()
	_, err = holder.PutBlob(t.Context(), strings.NewReader("output"))
	wantFull(t, err)
	disk.Clear()
	wantWritable(t, storetest.OpenDir(t, dir).Log(), acknowledged)
}

// The disk may fill between the check and the write, and a quota does not show as a lack of room.
func TestAWriteThatMeetsTheEndOfTheDiskLosesNothing(t *testing.T) {
	t.Parallel()
	for name, batch := range map[string]int{"blobs": 0, "events": 1, "batches": 25} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk := testenv.SmallDisk(t, 4<<20)
			dir := filepath.Join(disk.Dir, "store")
			disk.Fill(300 << 10)
			writer := startChild(t, "overrun", dir, strconv.Itoa(batch))
			testenv.Check(t, writer.cmd.Wait())
			var acknowledged int
			var full bool
			if testenv.Must(fmt.Sscan(writer.greeting, &acknowledged, &full)); !full {
				t.Errorf("got %s", writer.greeting)
			}
			disk.Fill(0)
			if reader, err := store.Open(t.Context(), store.Options{Dir: dir}); batch > 1 {
				wantFull(t, err)
			} else {
				testenv.Must(count(t, testenv.Must(reader, err).Log().Reader(eventlog.Filter{})))
				testenv.Check(t, reader.Close())
			}
			disk.Clear()
			log := storetest.OpenDir(t, dir).Log()
			// The batch that got no answer is stored whole or not at all.
			if batch > 1 && testenv.Must(count(t, log.Reader(eventlog.Filter{}))) == acknowledged+batch {
				acknowledged += batch
			}
			wantWritable(t, log, acknowledged)
		})
	}
}

func TestAnOutsideServersStorageLimitIsAFullDisk(t *testing.T) {
	t.Parallel()
	_, url := startNATS(t, anyPort, fmt.Sprintf("jetstream {store_dir: %q, max_file_store: 200KB}", t.TempDir()))
	s := testenv.Must(store.Open(t.Context(), store.Options{URL: url, Create: true, StateHome: t.TempDir()}))
	defer s.Close()
	_, err := writeUntilRefused(t.Context(), s.Log(), 0)
	wantFull(t, err)
}
