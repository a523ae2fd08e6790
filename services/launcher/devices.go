package launcher

import (
	"context"
	"slices"
	"time"

	"gainsay/events"
	"gainsay/internal/machine/host"
)

const (
	// idleBytes is the least that counts as use. A driver keeps some memory, and more on a large device.
	idleBytes = 1 << 30
	idleShare = 0.02
	// memoryLimit is how long the last trial's memory may take to come back, unless the lease is shorter.
	memoryLimit = 30 * time.Second
)

func ids(devices []host.Device) []string {
	all := make([]string, len(devices))
	for i, d := range devices {
		all[i] = d.ID
	}
	return all
}

// takeDevices pins the trial, and waits until its devices' memory is free. A lone
// launcher pins only a launch that says how many it takes, as its machine may be a desktop.
func (t *trial) takeDevices(ctx context.Context) error {
	if t.plan.Server.URL != nil || t.Member == nil && t.Launch.GPUs == nil {
		return nil
	}
	t.devices = t.slot.devices
	if n := t.Launch.GPUs; n != nil {
		var all []host.Device
		for _, s := range t.place {
			all = append(all, s.devices...)
		}
		t.devices = all[:min(max(*n, 1), len(all))]
	}
	deadline := time.Now().Add(min(memoryLimit, t.Lease))
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		d, used := t.inUse(ctx)
		if used == 0 {
			return ctx.Err()
		}
		if time.Now().After(deadline) || !sleep(ctx, pause) {
			t.occupied = t.place[slices.IndexFunc(t.place, func(s *slot) bool { return slices.Contains(s.devices, d) })]
			return failf(events.GPUOccupied, "GPU %d (%s) has %d MiB in use before the launch", d.Ordinal, d.ID, used>>20)
		}
	}
}

// inUse returns the first device that is known to hold another program's memory.
func (t *trial) inUse(ctx context.Context) (host.Device, int64) {
	for i, r := range t.meter.Read(ctx, t.devices, time.Now()) {
		d, idle := t.devices[i], int64(idleBytes)
		if d.MemoryBytes != nil {
			idle = max(idle, int64(idleShare*float64(*d.MemoryBytes)))
		}
		if r.UsedBytes != nil && *r.UsedBytes > idle {
			return d, *r.UsedBytes
		}
	}
	return host.Device{}, 0
}

// watched returns the devices that the launch could be using.
func (t *trial) watched() []host.Device {
	if len(t.devices) > 0 || t.plan.Server.URL != nil {
		return t.devices
	}
	return t.slot.devices
}
