package host

import (
	"context"

	"github.com/shirou/gopsutil/v4/cpu"
)

// PhysicalCores counts this machine's cores without their extra hardware threads. It is 0 when that cannot be read.
func PhysicalCores(ctx context.Context) int {
	n, _ := cpu.CountsWithContext(ctx, false)
	return n
}
