//go:build !linux

package command

import "os"

// growPipe does nothing: only Linux lets a program size a pipe.
func growPipe(*os.File) {}
