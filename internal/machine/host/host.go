// Package host describes the machine that trials run on, and the model files
// on it. What cannot be read is null: nothing here fails a trial.
package host

import (
	"context"
	"os"
	"runtime"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"

	"gainsay/events"
)

// Describe returns this machine's name, processor, memory and GPUs.
func Describe(ctx context.Context) events.Host { return DescribeWith(ctx, Devices(ctx)) }

// DescribeWith is Describe for a caller that has the devices already.
func DescribeWith(ctx context.Context, devices []Device) events.Host {
	h := events.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.NumCPU(), GPUs: []events.GPU{}}
	for _, d := range devices {
		h.GPUs = append(h.GPUs, d.GPU)
	}
	h.Name, _ = os.Hostname()
	if info, err := cpu.InfoWithContext(ctx); err == nil && len(info) > 0 && info[0].ModelName != "" {
		h.CPU = &info[0].ModelName
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		h.MemoryBytes = new(int64(memory.Total))
	}
	return h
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

// PhysicalCores counts this machine's cores without their extra hardware threads. It is 0 when that cannot be read.
func PhysicalCores(ctx context.Context) int {
	n, _ := cpu.CountsWithContext(ctx, false)
	return n
}
