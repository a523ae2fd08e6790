// Package badinput marks the errors that the user can fix by changing what
// they gave us. A command that ends with one exits with status 2.
package badinput

import "github.com/cockroachdb/errors"

var errMark = errors.New("bad input")

// Errorf returns a bad-input error whose hint says how to put it right.
func Errorf(hint, format string, args ...any) error {
	return Mark(errors.NewWithDepthf(1, format, args...), hint)
}

// Mark makes err a bad-input error and adds the hint, unless that is empty.
// It returns nil for a nil err.
func Mark(err error, hint string) error {
	if err == nil {
		return nil
	}
	if hint != "" {
		err = errors.WithHint(err, hint)
	}
	return errors.Mark(err, errMark)
}

// Is reports whether err, or an error that it wraps, is bad input.
func Is(err error) bool { return errors.Is(err, errMark) }
