// Package metrics turns request records into events.Metrics, and says whether
// a measurement is valid.
//
// It is pure: the same records give the same Metrics, in whatever order they
// come, so anyone with the log can recompute a measurement. Percentiles use
// linear interpolation. A figure that could not be measured is nil.
package metrics
