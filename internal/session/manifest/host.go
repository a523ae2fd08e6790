package manifest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/secret"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/recipe"
)

// hostVariables say where the host keeps its programs, which would hide the image's own.
var hostVariables = strings.Fields("DYLD_LIBRARY_PATH LD_LIBRARY_PATH LD_PRELOAD PATH PYTHONHOME VIRTUAL_ENV")

func usualImage(e engine.Engine, vendor string) string {
	switch vendor {
	case nvidia:
		return e.Image.NVIDIA
	case amd:
		return e.Image.AMD
	}
	return e.Image.Default
}

// containerize puts a launch that ran on the host into an image.
func (v *service) containerize(s Source, e engine.Engine, command []string) error {
	v.takeGPUs(s, e)
	if v.image = cmp.Or(s.Image, usualImage(e, v.gpus.vendor)); v.image == "" {
		return badinput.Errorf(strings.TrimSpace("Name one that holds the server with --image. "+e.Image.Advice),
			"this session ran no container, and no image is known for the engine %s here", e.Name)
	}
	if s.Image == "" {
		v.notef("the launch was measured outside a container, and this is only the engine's usual image: pin the version that was measured with --image")
	} else {
		v.notef("the launch was measured outside a container, and not in this image")
	}
	for _, name := range hostVariables {
		if _, set := v.env[name]; set {
			delete(v.env, name)
			v.notef("%s is left out, because it describes the host", name)
		}
	}
	command = v.asInImage(e, command)
	v.mountPaths(s, e, command)
	if v.args, _ = container.Arguments(events.Container{Image: v.image}, command); len(v.args) == len(command) {
		v.program, v.args = command[:1], command[1:]
	}
	if e.Image.SharesMemory {
		v.options = append(v.options, container.Option{Name: "--ipc", Value: "host"})
	}
	return nil
}

// asInImage rewrites a known engine's command to use its bare program name, dropping the host's wrappers and virtual
// environments.
func (v *service) asInImage(e engine.Engine, command []string) []string {
	if !e.Spelling.Runs(command) {
		return command
	}
	n := len(e.Spelling.Parse(command).Program)
	program := []string{path.Base(command[n-1])}
	if n > 2 && command[n-2] == "-m" {
		program = []string{"python3", "-m", command[n-1]}
	}
	if n > len(program) {
		v.notef("what came before %s on the host is left out", program[len(program)-1])
	}
	return append(program, command[n:]...)
}

// mountPaths gives the container the host's files that the launch names, at the same paths.
func (v *service) mountPaths(s Source, e engine.Engine, command []string) {
	var mounted []string
	mount := func(source, mode string) {
		covered := slices.ContainsFunc(mounted, func(dir string) bool { return strings.HasPrefix(source+"/", dir+"/") })
		if source == "/" || covered || len(secret.Names(source)) > 0 {
			return
		}
		if strings.Contains(source, ":") {
			v.notef("a path with a colon is not mounted")
			return
		}
		mounted = append(mounted, source)
		v.options = append(v.options, container.Option{Name: "--volume", Value: source + ":" + source + mode})
	}
	if recipe.ReadsFolder(s.Plan, s.Launch) {
		mount(s.Plan.Dir, "")
		v.options = append(v.options, container.Option{Name: "--workdir", Value: s.Plan.Dir})
	}
	if path.Ext(command[0]) == ".sh" && path.IsAbs(command[0]) {
		mount(path.Dir(command[0]), "") // A script may read the files beside it.
	}
	model := e.ModelPath(command, v.env)
	if strings.HasPrefix(model, "../") {
		model = path.Join(s.Plan.Dir, model)
	}
	switch {
	case path.IsAbs(model) && path.Ext(model) == ".gguf" && path.Dir(model) != "/":
		mount(path.Dir(model), ":ro") // A model may be in several parts.
	case path.IsAbs(model):
		mount(path.Clean(model), ":ro")
	case e.KnowsAddress() && (model == "" || !s.Exists(path.Join(s.Plan.Dir, model))):
		v.notef("the model is not a file of the launch: mount the engine's cache, or the container has to fetch it")
	}
	for _, word := range slices.Concat(command[1:], slices.Sorted(maps.Values(v.env))) {
		if value := word[strings.Index(word, "=")+1:]; path.IsAbs(value) && s.Exists(value) {
			mount(path.Clean(value), "")
		}
	}
}
