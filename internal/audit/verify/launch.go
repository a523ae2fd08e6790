package verify

import (
	"maps"

	"gainsay/events"
	"gainsay/internal/base/ptr"
	"gainsay/internal/launch/recipe"
	"gainsay/internal/machine/host"
)

// command is the part of trial.started that follows from a launch.
type command struct {
	Argv []string          `json:"argv"`
	Env  map[string]string `json:"env"`
}

// launchDifference says how what ran differs from what was requested, or is empty.
// A trial that fails before it starts anything records its launch as it was requested.
func launchDifference(server events.Server, launch events.Launch, started *events.TrialStarted, ready bool) string {
	differs := func(want command) string {
		if len(started.GPUs) > 0 {
			// The launcher chose the devices, and recorded them in place of the variables that name them.
			want.Env = maps.Clone(want.Env)
			maps.DeleteFunc(want.Env, func(name, _ string) bool { return host.IsDeviceVariable(name) })
		}
		return difference(command{started.Argv, started.Env}, want)
	}
	if !ready && differs(command{launch.Argv, launch.Env}) == "" {
		return ""
	}
	if server.URL != nil && len(server.StopCommand) == 0 {
		return differs(command{}) // the server was already running
	}
	if c := started.Container; (c == nil) != (launch.Container == nil) || c != nil && c.Image != launch.Container.Image {
		return "its container is not the one that was requested"
	}
	argv, env, err := recipe.Place(server, launch, ptr.Value(started.Port), recipe.Portable(started.Container))
	if err != nil {
		return err.Error()
	}
	return differs(command{argv, env})
}
