// Package gpuenv knows the variables by which a program is given its GPUs.
package gpuenv

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The vendors whose GPUs can be chosen.
const (
	NVIDIA = "nvidia"
	AMD    = "amd"
)

// order sets how CUDA numbers the GPUs.
const order = "CUDA_DEVICE_ORDER"

var amdName = regexp.MustCompile(`(?i)\b(amd|instinct|radeon|mi\d{2,3}\w*)\b`)

// IsAMD reports whether a GPU's name is that of one of AMD's.
func IsAMD(name string) bool { return amdName.MatchString(name) }

// Chooses reports whether a variable chooses GPUs.
func Chooses(name string) bool {
	return strings.HasSuffix(name, "_VISIBLE_DEVICES") || name == "GPU_DEVICE_ORDINAL"
}

// ChoosesOrRenumbers also takes in the variable that changes which GPU a number stands for. A launcher that pins by its own
// numbers has to remove that too. A recipe keeps it, since the user's numbers depend on it.
func ChoosesOrRenumbers(name string) bool { return Chooses(name) || name == order }

// Chosen returns the GPUs that the variables leave, or nil if they choose none. Each can only narrow the choice, so the shortest list holds.
func Chosen(env map[string]string) (devices []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if list := strings.Split(env[name], ","); Chooses(name) && env[name] != "" && env[name] != "all" && (devices == nil || len(list) < len(devices)) {
			devices = list
		}
	}
	return devices
}

// Clear removes the variables that choose GPUs.
func Clear(env map[string]string) {
	maps.DeleteFunc(env, func(name, _ string) bool { return Chooses(name) })
}

// Variable returns the name of the variable that chooses among a vendor's GPUs.
func Variable(vendor string) string {
	if vendor == AMD {
		return "ROCR_VISIBLE_DEVICES"
	}
	return "CUDA_VISIBLE_DEVICES"
}

// Pin returns the NAME=VALUE pairs that confine a program to a list of GPUs, by the numbers that the host gives them.
func Pin(vendor, list string) []string {
	pairs := []string{Variable(vendor) + "=" + list}
	if vendor != AMD {
		pairs = append(pairs, order+"=PCI_BUS_ID")
	}
	return pairs
}
