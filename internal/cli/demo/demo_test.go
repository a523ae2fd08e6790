package demo

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/dev/gguftest"
)

// bareMachine returns an empty cache, and a folder that is the whole of PATH.
func bareMachine(t *testing.T) (cache, bin string) {
	t.Helper()
	cache, bin = filepath.Join(t.TempDir(), "my cache"), t.TempDir()
	t.Setenv("TOOLS", os.Getenv("PATH"))
	for name, value := range map[string]string{"GAINSAY_CACHE": cache, "PATH": bin, "MAMBA_EXE": "", "CONDA_EXE": ""} {
		t.Setenv(name, value)
	}
	return cache, bin
}

// program writes a script that logs its arguments to path.calls.
func program(t *testing.T, path, body string) {
	t.Helper()
	if err := os.WriteFile(path, []byte("#!/bin/sh\nPATH=$TOOLS\necho \"$@\" >>\"$0.calls\"\n"+body), 0o700); err != nil {
		t.Fatal(err)
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestTheModelIsDownloadedAndConvertedOnce(t *testing.T) {
	bareMachine(t)
	files := gguftest.Files()
	model := pinned{repo: "made/tiny", revision: "0123456789", stem: "tiny"}
	for name, content := range files {
		model.files = append(model.files, pinnedFile{name, fmt.Sprintf("%x", sha256.Sum256([]byte(content)))})
	}
	var tampered atomic.Bool
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, files[strings.TrimPrefix(r.URL.Path, "/made/tiny/resolve/0123456789/")])
		if tampered.Load() {
			fmt.Fprint(w, " ")
		}
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL+"/")

	tampered.Store(true)
	if _, err := model.get(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), "SHA-256") ||
		!strings.Contains(errors.FlattenHints(err), "HF_ENDPOINT") {
		t.Fatalf("got %v", err)
	}
	tampered.Store(false)
	got, err := model.get(t.Context(), io.Discard)
	if f16, q8 := read(got.F16), read(got.Q8); err != nil || !strings.HasPrefix(q8, "GGUF") || len(q8) >= len(f16) {
		t.Fatalf("got %d and %d bytes, %v", len(f16), len(q8), err)
	}
	hub.Close()
	var progress strings.Builder
	if again, err := model.get(t.Context(), &progress); err != nil || again != got || progress.Len() > 0 {
		t.Errorf("offline: got %v, %v after %q", again, err, &progress)
	}
}

const installs = `mkdir -p "$4/bin" && echo '#!/bin/sh' >"$4/bin/llama-server" && chmod +x "$4/bin/llama-server"`

func TestTheEngineComesFromPathOrIsInstalledOnce(t *testing.T) {
	cache, bin := bareMachine(t)
	if _, err := Engine(t.Context(), nil); err == nil || !strings.Contains(errors.FlattenHints(err), "micromamba") {
		t.Errorf("with no installer: got %v", err)
	}
	conda := filepath.Join(bin, "conda")
	program(t, conda, installs+"; echo no route to host; exit 1")
	if _, err := Engine(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "no route to host") {
		t.Errorf("with a failing installer: got %v", err)
	}

	// What a killed install leaves behind is not taken for an engine.
	prefix := filepath.Join(cache, "engines", "llama.cpp")
	installed := filepath.Join(prefix, "bin", "llama-server")
	if err := os.MkdirAll(filepath.Dir(installed), 0o755); err != nil {
		t.Fatal(err)
	}
	program(t, installed, "exit 1")
	if got := Installed(); got != "" {
		t.Errorf("half an install counts: %s", got)
	}
	program(t, conda, `test ! -e "$4" && `+installs)
	for range 2 {
		if got, err := Engine(t.Context(), nil); err != nil || got != installed || Installed() != installed {
			t.Fatalf("got %s, %v", got, err)
		}
	}
	if calls := strings.Count(read(conda+".calls"), "\n"); calls != 2 {
		t.Errorf("the installer ran %d times, want one failure and one success", calls)
	}

	own := filepath.Join(bin, "llama-server")
	program(t, own, "")
	if got, err := Engine(t.Context(), nil); err != nil || got != own {
		t.Errorf("got %s, %v", got, err)
	}
	got, err := Release(t.Context(), "b8646", nil)
	if err != nil || got == own || got == installed || !strings.Contains(read(conda+".calls"), "llama.cpp=8646") {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := Release(t.Context(), "../1", nil); !badinput.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestQuantizeIsCachedUntilTheModelChanges(t *testing.T) {
	bareMachine(t)
	dir := t.TempDir()
	serverPath, tool, model := filepath.Join(dir, "llama-server"), filepath.Join(dir, "llama-quantize"), filepath.Join(dir, "m-F16.gguf")
	quantize := func(content string) (string, error) {
		if read(model) != content {
			if err := os.WriteFile(model, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return Quantize(t.Context(), serverPath, model, "q4_0")
	}
	if _, err := quantize("one"); err == nil || !strings.Contains(err.Error(), "no llama-quantize") {
		t.Errorf("got %v", err)
	}
	program(t, tool, `echo half >"$2"; echo disk full; exit 1`)
	if _, err := quantize("one"); err == nil || !strings.Contains(err.Error(), "disk full") {
		t.Errorf("got %v", err)
	}
	program(t, tool, `{ cat "$1"; echo " $3"; } >"$2"`)
	for _, content := range []string{"one", "one", "three"} {
		if path, err := quantize(content); err != nil || filepath.Base(path) != "m-q4_0.gguf" || read(path) != content+" Q4_0\n" {
			t.Errorf("got %q in %s, %v", read(path), path, err)
		}
	}
	if calls := strings.Count(read(tool+".calls"), "\n"); calls != 3 {
		t.Errorf("the tool ran %d times, want one failure and two successes", calls)
	}
}
