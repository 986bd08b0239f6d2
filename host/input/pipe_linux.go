package input

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// widen lets a pipe hold more, so that its writer and its reader take turns less often.
func widen(r io.Reader) {
	f, isFile := r.(*os.File)
	if !isFile {
		return
	}
	if raw, err := f.SyscallConn(); err == nil {
		// It fails for anything but a pipe, and past the user's limit, and then the copy is only slower.
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, mib) })
	}
}
