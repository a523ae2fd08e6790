package verify

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"gainsay/events"
	"gainsay/internal/engine"
	"gainsay/internal/host"
	"gainsay/internal/recipe"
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
	port := 0
	switch {
	case server.URL != nil && len(server.StopCommand) == 0:
		return differs(command{}) // the server was already running
	case server.URL != nil:
		launch = addressedTo(*server.URL, launch)
	case started.Port != nil:
		port = *started.Port
	}
	argv, env, err := recipe.Bind(server, launch, port)
	if err != nil {
		return err.Error()
	}
	return differs(command{argv, env})
}

// addressedTo returns a launch whose server comes up elsewhere: it gets no host or port, and {port} is the URL's.
func addressedTo(root string, launch events.Launch) events.Launch {
	port := "80"
	if u, err := url.Parse(root); err == nil {
		port = cmp.Or(u.Port(), map[string]string{"https": "443"}[u.Scheme], port)
	}
	plain := events.Launch{Engine: engine.Script, Argv: slices.Clone(launch.Argv), EnvArgs: slices.Clone(launch.EnvArgs), Env: maps.Clone(launch.Env)}
	for _, words := range [][]string{plain.Argv, plain.EnvArgs} {
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], recipe.PortMark, port)
		}
	}
	for name, value := range plain.Env {
		plain.Env[name] = strings.ReplaceAll(value, recipe.PortMark, port)
	}
	return plain
}
