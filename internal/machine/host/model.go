package host

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
)

// firstShard matches the file that names a split GGUF model.
var firstShard = regexp.MustCompile(`^(.*)-00001-of-(\d{5})\.gguf$`)

// ModelHash returns the SHA-256 of a model file. For a folder or a split GGUF it
// is the SHA-256 of what sha256sum prints for the files, sorted by name;
// hidden files and subfolders are left out. Each file's hash is kept in the
// folder cache, keyed by its path, size and modification time.
func ModelHash(ctx context.Context, path, cache string) (_ string, err error) {
	defer func() { err = errors.Wrapf(err, "hashing the model %s", path) }()
	dir, names, err := parts(path)
	if err != nil {
		return "", err
	}
	if dir == "" {
		return fileHash(ctx, path, cache)
	}
	lines := make([]string, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.NumCPU(), 16))
	for i, name := range names {
		group.Go(func() error {
			sum, err := fileHash(ctx, filepath.Join(dir, name), cache)
			lines[i] = sum + "  " + name + "\n"
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return textHash(strings.Join(lines, "")), nil
}

// Shards returns the paths of all the files of a split GGUF model, and reports whether path names the first of one.
func Shards(path string) (paths []string, split bool) {
	m := firstShard.FindStringSubmatch(path)
	if m == nil {
		return nil, false
	}
	shards, _ := strconv.Atoi(m[2]) // They are digits.
	for i := range shards {
		paths = append(paths, fmt.Sprintf("%s-%05d-of-%s.gguf", m[1], i+1, m[2]))
	}
	return paths, true
}

// parts lists the files of a model that has several. dir is empty for a single file.
func parts(path string) (dir string, names []string, err error) {
	if names, split := Shards(filepath.Base(path)); split {
		return filepath.Dir(path), names, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", nil, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		// Stat follows links, which is all that a Hugging Face snapshot holds.
		info, err := os.Stat(filepath.Join(path, entry.Name()))
		if err == nil && info.Mode().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	if err == nil && len(names) == 0 {
		err = errors.New("the folder holds no files")
	}
	return path, names, err
}

func fileHash(ctx context.Context, path, cache string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	cached := filepath.Join(cache, textHash(fmt.Sprintf("%q %d %d", path, info.Size(), info.ModTime().UnixNano())))
	if sum, err := os.ReadFile(cached); err == nil && len(sum) == 2*sha256.Size && sum[0] != 0 {
		return string(sum), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", err
	}
	sum := hex.EncodeToString(h.Sum(nil))
	if os.MkdirAll(cache, 0o700) == nil {
		_ = os.WriteFile(cached, []byte(sum), 0o600) // If this fails, the next launch just hashes again.
	}
	return sum, nil
}

func textHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
