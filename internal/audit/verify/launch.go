package verify

import (
	"maps"
	"strings"

	"gainsay/events"
	"gainsay/internal/recipe"
)

// launchDifference says how what ran differs from what was requested, or is empty.
func launchDifference(server events.Server, launch events.Launch, started *events.TrialStarted) string {
	want := *started
	want.Argv, want.Env = nil, map[string]string{}
	if len(launch.Argv) > 0 { // else the server was already running
		port := 0
		if started.Port != nil {
			port = *started.Port
		}
		var err error
		if want.Argv, want.Env, err = recipe.Bind(server, launch, port); err != nil {
			return err.Error()
		}
	}
	ran := *started
	ran.Env = maps.Clone(ran.Env)
	for name := range ran.Env {
		// A launcher pins each launch to the devices of its slot.
		if len(started.GPUs) > 0 && strings.HasSuffix(name, "_VISIBLE_DEVICES") {
			delete(ran.Env, name)
			delete(want.Env, name)
		}
	}
	return difference(ran, want)
}
