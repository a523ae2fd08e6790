package provision

import (
	"cmp"
	"os"
	"path/filepath"
)

// Installed returns the llama-server that [Engine] has installed earlier, or "". It makes no folder, not even the cache's.
func Installed() string {
	base, _ := os.UserCacheDir() // without one, nothing is found
	prefix := filepath.Join(cmp.Or(os.Getenv("GAINSAY_CACHE"), filepath.Join(base, "gainsay")), "engines", "llama.cpp")
	if path := filepath.Join(prefix, "bin", server); exists(filepath.Join(prefix, ".installed")) && exists(path) {
		return path
	}
	return ""
}
