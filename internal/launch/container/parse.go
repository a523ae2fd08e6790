package container

import (
	"path"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
)

// Run is a `run` line taken apart.
type Run struct {
	Runtime string
	// Sudo says that the line went through sudo, which a launcher never does.
	Sudo  bool
	Image string
	Settings
	// Command is what runs inside, with its program first. The program is [EntrypointMark]
	// if the line relies on the entrypoint of an image that Gainsay does not know.
	Command []string
}

// Settings are the flags of `run`, grouped by what Gainsay does with them.
type Settings struct {
	// RunArgs are those that Gainsay passes on, as they were written.
	RunArgs []string
	// Env holds each -e NAME=value, and Inherited each -e NAME, whose value is the caller's.
	Env       map[string]string
	Inherited []string
	// EnvFiles are the files of --env-file, which stays in RunArgs.
	EnvFiles []string
	// Managed are those that a launcher replaces with its own, such as -d, --name and -p, as they were written.
	Managed []string
}

// Container returns the part of the line that a plan's container section holds.
func (r Run) Container() events.Container {
	return events.Container{Runtime: &r.Runtime, Image: r.Image, RunArgs: r.RunArgs, Managed: r.Managed}
}

// IsRun reports whether the words are a `docker run` or `podman run` line.
func IsRun(words []string) bool {
	_, verb := findRun(words)
	return verb > 0
}

// findRun returns the indexes of the runtime and of the word "run", after any wrapper such as sudo. verb is 0 if there is none.
func findRun(words []string) (runtime, verb int) {
	runtime = slices.IndexFunc(words, func(word string) bool { return slices.Contains(Runtimes, path.Base(word)) })
	for i := runtime + 1; runtime >= 0 && i < len(words); i++ {
		afterFlag := strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=")
		switch word := words[i]; {
		case word == "run":
			return runtime, i
		case word != "container" && !strings.HasPrefix(word, "-") && !afterFlag:
			return runtime, 0
		}
	}
	return runtime, 0
}

// ParseRun splits a line for which [IsRun] holds. The caller must first remove any leading NAME=value words.
func ParseRun(words []string) (Run, error) {
	runtime, verb := findRun(words)
	if verb == 0 {
		return Run{}, badinput.Errorf("Begin it with `docker run` or `podman run`.", "this line starts no container")
	}
	r := Run{Runtime: path.Base(words[runtime]), Sudo: runtime > 0 && path.Base(words[0]) == "sudo"}
	if runtime > 0 && !r.Sudo {
		return Run{}, badinput.Errorf("Remove it. What should wrap the server goes after the image.", "%s comes before %s, and would not reach into the container", path.Base(words[0]), r.Runtime)
	}
	if flag, _, _ := strings.Cut(words[runtime+1], "="); strings.HasPrefix(flag, "-") {
		return Run{}, badinput.Errorf("Remove it, and set the matching variable, such as DOCKER_HOST, where gainsay runs.", "%s is a flag of %s itself, which a plan cannot give", flag, r.Runtime)
	}
	options, rest, err := leadingOptions(words[verb+1:])
	if err != nil {
		return Run{}, err
	}
	if len(rest) == 0 {
		return Run{}, badinput.Errorf("Put the image after the flags of `run`.", "the line names no image")
	}
	r.Image, r.Settings = rest[0], Sort(options)
	r.Command = withEntrypoint(r.Container(), rest[1:])
	return r, Check(r.Container())
}

// Sort separates the options into flags that are passed on, variables, and flags that Gainsay manages.
func Sort(options []Option) Settings {
	s := Settings{RunArgs: []string{}, Env: map[string]string{}}
	for _, o := range options {
		switch {
		case o.Name == "--env":
			name, value, valued := strings.Cut(o.Value, "=")
			s.Inherited = slices.DeleteFunc(s.Inherited, func(earlier string) bool { return earlier == name })
			if valued {
				s.Env[name] = value
			} else {
				delete(s.Env, name)
				s.Inherited = append(s.Inherited, name)
			}
		case slices.Contains(managed, o.Name):
			s.Managed = append(s.Managed, o.Words...)
		default:
			s.RunArgs = append(s.RunArgs, o.Words...)
			if o.Name == "--env-file" {
				s.EnvFiles = append(s.EnvFiles, o.Value)
			}
		}
	}
	return s
}

// Check says why a launcher could not run a container, or reach the server in it.
func Check(c events.Container) error {
	if c.Runtime != nil && !slices.Contains(Runtimes, *c.Runtime) {
		return badinput.Errorf("Write docker or podman, or leave it out.", "the container runtime %.60q is not supported", *c.Runtime)
	}
	if !reference.MatchString(c.Image) {
		return badinput.Errorf("Write it as [REGISTRY/]NAME[:TAG][@DIGEST], such as vllm/vllm-openai:latest.", "the image is missing, or is not an image's name")
	}
	options, err := Options(c.RunArgs)
	for _, o := range options {
		switch {
		case o.Name == "--env" || slices.Contains(managed, o.Name):
			return badinput.Errorf("Remove it.", "run_args has %s, which Gainsay sets itself", o.Name)
		case o.Name == "--pod" || o.Name == "--network" && (o.Value == "none" || strings.HasPrefix(o.Value, "container:")):
			return badinput.Errorf("Remove it, or use --network host.", "with this %s the server's port cannot be published", o.Name)
		case o.Name == "--rootfs" || o.Name == "--help":
			return badinput.Errorf("Remove it.", "with %s no image is run", o.Name)
		}
	}
	return err
}
