package recipe

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/container"
	"gainsay/internal/launch/gpuenv"
)

// usualPort fills in {port} for an engine whose own default is not known.
const usualPort = 8000

// Deployment is a launch as its user would run it, with nothing in it that was chosen for a trial.
type Deployment struct {
	// Launch has no {port} left.
	Launch events.Launch
	// Outside is where clients reach it. Its host is empty if neither the line nor the engine says.
	Outside Address
	// Port is the one that the server itself listens on, which a container may publish as another.
	Port  int
	Notes []string
}

// Deploy puts a launch at the address of the user's own line, except for the parts that to names. Every trial ran at
// an address of Gainsay's choosing, so no variant's change to the address has been measured, and none is kept.
func Deploy(server events.Server, l events.Launch, to Address) (Deployment, error) {
	d, err := open(server, l)
	if err != nil {
		return Deployment{}, err
	}
	l.Env = maps.Collect(maps.All(l.Env))
	if server.URL != nil || d.engine.Serverless {
		if to != (Address{}) {
			return Deployment{}, ErrNoAddress()
		}
		if server.URL != nil {
			l = withPort(l, PortOf(*server.URL))
		}
		return Deployment{Launch: l}, nil
	}
	own, err := siteOf(server, l.Engine)
	if err != nil {
		return Deployment{}, err
	}
	out, listen := Deployment{Outside: to.or(own.outside)}, to.or(own.named)
	out.Port = out.Outside.Port
	if l.Container != nil {
		l.Container = new(*l.Container)
		l.Container.Managed = own.container.Managed
	}
	switch {
	case !ownNetwork(l) && own.isolated:
		if listen = out.Outside; l.Container != nil {
			*l.Container = container.Unpublish(*l.Container)
		}
	case !ownNetwork(l):
	case own.reachable:
		if listen, out.Port = own.named, own.port; to != (Address{}) {
			*l.Container = container.Publish(*l.Container, container.Mapping{Host: out.Outside.Host, Outer: out.Outside.Port, Inner: out.Port})
		}
	default:
		listen.Host = AnyAddress
		m := container.Mapping{Host: out.Outside.Host, Outer: out.Port, Inner: out.Port}
		if *l.Container = container.Publish(*l.Container, m); own.isolated && to.Host == "" {
			d.notef("run_args publish no port, so the recipe has -p %s; --host chooses another address", m)
		}
	}
	if MarksPort(server.Baseline) && WantedPort(server, server.Baseline) == 0 && to.Port == 0 && !own.reachable {
		d.notef("your line leaves {port} open, so the recipe has %d; --port chooses another", out.Port)
	}
	for _, file := range server.Configs {
		d.notef("the recipe does not read %s: the settings from it that still apply are written out as flags", file.Path)
	}
	d.listenAt(server, &l, listen)
	out.Launch = d.freeDevices(server.Baseline, withPort(l, strconv.Itoa(out.Port)))
	out.Notes = d.notes
	return out, nil
}

// ErrNoAddress refuses to move a launch whose address is not Gainsay's to set.
func ErrNoAddress() error {
	return badinput.Errorf("Print the line as it is, with plain 'gainsay recipe'.",
		"this session's command is no server whose address Gainsay sets, so it cannot be given another")
}

// site is where the user's own line serves.
type site struct {
	// named is what a launch has to say to listen where the line does, and port is the port that it then has.
	named Address
	port  int
	// outside is where clients reach it.
	outside   Address
	container events.Container
	// isolated says that it runs in a container with a network of its own, and reachable that the line also gives clients a way in.
	isolated, reachable bool
}

// siteOf reads the baseline's address, for a launch of the given engine.
func siteOf(server events.Server, engineName string) (site, error) {
	base := server.Baseline
	d, err := open(server, base)
	if err != nil {
		return site{}, err
	}
	s := site{named: d.address(base), isolated: ownNetwork(base)}
	s.outside = s.named.or(Address{d.engine.DefaultHost, cmp.Or(d.engine.DefaultPort, usualPort)})
	s.port = s.outside.Port
	listens := s.outside.Host
	if base.Container != nil {
		s.container = *base.Container
	}
	if s.isolated {
		network, _ := container.Value(s.container.RunArgs, "--network")
		s.reachable = container.Publishes(s.container) || !slices.Contains([]string{"", "bridge", "default"}, network)
		s.outside.Host = cmp.Or(s.named.Host, loopback)
		mappings := container.Mappings(s.container)
		i := slices.IndexFunc(mappings, func(m container.Mapping) bool { return m.Inner == s.port })
		if i < 0 && s.named.Port == 0 && len(mappings) > 0 {
			i = 0 // The line leaves its port open, or the image sets it.
		}
		if i >= 0 {
			m := mappings[i]
			s.port, s.outside, listens = m.Inner, Address{cmp.Or(m.Host, AnyAddress), cmp.Or(m.Outer, m.Inner)}, AnyAddress
		}
	}
	switch {
	case engineName != base.Engine: // Another engine has other defaults.
		s.named = Address{listens, s.port}
	case MarksPort(base):
		s.named.Port = s.port
	}
	return s, nil
}

func ownNetwork(l events.Launch) bool {
	return l.Container != nil && !container.SharesNetwork(*l.Container)
}

// freeDevices drops the line's choice of GPUs from a launch that takes more of them than the line did. Its trials ran without that choice too.
func (d *draft) freeDevices(base, l events.Launch) events.Launch {
	if l.GPUs == nil || base.GPUs == nil || *l.GPUs == *base.GPUs {
		return l
	}
	d.notef("the recipe was measured with gpus: %d, and your line with %d", *l.GPUs, *base.GPUs)
	maps.DeleteFunc(l.Env, func(name, devices string) bool {
		return gpuenv.Chooses(name) && devices != "all" && strings.Count(devices, ",")+1 < *l.GPUs
	})
	if l.Container != nil && *l.GPUs > *base.GPUs {
		l.Container = new(container.WithoutGPUs(*l.Container))
	}
	return l
}

// Command returns the words and variables that run the deployment. For a launch in a container, they are a whole `run` line.
func (p Deployment) Command(server events.Server, at container.Placement) (words []string, env map[string]string, err error) {
	l := p.Launch
	d, err := open(server, l)
	if err != nil {
		return nil, nil, err
	}
	if words, env, err = d.command(server, l.Env); err != nil || l.Container == nil {
		return words, env, err
	}
	return container.Line(*l.Container, container.Job{Command: words, Env: env, Unset: l.Unset}, at)
}
