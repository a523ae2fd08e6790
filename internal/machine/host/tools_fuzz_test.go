package host

import (
	"encoding/json"
	"testing"
)

func FuzzToolOutputGivesFiguresThatCanBeStored(f *testing.F) {
	f.Add("0, GPU-abc, NVIDIA A100, 525.85.12, 81920\n1, 70000, 399.50, 0x0000000000000024\n2, [N/A], NaN, x\n")
	f.Add(`{"gpu_data": [{"gpu": 0, "hip_id": 1, "vram": {"size": {"value": 196592, "unit": "MB"}}, "mem_usage": {"used_vram": "283 MB"}, "power": "N/A"}]}`)
	f.Fuzz(func(t *testing.T, output string) {
		ask := func(string, ...string) []byte { return []byte(output) }
		for _, d := range append(nvidiaDevices(ask), amdDevices(ask)...) {
			if d.MemoryBytes != nil && *d.MemoryBytes < 0 {
				t.Errorf("%d bytes", *d.MemoryBytes)
			}
		}
		for _, readings := range []map[int]Reading{nvidiaReadings(ask), amdReadings(ask)} {
			for _, r := range readings {
				if _, err := json.Marshal(r); err != nil || r.UsedBytes != nil && *r.UsedBytes < 0 || r.PowerW != nil && *r.PowerW < 0 {
					t.Errorf("%+v, %v", r, err)
				}
			}
		}
	})
}
