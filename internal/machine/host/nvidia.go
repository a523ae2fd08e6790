package host

import (
	"encoding/csv"
	"strconv"
	"strings"

	"gainsay/events"
)

// throttleBits names the reasons in NVML's mask that slow a busy device. The others are idleness and settings.
var throttleBits = []struct {
	bit    uint64
	reason string
}{{0x4, "power_cap"}, {0x8, "hardware_slowdown"}, {0x20, "thermal"}, {0x40, "hardware_thermal"}, {0x80, "power_brake"}}

func nvidiaQuery(ask asker, fields ...string) (rows [][]string) {
	out := ask("nvidia-smi", "--query-gpu="+strings.Join(fields, ","), "--format=csv,noheader,nounits")
	for line := range strings.Lines(string(out)) {
		r := csv.NewReader(strings.NewReader(line))
		r.TrimLeadingSpace = true
		if row, err := r.Read(); err == nil && len(row) == len(fields) {
			rows = append(rows, row)
		}
	}
	return rows
}

func nvidiaDevices(ask asker) (devices []Device) {
	for _, row := range nvidiaQuery(ask, "index", "uuid", "name", "driver_version", "memory.total") {
		if index, err := strconv.Atoi(row[0]); err == nil {
			gpu := events.GPU{ID: row[1], Name: row[2], Driver: row[3], MemoryBytes: fromMiB(number(row[4]))}
			devices = append(devices, Device{GPU: gpu, Vendor: NVIDIA, Ordinal: index, listed: index})
		}
	}
	return devices
}

func nvidiaReadings(ask asker) map[int]Reading {
	readings := map[int]Reading{}
	// Drivers have renamed the mask, and one that does not know a field prints nothing.
	for _, mask := range []string{"clocks_event_reasons.active", "clocks_throttle_reasons.active"} {
		for _, row := range nvidiaQuery(ask, "index", "memory.used", "power.draw", mask) {
			index, err := strconv.Atoi(row[0])
			if err != nil {
				continue
			}
			r := Reading{UsedBytes: fromMiB(number(row[1])), PowerW: number(row[2])}
			if bits, err := strconv.ParseUint(row[3], 0, 64); err == nil {
				r.Throttles = []string{}
				for _, t := range throttleBits {
					if bits&t.bit != 0 {
						r.Throttles = append(r.Throttles, t.reason)
					}
				}
			}
			readings[index] = r
		}
		if len(readings) > 0 {
			break
		}
	}
	return readings
}
