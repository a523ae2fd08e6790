package manifest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/gpuenv"
)

// Size is the deployment that a session's capacity calls for. The zero Size says nothing.
type Size struct {
	// Replicas is how many serve TargetRate requests a second. GPUs is what each of them takes.
	Replicas, GPUs int
	TargetRate     float64
}

// String says what the target takes.
func (s Size) String() string {
	text := fmt.Sprintf("the target of %g requests/s takes %s", s.TargetRate, wording.Count(s.Replicas, "replica"))
	switch {
	case s.GPUs == 0:
		return text
	case s.Replicas == 1:
		return text + " with " + wording.Count(s.GPUs, "GPU")
	}
	return fmt.Sprintf("%s with %s each, %d GPUs in all", text, wording.Count(s.GPUs, "GPU"), s.GPUs*s.Replicas)
}

// replica is one of several copies of a server on a host.
type replica struct {
	// port is where clients reach it.
	port int
	// gpus holds the numbers or ids of its devices.
	gpus []string
}

// usualHostGPUs is the size of a host when the session recorded none with GPUs.
const usualHostGPUs = 8

// takeSize asks for the GPUs that the capacity was reckoned with.
func (v *service) takeSize(size Size) {
	if g := &v.gpus; size.GPUs > 0 {
		if g.vendor, g.needed = cmp.Or(g.vendor, nvidia), size.GPUs; len(g.ids) < g.needed {
			g.ids = nil
		}
	}
}

// sideBySide gives each replica that one host runs its own port and GPUs. It returns nil for a single replica, which keeps
// the address and the GPUs of the user's line.
func (v *service) sideBySide(s Source) ([]replica, error) {
	g, each := v.gpus, 0
	if g.vendor != "" {
		each = cmp.Or(g.needed, g.count, g.onHost, 1)
	}
	n := s.Replicas
	if n == 0 {
		n = v.spread(s.Size.Replicas, each)
	}
	if n <= 1 {
		return nil, nil
	}
	first, last := v.outside.Port, v.outside.Port+n-1
	if last > math.MaxUint16 {
		return nil, badinput.Errorf("Give a lower --port.", "%d replicas from port %d on would need port %d", n, first, last)
	}
	devices := g.ids
	if len(devices) == 0 {
		devices = gpuenv.Chosen(v.env)
	}
	if len(devices) < n*each {
		devices = nil
		for i := range n * each {
			devices = append(devices, strconv.Itoa(i))
		}
	}
	replicas := make([]replica, n)
	for i := range replicas {
		replicas[i] = replica{first + i, devices[i*each : (i+1)*each]}
	}
	v.notef("the %d replicas serve on ports %d to %d, so put a load balancer in front of them", n, first, last)
	if each == 0 {
		v.notef("they share this host's CPUs, which one server had to itself when it was measured")
	} else {
		v.notef("they take the GPUs %s", strings.Join(devices[:n*each], ", "))
	}
	return replicas, nil
}

// spread divides the replicas evenly among as few hosts as they fit on, and returns how many each host runs.
// A server without GPUs was measured with a whole host.
func (v *service) spread(replicas, gpusEach int) int {
	fit := 1
	if gpusEach > 0 {
		fit = max(cmp.Or(v.gpus.onHost, usualHostGPUs)/gpusEach, 1)
	}
	if replicas <= fit {
		return replicas
	}
	hosts := (replicas + fit - 1) / fit
	n := (replicas + hosts - 1) / hosts
	v.notef("a host like the one measured holds %s, so run this on %d hosts, with %d on each; --replicas sets another number for a host",
		wording.Count(fit, "replica"), hosts, n)
	return n
}

// publishOnly drops the published ports other than the server's, which only one replica could have.
func (v *service) publishOnly(managed []container.Option, inner int) []container.Option {
	return slices.DeleteFunc(managed, func(o container.Option) bool {
		mapped := container.Mappings(events.Container{Managed: o.Words})
		other := o.Name == "--publish" && (len(mapped) == 0 || mapped[0].Inner != inner)
		if other {
			v.notef("-p %s is left out, because replicas cannot share a port", o.Value)
		}
		return other
	})
}
