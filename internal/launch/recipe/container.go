package recipe

import (
	"cmp"
	"strconv"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/container"
)

// AnyAddress is where a server listens in a container that has a network of its own.
const AnyAddress = "0.0.0.0"

// MergeContainer returns the stack's container settings, overridden by those that a variant sets. Either may be nil.
func MergeContainer(stack, variant *events.Container) *events.Container {
	if variant == nil {
		return stack
	}
	merged := *cmp.Or(stack, &events.Container{RunArgs: []string{}})
	merged.Runtime, merged.Image = cmp.Or(variant.Runtime, merged.Runtime), cmp.Or(variant.Image, merged.Image)
	if variant.RunArgs != nil {
		merged.RunArgs = variant.RunArgs
	}
	if merged.Managed == nil {
		merged.Managed = variant.Managed
	}
	return &merged
}

// Inside is Bind without the `run` line around a launch in a container: the server's own words and variables.
func Inside(server events.Server, l events.Launch, port int) (words []string, env map[string]string, err error) {
	return BindAt(server, l, hostOf(l), port)
}

func hostOf(l events.Launch) string {
	if ownNetwork(l) {
		return AnyAddress
	}
	return loopback
}

// Place is Bind with a launcher's choices for the launch's container, if it has one: the runtime, the image and the devices.
func Place(server events.Server, l events.Launch, port int, p container.Placement) (words []string, env map[string]string, err error) {
	return place(server, l, strconv.Itoa(port), p)
}

func place(server events.Server, l events.Launch, port string, p container.Placement) (words []string, env map[string]string, err error) {
	if words, env, err = bind(server, l, hostOf(l), port); err != nil || l.Container == nil {
		return words, env, err
	}
	return container.Line(*l.Container, container.Job{Command: words, Env: env, Unset: l.Unset, Port: port}, p)
}

// Portable is the placement for a line that repeats a trial on any similar machine. It names the image by its digest, and no particular device.
func Portable(started *events.ContainerStarted) (p container.Placement) {
	if started == nil {
		return p
	}
	return container.Placement{Runtime: started.Runtime, Image: container.AtDigest(started.Image, started.Digest), Vendor: ptr.Value(started.Vendor)}
}
