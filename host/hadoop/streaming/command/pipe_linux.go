package command

import (
	"os"

	"golang.org/x/sys/unix"
)

// growPipe lets a command work on while the engine is busy. A user's pipes share a quota of 64 MiB,
// past which new ones are tiny, so this asks for less than it could.
func growPipe(pipe *os.File) { _, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 256<<10) }
