package container_test

import (
	"slices"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/launch/container"
)

func TestARecordedLineIsBuiltAgainFromWhatItsTrialRecorded(t *testing.T) {
	job := container.Job{Command: []string{"server", "--label", "x"}, Port: "8000"}
	two := []container.Device{{ID: "GPU-a", Ordinal: 3}, {ID: "GPU-b", Ordinal: 5}}
	for name, c := range map[string]struct {
		runArgs []string
		chosen  container.Placement
		pinned  []string
	}{
		"no GPU":              {nil, container.Placement{Runtime: "docker"}, nil},
		"all GPUs":            {[]string{"--gpus", "all"}, container.Placement{Runtime: "docker", Vendor: "nvidia"}, nil},
		"the launcher's GPUs": {nil, container.Placement{Runtime: "docker", Vendor: "nvidia", Only: true, Devices: two}, nil},
		"pinned by id":        {nil, container.Placement{Runtime: "docker", Vendor: "nvidia", Only: true, Devices: two}, []string{"GPU-a", "GPU-b"}},
		"pinned by CDI":       {nil, container.Placement{Runtime: "podman", Vendor: "nvidia", Only: true, Devices: two}, []string{"GPU-a", "GPU-b"}},
		"privileged":          {[]string{"--privileged"}, container.Placement{Runtime: "docker", Vendor: "nvidia", Only: true, Devices: two}, []string{"GPU-a", "GPU-b"}},
		"AMD":                 {nil, container.Placement{Runtime: "docker", Vendor: "amd", Only: true, Devices: two}, []string{"GPU-a", "GPU-b"}},
	} {
		t.Run(name, func(t *testing.T) {
			line := func(p container.Placement) []string {
				words, _, err := container.Line(events.Container{Image: "image", RunArgs: c.runArgs}, job, p)
				testenv.Check(t, err)
				return words
			}
			c.chosen.Image, c.chosen.Token = "sha256:1", "token"
			started := &events.ContainerStarted{Runtime: c.chosen.Runtime, ImageID: "sha256:1", Vendor: &c.chosen.Vendor, Argv: line(c.chosen)}
			rebuilt := func(gpus []string) bool {
				return slices.ContainsFunc(container.PlacementsOf(started, gpus), func(p container.Placement) bool { return slices.Equal(line(p), started.Argv) })
			}
			if !rebuilt(c.pinned) {
				t.Errorf("no placement gives %q", started.Argv)
			}
			if c.pinned != nil && rebuilt(c.pinned[:1]) {
				t.Errorf("%q passes for a trial that was pinned to one GPU", started.Argv)
			}
		})
	}
}
