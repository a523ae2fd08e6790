package scaffold

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"gainsay/internal/base/badinput"
	"gainsay/internal/base/diskcache"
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
	if err := writeSchema(filepath.Dir(path)); err != nil {
		return badinput.Mark(err, hint)
	}
	return badinput.Mark(errors.Wrap(diskcache.WriteFile(path, []byte(text)), "writing the plan"), hint)
}

func writeSchema(dir string) error {
	schema, err := schemas.Files.ReadFile("plan.json")
	if err == nil {
		err = diskcache.WriteFile(filepath.Join(dir, SchemaFile), schema)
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
