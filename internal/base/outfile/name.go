package outfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gainsay/internal/base/badinput"
)

// Kind is a format that a file is written in.
type Kind struct {
	Name string
	// Extensions are those that suit it, the usual one first.
	Extensions []string
}

// telling lists the extensions that say what a file holds. Any other suits every format.
var telling = strings.Fields(".html .htm .md .markdown .txt .json .jsonl .ndjson .csv .tsv .parquet .xlsx .pdf .png .svg .xml " +
	".yaml .yml .toml .sh .py .tar .tgz .gz .bz2 .xz .zst .zip .gguf .safetensors .creds")

// Extension returns a path's extension in lower case.
func Extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// CheckName refuses a path whose extension promises another format.
func (k Kind) CheckName(flag, path string) error {
	extension := Extension(path)
	if !slices.Contains(telling, extension) || slices.Contains(k.Extensions, extension) {
		return nil
	}
	return badinput.Errorf("end the name in "+k.Extensions[0], "%s %s: the output is %s, which does not belong in a %s file", flag, path, k.Name, extension)
}

// Same reports whether writing to path would replace the file at other, or one that is about to be written there.
func Same(path, other string) bool {
	if path == "" || other == "" || path == Stdout || other == Stdout {
		return false
	}
	if info, err := os.Stat(path); err == nil {
		return info.Mode().IsRegular() && sameFile(path, other)
	}
	path, _ = followLinks(path)
	other, _ = followLinks(other)
	return filepath.Base(path) == filepath.Base(other) && sameFile(filepath.Dir(path), filepath.Dir(other))
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
