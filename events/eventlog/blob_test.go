package eventlog_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"gainsay/events"
	"gainsay/events/eventlog"
	"gainsay/internal/dev/testenv"
)

func noise(n int) []byte {
	data := make([]byte, n)
	testenv.Must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

func TestBlobsComeBackWholeAndAnyNATSClientCanReadThem(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	objects := testenv.Must(r.js.ObjectStore(ctx, "GAINSAY"))
	for _, n := range []int{0, 1, 512 << 10, 5<<20 + 1} {
		data := noise(n)
		blob := testenv.Must(r.PutBlob(ctx, bytes.NewReader(data)))
		if want := (events.Blob{SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Bytes: int64(n)}); blob != want {
			t.Errorf("got %v, want %v", blob, want)
		}
		if !bytes.Equal(testenv.Must(r.GetBlob(ctx, blob)), data) {
			t.Errorf("%d bytes came back changed from GetBlob", n)
		}
		if !bytes.Equal(testenv.Must(objects.GetBytes(ctx, blob.SHA256)), data) {
			t.Errorf("%d bytes came back changed from the NATS object store", n)
		}
	}
}

func TestABlobIsWrittenOnce(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	data := noise(600 << 10)
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if got := testenv.Must(r.GetBlob(ctx, testenv.Must(r.PutBlob(ctx, bytes.NewReader(data))))); !bytes.Equal(got, data) {
				t.Error("a blob came back changed")
			}
		})
	}
	wg.Wait()
	messages := func() uint64 { return testenv.Must(r.js.Stream(ctx, "OBJ_GAINSAY")).CachedInfo().State.LastSeq }
	before := messages()
	blob := testenv.Must(r.PutBlob(ctx, bytes.NewReader(data)))
	if after := messages(); after != before {
		t.Errorf("a second put stored %d messages", after-before)
	}
	if _, err := testenv.Must(r.js.ObjectStore(ctx, "GAINSAY")).PutString(ctx, blob.SHA256, "other"); err == nil {
		t.Error("an ordinary client replaced the blob")
	}
	if !bytes.Equal(testenv.Must(r.GetBlob(ctx, blob)), data) {
		t.Error("the blob has changed")
	}
}

func TestABlobSurvivesLostAnswers(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	for i, cutAfter := range []string{"PUB $O.GAINSAY.C.", "PUB $O.GAINSAY.M."} {
		data := noise(600<<10 + i)
		r.cutAfter.Store(&cutAfter)
		blob := testenv.Must(r.PutBlob(ctx, bytes.NewReader(data)))
		if r.cutAfter.Swap(new("DIRECT.GET")) != nil {
			t.Errorf("the connection was never cut after %s", cutAfter)
		}
		if !bytes.Equal(testenv.Must(r.GetBlob(ctx, blob)), data) {
			t.Errorf("after a cut at %s, the blob came back changed", cutAfter)
		}
	}
}

func TestAMissingOrWrongBlobIsDamage(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	good := testenv.Must(r.PutBlob(ctx, strings.NewReader("good")))
	// An object whose name is the hash of other bytes of the same length.
	wrong := events.Blob{SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("evil"))), Bytes: 4}
	info := testenv.Must(testenv.Must(r.js.ObjectStore(ctx, "GAINSAY")).GetInfo(ctx, good.SHA256))
	testenv.Must(r.js.Publish(ctx, "$O.GAINSAY.M."+base64.URLEncoding.EncodeToString([]byte(wrong.SHA256)),
		testenv.Must(json.Marshal(jetstream.ObjectInfo{NUID: info.NUID, Size: 4}))))

	for _, blob := range []events.Blob{wrong, {SHA256: strings.Repeat("0", 64)}, {SHA256: good.SHA256, Bytes: 5}} {
		if data, err := r.GetBlob(ctx, blob); data != nil || !errors.Is(err, eventlog.ErrDamaged) || !strings.Contains(err.Error(), blob.SHA256) {
			t.Errorf("%v: got %q and %v, want no data and damage that names the blob", blob, data, err)
		}
	}
	errSource := errors.New("unreadable")
	if _, err := r.PutBlob(ctx, iotest.ErrReader(errSource)); !errors.Is(err, errSource) {
		t.Errorf("got %v, want the reader's error", err)
	}
}
