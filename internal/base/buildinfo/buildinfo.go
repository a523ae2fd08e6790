// Package buildinfo says which build of Gainsay is running.
package buildinfo

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker in a release's binaries.
var release string

// Read returns the build's version, and its commit where the build recorded one.
func Read() (version string, commit *string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	var revision, suffix string
	for _, s := range info.Settings {
		switch {
		case s.Key == "vcs.revision":
			revision = s.Value
		case s.Key == "vcs.modified" && s.Value == "true":
			suffix = "+modified"
		}
	}
	if revision != "" {
		commit = new(revision + suffix)
	}
	return cmp.Or(release, info.Main.Version, "(devel)"), commit
}

// Describe returns the version with what else a bug report needs, on one line.
func Describe() string {
	version, commit := Read()
	from := ""
	if commit != nil {
		from = "commit " + *commit + ", "
	}
	return fmt.Sprintf("%s (%s%s, %s/%s)", version, from, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
