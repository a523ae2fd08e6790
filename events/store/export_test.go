package store

import "math"

// IgnoreRoom lets this process's writes run into the end of the disk, as they do under a quota.
func IgnoreRoom() { reserve = math.MinInt32 }
