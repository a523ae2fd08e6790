package container

import (
	"path"
	"strings"

	"gainsay/events"
)

// Mount is a volume of a container.
type Mount struct {
	// Source is a path on the host, perhaps relative, where Bind is true. Otherwise it is a volume's name, or empty.
	Source, Target string
	Bind, ReadOnly bool
}

// Mounts lists the container's -v and --mount flags.
func Mounts(c events.Container) (mounts []Mount) {
	for _, o := range optionsOf(c.RunArgs) {
		switch o.Name {
		case "--volume":
			mounts = append(mounts, parseVolume(o.Value))
		case "--mount":
			mounts = append(mounts, parseMount(o.Value))
		}
	}
	return mounts
}

func parseVolume(text string) Mount {
	source, rest, found := strings.Cut(text, ":")
	if !found {
		return Mount{Target: source}
	}
	target, modes, _ := strings.Cut(rest, ":")
	return Mount{
		Source: source, Target: target,
		Bind: strings.HasPrefix(source, "/") || strings.HasPrefix(source, "."), ReadOnly: strings.Contains(","+modes+",", ",ro,"),
	}
}

func parseMount(text string) (m Mount) {
	for field := range strings.SplitSeq(text, ",") {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "type":
			m.Bind = value == "bind"
		case "source", "src":
			m.Source = value
		case "target", "destination", "dst":
			m.Target = value
		case "readonly", "ro":
			m.ReadOnly = value != "false" && value != "0"
		}
	}
	return m
}

// HostPath translates a path inside the container to one on the host. It returns "" if no bind mount holds it.
func HostPath(c events.Container, inside string) (outside string) {
	if inside == "" {
		return ""
	}
	if workdir, _ := Value(c.RunArgs, "--workdir"); !path.IsAbs(inside) {
		inside = path.Join(workdir, inside)
	}
	deepest := 0
	for _, m := range Mounts(c) {
		target := path.Clean(m.Target) + "/"
		if rest, within := strings.CutPrefix(path.Clean(inside)+"/", target); within && len(target) > deepest {
			deepest, outside = len(target), ""
			if m.Bind {
				outside = path.Join(m.Source, rest)
			}
		}
	}
	return outside
}
