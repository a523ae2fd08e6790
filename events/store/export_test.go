package store

import "math"

// IgnoreFreeSpace lets this process's writes run into the end of the disk, as they do under a quota.
func IgnoreFreeSpace() { reserve = math.MinInt32 }
