package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/gpuenv"
	"gainsay/internal/launch/recipe"
)

// gpus are the devices that a server needs.
type gpus struct {
	// vendor is empty when the server needs no GPU.
	vendor string
	// ids are those that the launch chose, if it did.
	ids []string
	// count is 0 when the server takes all of the host's GPUs. onHost is how many the host had when it was measured.
	count, onHost int
	// needed is how many the engine's flags ask for, or 0 if they do not say.
	needed int
}

var (
	appleName  = regexp.MustCompile(`(?i)\bApple\b`)
	gpuIDs     = regexp.MustCompile(`device=((?:[0-9]+|(?:GPU|MIG)-[\w/-]+)(?:,(?:[0-9]+|(?:GPU|MIG)-[\w/-]+))*)`)
	gpuCount   = regexp.MustCompile(`^"?(?:.*count=)?([0-9]+)(?:$|[,"])`)
	amdDevices = regexp.MustCompile(`^(?:/dev/kfd|/dev/dri/?)(?::|$)`)
)

// takeGPUs works out which GPUs the server needs, and removes the options and variables that selected them.
func (v *service) takeGPUs(s Source, e engine.Engine) {
	g := &v.gpus
	if g.onHost = len(s.GPUs); g.onHost > 0 && !appleName.MatchString(s.GPUs[0].Name) {
		if g.vendor = nvidia; gpuenv.IsAMD(s.GPUs[0].Name) {
			g.vendor = amd
		}
	}
	v.options = slices.DeleteFunc(v.options, func(o container.Option) bool {
		id, cdi := strings.CutPrefix(o.Value, "nvidia.com/gpu=")
		switch {
		case o.Name == "--gpus":
			g.vendor = cmp.Or(g.vendor, nvidia)
			if m := gpuIDs.FindStringSubmatch(o.Value); m != nil {
				g.ids = append(g.ids, strings.Split(m[1], ",")...)
			} else if m := gpuCount.FindStringSubmatch(o.Value); m != nil {
				g.count, _ = strconv.Atoi(m[1]) // they are digits
			}
		case o.Name == "--device" && cdi:
			if g.vendor = nvidia; id != "all" {
				g.ids = append(g.ids, id)
			}
		case o.Name == "--device" && amdDevices.MatchString(o.Value) && (g.vendor == amd || slices.ContainsFunc(s.Launch.Container.RunArgs, isKFD)):
			g.vendor = amd
		default:
			return false
		}
		return true
	})
	// Inside a container the chosen devices are numbered from 0, so the variable would pick others.
	if chosen, set := v.env["CUDA_VISIBLE_DEVICES"]; set && g.vendor != amd && len(g.ids) == 0 && g.count == 0 {
		delete(v.env, "CUDA_VISIBLE_DEVICES")
		if g.vendor, g.ids = nvidia, strings.Split(chosen, ","); chosen == "" || chosen == "-1" {
			*g = gpus{}
		}
	}
	if n := s.Launch.GPUs; n != nil && *n != len(g.ids) && !s.Plan.Server.GPUsFromFlags {
		g.ids, g.count = nil, *n
	}
	if g.count = cmp.Or(len(g.ids), g.count); g.count > 0 {
		g.vendor = cmp.Or(g.vendor, nvidia)
	}
	// An engine takes one GPU unless it is told otherwise, which a script or a file may do.
	if n := e.GPUs(recipe.Flags(s.Plan.Server, s.Launch)); n > 1 || !recipe.PartlyUnseen(s.Plan.Server, s.Launch) {
		// Flags that ask for more than the launch had are for several machines.
		if had := cmp.Or(g.count, g.onHost); n <= had || had == 0 {
			g.needed = n
		}
	}
}

func isKFD(word string) bool { return strings.Contains(word, "/dev/kfd") }
