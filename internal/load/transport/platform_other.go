//go:build !linux

package transport

func platformReaders(c clock, _ int) readers { return newGoroutines(c) }
