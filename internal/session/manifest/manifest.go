// Package manifest turns a session's best launch into something to deploy: Compose services, a Kubernetes
// Deployment, or a systemd unit.
//
// The server gets every argument and value byte for byte, even where the format would normally expand it or read it as
// another type. Secrets appear only as references. Whatever cannot be carried over is named in a note. Gainsay
// measured only the launch, and never runs a manifest.
package manifest

import (
	"cmp"
	"fmt"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/wording"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
	"gainsay/internal/launch/gpuenv"
	"gainsay/internal/launch/recipe"
	"gainsay/projections/sharedstate"
)

// Source is a launch, what its session recorded of it, and what the user wants changed.
type Source struct {
	Plan   *events.Plan
	Launch events.Launch
	// Started is null for a launch that ran on the host.
	Started *events.ContainerStarted
	// GPUs are those of the host that it was measured on.
	GPUs []events.GPU
	Size Size

	// Address replaces the parts that it names of the address of the user's own line.
	recipe.Address
	// Image stands in for the launch's own, or for the engine's usual one.
	Image string
	// Replicas, unless it is 0, is how many to run, whatever Size says.
	Replicas int
	// User is the account that a systemd unit runs as, and LookPath finds a program as that user's shell does.
	User     string
	LookPath func(program string) (string, error)
	// Exists reports whether this machine has a path.
	Exists func(path string) bool
	// Store is the absolute path of the session's store, which a server must not see. It is empty for a store on NATS.
	Store string
}

// The vendors of GPUs.
const (
	nvidia = gpuenv.NVIDIA
	amd    = gpuenv.AMD
)

func takesHost(e engine.Engine, words []string) bool {
	_, found := argv.Value(e.Spelling.Parse(words).Flags, e.HostFlag)
	return found || e.KnowsAddress()
}

// image returns the image of a launch in a container, pinned to the build that was measured.
func (s Source) image() string {
	if s.Image == "" && s.Started != nil {
		return container.AtDigest(s.Launch.Container.Image, s.Started.Digest)
	}
	return cmp.Or(s.Image, s.Launch.Container.Image)
}

// service is a server as the formats need it.
type service struct {
	name, image string
	// program is empty where the image's ENTRYPOINT comes before args.
	program, args []string
	env           map[string]string
	// outside is where clients reach it, and port is the one that it listens on.
	outside recipe.Address
	port    int
	// managed are the user's flags of `run` that name, publish and restart the container.
	managed    []container.Option
	healthPath string
	gpus       gpus
	// options are flags of `run`, less those for the GPUs and the entrypoint. Their paths are absolute or start at dir.
	options []container.Option
	dir     string
	notes   []string
}

func (v *service) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(v.notes, note) {
		v.notes = append(v.notes, note)
	}
}

func (s Source) deploy() (engine.Engine, recipe.Deployment, error) {
	e, err := engine.Get(s.Launch.Engine)
	if err != nil {
		return e, recipe.Deployment{}, err
	}
	if e.Serverless || s.Plan.Server.URL != nil {
		return e, recipe.Deployment{}, recipe.ErrNoAddress()
	}
	at, err := recipe.Deploy(s.Plan.Server, s.Launch, s.Address)
	return e, at, err
}

func (s Source) newService(e engine.Engine, at recipe.Deployment) *service {
	v := &service{name: label(s.Plan.Name), outside: at.Outside, port: at.Port, healthPath: e.HealthPath, dir: s.Plan.Dir}
	if s.Size.Replicas > 0 {
		v.notef("%s", s.Size)
	}
	return v
}

// service works out what Compose and Kubernetes need. ownNetwork means that the container will have a network of its own
// whatever its run_args say, so the server must listen on every address.
func (s Source) service(ownNetwork bool) (*service, error) {
	e, at, err := s.deploy()
	if err != nil {
		return nil, err
	}
	v := s.newService(e, at)
	c, listen := at.Launch.Container, recipe.AnyAddress
	if c != nil && container.SharesNetwork(*c) && !ownNetwork {
		listen = cmp.Or(at.Outside.Host, listen)
	}
	command, env, err := recipe.BindAt(s.Plan.Server, s.Launch, listen, at.Port)
	if err != nil {
		return nil, err
	}
	if v.env = env; !takesHost(e, command) {
		v.notef("this server has no --host, so see to it that it listens on %s", listen)
	}
	if c == nil {
		err := v.containerize(s, e, command)
		v.noteUnreadConfig(s)
		return v, err
	}
	if v.options, err = container.Options(c.RunArgs); err != nil {
		return nil, err
	}
	if v.managed, err = container.Options(c.Managed); err != nil {
		return nil, err
	}
	if v.image = s.image(); s.Image != "" {
		v.notef("this image is not the one that was measured")
	} else if !strings.Contains(v.image, "@") {
		v.notef("the image has no recorded digest, so its tag may come to name another build")
	}
	if len(s.Launch.Unset) > 0 {
		v.notef("not translated: unsetting %s", strings.Join(s.Launch.Unset, ", "))
	}
	args, whole := container.Arguments(*c, command)
	if _, overridden := container.Value(c.RunArgs, "--entrypoint"); whole || overridden {
		v.program, args = command[:1], command[1:]
	}
	v.args, v.options = args, slices.DeleteFunc(v.options, func(o container.Option) bool { return o.Name == "--entrypoint" })
	v.takeGPUs(s, e)
	v.takeSize(s.Size)
	v.noteUnreadConfig(s)
	return v, nil
}

// noteUnreadConfig says which values stand in for what the launch's file of settings may set.
func (v *service) noteUnreadConfig(s Source) {
	file, has := recipe.ConfigFile(s.Plan.Server, s.Launch)
	if !has {
		return
	}
	gpus := "no GPU"
	if n := cmp.Or(v.gpus.needed, v.gpus.count); n > 0 {
		gpus = wording.Count(n, "GPU")
	} else if v.gpus.vendor != "" {
		gpus = fmt.Sprintf("every GPU of the host (%d)", max(v.gpus.onHost, 1))
	}
	address := net.JoinHostPort(cmp.Or(v.outside.Host, recipe.AnyAddress), strconv.Itoa(v.outside.Port))
	v.notef("%s (--config) was not read, so this assumes the address %s and %s, whatever the file sets", file, address, gpus)
	v.notef("give the file's address with --host and --port, check the GPUs against its parallelism, and mount any path that it names")
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// label makes a name that every format accepts.
func label(name string) string {
	name = strings.TrimLeft(notInLabel.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if name = strings.TrimRight(name[:min(len(name), 50)], "-"); name == "" || name == "plan" {
		return "llm"
	} else if name[0] < 'a' {
		return "llm-" + name
	}
	return name
}

// TakeBest fills in the source from a session's best launch, and from what the latest trial of that launch recorded.
func (s *Source) TakeBest(state *sharedstate.State) {
	s.Plan, s.Launch = state.Plan(), state.Best
	for _, attempt := range state.Attempts {
		for _, trial := range attempt.Trials {
			if trial.Ready.Known() && reflect.DeepEqual(trial.Launch, s.Launch) {
				s.Started, s.GPUs = trial.Started.Data.Container, attempt.Claim.Data.Host.GPUs
			}
		}
	}
}
