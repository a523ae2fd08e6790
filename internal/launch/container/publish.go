package container

import (
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
)

// Mapping publishes one TCP port of a container, as -p does.
type Mapping struct {
	// Host is empty for every address of the machine, and Outer is 0 where the runtime picks the port.
	Host         string
	Outer, Inner int
}

var mapping = regexp.MustCompile(`^(?:(?:(.*):)?([0-9]*):)?([0-9]+)(?:/tcp)?$`)

// String writes the value of -p, which takes an IP address or no address, but not a host's name.
func (m Mapping) String() string {
	if m.Host == "localhost" {
		m.Host = "127.0.0.1"
	}
	outer, inner := strconv.Itoa(m.Outer), ":"+strconv.Itoa(m.Inner)
	if ip := net.ParseIP(m.Host); ip == nil || ip.IsUnspecified() {
		return outer + inner
	}
	return net.JoinHostPort(m.Host, outer) + inner
}

// mapping reads a -p for a single TCP port, and reports whether the option is one.
func (o Option) mapping() (m Mapping, ok bool) {
	parts := mapping.FindStringSubmatch(o.Value)
	if o.Name != "--publish" || parts == nil {
		return m, false
	}
	m.Host = strings.Trim(parts[1], "[]")
	m.Outer, _ = strconv.Atoi(parts[2]) // digits, or nothing for 0
	m.Inner, _ = strconv.Atoi(parts[3])
	return m, true
}

func (o Option) publishes() bool { return o.Name == "--publish" || o.Name == "--publish-all" }

// Publishes reports whether the user's line publishes any port.
func Publishes(c events.Container) bool {
	return slices.ContainsFunc(optionsOf(c.Managed), Option.publishes)
}

// Mappings returns the single TCP ports that the user's line publishes.
func Mappings(c events.Container) (all []Mapping) {
	for _, o := range optionsOf(c.Managed) {
		if m, ok := o.mapping(); ok {
			all = append(all, m)
		}
	}
	return all
}

// Publish returns the container with m in place of any other mapping of the same inner port.
func Publish(c events.Container, m Mapping) events.Container {
	others := slices.DeleteFunc(optionsOf(c.Managed), func(o Option) bool {
		old, ok := o.mapping()
		return ok && old.Inner == m.Inner
	})
	c.Managed = append(wordsOf(others), "-p", m.String())
	return c
}

// Unpublish returns the container without any published port.
func Unpublish(c events.Container) events.Container {
	c.Managed = wordsOf(slices.DeleteFunc(optionsOf(c.Managed), Option.publishes))
	return c
}
