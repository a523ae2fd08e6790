package diskcache

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestDownloadKeepsOnlyTheRightFile(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch r.URL.Path {
		case "/absent":
			http.NotFound(w, r)
			return
		case "/short":
			w.Header().Set("Content-Length", "100")
		}
		fmt.Fprint(w, r.URL.Path)
	}))
	defer server.Close()
	base := strings.Replace(server.URL, "//", "//user:hunter2@", 1)
	sum, dest := fmt.Sprintf("%x", sha256.Sum256([]byte("/right"))), filepath.Join(t.TempDir(), "new", "file")

	for path, want := range map[string]string{"/absent": "404", "/short": "unexpected EOF", "/wrong": "SHA-256"} {
		err := Download(t.Context(), base+path, sum, dest, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", path, err, want)
		}
		if left, _ := filepath.Glob(dest + "*"); len(left) != 1 || left[0] != dest+".lock" {
			t.Errorf("%s left %v", path, left)
		}
	}
	if err := os.WriteFile(dest, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	requests.Store(0)
	var seen int64
	for range 2 {
		if err := Download(t.Context(), base+"/right", sum, dest, func(done, _ int64) { seen = done }); err != nil {
			t.Fatal(err)
		}
	}
	switch got, _ := os.ReadFile(dest); {
	case string(got) != "/right":
		t.Errorf("the file holds %q, want /right", got)
	case requests.Load() != 1:
		t.Errorf("%d requests, want 1", requests.Load())
	case seen != 6:
		t.Errorf("progress ended at %d bytes, want 6", seen)
	}
}
