package flaglist

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/environ"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/machine/proc"
)

// program is an installed engine, ready to be asked.
type program struct {
	engine engine.Engine
	// words is the command to which the help flag is appended.
	words []string
	// python is the interpreter that it runs in, if it is Python and that is known.
	python string
	dir    string
	env    []string
}

var (
	// A wrapper such as taskset only changes where a program runs, so it is skipped along with its flags and their operands.
	schedulingWord = regexp.MustCompile(`^(?:(?:.*/)?(?:taskset|numactl|nice|chrt|nohup|stdbuf)|-.*|[0-9][0-9a-fx,:-]*|all)$`)
	// Installers write the interpreter on the first line, or on the second when its path is long.
	interpreter = regexp.MustCompile(`^#!(?:/usr/bin/env +)?(\S*python[0-9.]*t?)\s|^#!/bin/sh\n'''exec' ["']?([^"'\n]*python[0-9.]*t?)["' ]`)
)

// whyNotLocal says why a plan's engines cannot be asked on this machine, whatever their commands. It is "" when they can.
func whyNotLocal(s events.Server) string {
	switch {
	case s.ArgsEnv != nil:
		return "they travel in " + *s.ArgsEnv + " to a launch script"
	case s.URL != nil:
		return "the server starts elsewhere"
	case len(s.Requires.Labels) > 0:
		return "server.requires may choose another machine"
	}
	return ""
}

// recognise returns the engine that a launch starts, or else the reason why it cannot be asked.
func recognise(launch events.Launch, dir string, inherited []string) (p *program, reason string) {
	e, err := engine.Get(launch.Engine)
	switch {
	case err != nil || len(e.Help.Flags) == 0:
		return nil, "there is no way to ask the engine " + launch.Engine + " for them"
	case launch.Container != nil:
		return nil, "the engine is in a container"
	}
	const wrapped = "the command starts the engine through another program or a script"
	line := e.Spelling.Parse(launch.Argv)
	start := slices.IndexFunc(line.Program, func(word string) bool { return !schedulingWord.MatchString(word) })
	if start < 0 || !e.Spelling.Runs(launch.Argv) {
		return nil, wrapped
	}
	words := line.Program[start:]
	module := isModule(words)
	if len(words) > 1 && !module {
		return nil, wrapped
	}
	p = &program{engine: e, words: slices.Clone(words), dir: dir, env: environment(launch, inherited)}
	if p.words[0], err = proc.Find(words[0], dir, p.env); err != nil {
		return nil, "the engine is not installed on this machine"
	}
	if module {
		p.python = p.words[0]
	} else if script := scriptText(p.words[0]); script != nil {
		if !isEntryPoint(script, e.Help.Package) {
			return nil, path.Base(words[0]) + " is a script, which might start a server when asked"
		}
		match := interpreter.FindSubmatch(script)
		p.python = string(match[1]) + string(match[2])
	}
	if len(line.Positional) > 0 {
		if !slices.Contains(e.Help.Verbs, line.Positional[0]) {
			return nil, "the command is not the engine's usual way to serve"
		}
		p.words = append(p.words, line.Positional[0])
	}
	return p, ""
}

// isModule reports whether the words are python -m NAME, with nothing but the interpreter's switches between.
func isModule(words []string) bool {
	n := len(words)
	runsOtherCode := func(word string) bool { return word == "-c" || !strings.HasPrefix(word, "-") }
	return n > 2 && argv.IsPython(words[0]) && words[n-2] == "-m" && !slices.ContainsFunc(words[1:n-2], runsOtherCode)
}

// An entry point is a few lines long.
const entryPointBytes = 1024

// scriptText returns the start of a script, and nil for a compiled program.
func scriptText(file string) []byte {
	f, err := os.Open(file)
	if err != nil {
		return nil // only a compiled program runs without being readable
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, entryPointBytes))
	if bytes.IndexByte(text, 0) >= 0 && !bytes.HasPrefix(text, []byte("#!")) {
		return nil
	}
	return text
}

// isEntryPoint reports whether a script is the stub that a Python installer writes for a package's command.
func isEntryPoint(script []byte, pkg string) bool {
	return pkg != "" && len(script) < entryPointBytes && interpreter.Match(script) &&
		bytes.Contains(script, []byte("\nfrom "+pkg+".")) && bytes.Contains(script, []byte("sys.exit("))
}

// environment returns the variables to ask the engine with. It drops secrets, and the engine's own settings, since an
// invalid one could stop it from printing its help.
func environment(launch events.Launch, inherited []string) []string {
	setting := func(name string) bool { return engine.IsEngineVariable(name) && !choosesPlugins(name) }
	env := environ.Without(inherited, func(name string) bool {
		return engine.IsEngineVariable(name) || slices.Contains(launch.Unset, name)
	})
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		if value := launch.Env[name]; !setting(name) && len(secret.Names(value)) == 0 && !strings.Contains(value, recipe.PortMark) {
			env = append(env, name+"="+value)
		}
	}
	return append(env, "NO_COLOR=1", "PYTHON_COLORS=0")
}

// choosesPlugins reports whether a variable can change which flags there are.
func choosesPlugins(name string) bool {
	return strings.HasSuffix(name, "_PLUGINS") || strings.HasSuffix(name, "_ENTRYPOINTS")
}
