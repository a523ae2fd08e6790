package container_test

import (
	"strings"
	"testing"

	"gainsay/events"
	"gainsay/internal/dev/testenv"
	"gainsay/internal/launch/container"
)

func TestOnlyFlagsThatConfineAContainerNameItsGPUs(t *testing.T) {
	for flags, want := range map[string]string{
		"--gpus device=1":         "1",
		`--gpus "device=0,GPU-a"`: "0,GPU-a",
		"--device nvidia.com/gpu=2 --device=nvidia.com/gpu=3": "2,3",
		"--gpus all":                   "",
		"--gpus 2":                     "",
		"--gpus device=1 --privileged": "",
		"--label device=1":             "",
	} {
		testenv.Equal(t, flags, container.NamedGPUs(events.Container{RunArgs: strings.Fields(flags)}), want)
	}
}
