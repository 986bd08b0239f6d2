//go:build !linux

package command

import "os"

// widen does nothing: only Linux lets a program size a pipe.
func widen(*os.File) {}
