package container

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/gpuenv"
)

// Device is a GPU, by its id and by its number on the host.
type Device struct {
	ID      string
	Ordinal int
}

var gpuDevice = regexp.MustCompile(`^(?:(?:nvidia|amd)\.com/gpu=|/dev/nvidia[0-9]|/dev/kfd|/dev/dri)`)

func (o Option) givesGPUs() bool {
	return o.Name == "--gpus" || o.Name == "--device" && gpuDevice.MatchString(o.Value)
}

var namedGPUs = regexp.MustCompile(`^(?:"?device=|nvidia\.com/gpu=)((?:(?:\d+|GPU-[\w-]+),?)+)"?$`)

// NamedGPUs returns the numbers or ids of the GPUs that a container's own flags choose, with commas between.
// It is empty if they choose none, or do so in another way, such as by a count.
func NamedGPUs(c events.Container) string {
	var lists []string
	for _, o := range optionsOf(c.RunArgs) {
		if named := namedGPUs.FindStringSubmatch(o.Value); o.givesGPUs() && named != nil {
			lists = append(lists, named[1])
		} else if o.givesGPUs() || o.Name == "--privileged" {
			return ""
		}
	}
	return strings.Join(lists, ",")
}

// forward returns the options to keep, and the arguments that give the container its GPUs.
func (p Placement) forward(runtime string, options []Option) (kept []Option, words []string) {
	has := func(name, prefix string) bool {
		return slices.ContainsFunc(options, func(o Option) bool {
			return o.Name == name && strings.HasPrefix(o.Value, prefix) && o.Value != "false"
		})
	}
	switch {
	case p.Only && len(p.Devices) == 0:
		// A vendor's runtime is dropped too, since it would add whatever GPUs the image's variables ask for.
		return slices.DeleteFunc(options, func(o Option) bool {
			return o.givesGPUs() || o.Name == "--runtime" && (o.Value == gpuenv.NVIDIA || o.Value == gpuenv.AMD)
		}), nil
	case !p.Only && slices.ContainsFunc(options, Option.givesGPUs):
		return options, nil
	}
	var ids, ordinals []string
	for _, d := range p.Devices {
		ids, ordinals = append(ids, d.ID), append(ordinals, strconv.Itoa(d.Ordinal))
	}
	var pin []string
	if p.Only {
		for _, pair := range gpuenv.Pin(p.Vendor, strings.Join(ordinals, ",")) {
			pin = append(pin, "-e", pair)
		}
	}
	all, cdi := !p.Only, runtime == Podman || has("--device", "nvidia.com/gpu=")
	switch {
	case p.Vendor == gpuenv.AMD:
		// With every device node inside, ROCm numbers the devices as it does on the host.
		words = []string{"--device", "/dev/kfd", "--device", "/dev/dri"}
		if runtime == Podman && !has("--group-add", "") {
			words = append(words, "--group-add", "keep-groups")
		}
		words = append(words, pin...)
	case p.Vendor != gpuenv.NVIDIA:
		return options, nil
	case all || has("--privileged", ""):
		// A privileged container sees every device whatever it is given, so only a variable pins it.
		if words = []string{"--gpus", "all"}; cdi {
			words = []string{"--device", "nvidia.com/gpu=all"}
		}
		words = append(words, pin...)
	case cdi:
		for _, ordinal := range ordinals {
			words = append(words, "--device", "nvidia.com/gpu="+ordinal)
		}
	default:
		// Docker reads the value as CSV, so the quotes are part of it.
		words = []string{"--gpus", `"device=` + strings.Join(ids, ",") + `"`}
	}
	return slices.DeleteFunc(options, Option.givesGPUs), words
}
