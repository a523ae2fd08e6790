package recipe

import (
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/base/badinput"
	"gainsay/internal/launch/argv"
	"gainsay/internal/launch/container"
)

// PortMark stands for the port in a launch's words and variables.
const PortMark = "{port}"

const loopback = "127.0.0.1"

func hasPort(s string) bool { return strings.Contains(s, PortMark) }

// MarksPort reports whether a launch has {port} anywhere.
func MarksPort(l events.Launch) bool {
	return slices.ContainsFunc(slices.Concat(l.Argv, l.EnvArgs, slices.Collect(maps.Values(l.Env))), hasPort)
}

// WantedPort returns the port that the user's line spells out, or 0.
func WantedPort(server events.Server, l events.Launch) int {
	d, err := open(server, l)
	if err != nil {
		return 0
	}
	return d.address(l).Port
}

// PortOf returns the port that a server's URL names or implies.
func PortOf(root string) string {
	u, err := url.Parse(root)
	switch {
	case err == nil && u.Port() != "":
		return u.Port()
	case strings.HasPrefix(root, "https:"):
		return "443"
	}
	return "80"
}

// Bind returns what runs: the server listens on loopback at port, {port} is
// filled in, and EnvArgs are folded into the ArgsEnv variable. The port is
// ignored for an engine without a server. A server at a URL keeps the address in
// its line, and {port} is the URL's. Secrets stay ${secret:NAME}. For a
// launch in a container it is a whole `run` line, as [container.Line] writes it.
func Bind(server events.Server, l events.Launch, port int) (words []string, env map[string]string, err error) {
	return Place(server, l, port, container.Placement{})
}

// BindAt gives the words and variables of the server itself, whatever it runs in, when it listens on host.
func BindAt(server events.Server, l events.Launch, host string, port int) (words []string, env map[string]string, err error) {
	return bind(server, l, host, strconv.Itoa(port))
}

// Preview is Bind before a port is chosen: {port} stands for it, unless the line wants one.
func Preview(server events.Server, l events.Launch) (words []string, env map[string]string, err error) {
	if port := WantedPort(server, l); port != 0 {
		return Bind(server, l, port)
	}
	return place(server, l, PortMark, container.Placement{})
}

func bind(server events.Server, l events.Launch, host, port string) (words []string, env map[string]string, err error) {
	d, err := open(server, l)
	if err != nil {
		return nil, nil, err
	}
	if len(l.Argv) == 0 {
		return nil, nil, badinput.Errorf("Set server.command.", "the launch has no program")
	}
	env = map[string]string{}
	maps.Copy(env, l.Env)
	if server.URL != nil {
		port = PortOf(*server.URL)
	} else if name := d.engine.AddressVariable; name != "" {
		env[name] = net.JoinHostPort(host, port)
	} else if err := d.setAddress(server, host, port, MarksPort(l)); err != nil {
		return nil, nil, err
	}
	if words, env, err = d.command(server, env); err != nil {
		return nil, nil, err
	}
	filled := withPort(events.Launch{Argv: words, Env: env}, port)
	return filled.Argv, filled.Env, nil
}

// command returns the draft's words, and the variables with its carried arguments folded into the ArgsEnv variable.
func (d *draft) command(server events.Server, variables map[string]string) (words []string, env map[string]string, err error) {
	env = maps.Collect(maps.All(variables))
	if server.ArgsEnv != nil {
		if env[*server.ArgsEnv], err = argv.JoinForVariable(d.carried.Words()); err != nil {
			return nil, nil, err
		}
	}
	return d.engine.WithOneModel(d.line).Words(), env, nil
}

// withPort fills in {port}.
func withPort(l events.Launch, port string) events.Launch {
	l.Argv, l.EnvArgs, l.Env = slices.Clone(l.Argv), slices.Clone(l.EnvArgs), maps.Clone(l.Env)
	for _, words := range [][]string{l.Argv, l.EnvArgs} {
		for i, word := range words {
			words[i] = strings.ReplaceAll(word, PortMark, port)
		}
	}
	for name, value := range l.Env {
		l.Env[name] = strings.ReplaceAll(value, PortMark, port)
	}
	return l
}

func (d *draft) setAddress(server events.Server, host, port string, marked bool) error {
	e := d.engine
	if e.Serverless {
		if marked {
			return badinput.Errorf("Remove {port}, or name the server's engine in server.engine.", "the engine %s has no server, so there is no {port}", e.Name)
		}
		return nil
	}
	hasHost, hasPortFlag := d.set(e.HostFlag, host), false
	// An unknown server's {port} says where the port goes, and any other port flag is for something else.
	for _, name := range e.PortFlags {
		if !hasPortFlag && (e.AddsAddress || !marked) {
			hasPortFlag = d.set(name, port)
		}
	}
	if !e.AddsAddress {
		if !marked && !hasPortFlag {
			return badinput.Errorf(
				"Write {port} where the server takes its port, in the command (--port {port}) or in a variable (PORT: \"{port}\"). For a script without a server, set engine: script.",
				"there is no way to tell this server its port")
		}
		return nil
	}
	var missing []string
	if !hasHost {
		missing = append(missing, e.HostFlag, host)
	}
	if !hasPortFlag {
		missing = append(missing, e.PortFlags[0], port)
	}
	return d.add(server, missing)
}

// set changes a flag's value wherever the flag is, and reports whether it is anywhere.
func (d *draft) set(name, value string) bool {
	var inLine, inVariable bool
	d.line.Flags, inLine = d.engine.Spelling.Set(d.line.Flags, name, value)
	d.carried.Flags, inVariable = d.engine.Spelling.Set(d.carried.Flags, name, value)
	return inLine || inVariable
}
