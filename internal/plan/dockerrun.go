package plan

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"gainsay/events"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
)

// dockerRunLine returns the words of `docker run` if the command is one, directly or through sh -c, and otherwise nil.
func dockerRunLine(words []string) []string {
	if container.IsRun(words) {
		return words
	}
	if i := slices.Index(words, "-c"); i >= 0 && i+1 < len(words) && container.IsRun(strings.Fields(words[i+1])) {
		return strings.Fields(words[i+1])
	}
	return nil
}

// refuseDockerRun refuses a command that starts a container itself, because Gainsay could neither configure nor stop it.
func (r *resolver) refuseDockerRun(key, envKey string, c argv.Command) error {
	line := dockerRunLine(c.Words)
	if line == nil {
		return nil
	}
	hint := "Put the image and the flags of `run` in container: {image, run_args}, and what follows the image in command."
	if run, err := container.ParseRun(c.Words); err == nil {
		hint = cmp.Or(r.containerSectionHint(key, envKey, run), hint)
	}
	return atKey(key+".command", hint, "this line starts a container, which the variants' variables would never reach, and which would outlive a crash")
}

// containerSectionHint returns the plan keys to write in place of a `docker run` line, or "" if they would show a
// credential.
func (r *resolver) containerSectionHint(key, envKey string, run container.Run) string {
	runArgs := slices.Concat(run.Managed, run.RunArgs)
	if r.checkWords(key, engine.Engine{}, slices.Concat([]string{run.Image}, runArgs, run.Command)) != nil {
		return ""
	}
	text := "Write this in its place:\n  container:\n    image: " + yamlText(run.Image)
	if run.Runtime != container.Docker {
		text += "\n    runtime: " + run.Runtime
	}
	if len(runArgs) > 0 {
		text += "\n    run_args: " + yamlText(argv.Join(runArgs))
	}
	text += "\n  command: " + yamlText(argv.Join(run.Command))
	env := r.containerEnv(run.Settings)
	if len(env) > 0 {
		text += "\n  " + envKey + ":"
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		text += "\n    " + name + ": " + yamlText(secret.Recorded(name, env[name]))
	}
	return text
}

// yamlText writes text on one line, in quotes where YAML needs them.
func yamlText(text string) string {
	written, err := yaml.Marshal(text)
	if line, rest, _ := strings.Cut(string(written), "\n"); err == nil && rest == "" {
		return line
	}
	return strconv.Quote(text)
}

// noteEnvNotPassed warns of variables that a plan's own `docker run` line does not pass on. Only a script, or a server at a
// url, may have such a line.
func (r *resolver) noteEnvNotPassed(who string, l events.Launch, env map[string]string) {
	line := dockerRunLine(l.Argv)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if line != nil && !slices.ContainsFunc(line, func(word string) bool { return strings.Contains(word, name) }) {
			r.notef("%s: %s will not reach the container unless the command has -e %[2]s", who, name)
		}
	}
}
