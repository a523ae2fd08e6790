package scaffold

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/diskcache"
	"gainsay/internal/base/outfile"
	"gainsay/schemas"
)

// SchemaFile is the copy of the plan's schema that editors read.
const SchemaFile = "gainsay-plan.schema.json"

// Write writes a plan, and beside it the schema that it names.
func Write(path, text string, force bool) error {
	const hint = "Name a file that you can write with -o."
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return badinput.Mark(errors.Wrap(err, "making the plan's folder"), hint)
	}
	if _, err := os.Lstat(path); !force && !errors.Is(err, fs.ErrNotExist) {
		return badinput.Errorf("Add --force to replace it, or name another file with -o.", "%s exists already", path)
	}
	// No editor reads a plan from a device or a pipe.
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		if err := writeSchema(filepath.Dir(path)); err != nil {
			return err
		}
	}
	return outfile.WriteText(path, os.Stdout, []byte(text))
}

func writeSchema(dir string) error {
	schema, err := schemas.Files.ReadFile("plan.json")
	if err == nil {
		err = outfile.WriteText(filepath.Join(dir, SchemaFile), nil, schema)
	}
	return errors.Wrap(err, "writing the plan's schema")
}

// CachedSchema returns the address of a schema for a plan that has no folder yet.
func CachedSchema() (string, error) {
	dir, err := diskcache.Dir()
	if err == nil {
		err = writeSchema(dir)
	}
	if err != nil {
		return "", err
	}
	return (&url.URL{Scheme: "file", Path: filepath.Join(dir, SchemaFile)}).String(), nil
}
