package host

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gainsay/events"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestDescribeListsTheGPUsThatTheDriverReports(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if h := Describe(t.Context()); h.Cores < 1 || h.MemoryBytes == nil || len(h.GPUs) != 0 {
		t.Errorf("without nvidia-smi: %+v", h)
	}
	write(t, filepath.Join(dir, "nvidia-smi"), `#!/bin/sh
echo '0, GPU-1, NVIDIA H100 80GB HBM3, 570.86.15, 81559'
echo 'Unable to determine the device handle for GPU2: Unknown Error'
echo '2, GPU-3, NVIDIA GB10, 580.95.05, [N/A]'
exit 15`)
	want := []events.GPU{
		{ID: "GPU-1", Name: "NVIDIA H100 80GB HBM3", Driver: "570.86.15", MemoryBytes: new(int64(81559 << 20))},
		{ID: "GPU-3", Name: "NVIDIA GB10", Driver: "580.95.05"},
	}
	if diff := cmp.Diff(want, Describe(t.Context()).GPUs); diff != "" {
		t.Error(diff)
	}
}

const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func TestAModelIsHashedOnceUntilItChanges(t *testing.T) {
	path, cache := filepath.Join(t.TempDir(), "m.gguf"), t.TempDir()
	hashAt := func(text string, changed time.Time) string {
		write(t, path, text)
		if err := os.Chtimes(path, changed, changed); err != nil {
			t.Fatal(err)
		}
		sum, err := ModelHash(t.Context(), path, cache)
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	then := time.Unix(1e9, 0)
	if got := hashAt("abc", then); got != abc {
		t.Errorf("hash %s", got)
	}
	if hashAt("xyz", then) != abc {
		t.Error("a file with the same size and time was read again")
	}
	if hashAt("xyz", then.Add(time.Second)) == abc {
		t.Error("a file with a new modification time kept its hash")
	}
	if hashAt("abcd", then) == abc {
		t.Error("a file with a new size kept its hash")
	}
}

func TestAModelOfSeveralFilesIsHashedWhole(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"m-00001-of-00002.gguf", "m-00002-of-00002.gguf", ".lock"} {
		write(t, filepath.Join(dir, name), "abc")
	}
	want := textHash(abc + "  m-00001-of-00002.gguf\n" + abc + "  m-00002-of-00002.gguf\n")
	for _, path := range []string{dir, filepath.Join(dir, "m-00001-of-00002.gguf")} {
		if got, err := ModelHash(t.Context(), path, t.TempDir()); got != want || err != nil {
			t.Errorf("%s: %s, %v", path, got, err)
		}
	}
	for _, path := range []string{t.TempDir(), filepath.Join(dir, "absent")} {
		if got, err := ModelHash(t.Context(), path, t.TempDir()); err == nil {
			t.Errorf("%s has the hash %s", path, got)
		}
	}
}

func TestHashingStopsWhenCancelled(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sparse.gguf")
	write(t, path, "")
	if err := os.Truncate(path, 1<<36); err != nil {
		t.Skip("the file system has no sparse files")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if sum, err := ModelHash(ctx, path, t.TempDir()); err == nil {
		t.Errorf("hashed to the end: %s", sum)
	}
}
