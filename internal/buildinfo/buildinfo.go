// Package buildinfo says which build of Gainsay is running.
package buildinfo

import "runtime/debug"

// Read returns the module's version, and its commit where the build recorded one.
func Read() (version string, commit *string) {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" {
		return "(devel)", nil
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
	return info.Main.Version, commit
}
