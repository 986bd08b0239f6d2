// Package usage marks the errors that refuse a call before any work has started.
package usage

import (
	"errors"
	"fmt"
)

// Error says that the call was wrong.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an *Error.
func Errorf(format string, args ...any) error { return &Error{fmt.Errorf(format, args...)} }

// Is reports whether err is, or wraps, an *Error.
func Is(err error) bool {
	_, found := errors.AsType[*Error](err)
	return found
}
