package host

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"gainsay/events"
	"gainsay/internal/launch/gpuenv"
)

// The vendors whose devices can be found.
const (
	NVIDIA = gpuenv.NVIDIA
	AMD    = gpuenv.AMD
)

// Device is a GPU, with the numbers needed to pin a program to it.
type Device struct {
	events.GPU
	Vendor string
	// Ordinal is its number in the vendor's runtime.
	Ordinal int
	// toolIndex is its number in the vendor's tool, which for AMD can differ.
	toolIndex int
}

// Devices lists the machine's NVIDIA GPUs, or else its AMD ones.
func Devices(ctx context.Context) []Device {
	if devices := nvidiaDevices(tools(ctx)); len(devices) > 0 {
		return devices
	}
	return amdDevices(tools(ctx))
}

// Visible returns the devices that CUDA_VISIBLE_DEVICES or its AMD equivalents let this process use, as set by a scheduler such as Slurm.
func Visible(devices []Device) []Device { return VisibleWith(devices, os.LookupEnv) }

// VisibleWith is [Visible] for a process with other variables.
func VisibleWith(devices []Device, lookUp func(name string) (value string, set bool)) []Device {
	if len(devices) == 0 {
		return nil
	}
	listedIn := func(devices []Device, variable string) []Device {
		if list, set := lookUp(variable); set {
			return Listed(devices, list)
		}
		return slices.Clone(devices)
	}
	if devices[0].Vendor == NVIDIA {
		return listedIn(devices, "CUDA_VISIBLE_DEVICES")
	}
	devices = listedIn(devices, "ROCR_VISIBLE_DEVICES")
	// HIP_VISIBLE_DEVICES indexes the devices that ROCR_VISIBLE_DEVICES leaves.
	within := slices.Clone(devices)
	for i := range within {
		within[i].Ordinal = i
	}
	within = listedIn(within, "HIP_VISIBLE_DEVICES")
	return slices.DeleteFunc(devices, func(d Device) bool {
		return !slices.ContainsFunc(within, func(w Device) bool { return w.ID == d.ID })
	})
}

// Listed keeps the devices that a list with commas names, by number or id.
func Listed(devices []Device, list string) (kept []Device) {
	for word := range strings.SplitSeq(list, ",") {
		word = strings.TrimSpace(word)
		i := slices.IndexFunc(devices, func(d Device) bool {
			return word == strconv.Itoa(d.Ordinal) || strings.HasPrefix(word, "GPU-") && strings.HasPrefix(d.ID, word)
		})
		if i < 0 || slices.Contains(kept, devices[i]) {
			break // The runtimes too stop at the first entry that they cannot use.
		}
		kept = append(kept, devices[i])
	}
	return kept
}

// WithoutDeviceVariables returns a launch that neither sets nor unsets a variable that chooses or renumbers GPUs, for when the launcher chooses its devices.
func WithoutDeviceVariables(l events.Launch) events.Launch {
	l.Env, l.Unset = maps.Clone(l.Env), slices.DeleteFunc(slices.Clone(l.Unset), gpuenv.ChoosesOrRenumbers)
	maps.DeleteFunc(l.Env, func(name, _ string) bool { return gpuenv.ChoosesOrRenumbers(name) })
	return l
}

// Pin returns the variables that confine a program to these devices. The caller must remove every
// other device variable. They hold numbers, because some engines cannot parse a UUID.
func Pin(devices []Device) []string {
	if len(devices) == 0 {
		return nil
	}
	return gpuenv.Pin(devices[0].Vendor, Ordinals(devices))
}

// toolRunner runs nvidia-smi or amd-smi, and returns its output.
type toolRunner func(tool string, args ...string) []byte

// tools ignores the exit status, because a tool fails when one GPU is broken but still lists the others.
func tools(ctx context.Context) toolRunner {
	return func(tool string, args ...string) []byte {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, tool, args...)
		cmd.WaitDelay = time.Second
		out, _ := cmd.Output()
		return out
	}
}

// number returns nil for text that is not a plausible number, such as [N/A].
func number(text string) *float64 {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !(v >= 0 && v < 1e12) {
		return nil
	}
	return &v
}

func fromMiB(mib *float64) *int64 {
	if mib == nil {
		return nil
	}
	return new(int64(*mib * (1 << 20)))
}
