package recipe

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/argv"
)

// Address is where a server listens. A part that is not named is zero.
type Address struct {
	Host string
	Port int
}

// or fills in the parts that are not named.
func (a Address) or(other Address) Address {
	return Address{cmp.Or(a.Host, other.Host), cmp.Or(a.Port, other.Port)}
}

// address returns what the draft's flags and the launch's variables say of the address.
func (d *draft) address(l events.Launch) Address {
	e := d.engine
	host, _ := argv.Value(d.flags(), e.HostFlag)
	port, _ := argv.Value(d.flags(), e.PortFlags...)
	host, port = cmp.Or(host, l.Env[e.HostVariable]), cmp.Or(port, l.Env[e.PortVariable])
	if text := l.Env[e.AddressVariable]; text != "" {
		// It may be a URL, and may lack either part.
		if _, rest, found := strings.Cut(text, "://"); found {
			text = rest
		}
		host, _, _ = strings.Cut(text, "/")
		if name, number, err := net.SplitHostPort(host); err == nil {
			host, port = cmp.Or(name, AnyAddress), number
		}
	}
	number, err := strconv.ParseUint(port, 10, 16)
	// An unknown server's {port} says where the port goes, and any other port flag is for something else.
	if err != nil || !e.KnowsAddress() && MarksPort(l) {
		number = 0
	}
	return Address{strings.Trim(host, "[]"), int(number)}
}

// listenAt makes a launch name the parts of an address that are given, and no others. It changes only what differs,
// and leaves any {port} for the caller to fill in.
func (d *draft) listenAt(server events.Server, l *events.Launch, want Address) {
	e, have, marked := d.engine, d.address(*l), MarksPort(*l)
	if name := e.AddressVariable; name != "" {
		switch {
		case have == want:
		case want == Address{}:
			delete(l.Env, name)
		default:
			l.Env[name] = net.JoinHostPort(cmp.Or(want.Host, e.DefaultHost), strconv.Itoa(cmp.Or(want.Port, e.DefaultPort)))
		}
		return
	}
	if have.Host != want.Host && !d.give(server, l, []string{e.HostFlag}, e.HostVariable, want.Host) {
		d.notef("this server has no --host, so see to it that it listens on %s", want.Host)
	}
	if have.Port != want.Port && (e.AddsAddress || !marked) {
		port := ""
		if want.Port != 0 {
			port = strconv.Itoa(want.Port)
		}
		d.give(server, l, e.PortFlags, e.PortVariable, port)
	}
	l.Argv, l.EnvArgs = d.line.Words(), d.carried.Words()
}

// give sets one of the flags, or the variable that stands for them, and reports whether it could. An empty value removes them.
func (d *draft) give(server events.Server, l *events.Launch, flags []string, variable, value string) bool {
	switch {
	case value == "":
		delete(l.Env, variable)
		for _, name := range flags {
			d.remove(argv.Flag{Name: name})
		}
	case slices.ContainsFunc(flags, func(name string) bool { return d.set(name, value) }):
	case l.Env[variable] != "":
		l.Env[variable] = value
	default:
		return d.engine.AddsAddress && d.add(server, []string{flags[0], value}) == nil
	}
	return true
}
