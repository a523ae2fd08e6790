package launcher

import (
	"path"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/environ"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/container"
)

// harmlessRunArgs give a container resources, but no access to the host. The launcher
// replaces any GPUs that they ask for with the slot's own.
var harmlessRunArgs = strings.Fields(`--shm-size=* --ulimit=* --memory=* --memory-swap=* --cpus=* --cpuset-cpus=* --cpuset-mems=* --init --read-only
	--gpus=* --device=nvidia.com/gpu=* --device=amd.com/gpu=* --device=/dev/kfd --device=/dev/dri --group-add=video --group-add=render
	--runtime=nvidia --pull=never --pull=missing`)

func (p *policy) checkPatterns() error {
	for _, pattern := range slices.Concat(p.AllowImages, p.AllowRunArgs) {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return badinput.Errorf("In a pattern, * stands for anything but a slash.", "%q is not a pattern of images or run flags", pattern)
		}
	}
	for _, pattern := range p.AllowRunArgs {
		if !strings.HasPrefix(pattern, "--") || strings.Contains(strings.SplitN(pattern, "=", 2)[0], " ") {
			return badinput.Errorf("Write its long name, and any value after =, such as --allow-run-arg=--volume=/models:/models:ro.", "--allow-run-arg: %q is not a run flag", pattern)
		}
	}
	return nil
}

// checkContainer checks the image, the run flags and the command inside. --entrypoint needs no check of its
// own, because it takes effect only as that command's first word.
func (p *policy) checkContainer(c events.Container, inside command) error {
	if err := errors.CombineErrors(p.checkValues(inside), p.checkSecrets(c.RunArgs)); err != nil || p == nil {
		return err
	}
	if err := container.Check(c); err != nil {
		return err
	}
	if !p.allowsImage(c.Image) {
		return errors.Newf("the image %.300q is not on the allow-list (a launcher permits it with --allow-image)", c.Image)
	}
	options, _ := container.Options(c.RunArgs)
	for _, o := range options {
		if given := o.String(); o.Name != "--entrypoint" && !p.allowsRunArg(given) {
			return errors.Newf("the run flag %.300q is not on the allow-list (a launcher permits it with --allow-run-arg)", given)
		}
	}
	for _, name := range inside.unset {
		if !argv.IsVariableName(name) {
			return errors.Newf("%.60q is not a variable's name", name)
		}
	}
	if word := inside.argv[0]; !slices.ContainsFunc(p.Allow, func(program string) bool { return word == program || word == path.Base(program) }) {
		return errNotAllowed(word)
	}
	return nil
}

func (p *policy) allowsRunArg(given string) bool {
	// In a path, * would also match "..", which leads out of the allowed folder.
	return !strings.Contains(given, "..") && environ.Matches(slices.Concat(harmlessRunArgs, p.AllowRunArgs), given)
}

// allowsImage lets a pattern without a tag stand for every tag, and one with a tag for that tag alone.
func (p *policy) allowsImage(image string) bool {
	return environ.Matches(p.AllowImages, image) || environ.Matches(p.AllowImages, container.Repository(image))
}
