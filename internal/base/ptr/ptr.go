// Package ptr reads and makes the pointers that stand for values which may be unknown.
package ptr

// Value returns what p points at, or the zero value for nil.
func Value[T any](p *T) (zero T) { return Or(p, zero) }

// Or returns what p points at, or the fallback for nil.
func Or[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// NonZero returns a pointer to v, or nil when v is the zero value.
func NonZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}
