// Package ospipe tunes the system's pipes.
package ospipe

import "os"

// Widen lets a pipe hold size bytes, so that its two ends take turns less often. It does nothing to any
// other file, or past the user's limit, and then the pipe is only slower.
func Widen(pipe *os.File, size int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { resize(fd, size) })
	}
}
