package launcher

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"gainsay/events"
	"gainsay/internal/launch/container"
	"gainsay/internal/machine/host"
	"gainsay/internal/machine/turn"
)

// takeTurn waits until no other run on this machine is using the job's devices. That comes
// before the claim, so the wait counts against neither the budget nor a time limit.
func (j *job) takeTurn(ctx context.Context) (release func(), err error) {
	l := j.launcher
	ticket := turn.Ticket{User: strconv.Itoa(os.Geteuid()), PID: os.Getpid(), Session: j.request.session.id, Folders: []string{l.StateDir}}
	if u, err := user.Current(); err == nil {
		ticket.User = u.Username
	}
	if l.Member != nil {
		ticket.Folders = nil
		for _, s := range j.slots {
			ticket.Folders = append(ticket.Folders, s.dir)
		}
	}
	if !j.plan.Server.Requires.Exclusive {
		if ticket.Devices = j.devices(); l.Member != nil {
			ticket.Fleet = l.log.ID()
		}
	}
	if l.HoldUp != nil {
		defer l.HoldUp("")
	}
	return turn.Queue{Dir: l.LockDir, Waiting: l.sayWaiting, Abandoned: l.cleanUpAfter}.Take(ctx, ticket)
}

// sayWaiting names each other run once.
func (l *launcher) sayWaiting(other turn.Ticket) {
	if l.HoldUp != nil {
		l.HoldUp("another run is using the same devices")
	}
	if _, said := l.waitedFor.LoadOrStore(fmt.Sprint(other.PID, other.Session), true); said {
		return
	}
	var who []any
	if other.PID != 0 {
		who = []any{"session", other.Session, "user", other.User, "pid", other.PID, "devices", cmp.Or(strings.Join(other.Devices, ","), "all")}
	}
	l.Logger.Info("waiting for another run on the same devices; the two will take turns", who...)
}

// devices returns the GPUs and the server that the job could be using, or nothing if it needs the whole machine.
func (j *job) devices() (ids []string) {
	server, isHere := "", true
	if j.plan.Server.URL != nil {
		server, isHere = locateServer(*j.plan.Server.URL)
	}
	for _, launch := range j.request.launches() {
		if launch.Running != nil {
			other, here := locateServer(launch.Running.URL)
			ids, isHere = append(ids, other), isHere || here
		}
	}
	if !isHere {
		return append(ids, server)
	}
	for _, launch := range j.request.launches() {
		gpus := j.reachableGPUs(launch)
		if len(gpus) == 0 {
			return nil
		}
		ids = append(ids, gpuIDs(gpus)...)
	}
	if server != "" {
		ids = append(ids, server)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// reachableGPUs returns the GPUs that a launch could use. Unless it is pinned, it may choose other ones than the launcher's.
func (j *job) reachableGPUs(launch events.Launch) []host.Device {
	if pinned := j.pinnedGPUs(launch); len(pinned) > 0 {
		return pinned
	}
	if j.plan.Server.IsRunning() || j.launcher.Member != nil {
		return j.slots[0].devices
	}
	devices, _ := j.launcher.chosenGPUs(launch, j.slots[0].devices)
	return devices
}

// chosenGPUs returns the GPUs that a launch which is not pinned can see, where the launcher's are own. If that is not known, it returns all of them.
func (l *launcher) chosenGPUs(launch events.Launch, own []host.Device) (_ []host.Device, known bool) {
	switch {
	case launch.Container != nil:
		if named := host.Listed(l.gpus, container.NamedGPUs(*launch.Container)); len(named) > 0 && len(own) == len(l.gpus) {
			return named, true
		}
		return own, true
	case slices.ContainsFunc(launch.Argv, func(word string) bool { return strings.Contains(word, "_VISIBLE_DEVICES") }):
		return l.gpus, false // A shell or env in the command makes the choice.
	}
	return host.VisibleWith(l.gpus, func(name string) (string, bool) {
		if value, set := launch.Env[name]; set || slices.Contains(launch.Unset, name) {
			return value, set
		}
		return os.LookupEnv(name)
	}), true
}

// locateServer returns one name for a server however its URL ends, and whether it is on this machine. It looks up no
// names, so another name for this machine counts as another machine.
func locateServer(address string) (name string, isHere bool) {
	u, err := url.Parse(address)
	if err != nil {
		return "", true
	}
	machine, ip := strings.ToLower(u.Hostname()), net.ParseIP(u.Hostname())
	self, _ := os.Hostname()
	interfaces, _ := net.InterfaceAddrs()
	isHere = machine == "localhost" || strings.EqualFold(machine, self) || ip.IsLoopback() || ip.IsUnspecified() ||
		slices.ContainsFunc(interfaces, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	if isHere {
		machine = "localhost"
	}
	return net.JoinHostPort(machine, cmp.Or(u.Port(), u.Scheme)), isHere
}
