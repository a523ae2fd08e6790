// Package manifest turns a session's best launch into something to deploy: a command line for another address, a
// Compose service, or a Kubernetes Deployment.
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
	"gainsay/internal/base/badinput"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/engine"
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

	// Host and Port default to those of the user's own line.
	Host string
	Port int
	// Image stands in for the launch's own, or for the engine's usual one.
	Image string
	// Exists reports whether this machine has a path.
	Exists func(path string) bool
}

// The vendors of GPUs.
const (
	nvidia = "nvidia"
	amd    = "amd"
)

const (
	loopback   = "127.0.0.1"
	everywhere = "0.0.0.0"
)

// defaultPort is used when the server's own port is not known.
const defaultPort = 8000

// address returns the engine, with where it should be reached. The host is empty when nobody has named one.
func (s Source) address() (e engine.Engine, host string, port int, err error) {
	if e, err = engine.Get(s.Launch.Engine); err != nil {
		return e, "", 0, err
	}
	if e.Serverless || s.Plan.Server.URL != nil {
		return e, "", 0, badinput.Errorf("Print the line as it ran, with plain 'gainsay recipe'.",
			"this session's command is no server whose address Gainsay sets, so it cannot be given another")
	}
	host, _ = argv.Value(e.Spelling.Parse(slices.Concat(s.Launch.Argv, s.Launch.EnvArgs)).Flags, e.HostFlag)
	port = recipe.WantedPort(s.Plan.Server, s.Launch)
	if own, set := s.Launch.Env[e.AddressVariable]; set {
		host = own[strings.LastIndex(own, "/")+1:]
		if name, number, err := net.SplitHostPort(host); err == nil {
			host = name
			port, _ = strconv.Atoi(number) // {port} gives 0, which means unknown
		}
	}
	if s.Launch.Container != nil && !container.SharesNetwork(*s.Launch.Container) {
		host = "" // That was an address inside the container.
	}
	return e, cmp.Or(strings.Trim(s.Host, "[]"), host), cmp.Or(s.Port, port, e.DefaultPort, defaultPort), nil
}

// Line returns the launch as a command for the host, at the source's address.
func (s Source) Line() (words []string, env map[string]string, notes []string, err error) {
	e, host, port, err := s.address()
	if err != nil {
		return nil, nil, nil, err
	}
	host = cmp.Or(host, loopback)
	c, listen := s.Launch.Container, host
	if c != nil && !container.SharesNetwork(*c) {
		listen = everywhere
	}
	if words, env, err = recipe.BindAt(s.Plan.Server, s.Launch, listen, port); err != nil {
		return nil, nil, nil, err
	}
	if s.Host != "" && !takesHost(e, words) {
		notes = append(notes, hostNote(listen))
	}
	if c == nil {
		return words, env, notes, nil
	}
	at, number := container.Placement{Image: s.image()}, strconv.Itoa(port)
	if s.Started != nil {
		at.Runtime, at.Vendor = s.Started.Runtime, ptr.Value(s.Started.Vendor)
	}
	words, env, err = container.Line(*c, container.Job{Command: words, Env: env, Unset: s.Launch.Unset, Port: number}, at)
	if i := slices.Index(words, loopback+":"+number+":"+number); i >= 0 {
		words[i] = published(host, port)
	}
	return words, env, notes, err
}

func takesHost(e engine.Engine, words []string) bool {
	_, found := argv.Value(e.Spelling.Parse(words).Flags, e.HostFlag)
	return found || e.KnowsAddress()
}

func hostNote(host string) string {
	return "this server has no --host, so see to it that it listens on " + host
}

// published writes a port mapping for `docker run -p`, which takes an IP address or no address, but not a host name.
func published(host string, port int) string {
	if host == "localhost" {
		host = loopback
	}
	if ip := net.ParseIP(host); ip == nil || ip.IsUnspecified() {
		return fmt.Sprintf("%d:%[1]d", port)
	}
	return net.JoinHostPort(host, strconv.Itoa(port)) + ":" + strconv.Itoa(port)
}

// image returns the image of a launch in a container, pinned to the build that was measured.
func (s Source) image() string {
	if s.Image == "" && s.Started != nil {
		return container.AtDigest(s.Launch.Container.Image, s.Started.Digest)
	}
	return cmp.Or(s.Image, s.Launch.Container.Image)
}

// service is a server in a container, as both formats need it.
type service struct {
	name, image string
	// program is empty where the image's ENTRYPOINT comes before args.
	program, args []string
	env           map[string]string
	host          string
	port          int
	healthPath    string
	gpus          gpus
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

// service works out what both formats need. ownNetwork means that the container will have a network of its own
// whatever its run_args say, so the server must listen on every address.
func (s Source) service(ownNetwork bool) (*service, error) {
	e, host, port, err := s.address()
	if err != nil {
		return nil, err
	}
	v := &service{name: label(s.Plan.Name), host: host, port: port, healthPath: e.HealthPath, dir: s.Plan.Dir}
	c, listen := s.Launch.Container, everywhere
	if c != nil && container.SharesNetwork(*c) && !ownNetwork {
		listen = cmp.Or(host, everywhere)
	}
	command, env, err := recipe.BindAt(s.Plan.Server, s.Launch, listen, port)
	if err != nil {
		return nil, err
	}
	if v.env = env; !takesHost(e, command) {
		v.notef("%s", hostNote(listen))
	}
	if c == nil {
		return v, v.containerize(s, e, command)
	}
	if v.options, err = container.Options(c.RunArgs); err != nil {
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
	v.takeGPUs(s)
	return v, nil
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// label makes a name that Compose and Kubernetes both accept.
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
