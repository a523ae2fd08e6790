package container

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/environ"
	"gainsay/internal/base/secret"
)

// Label marks a trial's container. Its value is that trial's alone.
const Label = "gainsay.trial"

// Name returns the name of the container whose label has that value.
func Name(token string) string { return "gainsay-" + token }

// Job is what runs in a container, with secrets still as ${secret:NAME}.
type Job struct {
	Command []string
	Env     map[string]string
	Unset   []string
	Port    string
}

// Placement is what a launcher settles about a container. The zero value gives a line for a person to run.
type Placement struct {
	// Runtime is used when the container names none.
	Runtime string
	// Image stands in for the container's, and names one build of it.
	Image string
	// Vendor is that of the GPUs to forward. With Only, the container gets Devices
	// and no others. Without, it gets all, unless its run_args choose for themselves.
	Vendor  string
	Only    bool
	Devices []Device
	// Token is the value of [Label]. Such a container stays until it is removed, so that it can say why it ended.
	Token string
}

// SharesNetwork reports whether the container has the host's own addresses.
func SharesNetwork(c events.Container) bool {
	network, _ := Value(c.RunArgs, "--network")
	return network == "host"
}

// clientVariables steer the runtime's client, so its environment cannot carry them for the container.
var clientVariables = strings.Fields(`PATH HOME TMPDIR LD_* DYLD_* DOCKER_* CONTAINER_* CONTAINERS_* PODMAN_* STORAGE_* REGISTRY_* XDG_* DBUS_*`)

// Line returns the `run` line of a job, and the variables to run it with. Those
// are the ones that hold a secret, which the line forwards by name alone. The
// job's Unset must be missing from its environment too.
func Line(c events.Container, job Job, p Placement) (words []string, env map[string]string, err error) {
	if err := Check(c); err != nil {
		return nil, nil, err
	}
	runtime := *cmp.Or(c.Runtime, new(cmp.Or(p.Runtime, Docker)))
	words = []string{runtime, "run"}
	if p.Token == "" {
		words = append(words, "--rm")
	}
	options := optionsOf(c.RunArgs)
	args, whole := Arguments(c, job.Command)
	options = slices.DeleteFunc(options, func(o Option) bool {
		return whole && o.Name == "--entrypoint" || p.Token != "" && o.Name == "--pull"
	})
	options, devices := p.forward(runtime, options)
	words = slices.Concat(words, wordsOf(options), devices)
	if whole {
		words = append(words, "--entrypoint=")
	}
	if p.Token != "" {
		words = append(words, "--name", Name(p.Token), "--label", Label+"="+p.Token)
	}
	if !SharesNetwork(c) {
		words = append(words, "-p", "127.0.0.1:"+job.Port+":"+job.Port)
	}
	variables, env, err := forwardVariables(runtime, job)
	return slices.Concat(words, variables, []string{cmp.Or(p.Image, c.Image)}, args), env, err
}

func forwardVariables(runtime string, job Job) (words []string, env map[string]string, err error) {
	env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(job.Env)) {
		if value := job.Env[name]; len(secret.Names(value)) == 0 {
			words = append(words, "-e", name+"="+value)
		} else {
			words, env[name] = append(words, "-e", name), value
		}
	}
	for _, name := range slices.AppendSeq(slices.Clone(job.Unset), maps.Keys(env)) {
		if environ.Matches(clientVariables, name) {
			return nil, nil, badinput.Errorf("Give it a plain value, which may be empty.", "%s steers %s itself, so for a container it cannot be unset or hold a secret", name, runtime)
		}
	}
	// Given a name that its own environment lacks, Docker takes it out of the image's.
	unset := "-e"
	if runtime == Podman {
		unset = "--unsetenv"
	}
	for _, name := range job.Unset {
		if _, set := job.Env[name]; !set {
			words = append(words, unset, name)
		}
	}
	return words, env, nil
}
