package manifest

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gainsay/internal/base/secret"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/machine/host"
)

var (
	// written matches the flags, variables and JSON keys that name where a server writes.
	written = regexp.MustCompile(`(?i)(?:^|[-_. ])(?:cache|download|dump|logs?|offload|out|output|profiler?|save|storage|temp|tmp|tmpdir|trace|` +
		`hf_home|torch_home|xdg|ollama_models)(?:$|[-_. ])|^HOME `)
	// moduleName matches package.module.Class, which Python may find in the folder that it runs in.
	moduleName = regexp.MustCompile(`^([A-Za-z_]\w*)(?:\.\w+)+$`)
)

// hostPaths maps each path that a container needs to whether the server writes there.
type hostPaths map[string]bool

// mountPaths gives the container the host's files that the launch names, at the same paths, and read-only unless the server writes there.
func (v *service) mountPaths(s Source, e engine.Engine, command []string) {
	paths := v.namedPaths(s, e, command)
	if recipe.ReadsFolder(s.Plan, s.Launch) {
		v.options = append(v.options, container.Option{Name: "--workdir", Value: v.dir})
		// A script may read any file beside it, and without the folder there is no telling which words are paths.
		if !e.Spelling.Runs(command) || !s.Exists(v.dir) {
			paths.add(v.dir, false)
			v.notef("the plan's folder is mounted whole and read-only, since it is not known which of its files the server uses")
		}
	}
	if path.Ext(command[0]) == ".sh" && path.IsAbs(command[0]) {
		paths.add(path.Dir(command[0]), false)
	}
	model := e.ModelPath(command, v.env)
	if path.IsAbs(model) || strings.HasPrefix(model, "../") || model != "" && s.Exists(v.absolute(model)) {
		paths.add(v.absolute(model), false)
	} else if e.KnowsAddress() {
		v.notef("the model is not a file of the launch: mount the engine's cache, or the container has to fetch it")
	}
	for _, source := range slices.Sorted(maps.Keys(paths)) {
		mode := ":ro"
		if paths[source] {
			mode = ""
		}
		switch {
		case paths.covers(source, paths[source]):
		case strings.Contains(source, ":"):
			v.notef("a path with a colon is not mounted")
		default:
			v.options = append(v.options, container.Option{Name: "--volume", Value: source + ":" + source + mode})
		}
	}
	if s.Store != "" && paths.covers(s.Store, false) {
		v.options = append(v.options, container.Option{Name: "--volume", Value: s.Store})
		v.notef("an empty volume hides the store %s from the server", s.Store)
	}
}

// namedPaths finds the paths that exist among the launch's arguments and variables, also in lists, assignments and JSON.
func (v *service) namedPaths(s Source, e engine.Engine, command []string) hostPaths {
	paths := hostPaths{}
	look := func(name, value string) {
		try := func(key, part string) {
			if part != "" && !strings.HasPrefix(part, "//") && s.Exists(v.absolute(part)) {
				paths.add(v.absolute(part), written.MatchString(name+" "+key))
			}
		}
		try("", value)
		// A path may hold a space, or a space may end it.
		for _, separators := range []string{`=,:;"'`, `=,:;"' `} {
			key := ""
			for part := range strings.FieldsFuncSeq(value, func(c rune) bool { return strings.ContainsRune(separators, c) }) {
				try(key, part)
				if m := moduleName.FindStringSubmatch(part); m != nil && !s.Exists(v.absolute(part)) {
					try("", m[1])
					try("", m[1]+".py")
				}
				if strings.Contains(value, `"`+part+`":`) {
					key = part
				}
			}
		}
	}
	leading, flags := e.Spelling.Flags(command[1:])
	for _, word := range leading {
		look("", word)
	}
	for _, f := range flags {
		for _, value := range f.Values {
			look(f.Name, value)
		}
	}
	for name, value := range v.env {
		look(name, value)
	}
	return paths
}

func (p hostPaths) add(source string, writes bool) {
	if source = path.Clean(source); source == "/" || len(secret.Names(source)) > 0 {
		return
	}
	p[source] = p[source] || writes
	shards, _ := host.Shards(source)
	for _, shard := range shards {
		if shard != source {
			p.add(shard, false)
		}
	}
}

// covers reports whether a folder above a path is mounted, and is writable if the path has to be.
func (p hostPaths) covers(source string, writes bool) bool {
	for dir, writable := range p {
		if strings.HasPrefix(source, dir+"/") && (writable || !writes) {
			return true
		}
	}
	return false
}
