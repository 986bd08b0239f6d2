// Package contain keeps a panic within the job that caused it, in a process that serves many.
package contain

import (
	"fmt"
	"runtime/debug"
)

// Panic returns the error of work, or one that describes its panic. Work must release its locks by defer.
func Panic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the job is malformed, or wasmr has a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
