package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/limit"
)

// tarOf gives each file zeros for content. It stops at the header of one that is over 16 MiB.
func tarOf(t *testing.T, headers ...tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		if err := w.WriteHeader(&h); err != nil {
			t.Fatal(err)
		}
		if h.Size > 16<<20 {
			return out.Bytes()
		}
		_, _ = w.Write(make([]byte, h.Size))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func zipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func open(t *testing.T, data []byte) (*Bundle, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "b")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	b, err := Open(path)
	if err == nil {
		t.Cleanup(func() { _ = b.Close() })
	}
	return b, err
}

func TestABundleOfTheWrongShapeIsRefusedWithTheCause(t *testing.T) {
	note, log := tar.Header{Name: checkpointName, Size: 9}, tar.Header{Name: eventsName, Size: 2000}
	whole := tarOf(t, note, log)
	for name, c := range map[string]struct {
		data  []byte
		cause string
	}{
		"empty":             {nil, "not a bundle"},
		"JSON":              {[]byte(`{"session": "s"}`), "not a bundle"},
		"cut in a header":   {whole[:100], "truncated"},
		"cut in a file":     {whole[:2000], "truncated"},
		"cut after a file":  {whole[:len(whole)-1024], "truncated"},
		"no checkpoint":     {tarOf(t, log), "has no checkpoint"},
		"two logs":          {tarOf(t, note, log, log), "twice"},
		"a parent's path":   {tarOf(t, note, log, tar.Header{Name: "blobs/../../x"}), "escapes"},
		"an absolute path":  {tarOf(t, note, log, tar.Header{Name: "/events.jsonl"}), "escapes"},
		"a link":            {tarOf(t, note, tar.Header{Name: eventsName, Typeflag: tar.TypeSymlink, Linkname: "x"}), "link"},
		"an unknown entry":  {tarOf(t, note, log, tar.Header{Name: "blobs/run.sh"}), "no part of a bundle"},
		"a huge log":        {tarOf(t, note, tar.Header{Name: eventsName, Size: 1 << 40}), "too large"},
		"a huge blob":       {tarOf(t, note, log, tar.Header{Name: "blobs/" + strings.Repeat("a", 64), Size: limit.BundleBlobBytes + 1}), "too large"},
		"a huge checkpoint": {tarOf(t, tar.Header{Name: checkpointName, Size: limit.BundleCheckpointBytes + 1}, log), "too large"},
	} {
		for _, data := range [][]byte{c.data, zipped(c.data)} {
			if _, err := open(t, data); !badinput.Is(err) || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("%s: %v, want %q", name, err, c.cause)
			}
		}
	}
	if _, err := open(t, zipped(tarOf(t, tar.Header{Name: eventsName, Size: limit.BundleUnzippedBytes}))); !badinput.Is(err) || !strings.Contains(err.Error(), "unzips to more") {
		t.Errorf("a bomb should be known by its header: %v", err)
	}
	if _, err := open(t, zipped(whole)[:len(zipped(whole))-4]); !badinput.Is(err) || !strings.Contains(err.Error(), "truncated") {
		t.Errorf("a gzip stream that is cut off: %v", err)
	}
}

func TestABundleThatTarHasPackedAgainOpens(t *testing.T) {
	again := tarOf(t, tar.Header{Name: "./"}, tar.Header{Name: "./blobs/"}, tar.Header{Name: "./" + eventsName}, tar.Header{Name: "./" + checkpointName, Size: 7})
	for _, data := range [][]byte{again, zipped(again), append(again, make([]byte, 4096)...)} {
		b, err := open(t, data)
		if err != nil {
			t.Fatal(err)
		}
		if note, err := b.Checkpoint(); err != nil || len(note) != 7 {
			t.Errorf("got the checkpoint %q and the error %v, want 7 bytes", note, err)
		}
	}
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	b, err := open(t, tarOf(t, tar.Header{Name: checkpointName}, tar.Header{Name: eventsName, Size: limit.BundleEventBytes + 1}))
	if err == nil {
		err = b.Events(t.Context(), func(*events.Event) error { return nil })
	}
	if !badinput.Is(err) || !strings.Contains(err.Error(), "line 1 of events.jsonl is too large") {
		t.Errorf("got %v, want bad input that says line 1 is too large", err)
	}
}
