// Package ptr reads the pointers that stand for values which may be unknown.
package ptr

// Value returns what p points at, or the zero value for nil.
func Value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
