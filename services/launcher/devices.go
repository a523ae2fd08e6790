package launcher

import (
	"context"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/launch/container"
	"gainsay/internal/machine/host"
)

const (
	// A GPU counts as idle while its used memory is within the larger of these two, since the driver keeps some.
	idleBytes = 1 << 30
	idleShare = 0.02
	// memoryTimeout is how long the last trial's GPU memory may take to be freed, unless the lease is shorter.
	memoryTimeout = 30 * time.Second
)

func gpuIDs(devices []host.Device) []string {
	all := make([]string, len(devices))
	for i, d := range devices {
		all[i] = d.ID
	}
	return all
}

// pinnedGPUs returns the GPUs that a launch is confined to. Outside a fleet the machine may be
// a desktop, whose GPU is never idle, so only a launch that says how many it takes is pinned.
func (j *job) pinnedGPUs(l events.Launch) (all []host.Device) {
	switch {
	case j.plan.Server.URL != nil || j.launcher.Member == nil && l.GPUs == nil:
		return nil
	case l.GPUs == nil:
		return j.slots[0].devices
	}
	for _, s := range j.slots {
		all = append(all, s.devices...)
	}
	return all[:min(max(*l.GPUs, 1), len(all))]
}

// usableGPUs returns the GPUs that a launch could be using, whether or not it is pinned.
func (j *job) usableGPUs(pinned []host.Device) []host.Device {
	if len(pinned) > 0 || j.plan.Server.URL != nil {
		return pinned
	}
	return j.slots[0].devices
}

// placement says which GPUs a container gets. An unpinned one gets those that the launcher
// may use. They have to be listed, because the runtime ignores CUDA_VISIBLE_DEVICES.
func (j *job) placement(pinned []host.Device) (p container.Placement) {
	devices := j.usableGPUs(pinned)
	if len(devices) > 0 {
		p.Vendor = devices[0].Vendor
	}
	if p.Only = len(pinned) > 0 || len(devices) < len(j.launcher.host.GPUs); p.Only {
		for _, d := range devices {
			p.Devices = append(p.Devices, container.Device{ID: d.ID, Ordinal: d.Ordinal})
		}
	}
	return p
}

// awaitIdleGPUs waits until no other program holds memory on the devices.
func (j *job) awaitIdleGPUs(ctx context.Context, devices []host.Device) error {
	deadline := time.Now().Add(min(memoryTimeout, j.launcher.Lease))
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		d, used := firstInUse(devices, j.launcher.meter.Read(ctx, devices, time.Now()))
		if used == 0 {
			return ctx.Err()
		}
		if time.Now().After(deadline) || !sleep(ctx, pause) {
			j.occupied = j.slots[slices.IndexFunc(j.slots, func(s *slot) bool { return slices.Contains(s.devices, d) })]
			return failf(events.GPUOccupied, "GPU %d (%s) has %d MiB in use before the launch", d.Ordinal, d.ID, used>>20)
		}
	}
}

// firstInUse returns the first device that is known not to be idle, and the bytes in use on it.
func firstInUse(devices []host.Device, readings []host.Reading) (host.Device, int64) {
	for i, r := range readings {
		d, idle := devices[i], int64(idleBytes)
		if d.MemoryBytes != nil {
			idle = max(idle, int64(idleShare*float64(*d.MemoryBytes)))
		}
		if r.UsedBytes != nil && *r.UsedBytes > idle {
			return d, *r.UsedBytes
		}
	}
	return host.Device{}, 0
}
