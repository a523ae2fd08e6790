package cli

import (
	"os"
	"path/filepath"

	"gainsay/events/store"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/outfile"
)

// checkDestination refuses, before any work is done, a path to write that would mislead or would destroy something: one
// named for another format, one of a store's own files, or a file that the command also uses. A folder in uses stands for the files in it.
func checkDestination(flag, path string, kind outfile.Kind, uses ...string) error {
	if path == "" || path == outfile.Stdout {
		return nil
	}
	if store.Owns(path) {
		return badinput.Errorf("name another file", "%s %s is part of a store", flag, path)
	}
	for _, used := range uses {
		if outfile.Same(path, used) || isFolder(used) && outfile.Same(path, filepath.Join(used, filepath.Base(path))) && exists(path) {
			return badinput.Errorf("name another file", "%s %s would replace a file that this command also uses", flag, path)
		}
	}
	return kind.CheckName(flag, path)
}

// checkStdout refuses --json beside a file that goes to standard output, since neither could then be read.
func (out Output) checkStdout(flag, path string) error {
	if out.JSON && (path == outfile.Stdout || path == os.Stdout.Name()) {
		return badinput.Errorf("leave out --json, or name a file", "--json and %s %s would both write to standard output", flag, path)
	}
	return nil
}
