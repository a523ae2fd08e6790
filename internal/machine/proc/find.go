package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
)

// Find returns the file that a shell would run for name, if it were in dir and
// had env. [exec.LookPath] alone would use this process's folder and PATH.
func Find(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		path, err := executable(dir, name)
		return path, errors.Wrap(err, "finding the program")
	}
	search := os.Getenv("PATH")
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		if path, err := executable(dir, filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", errors.Wrapf(exec.ErrNotFound, "finding the program %s", name)
}

func executable(dir, path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}
