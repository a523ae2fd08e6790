// Package host describes the machine that trials run on, and the model files
// on it. What cannot be read is null: nothing here fails a trial.
package host

import (
	"context"
	"encoding/csv"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"gainsay/events"
)

// Describe returns this machine's name, processor, memory and NVIDIA GPUs.
func Describe(ctx context.Context) events.Host {
	h := events.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.NumCPU(), GPUs: gpus(ctx)}
	h.Name, _ = os.Hostname()
	if info, err := cpu.InfoWithContext(ctx); err == nil && len(info) > 0 && info[0].ModelName != "" {
		h.CPU = &info[0].ModelName
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		h.MemoryBytes = new(int64(memory.Total))
	}
	return h
}

func gpus(ctx context.Context) []events.GPU {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=uuid,name,driver_version,memory.total", "--format=csv,noheader,nounits")
	cmd.WaitDelay = time.Second
	out, _ := cmd.Output() // With one GPU broken it fails, and still lists the others.
	found := []events.GPU{}
	for line := range strings.Lines(string(out)) {
		r := csv.NewReader(strings.NewReader(line))
		r.TrimLeadingSpace = true
		row, err := r.Read()
		if err != nil || len(row) != 4 {
			continue
		}
		gpu := events.GPU{ID: row[0], Name: row[1], Driver: row[2]}
		if mib, err := strconv.ParseInt(row[3], 10, 64); err == nil {
			gpu.MemoryBytes = new(mib << 20)
		}
		found = append(found, gpu)
	}
	return found
}

// WatchIdle starts to watch the processors. The function that it returns gives
// the percentage of their time that has been idle since.
func WatchIdle() func() *float64 {
	idle0, total0, ok0 := cpuTimes()
	return func() *float64 {
		idle, total, ok := cpuTimes()
		if !ok0 || !ok || total <= total0 {
			return nil
		}
		return new(min(100, max(0, 100*(idle-idle0)/(total-total0))))
	}
}

func cpuTimes() (idle, total float64, ok bool) {
	times, err := cpu.Times(false)
	if err != nil || len(times) == 0 {
		return 0, 0, false
	}
	t := times[0]
	idle = t.Idle + t.Iowait
	return idle, idle + t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal, true
}
