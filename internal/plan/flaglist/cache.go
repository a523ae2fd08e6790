package flaglist

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gainsay/internal/base/diskcache"
)

// locate prints a package's folder without importing it. The current folder counts only under python -m.
const locate = `import sys
if sys.argv[2] != "module" and not sys.path[0]: del sys.path[0]
import importlib.util
print(importlib.util.find_spec(sys.argv[1]).submodule_search_locations[0])`

// cacheFile returns where a Python engine's help is kept, or "". A compiled engine answers at once, and is always asked.
//
// The file's name is a hash of the package's source files and of the distributions installed beside it, so it changes with
// an upgrade, an edit of an editable install, or a new plugin.
func (p *program) cacheFile(ctx context.Context) string {
	if p.python == "" {
		return ""
	}
	started := "script"
	if p.python == p.words[0] {
		started = "module"
	}
	found, err := output(ctx, []string{p.python, "-c", locate, p.engine.Help.Package, started}, p.dir, p.env)
	if err != nil {
		return ""
	}
	folder := strings.TrimSpace(found)
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q\n", p.words, folder)
	for _, pair := range p.env {
		if name, _, _ := strings.Cut(pair, "="); choosesPlugins(name) {
			fmt.Fprintln(sum, pair)
		}
	}
	beside, _ := os.ReadDir(filepath.Dir(folder))
	for _, entry := range beside {
		if filepath.Ext(entry.Name()) == ".dist-info" {
			fmt.Fprintln(sum, entry.Name())
		}
	}
	err = fs.WalkDir(os.DirFS(folder), ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(file) != ".py" {
			return err
		}
		info, err := os.Stat(filepath.Join(folder, file))
		if err == nil {
			fmt.Fprintln(sum, file, info.Size(), info.ModTime().UnixNano())
		}
		return err
	})
	if err != nil {
		return ""
	}
	cache, err := diskcache.Dir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "flags", fmt.Sprintf("%s-%x.txt", p.engine.Name, sum.Sum(nil)[:16]))
}

// writeCache saves a help text. Errors are ignored, since the engine can be asked again.
func writeCache(ctx context.Context, file, help string) {
	if file == "" {
		return
	}
	if unlock, err := diskcache.Lock(ctx, file); err == nil {
		defer unlock()
		_ = diskcache.WriteFile(file, []byte(help))
	}
}
